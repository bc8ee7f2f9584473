"""After generation: git, the install, the first local build and the first commit."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

import click

_LOOK_AT_VIEW = ["uv", "run", "dbt-local", "show", "--quiet", "--select", "example__customers_latest"]


def first_run(project: Path, *, build: bool) -> None:
    commands = [["git", "init", "--initial-branch=main"]]
    if build:
        commands += [["uv", "sync"], ["uv", "run", "dbt-local", "build"]]
        if (project / "samples" / "example").is_dir():
            commands.append(_LOOK_AT_VIEW)
    commands += [["git", "add", "--all"], ["git", "commit", "--quiet", "--message", "Start the dbt project"]]

    for position, command in enumerate(commands):
        click.secho(f"\n> {_as_typed(command)}", bold=True, err=True)
        if cause := _failure(command, project):
            remaining = "\n".join(f"    {_as_typed(rest)}" for rest in commands[position:])
            raise click.ClickException(
                f"`{_as_typed(command)}` {cause}. Your project's files are complete. "
                f'Once that is mended, go on with:\n\n    cd "{project}"\n{remaining}'
            )


def _failure(command: Sequence[str], project: Path) -> str | None:
    # This command's own environment is not the project's, and uv would warn of it.
    environment = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    try:
        if command[1] == "commit":
            environment |= _stand_in_identity(project)
        exit_code = subprocess.run(command, cwd=project, env=environment).returncode
    except FileNotFoundError:
        return f"could not start, because {command[0]} is not installed"
    except KeyboardInterrupt:
        return "was interrupted"
    return f"failed with exit code {exit_code}" if exit_code else None


def _stand_in_identity(project: Path) -> dict[str, str]:
    """Git refuses to commit on a new machine, where it does not know the user yet."""
    if subprocess.run(["git", "var", "GIT_COMMITTER_IDENT"], cwd=project, capture_output=True).returncode == 0:
        return {}
    click.echo("Git has no user.name and user.email yet, so this commit is in the template's name.", err=True)
    identity = {"NAME": "copier-dbt-bigquery", "EMAIL": "copier-dbt-bigquery@example.invalid"}
    return {f"GIT_{role}_{field}": value for role in ("AUTHOR", "COMMITTER") for field, value in identity.items()}


def _as_typed(command: Sequence[str]) -> str:
    return " ".join(f'"{word}"' if " " in word else word for word in command)
