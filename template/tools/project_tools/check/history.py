"""The rules about snapshots: settings that are unsafe, and changes that would cost their history."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from project_tools.check.findings import Finding, line_of
from project_tools.check.git import Step
from project_tools.check.sql import read_or_none
from project_tools.project import Project, section
from project_tools.snapshots import Snapshot

_UNANSWERED_PROJECT = "my-gcp-project"
_WAIVER = "add the comment `dbt-check: allow history-break` to this file"
_LEGACY = {
    "target_schema": "sends every target to one table, so a dev run writes to production. Use schema.",
    "target_database": "sends every target to one project. Use database, or leave it to the target.",
    "invalidate_hard_deletes": "is an error beside hard_deletes. Use hard_deletes='invalidate', or 'ignore' for false.",
}
# What makes up a snapshot's identity, and the settings that decide each part.
_ASPECTS = {
    "project": ("target_database", "database", "prod_database"),
    "dataset": ("target_schema", "schema", "prod_schema"),
    "table": ("alias",),
    "unique_key": ("unique_key",),
    **{key: (key,) for key in ("strategy", "hard_deletes", "dbt_valid_to_current", "snapshot_meta_column_names")},
}
_NAMING_MACRO = re.compile(rb"macro\s+((?:\w+__)?generate_(?:database|schema|alias)_name)\s*\(")


def check_legacy(project: Project, snapshots: Sequence[Snapshot]) -> Iterator[Finding]:
    for snapshot in snapshots:
        for key, problem in _LEGACY.items():
            if snapshot.value(key) is not None:
                _, path, words, _ = snapshot.settings[key]
                yield Finding(path, line_of(project.text(path), *words), "legacy-snapshot", f"{words[-1]} {problem}")


def check_history(
    project: Project, before: Sequence[Snapshot], now: Sequence[Snapshot], change: Step
) -> Iterator[Finding]:
    by_name = {snapshot.name: snapshot for snapshot in now}
    old_names = {snapshot.name for snapshot in before}
    added = [snapshot for snapshot in now if snapshot.name not in old_names]
    # One edit to a default may break hundreds of snapshots, and is one finding.
    broken: dict[tuple[Path, tuple[str, ...], str], list[str]] = {}
    for old in before:
        for place in _breaks(project, old, by_name.get(old.name) or _successor(old, added), change):
            broken.setdefault(place, []).append(old.name)
    for (path, words, cause), names in broken.items():
        listed = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
        message = f"{listed}: {cause}. Undo that, or if the stored history is taken care of, {_WAIVER}."
        yield Finding(path, line_of(project.text(path), *words), "history-break", message)
    if any(map(_is_in_production, before)):
        yield from _renaming_macros(project, change)


def _breaks(
    project: Project, old: Snapshot, new: Snapshot | None, change: Step
) -> Iterator[tuple[Path, tuple[str, ...], str]]:
    if _is_in_production(old) and not (new and _is_in_production(new)):
        path, words = (
            _blamed(old, new, ["enabled"], change) if new else (project.root / "dbt_project.yml", ("snapshots",))
        )
        yield path, words, "the snapshot is deleted or disabled, so its history stops"
    if new is None:
        return
    was, now = _identity(old), _identity(new)
    for aspect, keys in _ASPECTS.items():
        path, words = _blamed(old, new, keys, change)
        has_no_table = was[aspect] == _UNANSWERED_PROJECT or (
            path.name == "profiles.yml" and not _is_in_production(old)
        )
        if _is_break(aspect, was[aspect], now[aspect]) and not has_no_table:
            effect = "stored rows would be misread" if aspect in keys else "history would restart in a new table"
            yield path, words, f"the {aspect} changes from {was[aspect]!r} to {now[aspect]!r}, so {effect}"


def _is_break(aspect: str, was: str, now: str) -> bool:
    if aspect == "hard_deletes":
        return (was == "new_record") != (now == "new_record")
    # A null end still means open once dbt_valid_to_current is set.
    return was != now and (aspect, was) != ("dbt_valid_to_current", "")


def _identity(snapshot: Snapshot) -> dict[str, str]:
    value = snapshot.value
    keys = value("unique_key") if isinstance(value("unique_key"), list | tuple) else [value("unique_key")]
    dataset = "_".join(str(part).strip() for part in (value("prod_schema"), value("schema")) if part)
    renamed = section(value("snapshot_meta_column_names"))
    return {
        "project": str(value("target_database") or value("database") or value("prod_database")),
        "dataset": str(value("target_schema") or dataset),
        "table": str(value("alias") or snapshot.name),
        "unique_key": ", ".join(sorted(re.sub(r"[`\s]", "", str(key)).lower() for key in keys)),
        **{key: str(value(key) or "") for key in ("strategy", "hard_deletes", "dbt_valid_to_current")},
        "snapshot_meta_column_names": ", ".join(
            sorted(f"{name}: {new}".lower() for name, new in renamed.items() if new not in (None, name))
        ),
    }


def _is_in_production(snapshot: Snapshot) -> bool:
    return str(snapshot.value("enabled")).strip().lower() != "false"


def _successor(old: Snapshot, added: Sequence[Snapshot]) -> Snapshot | None:
    """The new snapshot that is the old one under another name."""
    same_table = (new for new in added if (new.value("alias") or new.name) == (old.value("alias") or old.name))
    alike = (new for new in added if new.path == old.path or new.selects_from == old.selects_from != [])
    return next(same_table, None) or next(alike, None)


def _blamed(old: Snapshot, new: Snapshot, keys: Sequence[str], change: Step) -> tuple[Path, tuple[str, ...]]:
    """The edited file that has the last word on a changed setting, else the snapshot's own."""
    changed = [key for key in keys if old.value(key) != new.value(key)]
    settings = [snapshot.settings[key] for snapshot in (new, old) for key in changed if key in snapshot.settings]
    setting = max(settings, key=lambda setting: setting.rank, default=None)
    return (setting.path, setting.words) if setting and change.after.get(setting.path) else (new.path, (new.name,))


def _renaming_macros(project: Project, change: Step) -> Iterator[Finding]:
    def naming_macros(side: dict[Path, bytes | None]) -> dict[str, tuple[Path, str]]:
        found = (
            (path, _NAMING_MACRO.search(content or b"")) for path, content in side.items() if path.suffix == ".sql"
        )
        return {
            sql.meaning: (path, macro[1].decode())
            for path, macro in found
            if macro and (sql := read_or_none(path, side[path]))
        }

    before, after = naming_macros(change.before), naming_macros(change.after)
    for path, name in {(before | after)[meaning] for meaning in before.keys() ^ after.keys()}:
        place = path if project.has(path) else project.root / "dbt_project.yml"
        message = (
            f"{name} changed, and it places every snapshot. "
            f"If `dbt ls --target prod --output json` shows them where they were, {_WAIVER}."
        )
        yield Finding(place, line_of(project.text(place), name), "history-break", message)
