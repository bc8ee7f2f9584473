"""Applies the rules about snapshots."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from project_tools.check.findings import Finding, line_of, unreadable
from project_tools.check.history import check_history
from project_tools.check.people import check_people
from project_tools.check.scope import Scope
from project_tools.errors import FileError
from project_tools.project.configs import Node
from project_tools.project.files import Project
from project_tools.project.snapshots import GUARD, hooks_call, is_guarded, is_stock, read_snapshots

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
        yield from _unguarded(project, snapshots)
        if any(is_guarded(project, snapshot) for snapshot in snapshots):
            yield from _missing_run_log(project)
    except FileError as error:
        yield unreadable(error)
    if scope.change:
        yield from check_history(scope, snapshots)


def _unguarded(project: Project, snapshots: Sequence[Node]) -> Iterator[Finding]:
    for snapshot in snapshots:
        if not snapshot.is_enabled or is_stock(snapshot) or is_guarded(project, snapshot):
            continue
        line = line_of(project.text(snapshot.path), snapshot.name)
        if problem := snapshot.rendering.problem:
            message = f"Cannot tell whether {snapshot.name} is guarded: {problem}."
            yield Finding(snapshot.path, line, "not-checked", message, is_advice=True)
        else:
            message = (
                f'Nothing protects the history of {snapshot.name}. Add pre_hook="{{{{ {GUARD}() }}}}" to its config. '
                "To keep dbt's own behaviour, add meta={'stock_snapshot': true}."
            )
            yield Finding(snapshot.path, line, "unguarded-snapshot", message)


def _missing_run_log(project: Project) -> Iterator[Finding]:
    is_off = str(project.vars.get(_RUN_LOG)).lower() == "false"
    if not is_off and not hooks_call(project, project.config.get("on-run-end"), _RUN_LOG) and project.macro(_RUN_LOG):
        message = (
            f'on-run-end lacks "{{{{ {_RUN_LOG}(results) }}}}", so each snapshot spends a job on its row in '
            "snapshot_runs, and a skipped one gets no row. Add it as the first entry."
        )
        path = project.root / "dbt_project.yml"
        yield Finding(path, line_of(project.text(path), "on-run-end"), "no-run-log", message, is_advice=True)
