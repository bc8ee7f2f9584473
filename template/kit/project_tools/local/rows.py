"""Reads rows from the warehouse, compares them, and lays them out."""

import base64
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC
from decimal import Decimal
from typing import Any, NamedTuple

from project_tools import terminal
from project_tools.data_types import DataType
from project_tools.local.warehouse import Warehouse

Row = tuple[str | None, ...]
_AUDIT_COLUMNS = {
    "created_by",
    "updated_by",
    "model_created_date",
    "model_updated_date",
    "dbt_created_at",
    "dbt_updated_at",
}
_WIDEST_CELL = 48


class Contents(NamedTuple):
    """A cell is text, or None. Equal values have the same text: 1.50 and 1.5 are both "1.5", and NaN equals NaN."""

    columns: dict[str, DataType]
    rows: list[Row]

    def only(self, names: Sequence[str]) -> "Contents":
        """As in BigQuery, the case of a name does not matter."""
        own = list(self.columns)
        places = [[name.lower() for name in own].index(name.lower()) for name in names]
        rows = [tuple(row[at] for at in places) for row in self.rows]
        return Contents({own[at]: self.columns[own[at]] for at in places}, rows)

    def without_audit_columns(self) -> "Contents":
        """A `created_by` without the other five is the model's own data."""
        is_audited = _AUDIT_COLUMNS.issubset(map(str.lower, self.columns))
        return self.only([name for name in self.columns if not (is_audited and name.lower() in _AUDIT_COLUMNS)])


def quoted(table: Sequence[str]) -> str:
    return f"`{'.'.join(table)}`"


def run_sql(warehouse: Warehouse, sql: str) -> Contents:
    """Raises Rejected."""
    columns, rows = warehouse.backend.run(sql, "local-project", None)[-1].answer
    return Contents(columns, [tuple(map(as_cell, row, columns.values())) for row in rows])


def read(warehouse: Warehouse, table: Sequence[str] | None, select: str = "", limit: int | None = None) -> Contents:
    """An ephemeral model has a select in place of a table."""
    source = quoted(table) if table else f"(\n{select}\n)"
    return run_sql(warehouse, f"select * from {source}" + ("" if limit is None else f" limit {limit}"))


def unmatched(left: Iterable[Row], right: Iterable[Row]) -> tuple[list[Row], list[Row]]:
    """The rows that only the left has, and those that only the right has. A duplicate counts."""
    lefts, rights = Counter(left), Counter(right)
    return in_order((lefts - rights).elements()), in_order((rights - lefts).elements())


def in_order(rows: Iterable[Row]) -> list[Row]:
    def place(cell: str | None) -> tuple[int, str]:
        """The length comes first for a whole number, so that 9 is before 10."""
        text = cell or ""
        return len(text) if text.isdigit() else 0, text

    return sorted(rows, key=lambda row: list(map(place, row)))


def laid_out(header: Iterable[str], rows: Iterable[Row], *, is_cut: bool = False) -> str:
    def shown(cell: str | None) -> str:
        text = "null" if cell is None else cell
        if cell is not None and (cell in ("", "null") or cell != cell.strip() or set(cell) & set("\n\r\t\x1b")):
            text = json.dumps(cell, ensure_ascii=False)
        return f"{text[: _WIDEST_CELL - 3]}..." if is_cut and len(text) > _WIDEST_CELL else text

    return terminal.table([list(header), *(list(map(shown, row)) for row in rows)])


def side_by_side(header: Iterable[str], sides: dict[str, list[Row]], most: int) -> str:
    """The first rows of each side in one table, where like rows are neighbours."""
    marked = in_order((*row, side) for side, rows in sides.items() for row in rows[:most])
    more = [f"... and {len(rows) - most} more {side}" for side, rows in sides.items() if len(rows) > most]
    return "\n".join([laid_out(["", *header], [(row[-1], *row[:-1]) for row in marked]), *more])


def as_cell(value: Any, data_type: DataType) -> str | None:
    """kit/macros/ci/compare_with_production.sql follows the same rule in SQL."""
    kind = data_type.kind
    if value is None:
        return None
    if kind == "array":
        return f"[{', '.join(_inner(item, data_type.element) for item in value)}]"
    if kind == "struct":
        return f"{{{', '.join(f'{name.lower()}: {_inner(value[name], part)}' for name, part in data_type.parts)}}}"
    if kind == "json":
        parsed = json.loads(value, parse_float=lambda text: int(n) if (n := float(text)).is_integer() else n)
        return json.dumps(parsed, ensure_ascii=False, sort_keys=True)
    if kind == "bytes":
        return base64.b64encode(value).decode()
    if kind == "timestamp":
        return f"{value.astimezone(UTC).replace(tzinfo=None)} UTC"
    if isinstance(value, float):
        # The last digits of a sum depend on the order of its rows. Adding zero turns -0 into 0.
        return f"{value + 0.0:.15g}"
    if isinstance(value, Decimal):
        return text.rstrip("0").rstrip(".") if "." in (text := f"{value:f}") else text
    return str(value).lower() if kind == "bool" else str(value)


def _inner(value: Any, data_type: DataType) -> str:
    if (cell := as_cell(value, data_type)) is None:
        return "NULL"
    return json.dumps(cell, ensure_ascii=False) if data_type.kind == "string" else cell
