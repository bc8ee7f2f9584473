"""After generation: git, the install, the first local build and the first commit."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from copier_dbt_bigquery.steps import StepFailed, run_step
from project_tools import git, terminal

_BUILD = ["uv", "run", "dbt-local", "build"]
_HISTORY = "select id, name, valid_from, valid_to from example__customers_history order by id, valid_from"
_READ_HISTORY = ["uv", "run", "dbt-local", "sql", "--format", "json", _HISTORY]


def first_run(project: Path, *, build: bool) -> None:
    steps = {"Starting a git repository": ["git", "init", "--initial-branch=main"]}
    if build:
        steps |= {"Installing dbt and the tools": ["uv", "sync"], "Building on the local warehouse": _BUILD}
        if (project / "samples" / "example").is_dir():
            steps["Reading the example's history"] = _READ_HISTORY
    steps |= {"Adding the files": ["git", "add", "--all"]}
    steps |= {"Committing": ["git", "commit", "--quiet", "--message", "Start the dbt project"]}

    table = ""
    for position, (label, command) in enumerate(steps.items()):
        try:
            printed = run_step(label, command, project, _stand_in_identity(project) if "commit" in command else {})
        except StepFailed as failure:
            remaining = "\n".join(f"    {_as_typed(rest)}" for rest in list(steps.values())[position:])
            click.echo(failure.output, err=True)
            raise click.ClickException(
                f"`{_as_typed(command)}` {failure}. Your project's files are complete. "
                f'Fix the cause, then go on with:\n\n    cd "{project}"\n{remaining}'
            ) from failure
        if command == _BUILD:
            click.echo("".join(f"  {line}\n" for line in re.findall("PASS=.*SKIP=[0-9]+", printed)), nl=False)
        elif command == _READ_HISTORY:
            table = _laid_out(json.loads(printed))
    if table:
        # As bytes, because the console's encoding may have no Japanese.
        click.echo(f"\nThe view example__customers_history, in local time:\n\n{table}".encode())


def _as_typed(command: Sequence[str]) -> str:
    return " ".join(f'"{word}"' if " " in word else word for word in command)


def _laid_out(rows: Sequence[Mapping[str, object]]) -> str:
    lines = [list(rows[0])]
    for row in rows:
        cells = ["" if value is None else str(value) for value in row.values()]
        # 2024-09-11T18:00:00 is easier to read with a space.
        lines.append([re.sub(r"(?<=\d)T(?=\d\d:)", " ", cell) for cell in cells])
    return terminal.table(lines)


def _stand_in_identity(project: Path) -> dict[str, str]:
    """Git refuses to commit on a new machine, where it does not know the user yet."""
    if git.ask(project, "var", "GIT_COMMITTER_IDENT"):
        return {}
    click.echo("Git has no user.name and user.email yet, so the first commit is in the template's name.", err=True)
    identity = {"NAME": "copier-dbt-bigquery", "EMAIL": "copier-dbt-bigquery@example.invalid"}
    return {f"GIT_{role}_{field}": value for role in ("AUTHOR", "COMMITTER") for field, value in identity.items()}
