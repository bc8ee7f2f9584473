"""BigQuery's column types, as people, INFORMATION_SCHEMA and the API spell them."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import sqlglot
from sqlglot import exp

_API_NAMES = {"int64": "INTEGER", "float64": "FLOAT", "bool": "BOOLEAN", "struct": "RECORD"}
_KINDS = {name: kind for kind, name in _API_NAMES.items()}


class DataType(NamedTuple):
    """`parts` are the fields of a STRUCT, or the one unnamed element of an ARRAY or a RANGE."""

    kind: str
    parts: tuple[tuple[str, "DataType"], ...] = ()
    size: str = ""

    def __str__(self) -> str:
        inner = ", ".join(f"{_field_name(name)} {part}".lstrip() for name, part in self.parts)
        return self.kind + (f"<{inner}>" if inner else f"({self.size})" if self.size else "")

    @property
    def element(self) -> "DataType":
        return self.parts[0][1]


@cache
def parse_type(text: str) -> DataType:
    """Raises ValueError if the text has not the form of a type."""
    try:
        [column] = sqlglot.parse_one(f"create table t (c {text}\n)", "bigquery").this.expressions
        return _from_tree(column.args["kind"])
    except (AttributeError, KeyError, ValueError, sqlglot.errors.SqlglotError):
        raise ValueError(f"{text!r} is not a BigQuery type") from None


def declared_type(text: object) -> DataType:
    """A data_type from a team's YAML, which may be absent or anything at all. Then its kind is empty."""
    try:
        return parse_type(str(text or ""))
    except ValueError:
        return DataType("")


def field_type(field: Mapping[str, Any]) -> DataType:
    """The type of a field in the API's schema of a table."""
    parts = [(inner["name"], field_type(inner)) for inner in field.get("fields") or []]
    if field.get("rangeElementType"):
        parts = [("", field_type(field["rangeElementType"]))]
    size = ", ".join(str(field[key]) for key in ("maxLength", "precision", "scale") if int(field.get(key) or 0))
    name = field["type"].upper()
    data_type = DataType(_KINDS.get(name) or parse_type(name).kind, tuple(parts), size)
    return DataType("array", (("", data_type),)) if field.get("mode") == "REPEATED" else data_type


def as_field(name: str, data_type: DataType) -> dict[str, Any]:
    """The inverse of `field_type`."""
    kind, parts, size = data_type
    if kind == "array":
        return as_field(name, data_type.element) | {"mode": "REPEATED"}
    field: dict[str, Any] = {"name": name, "type": _API_NAMES.get(kind, kind.upper()), "mode": "NULLABLE"}
    if kind == "struct":
        field["fields"] = [as_field(*part) for part in parts]
    elif parts:
        field["rangeElementType"] = {"type": data_type.element.kind.upper()}
    keys = ["precision", "scale"] if "numeric" in kind else ["maxLength"]
    return field | dict(zip(keys, re.findall(r"\d+", size), strict=False))


def _from_tree(tree: exp.DataType) -> DataType:
    inner = [node for node in tree.expressions if not isinstance(node, exp.DataTypeParam)]
    parts = [(n.name, n.args["kind"]) if isinstance(n, exp.ColumnDef) else ("", n) for n in inner]
    size = ", ".join(node.name for node in tree.expressions if isinstance(node, exp.DataTypeParam))
    kind = re.split(r"\W", tree.sql("bigquery").lower())[0]
    return DataType(kind, tuple((name, _from_tree(part)) for name, part in parts), size)


def _field_name(name: str) -> str:
    return name if re.fullmatch("[A-Za-z0-9_]*", name) else f"`{name}`"
