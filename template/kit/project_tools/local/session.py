"""Opens the project's local data for one command, and says afterwards what the user should know."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import click

from project_tools.local.locks import STATE_FOLDER, data_lock, is_watched, sole_use
from project_tools.local.runner.graph import Node
from project_tools.local.samples import load_samples
from project_tools.local.trials import Trials, has_trials
from project_tools.local.warehouse import TableId, Warehouse
from project_tools.local.warehouse.api import JobStore
from project_tools.project.files import Project
from project_tools.terminal import listed

_LAX = "Google's SQL analyzer rejected a statement. If you know that BigQuery accepts it, use `dbt-local --lax ...`."
_AUDIT_CLASHES = ("Column name created_by is ambiguous", "Column name updated_by is ambiguous")
_AUDIT_ADVICE = (
    "If that model ends in dbt_audit, its CTE has its own created_by or updated_by, and dbt_audit adds both. "
    "Rename the column in the CTE, or leave it out with `select * except (created_by, updated_by)`."
)
_MOST_NAMES = 10
say = partial(click.echo, err=True)


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def data_folder(project: Project) -> Path:
    return project.root / STATE_FOLDER / "data"


@contextmanager
def filled_warehouse(project: Project, now: datetime | None, is_lax: bool) -> Iterator[Warehouse]:
    """Raises ToolError if another command that builds is running."""
    with sole_use(project.root), _filled(project, now, is_lax) as warehouse:
        yield warehouse


@contextmanager
def shared_warehouse(
    project: Project, now: datetime | None, is_lax: bool, jobs: JobStore | None = None
) -> Iterator[Warehouse]:
    """Waits for its turn, and makes other commands wait for theirs."""
    with data_lock(project.root), _filled(project, now, is_lax, jobs) as warehouse:
        yield warehouse


@contextmanager
def _filled(project: Project, now: datetime | None, is_lax: bool, jobs: JobStore | None = None) -> Iterator[Warehouse]:
    with Warehouse(data_folder(project), now, is_lax=is_lax, jobs=jobs) as warehouse:
        warehouse.warm_up()
        if has_trials(data_folder(project)) and not is_watched(project.root):
            undo_trials(project, warehouse)
        load_samples(project, warehouse, say)
        yield warehouse


def undo_trials(project: Project, warehouse: Warehouse) -> None:
    if names := Trials(warehouse, data_folder(project)).undo():
        say(
            f"\nThese tables are again as they were before your edits in `watch`: {', '.join(names)}\n"
            "The next `dbt-local build` of them applies the edits."
        )


def reset(project: Project) -> None:
    with sole_use(project.root):
        if data_folder(project).exists():
            shutil.rmtree(data_folder(project))
        say("The local warehouse is empty again.")


def tables_of(source: Node, stored: Iterable[TableId]) -> list[TableId]:
    """A wildcard source has one for each shard."""
    assert source.table
    return [id for id in stored if id[:2] == source.table[:2] and fnmatchcase(id.table, source.table[2])]


def say_notices(warehouse: Warehouse, read: Iterable[Node], *, has_failed: bool, knows_of_lax: bool = False) -> None:
    """`read` are the nodes that the run depended on. Each notice is given once."""
    backend = warehouse.backend
    if backend.doubts:
        reasons = "".join(f"\n  {node}: {reason:.150}" for node, reason in sorted(backend.doubts.items()))
        notice = "The emulator answered for these, and not Google's evaluator. Their values may differ on BigQuery:"
        say(f"\ndbt-local: {notice}{reasons}")
    if has_failed:
        for advice in advice_after_failure(warehouse, knows_of_lax=knows_of_lax):
            say(f"\ndbt-local: {advice}")
    backend.doubts.clear()
    warehouse.advice.clear()
    backend.invalid.clear()
    backend.untyped.clear()

    stored = warehouse.fingerprints()

    def is_empty(source: Node) -> bool:
        return {backend.on_table("GET", id, {}).get("numRows") for id in tables_of(source, stored)} == {"0"}

    if empty := sorted(node.name for node in read if node.kind == "source" and is_empty(node)):
        say(f"\ndbt-local: {_untested(empty)}")


def advice_after_failure(warehouse: Warehouse, *, knows_of_lax: bool = False) -> list[str]:
    advice, invalid = sorted(warehouse.advice), warehouse.backend.invalid
    if any(clash in message for message in invalid for clash in _AUDIT_CLASHES):
        advice.append(_AUDIT_ADVICE)
    if invalid and not advice and not knows_of_lax:
        advice.append(_LAX)
    if untyped := sorted(warehouse.backend.untyped):
        advice.append(
            f"With no data_type and no sample, a column is guessed to be STRING. That was done in {listed(untyped)}. "
            "If an error is about a type, set data_type in the source's YAML before you change any SQL."
        )
    return advice


def _untested(tables: list[str]) -> str:
    shown, more = ", ".join(tables[:_MOST_NAMES]), len(tables) - _MOST_NAMES
    if more > 0:
        shown, tables = f"{shown} and {more} more", sorted({name.partition(".")[0] for name in tables})
    names = " ".join(f'"{name}"' if set(name) & set(" *$&()") else name for name in tables)
    return (
        f"These sources have no rows, so what reads them was not really tested: {shown}\n"
        f"To fill them with made-up rows, run: uv run dbt-add samples {names}"
    )
