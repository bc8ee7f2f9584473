"""Reads a dataset's tables from an export of INFORMATION_SCHEMA.COLUMNS."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from project_tools.csv_header import name_key
from project_tools.data_types import DataType, parse_type
from project_tools.errors import FileError
from project_tools.project.sources import PROTECTIONS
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
    "data_policies",
    "data_governance_tags",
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
    """`protection` is under each column's or nested field's path. `row_access_policies` is None if it is not known."""

    description: str = ""
    columns: list[Column] = field(default_factory=list)
    protection: dict[str, dict[str, Any]] = field(default_factory=dict)
    partition_filter: str | None = None
    row_access_policies: list[dict[str, Any]] | None = None


def read_export(path: Path, dataset: str) -> tuple[dict[str, Table], list[str]]:
    """The tables, and remarks on how the file was read and on what it cannot show."""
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
    remarks = [f"{path}: {remark}"] if remark else []
    if unseen := [kind for kind in PROTECTIONS if kind not in header]:
        remarks.append(f"{path} has no column {', '.join(unseen)}, so it cannot show every protected column.")
    return tables, [*remarks, "An export cannot show row access policies. Check for them before you take a snapshot."]


def _note_protections(path: Path, number: int, row: dict[str, str], table: Table) -> None:
    for kind, (read, example) in _PROTECTION_READERS.items():
        text = row.get(kind, "")
        if re.fullmatch(r"(?i)\W*(null)?", text):
            continue
        try:
            found = read(text)
        except (LookupError, TypeError, yaml.YAMLError):
            found = None
        if not found:
            raise FileError(path, f"row {number}, column {kind}: {text!r} cannot be read. Write it as {example}.")
        table.protection.setdefault(row.get("field_path") or row["column_name"], {})[kind] = found
    # Where the export does not say, a filter that keeps every row does no harm.
    if (
        row.get("is_partitioning_column", "").upper() in _YES
        and row.get("require_partition_filter", "YES").upper() in _YES
    ):
        table.partition_filter = row["column_name"]


def _policy_tags(text: str) -> list[str]:
    return re.findall(r"projects/[\w.:-]+/locations/[\w-]+/taxonomies/\w+/policyTags/\w+", text)


def _data_policies(text: str) -> list[str]:
    return [policy["name"] for policy in yaml.load(text, yaml.BaseLoader)]


def _governance_tags(text: str) -> dict[str, str]:
    return {tag["key"]: tag["value"] for tag in yaml.load(text, yaml.BaseLoader)}


_PROTECTION_READERS: dict[str, tuple[Callable[[str], object], str]] = {
    "policy_tags": (_policy_tags, "projects/P/locations/L/taxonomies/T/policyTags/N"),
    "data_policies": (_data_policies, '[{"name": "NAME"}]'),
    "data_governance_tags": (_governance_tags, '[{"key": "KEY", "value": "VALUE"}]'),
}


def _position(path: Path, number: int, row: dict[str, str]) -> int:
    text = row.get("ordinal_position", "")
    if whole := re.fullmatch(r"(?i)(\d{1,9})(?:\.0+)?|null|", text):
        return int(whole[1] or 0)
    raise FileError(path, f"row {number}, column ordinal_position: {text!r} is no position. Write one such as 3.")
