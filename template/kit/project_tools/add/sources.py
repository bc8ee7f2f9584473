"""Decides what a dataset's tables add to the project's sources."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from project_tools.add import loaders
from project_tools.add.descriptions import Descriptions, set_meta
from project_tools.add.drafts import CannotEdit, Drafts, Entry, is_removed
from project_tools.add.export import Table
from project_tools.add.plan import Plan
from project_tools.add.snapshot_files import HIDDEN_PARTITION_COLUMNS, every_partition
from project_tools.data_types import declared_type
from project_tools.dbt_jinja import as_output
from project_tools.errors import ToolError
from project_tools.names import file_stem
from project_tools.project.entries import meta_of, named, section
from project_tools.project.files import Project
from project_tools.project.sources import (
    SourceTable,
    folder_configs,
    protection_of,
    source_dataset,
    source_tables,
    sources,
)
from project_tools.yaml_text import unshared

_FRESHNESS_SETTINGS = ("freshness", "loaded_at_field", "loaded_at_query")


class Match(NamedTuple):
    """A table's entry in a source's, and the table in the dataset, if that has it."""

    path: Path
    source: Entry
    entry: Entry
    table: Table | None


class SourceDraft:
    """The source that stands for a dataset. It may be new, or spread over several files."""

    def __init__(self, project: Project, target: str) -> None:
        self._project, self._context = project, project.context(target)
        self.drafts = Drafts(project)
        self.descriptions = Descriptions(project, self.drafts)
        self._declared = list(sources(project))
        self._entries: list[tuple[Path, Entry]] = []
        self.name = ""

    @property
    def place(self) -> tuple[str, ...]:
        """Its Google Cloud project and its dataset."""
        return self._place(self._entries[0][1])

    def open_source(self, name: str) -> None:
        self.name = name
        paths = dict.fromkeys(path for path, entry in self._declared if str(entry["name"]) == name)
        self._entries = [(p, e) for p in paths for e in self.drafts.content(p)["sources"] if str(e["name"]) == name]
        if not self._entries:
            known = ", ".join(sorted({str(entry["name"]) for _, entry in self._declared}))
            raise ToolError(
                f"This project has no source {name!r}. Add it with `dbt-add source`, or use one of: {known}"
            )

    def open_dataset(self, dataset: str, gcp_project: str | None) -> None:
        def is_here(place: tuple[str, ...]) -> bool:
            return place[:2] == (gcp_project or place[0], dataset)

        if untyped := [table for table in self._untyped_in_packages() if is_here(self._place_of(table))]:
            self._take_over([table for table in untyped if table.source == untyped[0].source])
            return
        if names := [str(entry["name"]) for _, entry in self._declared if is_here(self._place(entry))]:
            self.open_source(dataset if dataset in names else names[0])
            return
        for path, entry in self._declared:
            if str(entry["name"]) == dataset:
                raise ToolError(
                    f"{path} has a source {dataset!r} already, which is {'.'.join(self._place(entry))}. To add "
                    f"another, declare it there under a new name, with `database` and `schema: {dataset}`."
                )
        database = gcp_project or ("{{ var('source_project') }}" if "source_project" in self._project.vars else None)
        self._declare({"name": dataset, **({"database": database} if database else {})})

    def merge(self, tables: Mapping[str, Table]) -> Plan:
        """Add what is missing, and report each difference that is the team's to settle."""
        plan = Plan()
        for match in self.matches(tables):
            if match.table is None:
                plan.report.append(f"{self._identifier(match.entry)}: this table was not found. Its entry is kept.")
                continue
            try:
                with self.drafts.editing(match.path, match.entry):
                    plan.report += self.fill(match, match.table)
                    self.descriptions.fill(match.entry, match.table)
            except CannotEdit as error:
                plan.skip(match.entry["name"], error.problem)
        self.add_tables(tables, plan)
        plan.files = self.drafts.changed_files()
        return plan

    def matches(self, tables: Mapping[str, Table]) -> list[Match]:
        entries = [(path, source, table) for path, source in self._entries for table in named(source, "tables", path)]
        identifiers = {self._identifier(entry) for *_, entry in entries}
        matches = []
        for path, source, entry in entries:
            found = _tables_of(self._identifier(entry), tables, identifiers)
            matches.append(Match(path, source, entry, tables[max(found)] if found else None))
        return matches

    def add_tables(self, tables: Mapping[str, Table], plan: Plan) -> list[str]:
        """Declares the tables that no entry stands for, and gives their names."""
        entries = [table for path, source in self._entries for table in named(source, "tables", path)]
        identifiers = {self._identifier(entry) for entry in entries}
        identifiers |= {place[2] for place in map(self._place_of, self._in_packages()) if place[:2] == self.place}
        covered = {name for identifier in identifiers for name in _tables_of(identifier, tables, identifiers)}
        names = {self._context.text(entry["name"]) for entry in entries}
        for name in sorted((tables.keys() - covered) & names):
            plan.report.append(f"{name}: not added, since an entry of that name stands for another table.")
        path, source = self._entries[0]
        added = {name: Entry(name=as_output(name)) for name in sorted(tables.keys() - covered - names)}
        for name, entry in added.items():
            if tables[name].description:
                entry["description"] = ""  # It is filled in below. This keeps its place above the columns.
            self.fill(Match(path, source, entry, tables[name]), tables[name])
            self.descriptions.fill(entry, tables[name])
        try:
            with self.drafts.editing(path, source):
                if added:
                    source["tables"] = [*named(source, "tables", path), *added.values()]
        except CannotEdit as error:
            plan.skip(", ".join(added), error.problem)
            return []
        return list(added)

    def columns(self, match: Match) -> dict[str, Entry]:
        """The entries of a table's columns and nested fields, under their names in lower case."""
        columns = named(match.entry, "columns", match.path)
        return {self._context.text(c["name"]).strip("`").lower(): c for c in columns if not is_removed(c)}

    def fill(self, match: Match, table: Table) -> list[str]:
        """Adds all that the entry lacks but descriptions, and gives a remark on each difference."""
        entry, declared, remarks = match.entry, self.columns(match), []

        def column_for(name: str) -> Entry:
            if name.lower() not in declared:
                declared[name.lower()] = {"name": as_output(name)}
                entry["columns"] = entry.get("columns") or []
                entry["columns"].append(declared[name.lower()])
            return declared[name.lower()]

        for name, data_type, description in table.columns:
            column = column_for(name)
            if not (was := column.get("data_type")):
                column["data_type"] = as_output(str(data_type))
            elif declared_type(self._context.text(was)) != data_type:
                remarks.append(
                    f"{entry['name']}.{name}: the type is now {data_type}, but is declared as {was}. That is kept."
                )
            if description:
                column.setdefault("description", "")  # `Descriptions` fills it in. This keeps its place.
        for name, protection in table.protection.items():
            for kind, value in as_meta(protection).items():
                if not (was := protection_of(column_for(name)).get(kind)):
                    set_meta(column_for(name), kind, value)
                elif was != value:
                    remarks.append(
                        f"{entry['name']}.{name}: {kind} is now {value}, but is declared as {was}. That is kept."
                    )
        for key, value in [
            ("partition_filter", table.partition_filter),
            ("row_access_policies", as_meta(table.row_access_policies)),
        ]:
            if value and not meta_of(entry).get(key):
                set_meta(entry, key, value)
        self._add_freshness(match, table)
        present = {column.name.lower() for column in table.columns}
        gone = [column["name"] for key, column in declared.items() if "." not in key and key not in present]
        return remarks + [f"{entry['name']}.{name}: this column was not found. Its entry is kept." for name in gone]

    def _declare(self, source: Entry) -> None:
        self.name = str(source["name"])
        path = self._project.folders("model")[0] / "staging" / file_stem(self.name) / "sources.yml"
        self.drafts.content(path)["sources"] = [*named(self.drafts.content(path), "sources", path), source]
        self._entries = [(path, source)]

    def _take_over(self, tables: list[SourceTable]) -> None:
        """A package's tables cannot be given types. dbt uses the project's own of the same names in their place."""

        def rendered_alike(setting: Any, meant: str) -> Any:
            # The package's vars may not be the project's.
            return setting if str(self._context.value(setting)) == self._context.text(meant) else meant

        first = tables[0]
        if any(str(entry["name"]) == first.source for _, entry in self._declared):
            self.open_source(first.source)
        else:
            database, schema = map(
                rendered_alike, source_dataset(first.source_declared, self._context), first.place(self._context)
            )
            replaced = ("tables", "overrides", "project", "dataset")
            kept = {key: unshared(value) for key, value in first.source_declared.items() if key not in replaced}
            self._declare(kept | {"name": first.source, "database": database, "schema": schema})
        path, source = self._entries[0]
        copies = [unshared(table.declared) for table in tables]
        for table, copy in zip(tables, copies, strict=True):
            if "identifier" in copy:
                copy["identifier"] = rendered_alike(copy["identifier"], table.place(self._context)[2])
        source["tables"] = [*named(source, "tables", path), *copies]

    def _in_packages(self) -> Iterator[SourceTable]:
        return (
            (table for table in source_tables(self._project) if table.package) if self._project.packages else iter([])
        )

    def _untyped_in_packages(self) -> Iterator[SourceTable]:
        return (table for table in self._in_packages() if not any(table.column_types.values()))

    def _place_of(self, table: SourceTable) -> tuple[str, ...]:
        return tuple(str(self._context.value(part)) for part in table.place(self._context))

    def _place(self, source: Mapping[str, Any]) -> tuple[str, ...]:
        return tuple(map(self._context.text, source_dataset(source, self._context)))

    def _identifier(self, entry: Entry) -> str:
        return self._context.text(entry.get("identifier") or entry["name"])

    def _add_freshness(self, match: Match, table: Table) -> None:
        """It only warns, because a table may have a day with no change."""
        path, source, entry, _ = match
        column = loaders.loaded_at({name: data_type for name, data_type, _ in table.columns})
        # No filter on a hidden partition column would also run locally.
        if column is None or str(table.partition_filter).upper() in HIDDEN_PARTITION_COLUMNS:
            return
        configs = folder_configs(self._project, self._project, path, str(source["name"]), str(entry["name"]))
        settings = [*configs, source, section(source, "config"), entry, section(entry, "config")]
        if any(key in given for given in settings for key in _FRESHNESS_SETTINGS):
            return
        freshness: Entry = {"warn_after": {"count": 24, "period": "hour"}}
        if table.partition_filter:
            freshness["filter"] = every_partition(table.partition_filter)
        entry["config"] = section(entry, "config") | {"loaded_at_field": column, "freshness": freshness}


def _tables_of(identifier: str, tables: Collection[str], identifiers: Collection[str]) -> list[str]:
    """The table itself, or a wildcard's shards. One that a longer wildcard matches belongs to that."""
    if not identifier.endswith("*"):
        return [identifier] if identifier in tables else []
    longer = tuple(other[:-1] for other in identifiers if other.endswith("*") and len(other) > len(identifier))
    return [name for name in tables if name.startswith(identifier[:-1]) and not name.startswith(longer)]


def as_meta(value: Any) -> Any:
    """dbt renders every text in a `meta`."""
    if isinstance(value, dict):
        return {key: as_meta(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(as_meta, value))
    return as_output(value) if isinstance(value, str) else value
