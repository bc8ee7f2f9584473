"""Types and values in the protobuf messages of Google's code."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Context, Decimal
from typing import Any

from project_tools.data_types import DataType
from project_tools.local.warehouse.errors import BadRows, Unsupported
from project_tools.local.warehouse.googlesql import messages

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EXACT = Context(prec=80)
_SCALES = {"numeric": 9, "bignumeric": 38}


def type_message(data_type: DataType) -> dict[str, Any]:
    kind, parts, _ = data_type
    message: dict[str, Any] = {"type_kind": f"TYPE_{_wire_name(kind).upper()}"}
    if kind == "struct":
        message["struct_type"] = {"field": [{"field_name": n, "field_type": type_message(part)} for n, part in parts]}
    elif parts:
        message[f"{kind}_type"] = {"element_type": type_message(data_type.element)}
    return message


def read_type(message: Any) -> DataType:
    kind = messages("public.type").TypeKind.Name(message.type_kind)[5:].lower().replace("double", "float64")
    if kind == "struct":
        fields = enumerate(message.struct_type.field, start=1)
        return DataType(kind, tuple((f.field_name or f"_field_{n}", read_type(f.field_type)) for n, f in fields))
    if kind in ("array", "range"):
        return DataType(kind, (("", read_type(getattr(message, f"{kind}_type").element_type)),))
    return DataType(kind)


def value_message(value: Any, data_type: DataType) -> dict[str, Any]:
    """From a value as DuckDB gives it."""
    kind = data_type.kind
    if value is None:
        return {}
    if kind == "array":
        value = {"element": [value_message(item, data_type.element) for item in value]}
    elif kind == "struct":
        value = {"field": [value_message(value[name], part) for name, part in data_type.parts]}
    elif kind in _SCALES:
        units = int(value.scaleb(_SCALES[kind], _EXACT))
        value = units.to_bytes(units.bit_length() // 8 + 1, "little", signed=True)
    elif kind == "interval":
        raise Unsupported("it cannot be given an INTERVAL column")
    elif kind in _TO_WIRE:
        value = _TO_WIRE[kind](value)
    return {f"{_wire_name(kind)}_value": value}


def read_cell(message: Any, data_type: DataType, written_field: str | None) -> object:
    """A value as `from_cells` takes it. In a field that is written out, an array is never null, and holds no null."""
    kind, name = data_type.kind, message.WhichOneof("value")
    if name is None:
        return [] if written_field and kind == "array" else None
    value = getattr(message, name)
    if kind == "array":
        items = [read_cell(item, data_type.element, written_field) for item in value.element]
        if written_field and None in items:
            raise BadRows(f"Array cannot have a null element; error in writing field {written_field}")
        return items
    if kind == "struct":
        return {
            n: read_cell(item, part, written_field)
            for item, (n, part) in zip(value.field, data_type.parts, strict=True)
        }
    if (kind := name.removesuffix("_value")) in _SCALES:
        number = Decimal(int.from_bytes(value, "little", signed=True)).scaleb(-_SCALES[kind], _EXACT)
        if number.adjusted() >= 29 or number != number.quantize(Decimal("1e-9"), context=_EXACT):
            raise Unsupported(f"it holds a BIGNUMERIC only within NUMERIC's range, and not {number}")
        return f"{number:.9f}"
    if kind in ("interval", "range"):
        raise Unsupported(f"its {kind.upper()} values cannot be stored")
    return str(_FROM_WIRE[kind](value) if kind in _FROM_WIRE else value)


def _wire_name(kind: str) -> str:
    return "double" if kind == "float64" else kind


def _pack_clock(value: time | datetime) -> int:
    return value.hour << 12 | value.minute << 6 | value.second


def _unpack_clock(bits: int, nanos: int) -> time:
    return time(bits >> 12 & 31, bits >> 6 & 63, bits & 63, nanos // 1000)


def _unpack_datetime(value: Any) -> datetime:
    bits = value.bit_field_datetime_seconds
    return datetime.combine(date(bits >> 26, bits >> 22 & 15, bits >> 17 & 31), _unpack_clock(bits, value.nanos))


_TO_WIRE: dict[str, Callable[[Any], object]] = {
    "date": lambda day: (day - _EPOCH.date()).days,
    "datetime": lambda at: {
        "bit_field_datetime_seconds": at.year << 26 | at.month << 22 | at.day << 17 | _pack_clock(at),
        "nanos": at.microsecond * 1000,
    },
    "time": lambda at: _pack_clock(at) << 30 | at.microsecond * 1000,
    "timestamp": lambda at: {"seconds": (at - _EPOCH) // timedelta(seconds=1), "nanos": at.microsecond * 1000},
}
_FROM_WIRE: dict[str, Callable[[Any], object]] = {
    "bytes": lambda value: "".join(f"\\x{byte:02x}" for byte in value),
    "date": lambda days: _EPOCH.date() + timedelta(days),
    "datetime": _unpack_datetime,
    "time": lambda bits: _unpack_clock(bits >> 30, bits % 2**30),
    "timestamp": lambda at: _EPOCH + timedelta(seconds=at.seconds, microseconds=at.nanos // 1000),
}
