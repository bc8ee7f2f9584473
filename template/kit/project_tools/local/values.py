"""Turns a cell of a sample into the standard text that the warehouse is given, such as "2024/1/5" into "2024-01-05"."""

import base64
import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, time
from decimal import Decimal

from project_tools.data_types import DataType

_NUMBER = r"[-+]?[\d.]+(E[-+]?\d{1,3})?"
_CLOCK = r"(\d\d?):(\d\d)(?::(\d\d)(\.\d{1,6})?0*)? ?([AP]M)?"
_MOMENT = re.compile(
    r"(?:(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?|(\d{4})(\d\d)(\d\d))"
    r"(?:(?:T| +)(\d\d?:[\d:.]+(?: ?[AP]M)?) *(Z|UTC|JST|[-+]\d\d(?::?\d\d)?)?)?"
)
_TRUTH = dict.fromkeys(["TRUE", "T", "YES", "Y", "1"], "true") | dict.fromkeys(["FALSE", "F", "NO", "N", "0"], "false")


def convert(cell: object, data_type: DataType, *, commas_group_digits: bool = False) -> object:
    """Raises ValueError, with the form to use, if the cell does not fit the type or is ambiguous."""
    kind = data_type.kind
    if cell is None or kind == "string":
        return cell if cell is None or isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
    if isinstance(cell, str) and cell.strip().upper() in ("", "NULL", "\\N"):
        return None
    try:
        if kind in ("array", "struct", "json"):
            if isinstance(cell, str):
                # A decimal is read as text, so that it keeps every digit.
                cell = json.loads(cell, parse_float=float if kind == "json" else str)
            return _nested(cell, data_type)
        text = unicodedata.normalize("NFKC", str(cell)).strip().replace("\N{MINUS SIGN}", "-")
        if commas_group_digits and re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", text):
            text = text.replace(",", "")
        return _SCALARS[kind][0](text if kind == "bytes" else text.upper())
    except (ArithmeticError, KeyError, ValueError) as error:
        raise ValueError(_SCALARS[kind][1] if kind in _SCALARS else f"JSON in the shape of {data_type}") from error


def inferred_type(cells: Sequence[str], *, commas_group_digits: bool) -> DataType:
    """The first type that every cell fits. A code such as 007, and a word such as `no`, stay text."""
    given = [text for cell in cells if (text := cell.strip().upper()) not in ("", "NULL", "\\N")]

    def fits(kind: str) -> bool:
        try:
            return all(convert(text, DataType(kind), commas_group_digits=commas_group_digits) for text in given)
        except ValueError:
            return False

    if not given or any(re.fullmatch(r"0\d+|\d{20,}", text) for text in given):
        return DataType("string")
    kinds = ["bool"] if {*given} <= {"TRUE", "FALSE"} else ["int64", "float64", "date"]
    if any(":" in text for text in given):
        kinds = ["timestamp"]
    return DataType(next(filter(fits, kinds), "string"))


def _nested(value: object, data_type: DataType) -> object:
    fields = {name.lower(): (name, part) for name, part in data_type.parts}
    if data_type.kind == "json":
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    if data_type.kind == "array" and isinstance(value, list):
        return [convert(item, data_type.parts[0][1]) for item in value]
    if data_type.kind == "struct" and isinstance(value, dict):
        given = {fields[key.lower()][0]: item for key, item in value.items()}
        return {name: convert(given.get(name), part) for name, part in data_type.parts}
    raise ValueError(value)


def _matched(pattern: str | re.Pattern[str], text: str) -> re.Match[str]:
    if not (found := re.fullmatch(pattern, text)):
        raise ValueError(text)
    return found


def _integer(text: str) -> str:
    # 1.2E+12 is a number whose last digits Excel dropped, and 1.000 may be a thousand.
    number = int(_matched(r"([-+]?\d+)(\.00?)?", text)[1])
    if not -(2**63) <= number < 2**63:
        raise ValueError(text)
    return str(number)


def _numeric(text: str) -> str:
    if (shortened := re.fullmatch(r"-?\d\.?(\d*)E\+(\d\d)", text)) and int(shortened[2]) > len(shortened[1]):
        raise ValueError(text)  # Excel dropped its last digits.
    return _matched(r"-?\d{1,29}(\.\d{1,9}0*)?", format(Decimal(_matched(_NUMBER, text)[0]), "f"))[0]


def _clock(text: str) -> time:
    hour, minute, second, fraction, half = _matched(_CLOCK, text).groups()
    if half and int(hour) > 12:
        raise ValueError(text)
    hours = int(hour) % 12 if half else int(hour)
    if half == "PM":
        hours += 12
    return time.fromisoformat(f"{hours:02}:{minute}:{second or '00'}{fraction or ''}")


def _moment(text: str, *, may_have_zone: bool = False) -> datetime:
    *day, clock, zone = _matched(_MOMENT, text).groups()
    if zone and not may_have_zone:
        raise ValueError(text)
    year, month, day_number = (int(part) for part in day if part)
    offset = {"UTC": "Z", "JST": "+09"}.get(zone, zone) or ("Z" if may_have_zone else "")
    return datetime.fromisoformat(f"{year:04}-{month:02}-{day_number:02}T{_clock(clock or '0:00')}{offset}")


def _date(text: str) -> str:
    return _matched("(.*) 00:00:00", str(_moment(text)))[1]


_SCALARS: dict[str, tuple[Callable[[str], object], str]] = {
    "int64": (_integer, "a whole number with all its digits, such as 1234"),
    "float64": (
        lambda text: str(float(_matched(f"{_NUMBER}|NAN|[-+]?INF(INITY)?", text)[0])),
        "a number such as 1234.5",
    ),
    "numeric": (_numeric, "a number with all its digits, such as 1234.5: up to 29 before the point and 9 after"),
    "bool": (_TRUTH.__getitem__, "true or false"),
    "date": (_date, "a date with its year first, such as 2024-01-05"),
    "time": (lambda text: str(_clock(text)), "a time such as 09:00:00"),
    "datetime": (lambda text: str(_moment(text)), "the year first and no zone, as in 2024-01-05 09:00:00"),
    "timestamp": (
        lambda text: str(_moment(text, may_have_zone=True).astimezone(UTC)),
        "the year first, as in 2024-01-05 09:00:00 for UTC or 2024-01-05 09:00:00+09:00",
    ),
    "bytes": (lambda text: "".join(f"\\x{byte:02x}" for byte in base64.b64decode(text, validate=True)), "base64"),
}
