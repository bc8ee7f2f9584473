"""INSERT, UPDATE, DELETE, TRUNCATE and MERGE. Each becomes a query for the rows to take out and to put in."""

from collections.abc import Sequence
from typing import NamedTuple

from project_tools.data_types import DataType
from project_tools.local.warehouse.api import Outcome
from project_tools.local.warehouse.definitions import save
from project_tools.local.warehouse.errors import BadRows, Rejected, Unsupported
from project_tools.local.warehouse.queries import Request
from project_tools.local.warehouse.syntax import Node
from project_tools.local.warehouse.tables import PSEUDO_COLUMNS, Columns, Rows, Table, cast, quoted

# BigQuery lets no table's column start with _colidentifier, so these names cannot clash with one.
_ROW = "_colidentifier_row"
_SOURCE_ROW = "_colidentifier_source_row"
_MATCH = "_colidentifier_match"
_IS_KEPT = "_colidentifier_is_kept"
_INT64 = DataType("int64")


class _Action(NamedTuple):
    """`rows` is a FROM and a WHERE. `values` are by lower-case column name, and None for a delete."""

    rows: str
    is_on_stored_row: bool
    values: dict[str, str] | None


def insert(request: Request, statement: Node) -> Outcome:
    table = _target(request, statement)
    names = _listed(statement.column_list, table)
    columns = {f"c{number}": _column(table, name) for number, name in enumerate(names)}
    if statement.query:
        selects = [f"(\n{request.whole_sql(str(statement.query))}\n)"]
    else:
        selects = [
            f"select {', '.join(map(cast, map(str, row.values), columns.values()))}" for row in statement.rows.rows
        ]
    # The first branch gives literals the types of their columns.
    typed = [] if request.is_lax else [f"(select {', '.join(cast('null', kind) for kind in columns.values())} limit 0)"]
    added = request.emulator.tables.scratch(
        request.rows(" union all ".join(typed + selects), lambda: columns, is_written=True)._replace(columns=columns)
    )
    cells = ", ".join(f"c{names.index(name.lower())}" if name.lower() in names else "null" for name in table.columns)
    save(request, table.id, table.resource, [table.rows, Rows({}, f"select {cells} from {quoted(*added.id)}")])
    return Outcome("INSERT", table.id, int(request.emulator.tables.count(added.id)))


def truncate(request: Request, statement: Node) -> Outcome:
    if statement.where:
        raise Rejected("TRUNCATE TABLE does not support a WHERE clause.")
    table = _target(request, statement)
    save(request, table.id, table.resource, [])
    return Outcome("TRUNCATE_TABLE")


def update_or_delete(request: Request, statement: Node) -> Outcome:
    table = _target(request, statement)
    numbered, alias = _numbered(request, table.rows, _ROW), _alias(statement, statement.target_path)
    others = f", {str(statement.from_clause.table_expression)}" if statement.from_clause else ""
    rows = f"from {_name(numbered)} as {alias}{others}\nwhere {statement.where or 'true'}"
    action = _Action(rows, True, _assignments(statement.update_item_list, alias))
    return Outcome(
        statement.kind.removesuffix("Statement").upper(), table.id, _apply(request, table, numbered, alias, [action])
    )


def merge(request: Request, statement: Node) -> Outcome:
    table, given = _target(request, statement), statement.table_expression
    numbered, alias = _numbered(request, table.rows, _ROW), _alias(statement, statement.target_path)
    # On its own, so that Google's evaluator answers it even beside a target that is too large.
    if given.path_expr and not request.table(given.path_expr.parts).is_view:
        source_rows = request.table(given.path_expr.parts).rows
    else:
        source_rows = request.rows(given.subquery or f"select * from {given.path_expr or given}")
    source_alias = _alias(given, given.path_expr)
    target, source = (
        f"{_name(numbered)} as {alias}",
        f"{_name(_numbered(request, source_rows, _SOURCE_ROW))} as {source_alias}",
    )
    pairs = f"{target} inner join {source} on {statement.merge_condition}\n"

    def unmatched(side: str, row: str) -> str:
        if str(statement.merge_condition).lower() == "false":
            return f"from {side} where true"
        matched = f"(select distinct {row} as {_MATCH} from {pairs}) as _colidentifier_matches"
        return f"from {side} left join {matched} on {row} = {_MATCH} where {_MATCH} is null"

    rows = {
        "MATCHED": f"from {pairs} where true",
        "NOT_MATCHED_BY_SOURCE": unmatched(target, _ROW),
        "NOT_MATCHED_BY_TARGET": unmatched(source, _SOURCE_ROW),
    }
    actions = []
    for clause in statement.when_clauses.clause_list:
        kind, action, condition = (
            clause.match_type,
            clause.action,
            f"coalesce({clause.search_condition or 'true'}\n, false)",
        )
        values = _assignments(action.update_item_list, alias)
        if action.action_type == "INSERT":
            cells = [*map(str, action.insert_row.values)] or [
                f"{source_alias}.`{name}`" for name in source_rows.columns if name not in PSEUDO_COLUMNS
            ]
            values = dict(zip(_listed(action.insert_column_list, table), cells, strict=False))
        actions.append(_Action(f"{rows[kind]} and {condition}", action.action_type != "INSERT", values))
        rows[kind] += f" and not {condition}"
    return Outcome("MERGE", table.id, _apply(request, table, numbered, alias, actions))


