"""The one kind of error that the commands show without a traceback."""

import click


class ToolError(click.ClickException):
    """The command could not run. The message names the file, the value and the fix."""

    exit_code = 2
