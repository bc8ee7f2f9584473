"""Guards the team's snapshots, and says what that changes. None of their other settings is touched."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from copier_dbt_bigquery.adopt.changes import Changes
from copier_dbt_bigquery.adopt.existing import Existing
from copier_dbt_bigquery.adopt.guard_obstacles import Obstacles, shares_production_table
from project_tools.project.configs import Node
from project_tools.project.entries import as_list, section
from project_tools.project.files import Project
from project_tools.project.snapshots import read_snapshots

GUARD_HOOK = "{{ snapshot_guard() }}"
_FOR_EVERY_SNAPSHOT = """\
  Each keeps its table, layout, stored rows, key, strategy and hard_deletes. From the next run (kit/docs/snapshots.md):
  * A duplicate or null key, or a null updated_at, is not stored. The run stores the other rows, and then fails.
  * A column whose new type the table cannot hold stops the run.
  * A change that is dated inside stored history, or in the future, starts at the time of the run.
  * Production fails if stored versions are lost, or if the table is set to expire and its config does not ask for that.
  * Runs are logged in the table snapshot_runs, and production makes a weekly backup (kit/docs/backups.md)."""


def guard_snapshots(changes: Changes, existing: Existing) -> list[str]:
    """Gives the names of the snapshots that get stock_snapshot."""
    project = existing.project
    snapshots, unreadable = read_snapshots(project, existing.prod_target)
    if unreadable:
        raise unreadable[0]
    if not snapshots:
        return []

    obstacles = Obstacles(project, existing.prod_target)
    reasons = {snapshot.name: reason for snapshot in snapshots if (reason := obstacles.first_of(snapshot))}
    _add_hook(changes)
    for snapshot in snapshots:
        if snapshot.name in reasons:
            _make_stock(changes, snapshot, reasons[snapshot.name])

    if guarded := [snapshot for snapshot in snapshots if snapshot.name not in reasons]:
        lines = [f"These snapshots are now guarded: {_names(guarded)}.", _FOR_EVERY_SNAPSHOT]
        lines += _differences(changes.changed_project(), guarded)
        changes.notes.append("\n".join(lines))
    if unchecked := [snapshot for snapshot in guarded if obstacles.has_unknown_time_type(snapshot)]:
        changes.notes.append(
            f"Check before production runs: your files do not show the type of updated_at in {_names(unchecked)}.\n"
            "  If a table's dbt_valid_from is not a TIMESTAMP, each run stores its rows as before, and then fails.\n"
            "  Give such a snapshot meta={'stock_snapshot': true}."
        )
    if reasons:
        heading = "These cannot be guarded yet. Each has stock_snapshot in dbt_project.yml, and runs as before:"
        changes.notes.append("\n".join([heading, *(f"  * {name}: {reason}" for name, reason in reasons.items())]))
    return list(reasons)


def _add_hook(changes: Changes) -> None:
    """Under the project's name, so that it reaches later snapshots too, and none of a package."""
    path = changes.project.root / "dbt_project.yml"
    content = changes.yaml(path)
    settings = _settings_at(content, ["snapshots", changes.project.name])
    key = _as_spelt(settings, ["+pre-hook", "+pre_hook", "pre-hook", "pre_hook"])
    settings[key] = [*as_list(settings[key]), GUARD_HOOK] if settings.get(key) else GUARD_HOOK
    changes.edit_yaml(path, content)


def _make_stock(changes: Changes, snapshot: Node, reason: str) -> None:
    project = changes.project
    path = project.root / "dbt_project.yml"
    before, content = changes.text(path), changes.yaml(path)
    settings = _settings_at(content, ["snapshots", project.name, *snapshot.steps])
    key = _as_spelt(settings, ["+meta", "meta"])
    settings[key] = section(settings, key) | {"stock_snapshot": True}
    changes.edit_yaml(path, content)

    # The reason goes on a line of its own, above the new setting.
    text = changes.text(path)
    first_changed_line = text.rfind("\n", 0, len(os.path.commonprefix([before, text]))) + 1
    start = text.rfind("\n", 0, text.index("stock_snapshot", first_changed_line)) + 1
    indent = " " * (len(text[start:]) - len(text[start:].lstrip(" ")))
    line_end = "\r\n" if "\r\n" in text else "\n"
    # dbt reads this file in the locale's encoding, so a Japanese name must not come into it through a comment.
    comment = " ".join(reason.split()).encode("ascii", "backslashreplace").decode()
    changes.files[path] = f"{text[:start]}{indent}# {comment}{line_end}{text[start:]}"


def _settings_at(content: dict[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    for key in keys:
        content[key] = section(content, key)
        content = content[key]
    return content


def _as_spelt(settings: Mapping[str, Any], spellings: Sequence[str]) -> str:
    return next((key for key in spellings if key in settings), spellings[0])


def _differences(adopted: Project, guarded: Sequence[Node]) -> Iterator[str]:
    """What changes for some of the snapshots only."""
    if timed := [snapshot for snapshot in guarded if snapshot.value("strategy") == "timestamp"]:
        yield (
            f"  * {_names(timed)}: a row that changed with no later updated_at now starts a version too.\n"
            "    If a column changes on every load, list it under ignore_columns in the snapshot's meta.\n"
            "    To store only what dbt would, set untimed_changes to warn there."
        )
    if closing := [snapshot for snapshot in guarded if _records_deletes(snapshot)]:
        yield (
            f"  * {_names(closing)}: if the source is empty, or lacks over 30% of the rows and over 10,\n"
            "    the run closes no row, and fails. To allow more deletes, set max_deleted_share in the snapshot's meta."
        )
    shared = {
        snapshot.name
        for target in ("dev", "ci")
        if adopted.output(target)
        for snapshot in read_snapshots(adopted, target)[0]
        if shares_production_table(adopted, snapshot, target)
    }
    if refused := [snapshot for snapshot in guarded if snapshot.name in shared]:
        yield (
            f"  * {_names(refused)}: runs on dev and ci now stop, as target_schema gives them production's dataset.\n"
            "    To give them their own, set it to target.schema on those targets."
        )


def _records_deletes(snapshot: Node) -> bool:
    is_legacy = snapshot.value("invalidate_hard_deletes") is True
    return is_legacy or snapshot.value("hard_deletes") in ("invalidate", "new_record")


def _names(snapshots: Sequence[Node]) -> str:
    return ", ".join(snapshot.name for snapshot in snapshots)
