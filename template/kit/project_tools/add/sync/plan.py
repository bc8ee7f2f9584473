"""Decides what a source's changes mean for each of the project's files."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from project_tools.add import loaders
from project_tools.add.descriptions import set_meta
from project_tools.add.drafts import CannotEdit, Entry, place
from project_tools.add.export import Table
from project_tools.add.plan import Plan, existing_snapshots
from project_tools.add.snapshot_files import VIEW_COLUMNS
from project_tools.add.sources import SourceDraft, as_meta
from project_tools.add.staging import column_entry, staging_models
from project_tools.add.sync import properties
from project_tools.add.sync.changes import Changes, Decision
from project_tools.add.sync.declared import follow_dataset
from project_tools.add.sync.readers import Readers
from project_tools.add.sync.samples import changed_sample
from project_tools.add.sync.select_list import SelectList
from project_tools.data_types import DataType
from project_tools.names import as_typed
from project_tools.project.columns import ColumnReader
from project_tools.project.configs import ConfigReader, Node
from project_tools.project.entries import named
from project_tools.project.files import Project
from project_tools.project.sample_files import Filling, SampleFiles
from project_tools.project.snapshots import is_guarded
from project_tools.project.sources import SourceTable, source_tables

if TYPE_CHECKING:
    from project_tools.add.samples.rows import Rows


def plan_sync(project: Project, draft: SourceDraft, tables: Mapping[str, Table], decisions: Sequence[Decision]) -> Plan:
    return _Sync(project, draft).plan(tables, decisions)


class _Sync:
    def __init__(self, project: Project, draft: SourceDraft) -> None:
        self._project, self._draft, self._plan = project, draft, Plan()
        self._staging, self._snapshots = staging_models(project), existing_snapshots(project)
        self._old_tables = {table.label: table for table in source_tables(project)}
        self._old_columns = ColumnReader(project)
        reader = ConfigReader(project, project.context())
        self._models = reader.described("model", project.files("model", ".yml", ".yaml"))
        self._rows: dict[int, Rows] = {}
        self._by_input: dict[str, list[Node]] = {}
        for snapshot in self._snapshots:
            for parts in {*snapshot.rendering.inputs}:
                self._by_input.setdefault(".".join(parts), []).append(snapshot)

    def plan(self, tables: Mapping[str, Table], decisions: Sequence[Decision]) -> Plan:
        draft, plan = self._draft, self._plan
        followed = follow_dataset(draft, self._project.context(), tables, decisions, plan, self._check)
        sources = draft.drafts.changed_files()
        sql = dict(pair for label, changes in followed.items() for pair in self._staging_sql(label, changes))
        after = Project(self._project.root, overlay={path: text.encode() for path, text in (sources | sql).items()})
        found, columns, samples = SampleFiles(after), ColumnReader(after), dict[Path, str]()
        staging = staging_models(after) if sql else self._staging
        for label, changes in followed.items():
            table = found.fillings[label].table
            if label in staging:
                self._staging_yaml(self._staging[label], staging[label], table, changes, columns)
            for snapshot in self._snapshots_of(label):
                self._snapshot(snapshot, table, changes, columns)
            samples |= self._samples(after, found, found.fillings[label], changes)

        # A run that is cut short must find the same changes again. So the files that tell them are saved last.
        yaml_files = draft.drafts.changed_files()
        source_paths = {table.path for table in self._old_tables.values()} | sources.keys()
        last = {path: yaml_files.pop(path) for path in list(yaml_files) if path in source_paths}
        plan.files = draft.descriptions.changed_files() | yaml_files | samples | sql | last
        plan.report += [f"  {os.path.relpath(path)}" for path in sorted(plan.files)]
        if any(changes.gone for changes in followed.values()):
            readers = Readers(after, self._snapshots)
            for label, changes in followed.items():
                for line in readers.of(found.fillings[label].table, changes):
                    self._leave(line)
        return plan

    def _leave(self, line: str) -> None:
        """Something for the team to do by hand."""
        self._plan.report.append(line)
        self._plan.skipped += 1

    def _snapshots_of(self, label: str) -> list[Node]:
        through_staging = self._by_input.get(self._staging[label].name, []) if label in self._staging else []
        return [*self._by_input.get(label, []), *through_staging]

    def _check(self, label: str, changes: Changes) -> None:
        for snapshot in self._snapshots_of(label):
            properties.check_names_are_free(snapshot, changes)

    def _staging_sql(self, label: str, changes: Changes) -> Iterator[tuple[Path, str]]:
        of_loader = loaders.metadata_columns(dict.fromkeys(changes.added, DataType("")))
        added = [name for name in changes.added if name not in of_loader]
        if label not in self._staging or not (added or changes.gone):
            return
        path = self._staging[label].path
        select = SelectList(self._project.text(path))
        for old, new in changes.renamed.items():
            select.rename(old, new)
        if missed := [name for name in added if not (select.is_understood and select.add(name))]:
            self._leave(
                f"{place(path, 1)}: this is no plain list of columns. If it needs {', '.join(missed)}, add that."
            )
        for name in changes.dropped if select.is_understood else []:
            select.drop(name)
        if select.text != self._project.text(path):
            yield path, select.text

    def _staging_yaml(self, old: Node, new: Node, table: SourceTable, changes: Changes, columns: ColumnReader) -> None:
        if not old.described_in:
            return
        with self._editing("model", old.name, old.described_in) as entry:
            if changes != Changes():
                seen = properties.seen_by(changes, self._old_columns.of(old), columns.of(new), is_direct=False)
                properties.follow_names(entry, seen)
                listed = {str(column["name"]).lower() for column in named(entry, "columns", old.described_in)}
                if added := [column_entry(name) for name in seen.added if name.lower() not in listed]:
                    entry["columns"] = [*named(entry, "columns", old.described_in), *added]
            # On a table, dbt would clear the policy tags of each column that gains an entry.
            if new.value("materialized") in (None, "view"):
                self._inherit(entry, table, changes, columns, new, is_snapshot=False)

    def _snapshot(self, snapshot: Node, table: SourceTable, changes: Changes, columns: ColumnReader) -> None:
        seen = Changes()
        if changes != Changes():
            is_direct = (table.source, table.name) in snapshot.rendering.inputs
            seen = properties.seen_by(
                changes, self._old_columns.of(snapshot), columns.of(snapshot), is_direct=is_direct
            )
        meta = properties.new_meta(snapshot, seen)
        if table.row_access_policies != self._old_tables[table.label].row_access_policies:
            command = f"uv run dbt-add snapshot {table.label} --row-access same"
            self._leave(f"{snapshot.name}: does not inherit the source's row access policies. See: {command}")
        if not is_guarded(self._project, snapshot):
            if meta:
                self._leave(
                    f"{place(snapshot.path, 1)}: {snapshot.name} has no guard to apply {meta}. Use snapshot_repair."
                )
            return
        # dbt takes a key of `meta` from the SQL before the YAML.
        for key in [key for key in meta if (at := snapshot.settings.get(f"meta.{key}")) and at.path.suffix == ".sql"]:
            self._leave(f"{place(snapshot.path, 1)}: in its meta, set '{key}': {meta.pop(key)}")
        path = snapshot.described_in or snapshot.path.with_suffix(".yml")
        with self._editing("snapshot", snapshot.name, path, f" Its meta needs {meta}." if meta else "") as entry:
            for key, value in meta.items():
                set_meta(entry, key, as_meta(value))
            properties.follow_names(entry, seen, keeps_protected=True)
            self._inherit(entry, table, changes, columns, snapshot, is_snapshot=True)
        if seen.dropped:
            self._plan.report.append(
                f"{snapshot.name}: keeps the history of {', '.join(seen.dropped)}. "
                "Each run warns of that, until you list it under ignore_columns in the snapshot's meta."
            )
        stem = as_typed(snapshot.path.stem).removesuffix("_snapshot")
        for name in (f"{stem}_{view}" for view in VIEW_COLUMNS if f"{stem}_{view}" in self._models):
            with self._editing("model", name, self._models[name][0]) as entry:
                properties.follow_names(entry, seen, keeps_protected=True)
                self._inherit(entry, table, changes, columns, snapshot, is_snapshot=False)

    def _inherit(
        self,
        entry: Entry,
        table: SourceTable,
        changes: Changes,
        columns: ColumnReader,
        node: Node,
        *,
        is_snapshot: bool,
    ) -> None:
        protection = self._old_tables[table.label].protection
        was = {new.lower(): found for path, found in protection.items() if (new := changes.new_path(path))}
        properties.inherit(
            entry, table, self._draft.descriptions, lambda: columns.of(node) or {}, was, is_snapshot=is_snapshot
        )

    @contextmanager
    def _editing(self, kind: str, name: str, path: Path, advice: str = "") -> Iterator[Entry]:
        """A node's entry. One that the file lacks is added if it is given anything."""
        drafts = self._draft.drafts
        found = properties.entry_of(drafts, kind, name, path)
        entry = found or {"name": name}
        try:
            with drafts.editing(path, entry):
                yield entry
        except CannotEdit as error:
            self._leave(f"{name}: is not changed, because {error.problem}{advice}")
        if not found and len(entry) > 1:
            drafts.content(path)[f"{kind}s"] = [*named(drafts.content(path), f"{kind}s", path), entry]

    def _samples(self, after: Project, found: SampleFiles, filling: Filling, changes: Changes) -> dict[Path, str]:
        def made_up(column: str, count: int) -> list[str]:
            from project_tools.add.samples.plan import made_up_rows  # Faker is slow to import.

            if count not in self._rows:
                self._rows[count] = made_up_rows(after, found, count)
            return self._rows[count].cells(filling.table, column)

        paths = [path for shard in filling.samples.values() for path in shard] if changes.added or changes.gone else []
        return {path: text for path in paths if (text := changed_sample(path, filling.table, changes, made_up))}
