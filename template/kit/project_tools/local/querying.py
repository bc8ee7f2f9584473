"""Runs the SQL of `dbt-local sql`, and prints its rows."""

import json
import math
from datetime import UTC, date, datetime, time
from typing import Any

import click

from project_tools.data_types import DataType
from project_tools.errors import ToolError
from project_tools.local.model_tables import ModelTables
from project_tools.local.rows import as_cell, laid_out
from project_tools.local.session import counted, say, say_notices, shared_warehouse
from project_tools.local.warehouse import Warehouse
from project_tools.local.warehouse.api import Outcome
from project_tools.local.warehouse.errors import Rejected
from project_tools.local.warehouse.tables import Columns
from project_tools.project.files import Project

_TEXT = DataType("string")
_LISTING = {"project": _TEXT, "dataset": _TEXT, "table": _TEXT, "type": _TEXT, "rows": DataType("int64")}


def print_answer(project: Project, sql: str | None, now: datetime | None, is_lax: bool, *, as_json: bool) -> bool:
    """With no SQL, it lists the tables. Gives whether the SQL ran."""
    with shared_warehouse(project, now, is_lax) as warehouse:
        try:
            outcome = _tables(warehouse) if sql is None else _run(project, warehouse, sql)
        except Rejected as error:
            say(f"Error: {error}")
            if "{{" in (sql or ""):
                say("`dbt-local sql` reads no Jinja. In place of {{ ref('orders') }}, write: orders")
            say_notices(warehouse, [], has_failed=True)
            return False
        say_notices(warehouse, [], has_failed=False)
    # The warehouse is closed first, so that a pager does not keep other commands waiting.
    columns, rows = outcome.answer
    if as_json:
        click.echo(json.dumps([_object(columns, row) for row in rows], ensure_ascii=False, indent=2))
    elif columns:
        click.echo(laid_out(columns, [tuple(map(as_cell, row, columns.values())) for row in rows]))
        say(counted(len(rows), "table" if sql is None else "row"))
    if not columns:
        say("Done." if outcome.changed_rows is None else f"{counted(outcome.changed_rows, 'row')} changed.")
    return True


def read_standard_input() -> str:
    try:
        return click.get_binary_stream("stdin").read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ToolError("The SQL on standard input is not UTF-8. Save it as UTF-8.") from error


def _run(project: Project, warehouse: Warehouse, sql: str) -> Outcome:
    gcp_project = project.context().target["database"]
    outcomes = warehouse.backend.run(sql, gcp_project, None, ModelTables(project, warehouse).find)
    return outcomes[-1] if outcomes else Outcome("SCRIPT")


def _tables(warehouse: Warehouse) -> Outcome:
    rows = []
    for table in warehouse.fingerprints():
        facts = warehouse.backend.on_table("GET", table, {})
        rows.append((*table, facts["type"].lower(), int(facts["numRows"]) if facts["type"] == "TABLE" else None))
    return Outcome("SELECT", answer=(_LISTING, rows))


def _object(columns: Columns, row: Any) -> dict[str, Any]:
    return {name: _json_value(value, kind) for (name, kind), value in zip(columns.items(), row, strict=True)}


def _json_value(value: Any, data_type: DataType) -> Any:
    if value is None:
        return None
    if data_type.kind == "array":
        return [_json_value(item, data_type.element) for item in value]
    if data_type.kind == "struct":
        return {name: _json_value(value[name], part) for name, part in data_type.parts}
    if data_type.kind == "json":
        return json.loads(value)
    if data_type.kind == "timestamp":
        return value.astimezone(UTC).isoformat()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value)):
        return value
    # JSON has no bytes, NaN or infinity, and most of its readers would round a NUMERIC.
    return as_cell(value, data_type)
