"""Waits for saves, and shares the local data with the commands of other terminals."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import click

from project_tools.errors import ToolError
from project_tools.local.locks import data_lock, is_wanted, sole_watch
from project_tools.local.runner.process import DbtProcess
from project_tools.local.session import data_folder, undo_trials
from project_tools.local.trials import has_trials
from project_tools.local.warehouse import Warehouse
from project_tools.local.warehouse.errors import Rejected
from project_tools.local.watch.builds import Builds
from project_tools.local.watch.saves import Saves
from project_tools.project.files import Project
from project_tools.terminal import listed


class _SharedWarehouse(ExitStack):
    """Only one process can have its files open. So it closes for another command, and opens again when needed."""

    def __init__(self, root: Path, now: datetime | None, is_lax: bool) -> None:
        super().__init__()
        self._root, self._now, self._is_lax = root, now, is_lax
        self._open: Warehouse | None = None

    def step_aside_if_wanted(self) -> bool:
        if wanted := is_wanted(self._root):
            self._open = None
            self.close()
        return wanted

    def get(self) -> Warehouse:
        if not self._open:
            with ExitStack() as opening:
                opening.enter_context(data_lock(self._root))
                warehouse = Warehouse(data_folder(Project(self._root)), self._now, is_lax=self._is_lax)
                self._open = opening.enter_context(warehouse)
                self.push(opening.pop_all())
        return self._open


def watch(root: Path, dbt: DbtProcess, selectors: Sequence[str], now: datetime | None, is_lax: bool) -> None:
    saves = Saves(root)
    builds = Builds(dbt, selectors, now, saves.has_more)
    with sole_watch(root), _SharedWarehouse(root, now, is_lax) as shared:
        try:
            _undo_trials(root, shared)
            saves.follow(Project(root))
            _follow(root, saves, builds, shared)
        finally:
            dbt.stop()
            _undo_trials(root, shared)


def _undo_trials(root: Path, shared: _SharedWarehouse) -> None:
    """If another command has the local data, the next command does it."""
    project = Project(root)
    if has_trials(data_folder(project)) and not shared.step_aside_if_wanted():
        undo_trials(project, shared.get())


def _follow(root: Path, saves: Saves, builds: Builds, shared: _SharedWarehouse) -> None:
    saves.take()
    saved, is_due, is_waiting = set[Path](), True, False
    for is_worth_looking in saves.ticks():
        if is_worth_looking and (new := saves.take()):
            saved, is_due = saved | new, True
        if shared.step_aside_if_wanted():
            if is_due and not is_waiting:
                click.echo("\nWaiting for the other dbt-local to end ...")
            is_waiting = is_due
        elif is_due:
            summary = _build(root, saves, builds, shared, saved)
            is_due, is_waiting = saves.has_more(), False
            click.echo(f"{summary} {'A file has changed since.' if is_due else 'Waiting for a save. Ctrl-C ends it.'}")
            # After an outdated build, the rows of these files are still to be shown.
            saved = saved if is_due else set()


def _build(root: Path, saves: Saves, builds: Builds, shared: _SharedWarehouse, saved: set[Path]) -> str:
    names = sorted(path.relative_to(root).as_posix() if path.is_relative_to(root) else str(path) for path in saved)
    cause = listed(names) if names else "Building"
    click.secho(f"\n{time.strftime('%H:%M:%S')} {cause} ...", bold=True)
    started, project = time.monotonic(), Project(root)
    try:
        saves.follow(project)
        summary = builds.run(project, shared.get(), saved)
    except (OSError, Rejected, ToolError) as error:  # git may take a file away while it is being read.
        click.secho(str(error), fg="red")
        summary = "Nothing was built."
    return f"{summary} ({time.monotonic() - started:.1f} s)"
