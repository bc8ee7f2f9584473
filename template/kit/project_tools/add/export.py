"""Reads a dataset's tables from an export of INFORMATION_SCHEMA.COLUMNS."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from project_tools.csv_header import name_key
from project_tools.data_types import DataType, parse_type
from project_tools.errors import FileError
from project_tools.tabular import read_table

MOST_ROWS = 500_000
_REQUIRED = ("table_name", "column_name", "data_type")
_OPTIONAL = (
    "table_schema",
    "ordinal_position",
    "is_hidden",
    "field_path",
    "description",
    "table_description",
    "column_description",
    "policy_tags",
    "is_partitioning_column",
    "require_partition_filter",
)
_YES = ("YES", "TRUE")


class Column(NamedTuple):
    name: str
    data_type: DataType
    description: str


@dataclass
class Table:
    """`policy_tags` are under each column's or nested field's path."""

    description: str = ""
    columns: list[Column] = field(default_factory=list)
    policy_tags: dict[str, list[str]] = field(default_factory=dict)
    partition_filter: str | None = None


def read_export(path: Path, dataset: str) -> tuple[dict[str, Table], str]:
    """The tables, and any remark on how the file was read."""
    header, cells, _, remark = read_table(path, [*_REQUIRED, *_OPTIONAL], MOST_ROWS)
    if missing := [name for name in _REQUIRED if name not in header]:
        raise FileError(path, f"has no column {', '.join(missing)}. Export at least: {', '.join(_REQUIRED)}.")
    rows = [(number, dict(zip(header, map(str.strip, row), strict=True))) for number, row in cells]
    # Exports that were pasted together repeat the header.
    rows = [(number, row) for number, row in rows if name_key(row["data_type"]) != "data_type"]
    datasets = {row.get("table_schema") or dataset for _, row in rows}
    if dataset not in datasets:
        held = f"It has: {', '.join(sorted(datasets))}." if datasets else "Export it again."
        raise FileError(path, f"has no table of the dataset {dataset!r}. {held}")

    tables: dict[str, Table] = {}
    seen: dict[tuple[str, str], DataType] = {}
    for number, row in sorted(rows, key=lambda numbered: _position(path, *numbered)):
        table_name, name, type_text = (row[key] for key in _REQUIRED)
        if (row.get("table_schema") or dataset) != dataset:
            continue
        table = tables.setdefault(table_name, Table())
        _note_protections(path, number, row, table)
        if "." in row.get("field_path", "") or row.get("is_hidden", "").upper() in _YES:
            continue
        if empty := [key for key in _REQUIRED if not row[key]]:
            raise FileError(path, f"row {number} has no {empty[0]}. Fill it in, or delete the row.")
        try:
            data_type = parse_type(type_text)
        except ValueError as error:
            raise FileError(path, f"row {number}, column data_type: {error}. Write one such as INT64.") from error
        table.description = table.description or row.get("table_description", "")
        if (key := (table_name, name.lower())) not in seen:
            table.columns.append(Column(name, data_type, row.get("description") or row.get("column_description", "")))
        if seen.setdefault(key, data_type) != data_type:
            raise FileError(path, f"row {number} gives {table_name}.{name} a second type. Export one dataset only.")
    return tables, remark and f"{path}: {remark}"


def _note_protections(path: Path, number: int, row: dict[str, str], table: Table) -> None:
    text = row.get("policy_tags", "")
    if tags := re.findall(r"projects/[\w.:-]+/locations/[\w-]+/taxonomies/\w+/policyTags/\w+", text):
        table.policy_tags[row.get("field_path") or row["column_name"]] = tags
    elif not re.fullmatch(r"(?i)\W*(null)?", text):
        problem = f"row {number}, column policy_tags: {text!r} is no policy tag."
        raise FileError(path, f"{problem} Write it as projects/P/locations/L/taxonomies/T/policyTags/N.")
    # Where the export does not say, a filter that keeps every row does no harm.
    if (
        row.get("is_partitioning_column", "").upper() in _YES
        and row.get("require_partition_filter", "YES").upper() in _YES
    ):
        table.partition_filter = row["column_name"]


def _position(path: Path, number: int, row: dict[str, str]) -> int:
    text = row.get("ordinal_position", "")
    if whole := re.fullmatch(r"(?i)(\d{1,9})(?:\.0+)?|null|", text):
        return int(whole[1] or 0)
    raise FileError(path, f"row {number}, column ordinal_position: {text!r} is no position. Write one such as 3.")
