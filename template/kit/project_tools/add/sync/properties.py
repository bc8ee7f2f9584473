"""Carries a source table's changes into the YAML of its staging model, its snapshots and their views."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from project_tools.add.choices import NeedsDecision, column_named
from project_tools.add.descriptions import Descriptions, set_meta
from project_tools.add.drafts import Drafts, Entry, is_removed, remove
from project_tools.add.inherited import inherited, with_real_tags
from project_tools.add.staging import column_entry
from project_tools.add.sync.changes import Changes
from project_tools.data_types import DataType
from project_tools.dbt_jinja import as_output
from project_tools.project.configs import Node
from project_tools.project.entries import meta_of, named, section
from project_tools.project.sources import SourceTable, protection_of

Columns = dict[str, DataType] | None


def entry_of(drafts: Drafts, kind: str, name: str, path: Path) -> Entry | None:
    return next((entry for entry in named(drafts.content(path), f"{kind}s", path) if str(entry["name"]) == name), None)


def set_protection(column: Entry, kind: str, value: object) -> None:
    if kind in column:
        column[kind] = value
    else:
        set_meta(column, kind, value)


def follow_names(entry: Entry, changes: Changes, *, keeps_protected: bool = False) -> None:
    """Renames and removes the entries of columns."""
    for column in entry.get("columns") or []:
        name = str(column["name"]).strip("`")
        if (new := changes.new_path(name)) is None:
            if not (keeps_protected and protection_of(column)):
                remove(column)
        elif new != name:
            column.update({"name": as_output(new)} if "." in new or "data_type" in column else column_entry(new))


def seen_by(changes: Changes, before: Columns, after: Columns, *, is_direct: bool) -> Changes:
    """A source table's changes, as far as they show in a select. If its columns are not known, all do."""
    if before is None or after is None:
        return changes if is_direct else Changes()
    seen = Changes(
        # A select that still names the old column will have to be edited.
        {
            old: new
            for old, new in changes.renamed.items()
            if old.lower() in before and (new.lower() in after or is_direct)
        },
        [name for name in changes.dropped if name.lower() in before and name.lower() not in after],
        [name for name in changes.added if name.lower() in after and name.lower() not in before],
    )
    old_names = {new: old for old, new in seen.renamed.items()}
    for name, types in changes.retyped.items():
        old_name = old_names.get(name, name).lower()
        was, now = before.get(old_name), after.get(name.lower())
        # A select that casts the column gives the same type as before.
        if was is not None and (now is None or was.kind != now.kind) and was.kind == types[0].kind:
            seen.retyped[name] = types[0], now if now and now.kind and now.kind != types[1].kind else types[1]
    return seen


def check_names_are_free(snapshot: Node, changes: Changes) -> None:
    """A column must not take a name that `renamed` would move away, or the two histories would be mixed."""
    renamed = section(snapshot.value("meta"), "renamed")
    returning = {new.lower(): old.lower() for old, new in changes.renamed.items()}
    for name in [*changes.added, *changes.renamed.values()]:
        if (old := column_named(name, renamed)) and returning.get(name.lower()) != str(renamed[old]).lower():
            path = os.path.relpath(snapshot.settings["meta.renamed"].path)
            raise NeedsDecision(
                f"it has a column {name} again, and {path} renames that to {renamed[old]}. "
                "Once production has run with it, delete it from `renamed`, and run this again."
            )


def new_meta(snapshot: Node, changes: Changes) -> Entry:
    """The values of `renamed` and `retyped` that differ from the snapshot's. Every old name leads to today's."""
    old = {key: section(snapshot.value("meta"), key) for key in ("renamed", "retyped")}
    renamed = {was: changes.new_path(str(now)) or now for was, now in old["renamed"].items()} | changes.renamed
    retyped = {new: text for name, text in old["retyped"].items() if (new := changes.new_path(str(name)))}
    for name, (was, now) in changes.retyped.items():
        # A snapshot keeps no sizes, and the guard adds a STRUCT's new fields itself.
        if was.kind != now.kind and not now.parts:
            retyped[column_named(name, retyped) or name] = now.kind.upper()
    wanted = {"renamed": {was: now for was, now in renamed.items() if was.lower() != now.lower()}, "retyped": retyped}
    return {key: value for key, value in wanted.items() if value != old[key]}


def inherit(
    entry: Entry,
    table: SourceTable,
    descriptions: Descriptions,
    columns: Callable[[], Collection[str]],
    was_protected: Mapping[str, Mapping[str, object]],
    *,
    is_snapshot: bool,
) -> None:
    """Fills the gaps in the entry's columns, and follows a change of protection unless the team chose its own."""
    listed = {str(c["name"]).strip("`").lower(): c for c in entry.get("columns") or [] if not is_removed(c)}
    if not (lacking := {name.split(".")[0] for name in _lacking(table, listed, was_protected)}):
        return
    for column in inherited(table, lacking & {*columns()}, descriptions):
        if (own := listed.get(name := column["name"].lower())) is None:
            entry["columns"] = [*(entry.get("columns") or []), with_real_tags(column) if is_snapshot else column]
            continue
        if "description" in column and not own.get("description"):
            own["description"] = column["description"]
        for kind, value in meta_of(column).items():
            if protection_of(own).get(kind) not in (None, was_protected.get(name, {}).get(kind)):
                continue
            if is_snapshot and kind == "policy_tags":
                own[kind] = value
            else:
                set_protection(own, kind, value)


def _lacking(
    table: SourceTable, listed: Mapping[str, Entry], was_protected: Mapping[str, Mapping[str, object]]
) -> Iterator[str]:
    for column in named(table.declared, "columns", table.path):
        own = listed.get(name := str(column["name"]).lower(), {})
        protection = protection_of(column)
        is_bare = column.get("description") and not own.get("description")
        if is_bare or protection.keys() - protection_of(own).keys() or protection != was_protected.get(name, {}):
            yield name
