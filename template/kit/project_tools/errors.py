"""The errors that the commands show without a traceback."""

from pathlib import Path

import click


class ToolError(click.ClickException):
    """The command could not run. The message names the file, the value and the fix."""

    exit_code = 2


class FileError(ToolError):
    """A file that cannot be used as it is."""

    def __init__(self, path: Path, problem: str, line: int = 1) -> None:
        super().__init__(f"{path}: {problem}")
        self.path, self.problem, self.line = path, problem, line
