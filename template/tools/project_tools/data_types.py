"""BigQuery's column types, as people and INFORMATION_SCHEMA spell them."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

_SYNONYMS = {
    **dict.fromkeys(["int", "integer", "bigint", "smallint", "tinyint", "byteint"], "int64"),
    "float": "float64",
    "boolean": "bool",
    "decimal": "numeric",
    "bigdecimal": "bignumeric",
    "record": "struct",
}
_TYPE = re.compile(r"\s*(\w+)\s*(?:<(.*)>|\(([\d\s,]*)\))?(?:\s*collate\s*'[^']*')?(?:\s*not null)?\s*", re.I | re.S)
_FIELD = re.compile(r"\s*(?:`([^`]+)`|(\S+))\s+(.+)", re.S)


class DataType(NamedTuple):
    """`parts` are the fields of a STRUCT, or the one unnamed element of an ARRAY or a RANGE."""

    kind: str
    parts: tuple[tuple[str, "DataType"], ...] = ()
    size: str = ""

    def __str__(self) -> str:
        inner = ", ".join(f"{_field_name(name)} {part}".lstrip() for name, part in self.parts)
        return self.kind + (f"<{inner}>" if inner else f"({self.size})" if self.size else "")


@cache
def parse_type(text: str) -> DataType:
    """Raises ValueError if the text has not the form of a type."""
    if not (found := _TYPE.fullmatch(text)):
        raise ValueError(f"{text!r} is not a BigQuery type")
    kind = _SYNONYMS.get(found[1].lower(), found[1].lower())
    parts = []
    for part in _split(found[2] or ""):
        field = _FIELD.fullmatch(part) if kind == "struct" else None
        parts.append((field[1] or field[2], parse_type(field[3])) if field else ("", parse_type(part)))
    return DataType(kind, tuple(parts), ", ".join(re.findall(r"\d+", found[3] or "")))


def declared_type(text: object) -> DataType:
    """A data_type from a team's YAML, which may be absent or anything at all. Then its kind is empty."""
    try:
        return parse_type(str(text or ""))
    except ValueError:
        return DataType("")


def _split(text: str) -> Iterator[str]:
    depth = start = 0
    for mark in re.finditer(r"`[^`]*`|[<(]|[>)]|,", text + ","):
        depth += (mark[0] in "<(") - (mark[0] in ">)")
        if mark[0] == "," and depth == 0 and text:
            yield text[start : mark.start()]
            start = mark.end()
    if depth:
        raise ValueError(f"{text!r} has a bracket too many or too few")


def _field_name(name: str) -> str:
    return name if re.fullmatch("[A-Za-z0-9_]*", name) else f"`{name}`"
