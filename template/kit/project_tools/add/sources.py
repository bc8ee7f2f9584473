"""Decides what a dataset's tables add to the project's sources."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from project_tools.add import loaders
from project_tools.add.export import Table
from project_tools.add.snapshot_files import HIDDEN_PARTITION_COLUMNS, every_partition
from project_tools.data_types import declared_type
from project_tools.dbt_jinja import as_output
from project_tools.errors import ToolError
from project_tools.names import file_stem
from project_tools.project.entries import meta_of, named, section
from project_tools.project.files import Project
from project_tools.project.sources import folder_configs, protection_of, source_dataset, sources
from project_tools.yaml_text import spliced, unshared

_Entry = dict[str, Any]
_FRESHNESS_SETTINGS = ("freshness", "loaded_at_field", "loaded_at_query")


class SourceDraft:
    """The source that stands for a dataset. It may be new, or spread over several files."""

    def __init__(self, project: Project, dataset: str, gcp_project: str | None, target: str) -> None:
        self._project, self._context = project, project.context(target)
        self._files: dict[Path, tuple[_Entry, _Entry]] = {}
        declared = [(path, entry, self._place(entry)) for path, entry in sources(project)]
        found = [(path, entry) for path, entry, place in declared if place == (gcp_project or place[0], dataset)]
        if found:
            # The one that is named after the dataset, if there are several.
            self.name = str(min(found, key=lambda pair: pair[1]["name"] != dataset)[1]["name"])
            paths = dict.fromkeys(path for path, entry in found if str(entry["name"]) == self.name)
            self._entries = [(p, e) for p in paths for e in self._draft(p)["sources"] if str(e["name"]) == self.name]
        else:
            for path, entry, place in declared:
                if str(entry["name"]) == dataset:
                    raise ToolError(
                        f"{path} has a source {dataset!r} already, which is {'.'.join(place)}. To add another, declare "
                        f"it there under a new name, with `database` and `schema: {dataset}`, and run this again."
                    )
            self.name = dataset
            path = project.folders("model")[0] / "staging" / file_stem(dataset) / "sources.yml"
            database = gcp_project or ("{{ var('source_project') }}" if "source_project" in project.vars else None)
            self._entries = [(path, {"name": dataset, **({"database": database} if database else {})})]
            self._draft(path)["sources"] = [*named(self._draft(path), "sources", path), self._entries[0][1]]
        self.gcp_project = self._place(self._entries[0][1])[0]

    def merge(self, tables: Mapping[str, Table]) -> Iterator[str]:
        """Add what is missing, and yield a remark on each difference that is the team's to settle."""
        render = self._context.text
        entries = [(path, source, table) for path, source in self._entries for table in named(source, "tables", path)]
        identifiers = {render(entry.get("identifier") or entry["name"]) for *_, entry in entries}
        covered = set(identifiers)
        for path, source, entry in entries:
            identifier = render(entry.get("identifier") or entry["name"])
            if found := _tables_of(identifier, tables, identifiers):
                covered |= {*found}
                yield from self._merge_table(path, entry, tables[max(found)])
                self._add_freshness(path, source, entry, tables[max(found)])
            else:
                yield f"{identifier}: this table was not found. Its entry is kept."
        names = {render(entry["name"]) for *_, entry in entries}
        path, source = self._entries[0]
        for name in sorted(tables.keys() - covered):
            if name in names:
                yield f"{name}: not added, since an entry of that name stands for another table."
                continue
            source["tables"] = source.get("tables") or []
            source["tables"].append(entry := {"name": as_output(name)})
            yield from self._merge_table(path, entry, tables[name])
            self._add_freshness(path, source, entry, tables[name])

    def changed_files(self) -> dict[Path, str]:
        return {
            path: spliced(path, self._project.text(path) if path.exists() else "", old, new)
            for path, (old, new) in self._files.items()
            if old != new
        }

    def _place(self, source: Mapping[str, Any]) -> tuple[str, ...]:
        return tuple(map(self._context.text, source_dataset(source, self._context)))

    def _draft(self, path: Path) -> _Entry:
        if path not in self._files:
            old = self._project.yaml(path) if path.exists() else {}
            self._files[path] = old, unshared(old)
        return self._files[path][1]

    def _add_freshness(self, path: Path, source: _Entry, entry: _Entry, table: Table) -> None:
        """It only warns, because a table may have a day with no change."""
        column = loaders.loaded_at({name: data_type for name, data_type, _ in table.columns})
        # No filter on a hidden partition column would also run locally.
        if column is None or str(table.partition_filter).upper() in HIDDEN_PARTITION_COLUMNS:
            return
        configs = folder_configs(self._project, self._project, path, str(source["name"]), str(entry["name"]))
        settings = [*configs, source, section(source, "config"), entry, section(entry, "config")]
        if any(key in given for given in settings for key in _FRESHNESS_SETTINGS):
            return
        freshness: _Entry = {"warn_after": {"count": 24, "period": "hour"}}
        if table.partition_filter:
            freshness["filter"] = every_partition(table.partition_filter)
        entry["config"] = section(entry, "config") | {"loaded_at_field": column, "freshness": freshness}

    def _merge_table(self, path: Path, entry: _Entry, table: Table) -> Iterator[str]:
        _fill(entry, "description", table.description)
        columns = named(entry, "columns", path)
        declared = {self._context.text(column["name"]).strip("`").lower(): column for column in columns}
        for name, data_type, description in table.columns:
            if (column := declared.pop(name.lower(), None)) is None:
                columns.append(column := {"name": as_output(name)})
            if (was := column.get("data_type")) and declared_type(self._context.text(was)) != data_type:
                yield f"{entry['name']}.{name}: the type is now {data_type}, but is declared as {was}. That is kept."
            _fill(column, "data_type", str(data_type))
            _fill(column, "description", description)
        for name, protection in table.protection.items():
            column = next((c for c in columns if str(c["name"]).lower() == as_output(name).lower()), None)
            if column is None:
                columns.append(column := {"name": as_output(name)})
            for kind, value in _as_output(protection).items():
                if (was := protection_of(column).get(kind)) and was != value:
                    yield f"{entry['name']}.{name}: {kind} is now {value}, but is declared as {was}. That is kept."
                _fill_meta(column, kind, value)
        _fill_meta(entry, "partition_filter", table.partition_filter)
        _fill_meta(entry, "row_access_policies", _as_output(table.row_access_policies))
        entry.update({"columns": columns} if columns else {})
        for name in (column["name"] for key, column in declared.items() if "." not in key):
            yield f"{entry['name']}.{name}: this column was not found. Its entry is kept."


def _tables_of(identifier: str, tables: Collection[str], identifiers: Collection[str]) -> list[str]:
    """The table itself, or a wildcard's shards. One that a longer wildcard matches belongs to that."""
    if not identifier.endswith("*"):
        return [identifier] if identifier in tables else []
    longer = tuple(other[:-1] for other in identifiers if other.endswith("*") and len(other) > len(identifier))
    return [name for name in tables if name.startswith(identifier[:-1]) and not name.startswith(longer)]


def _as_output(value: Any) -> Any:
    """dbt renders every text in a `meta`."""
    if isinstance(value, dict):
        return {key: _as_output(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_as_output, value))
    return as_output(value) if isinstance(value, str) else value


def _fill_meta(entry: _Entry, key: str, value: object) -> None:
    if value and not meta_of(entry).get(key):
        # dbt refuses a `meta` in both places.
        holder = entry if section(entry, "meta") else entry.setdefault("config", {})
        holder["meta"] = section(holder, "meta") | {key: value}


def _fill(entry: _Entry, key: str, text: str) -> None:
    if text and not entry.get(key):
        entry[key] = as_output(text.replace("\r\n", "\n"))