def _apply(request: Request, table: Table, numbered: Table, alias: str, actions: Sequence[_Action]) -> int:
    def select(action: _Action) -> str:
        is_update = action.is_on_stored_row and action.values is not None
        cells = (
            cast((action.values or {}).get(name.lower(), f"{alias}.`{name}`" if is_update else "null"), kind)
            for name, kind in table.columns.items()
        )
        row = _ROW if action.is_on_stored_row else "cast(null as int64)"
        return f"(select {row}, {action.values is not None}, {', '.join(cells)} {action.rows}\n)"

    columns: Columns = {_ROW: _INT64, _IS_KEPT: DataType("bool"), **table.columns}
    tables = request.emulator.tables
    rows = request.rows(" union all ".join(map(select, actions)), lambda: columns, is_written=True)
    changed = quoted(*tables.scratch(Rows(columns, rows.select)).id)
    counts = f"select count({_ROW}), count(distinct {_ROW}), count(*) from {changed}"
    [(touches, touched, total)] = tables.connection.execute(counts).fetchall()
    if touches > touched and any(action.is_on_stored_row and action.values for action in actions):
        raise BadRows("UPDATE/MERGE must match at most one source row for each target row")
    if total:
        untouched = f"select * exclude ({_ROW}) from {quoted(*numbered.id)} anti join {changed} using ({_ROW})"
        written = f"select * exclude ({_ROW}, {_IS_KEPT}) from {changed} where {_IS_KEPT}"
        save(request, table.id, table.resource, [Rows({}, untouched), Rows({}, written)])
    return int(total - touches + touched)


def _target(request: Request, statement: Node) -> Table:
    id = request.target(statement.target_path.parts)
    table = request.table(statement.target_path.parts)
    if table.is_view or table.id != id:
        raise Rejected(f"{id} is a view or a wildcard, which cannot be changed by DML.")
    request.check(statement, statement.target_path.parts)
    return table


def _numbered(request: Request, rows: Rows, name: str) -> Table:
    numbered = Rows(rows.columns | {name: _INT64}, f"select *, row_number() over () from ({rows.select})")
    return request.emulator.tables.scratch(numbered)


def _assignments(items: Node | None, alias: str) -> dict[str, str] | None:
    values = {}
    for item in items.update_items if items else []:
        path: Sequence[str] = item.set_value.path.parts if item.set_value and item.set_value.path.names else ()
        is_after_alias = len(path) == 2 and f"`{path[0]}`".lower() == alias.lower()
        if len(path) != 1 and not is_after_alias:
            raise Unsupported(f"SET of a part of a column: {item}")
        values[path[-1].lower()] = str(item.set_value.value)
    return values or None


def _listed(columns: Node | None, table: Table) -> list[str]:
    if table.pseudo_columns and not columns:
        raise Rejected(f"An INSERT needs a list of columns, because {table.id} is partitioned by ingestion time.")
    return [name.lower() for name in ([c.id_string for c in columns.identifiers] if columns else table.columns)]


def _column(table: Table, name: str) -> DataType:
    if not (found := [kind for stored, kind in table.columns.items() if stored.lower() == name]):
        raise Rejected(f"Column {name} is not present in table {table.id}")
    return found[0]


def _alias(owner: Node, path: Node | None) -> str:
    if owner.alias:
        return f"`{owner.alias.identifier.id_string}`"
    return f"`{path.parts[-1]}`" if path else "`dbt_local_source`"


def _name(table: Table) -> str:
    return ".".join(f"`{part}`" for part in table.id)
