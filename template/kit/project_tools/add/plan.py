"""Decides which snapshots to write."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from project_tools.add import row_access
from project_tools.add.choices import PEOPLE, Choice, Flags, NeedsDecision, choose, column_named, singulars
from project_tools.add.descriptions import Descriptions
from project_tools.add.drafts import Drafts
from project_tools.add.snapshot_files import kept_protection, snapshot_files, snapshot_name, stem_of, stored_name
from project_tools.errors import FileError, ToolError
from project_tools.names import as_typed
from project_tools.project.configs import Node
from project_tools.project.files import Project
from project_tools.project.sample_files import Filling, SampleFiles
from project_tools.project.snapshots import read_snapshots
from project_tools.project.sources import SourceTable

_PERSONS_ID = re.compile(rf"(?i)({PEOPLE})_id")
_ROWS_ARE_PROTECTED = (
    "it has row access policies, and its snapshot would show every row to all who can read it. Pass "
    "--row-access same for the statements that put them on the snapshot, or --row-access open to accept that."
)


@dataclass
class Plan:
    files: dict[Path, str] = field(default_factory=dict)
    report: list[str] = field(default_factory=list)
    skipped: int = 0
    next_step: str = ""

    def skip(self, label: str, reason: object) -> None:
        self.report.append(f"{label}: SKIPPED, because {reason}")
        self.skipped += 1

    def share(self, descriptions: Descriptions, drafts: Drafts) -> None:
        """Adds the move of descriptions into doc blocks. A block is saved before the files that call it."""
        blocks = descriptions.changed_files()
        self.files = blocks | drafts.changed_files() | self.files
        self.report += [
            f"The source's descriptions are now in {os.path.relpath(path)}. Edit them there." for path in blocks
        ]


def plan_snapshots(project: Project, names: Sequence[str], flags: Flags) -> Plan:
    found, existing, plan = SampleFiles(project), existing_snapshots(project), Plan()
    tables, drafts = selected(found, names), Drafts(project)
    descriptions = Descriptions(project, drafts)
    for name in flags.exclude_columns:
        if not any(column_named(name, table.column_types) for table in tables.values()):
            raise ToolError(f"--exclude-columns names {name!r}, which none of these tables has. Check its spelling.")
    snapshot_of = {".".join(parts): old for old in existing for parts in old.rendering.inputs}
    taken = {str(name).lower() for old in existing for name in (old.name, as_typed(old.path.stem), old.value("alias"))}
    taken |= {as_typed(path.stem).lower() for path in project.files("model", ".sql")}

    for label, table in tables.items():
        if old := snapshot_of.get(label):
            plan.report.append(f"{label}: already has {old.name}, which is left as it is.")
            if tagged := ", ".join(table.protection):
                plan.report.append(f"{label}: protects {tagged}. `dbt-add sync` lists that in {old.name} too.")
            if table.row_access_policies and flags.row_access == "same":
                steps = row_access.steps(project.context(), table, old.name, old.value("alias") or old.name)
                plan.report.append(f"{label}: {steps}")
            elif table.row_access_policies and not flags.row_access:
                plan.report.append(f"{label}: has row access policies. For the same on {old.name}: --row-access same")
            continue
        if table.row_access_policies and not flags.row_access:
            plan.skip(label, _ROWS_ARE_PROTECTED)
            continue
        try:
            choice = choose(table.name, table.column_types, flags)
        except NeedsDecision as reason:
            plan.skip(label, reason)
            continue
        stem = stem_of(table, distinct=f"{stem_of(table)}_snapshot".lower() in taken)
        taken.add(f"{stem}_snapshot".lower())
        for path, text in snapshot_files(project, table, choice, stem, descriptions).items():
            file = Path(as_typed(path.name))
            if path.exists() or (file.name.endswith(("_history.sql", "_latest.sql")) and file.stem.lower() in taken):
                plan.report.append(f"{label}: {file} exists, and is left as it is.")
            else:
                plan.files[path] = text
        protected = ", ".join(kept_protection(table, choice))
        notes = {"keeps the protection of": protected, "reads every partition of": table.partition_filter}
        plan.report.append(f"{label}: {choice}" + "".join(f"; {note} {of}" for note, of in notes.items() if of))
        if table.row_access_policies and flags.row_access == "same":
            steps = row_access.steps(project.context(), table, snapshot_name(stem), f"{stem}_snapshot")
            plan.report.append(f"{label}: {steps}")
        if person := _person(table, choice):
            plan.report.append(
                f"{label}: if those are personal data, let snapshot_forget_person erase them. "
                f"Check this, and add it to the snapshot's meta: 'person': {person}"
            )
    plan.share(descriptions, drafts)
    if empty := [
        name for name in names if any(_needs_rows(found.fillings[label]) for label in selected(found, [name]))
    ]:
        words = (name if re.fullmatch(r"[\w.-]+", name) else shlex.quote(name) for name in empty)
        plan.next_step = f"For rows to build on locally: uv run dbt-add samples {' '.join(words)}"
    return plan


def _needs_rows(filling: Filling) -> bool:
    return bool(filling.place) and filling.is_empty and any(filling.table.column_types.values())


def _person(table: SourceTable, choice: Choice) -> dict[str, object] | None:
    """A guess at whose data the tagged columns are: the person that a column names, or else the row itself."""
    tagged = list(map(stored_name, kept_protection(table, choice)))
    owners = (name for name in table.column_types if _PERSONS_ID.fullmatch(name) and name not in choice.excluded)
    owner = None if _PERSONS_ID.fullmatch(f"{singulars(table.name)[0]}_id") else next(owners, None)
    kind = owner[: -len("_id")] if owner else singulars(table.name)[0]
    columns = [name for name in tagged if name not in choice.key]
    person = {"kind": kind.lower(), "id": owner or choice.key[0]}
    return {**person, **({"columns": columns} if columns == tagged else {})} if tagged else None


def existing_snapshots(project: Project) -> list[Node]:
    existing, unreadable = read_snapshots(project)
    if unreadable:
        raise unreadable[0]
    for old in existing:
        if old.rendering.problem and not old.rendering.inputs:
            problem = f"does not show which table {old.name} reads ({old.rendering.problem})."
            raise FileError(old.path, f"{problem} Write its source() or ref() with plain names.")
    return existing


def selected(samples: SampleFiles, names: Sequence[str]) -> dict[str, SourceTable]:
    tables = {label: filling.table for label, filling in samples.fillings.items()}
    chosen: dict[str, SourceTable] = {}
    for name in names:
        found = {name: tables[name]} if name in tables else {k: t for k, t in tables.items() if t.source == name}
        if not found:
            close = ", ".join(get_close_matches(name, [*tables, *{table.source for table in tables.values()}]))
            fix = f"Did you mean: {close}?" if close else "Declare its tables with `dbt-add source`."
            raise ToolError(f"{name!r} matches no SOURCE or SOURCE.TABLE that has been declared. {fix}")
        chosen |= found
    return chosen
