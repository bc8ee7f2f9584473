"""Writes a request's query parameters into its SQL, at the places where Google's parser found them."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from project_tools.data_types import DataType, parse_type
from project_tools.local.warehouse.errors import Rejected, Unsupported
from project_tools.local.warehouse.syntax import Node
from project_tools.local.warehouse.tables import spelt

_FROM_TEXT = {"bytes": "from_base64", "json": "parse_json"}


def bound(statements: Sequence[Node], parameters: Sequence[Mapping[str, Any]]) -> str:
    """`parameters` are in the shape of the API's QueryParameter."""
    named, positional = {}, []
    for parameter in parameters:
        try:
            literal = _literal(_type(parameter["parameterType"]), parameter.get("parameterValue"))
        except (KeyError, TypeError, ValueError) as error:
            raise Rejected(f"Invalid query parameter {parameter.get('name', '?')}: {error}") from error
        if name := parameter.get("name"):
            named[name.lower()] = literal
        else:
            positional.append(literal)

    texts = []
    for statement in statements:
        literals = {}
        for place in sorted(statement.find("ParameterExpr"), key=lambda node: node.span):
            if place.name and place.name.id_string.lower() in named:
                literals[place.span] = f" {named[place.name.id_string.lower()]} "
            elif not place.name and positional:
                literals[place.span] = f" {positional.pop(0)} "
            else:
                raise Rejected(f"Query parameter '{place}' not found")
        texts.append(statement.replaced(literals))
    return ";\n".join(texts)


def _type(given: Mapping[str, Any]) -> DataType:
    kind = given["type"].lower()
    if kind == "array":
        return DataType(kind, (("", _type(given["arrayType"])),))
    if kind in ("record", "struct"):
        return DataType("struct", tuple((part["name"], _type(part["type"])) for part in given["structTypes"]))
    if kind in ("geography", "range"):
        raise Unsupported(f"a query parameter of type {kind.upper()}")
    return parse_type("float64" if kind == "float" else kind)


def _literal(data_type: DataType, given: Mapping[str, Any] | None) -> str:
    given, kind = given or {}, data_type.kind
    if kind == "array":
        items = [_literal(data_type.element, item) for item in given.get("arrayValues") or []]
        return f"{spelt(data_type)}[{', '.join(items)}]"
    if kind == "struct" and given.get("structValues"):
        fields = [_literal(part, given["structValues"][name]) for name, part in data_type.parts]
        return f"{spelt(data_type)}({', '.join(fields)})"
    if (value := given.get("value")) is None:
        return f"cast(null as {spelt(data_type)})"
    if kind == "int64":
        # LIMIT takes no cast of a string.
        return f"cast({int(str(value))} as int64)"
    text = json.dumps(str(value), ensure_ascii=False)
    if kind in _FROM_TEXT:
        return f"{_FROM_TEXT[kind]}({text})"
    # With no cast, a STRING can be compared with a date, as a parameter can in BigQuery.
    return text if kind == "string" else f"cast({text} as {kind})"
