"""Applies the rules about snapshots."""

from collections.abc import Callable, Iterator
from pathlib import Path

from project_tools.check.findings import Finding, line_of, unreadable
from project_tools.check.history import WAIVER, check_history
from project_tools.check.people import check_people
from project_tools.check.scope import Scope
from project_tools.errors import FileError
from project_tools.project.configs import Node
from project_tools.project.files import Project
from project_tools.project.snapshots import called_by_hooks, is_guarded, read_snapshots

_RUN_LOG = "log_snapshot_runs"
LEGACY_SETTINGS = {
    "target_schema": "sends every target to one table, so a dev run writes to production. Use schema.",
    "target_database": "sends every target to one project. Use database, or leave it to the target.",
    "invalidate_hard_deletes": "is an error beside hard_deletes. Use hard_deletes='invalidate', or 'ignore' for false.",
}


def check_snapshots(scope: Scope, is_exempt: Callable[[Path], bool]) -> Iterator[Finding]:
    project = scope.project
    try:
        snapshots, errors = read_snapshots(project)
    except FileError as error:
        yield unreadable(error)
        return
    yield from map(unreadable, errors)
    for snapshot in (snapshot for snapshot in snapshots if not is_exempt(snapshot.path)):
        for key in (key for key in LEGACY_SETTINGS if snapshot.value(key) is not None):
            _, path, words, _ = snapshot.settings[key]
            yield Finding(
                path, line_of(project.text(path), *words), "legacy-snapshot", f"{words[-1]} {LEGACY_SETTINGS[key]}"
            )
    try:
        yield from check_people(project, snapshots)
        yield from _missing_run_log(project) if any(map(is_guarded, snapshots)) else ()
    except FileError as error:
        yield unreadable(error)
    if not scope.change:
        return

    try:
        before, old_errors = read_snapshots(scope.before)
    except FileError as error:
        before, old_errors = [], [error]
    broken = {error.path for error in errors}
    for fault in old_errors:
        if (
            fault.path not in broken
            and project.has(fault.path)
            and any(_is_described_in(s, fault.path) for s in snapshots)
        ):
            message = (
                f"At the base this file {fault.problem.split('. ')[0]}, so its snapshots cannot be compared. "
                f"If they are as they were, {WAIVER}."
            )
            yield Finding(fault.path, 1, "history-break", message)
    # An unreadable file is a finding already. Its snapshots are not deleted.
    yield from check_history(scope, [old for old in before if old.path not in broken], snapshots)


def _missing_run_log(project: Project) -> Iterator[Finding]:
    is_off = str(project.vars.get(_RUN_LOG)).lower() == "false"
    if not is_off and _RUN_LOG not in called_by_hooks(project.config.get("on-run-end")) and project.macro(_RUN_LOG):
        message = (
            f'on-run-end lacks "{{{{ {_RUN_LOG}(results) }}}}", so each snapshot spends a job on its row in '
            "snapshot_runs, and a skipped one gets no row. Add it as the first entry."
        )
        path = project.root / "dbt_project.yml"
        yield Finding(path, line_of(project.text(path), "on-run-end"), "no-run-log", message, is_advice=True)


def _is_described_in(snapshot: Node, path: Path) -> bool:
    return path in {snapshot.path, *(setting.path for setting in snapshot.settings.values())}
