"""The views of INFORMATION_SCHEMA that dbt and its packages read."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from project_tools.data_types import DataType, field_type, parse_type
from project_tools.local.warehouse.emulator import Emulator
from project_tools.local.warehouse.errors import NotFound, Unsupported
from project_tools.local.warehouse.reference import USER
from project_tools.local.warehouse.tables import Rows, Table, from_cells

_NAME = re.compile(r"(?i)(.*?)\.?(?:information_schema\.(\w+)|(__TABLES__))")
_TABLE = "table_catalog, table_schema, table_name"
_COLUMNS = {
    "SCHEMATA": "catalog_name, schema_name",
    "OBJECT_PRIVILEGES": "object_catalog, object_schema, object_name, object_type, privilege_type, grantee",
    "TABLES": f"{_TABLE}, table_type, is_insertable_into, is_typed, creation_time timestamp",
    "VIEWS": f"{_TABLE}, view_definition",
    "MATERIALIZED_VIEWS": _TABLE,
    "TABLE_OPTIONS": f"{_TABLE}, option_name, option_type, option_value",
    "COLUMNS": f"{_TABLE}, column_name, ordinal_position int64, is_nullable, data_type, is_hidden, is_system_defined, "
    "is_partitioning_column, clustering_ordinal_position int64",
    "COLUMN_FIELD_PATHS": f"{_TABLE}, column_name, field_path, data_type, description",
    "__TABLES__": "project_id, dataset_id, table_id, creation_time int64, last_modified_time int64, row_count int64, "
    "size_bytes int64, type int64",
}
_COLUMN = re.compile(r"(\w+)(?: (\w+))?")


def view(emulator: Emulator, project: str, name: str) -> Rows | None:
    """None if the name is that of an ordinary table."""
    if not (found := _NAME.fullmatch(name)):
        return None
    if (kind := (found[2] or found[3]).upper()) not in _COLUMNS:
        raise Unsupported(f"INFORMATION_SCHEMA.{kind}")
    place = [part for part in found[1].split(".") if part]
    is_whole = kind == "SCHEMATA" or not place or place[-1].lower().startswith("region-")
    place = [part for part in place if not part.lower().startswith("region-")]
    place = (place or [project]) if is_whole else [project, *place][-2:]
    if not is_whole and place[1] not in emulator.datasets(place[0]):
        raise NotFound(f"Not found: Dataset {':'.join(place)}")
    rows: list[tuple[object, ...]] = []
    if kind == "SCHEMATA":
        rows = [(place[0], dataset) for dataset in emulator.datasets(place[0])]
    elif kind == "OBJECT_PRIVILEGES":
        owner = "roles/bigquery.dataOwner", f"user:{USER}"
        rows = [(place[0], None, dataset, "SCHEMA", *owner) for dataset in emulator.datasets(place[0])]
    rows += [(*table.id, *row) for table in emulator.tables.within(*place) for row in _rows(kind, table)]
    columns = {name: parse_type(text or "string") for name, text in _COLUMN.findall(_COLUMNS[kind])}
    return from_cells(columns, [[None if cell is None else str(cell) for cell in row] for row in rows])


def _rows(kind: str, table: Table) -> Iterator[tuple[object, ...]]:
    facts = table.resource
    created, modified = (int(facts.get(key, 0)) for key in ("creationTime", "lastModifiedTime"))
    partitioning = facts.get("timePartitioning") or facts.get("rangePartitioning") or {}
    clustering = {name: n for n, name in enumerate(facts.get("clustering", {}).get("fields", []), start=1)}
    if kind == "TABLES":
        described = ("VIEW", "NO") if table.is_view else ("BASE TABLE", "YES")
        yield *described, "NO", datetime.fromtimestamp(created / 1000, UTC)
    elif kind == "VIEWS" and table.is_view:
        yield (facts.get("view", {}).get("query"),)
    elif kind == "__TABLES__":
        yield created, modified, facts.get("numRows", 0), 0, 1 + table.is_view
    elif kind == "TABLE_OPTIONS":
        for option, key, name in [
            ("description", "description", "STRING"),
            ("require_partition_filter", "requirePartitionFilter", "BOOL"),
        ]:
            if facts.get(key):
                yield option, name, json.dumps(facts[key], ensure_ascii=False)
    for number, field in enumerate(table.fields, start=1):
        name = field["name"]
        if kind == "COLUMNS":
            is_nullable, is_partitioning = (
                field.get("mode", "NULLABLE") == "NULLABLE",
                partitioning.get("field") == name,
            )
            yield (
                name,
                number,
                _yes(is_nullable),
                _spelt(field_type(field)),
                "NO",
                "NO",
                _yes(is_partitioning),
                clustering.get(name),
            )
        elif kind == "COLUMN_FIELD_PATHS":
            yield from ((name, *path) for path in _paths(name, field))


def _paths(path: str, field: dict[str, Any]) -> Iterator[tuple[str, str, str | None]]:
    yield path, _spelt(field_type(field)), field.get("description")
    for inner in field.get("fields") or []:
        yield from _paths(f"{path}.{inner['name']}", inner)


def _spelt(data_type: DataType) -> str:
    def in_capitals(part: DataType) -> DataType:
        return DataType(part.kind.upper(), tuple((name, in_capitals(inner)) for name, inner in part.parts), part.size)

    return str(in_capitals(data_type))


def _yes(is_so: bool) -> str:
    return "YES" if is_so else "NO"
