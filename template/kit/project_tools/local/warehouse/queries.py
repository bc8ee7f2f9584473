"""Checks one request's statements, and finds who answers each query: Google's evaluator, or else the emulator."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from project_tools.data_types import DataType
from project_tools.local.warehouse import time_formats, wire
from project_tools.local.warehouse.errors import NotFound, Rejected, TooMuch, Unsupported
from project_tools.local.warehouse.reference import Names, Path, named
from project_tools.local.warehouse.scope import Scope
from project_tools.local.warehouse.syntax import Node
from project_tools.local.warehouse.tables import (
    PSEUDO_COLUMNS,
    Columns,
    Rows,
    Table,
    TableId,
    evaluated_type,
    from_cells,
)

MOST_ROWS, MOST_CELLS = 50_000, 500_000
_MOST_ROWS_IN_ARRAY = 200
_STAND_IN = "dbt-local "
Check = Callable[[], Columns | None]


@dataclass
class Request(Scope):
    """`doubts` gathers the reasons why Google's code did not give an answer."""

    doubts: list[str] = field(default_factory=list)
    hidden_queries: dict[str, str] = field(default_factory=dict)
    _view_columns: dict[TableId, Columns | None] = field(default_factory=dict)
    _view_rows: dict[TableId, Rows | Exception] = field(default_factory=dict)

    def check(self, statement: Node, *other_paths: Path) -> Columns | None:
        """The columns of the statement's query, or None if Google's analyzer did not look."""
        if self.is_lax:
            return None
        try:
            functions = self._functions(statement)
            paths = set(other_paths).union(*map(self._table_paths, [statement, *functions.values()]))
            tables = {path: self._columns_of(self.table(path)) for path in paths}
            bodies = {path: (found, str(found.sql_function_body)) for path, found in functions.items()}
            return self.google_sql.analyze(statement.in_place(), Names(tables, bodies, self.variables()))
        except Unsupported as reason:
            self.doubts.append(f"not checked: {reason}")
            return None

    def rows(self, query: str | Node, check: Check | None = None, *, is_written: bool = False) -> Rows:
        """The evaluator analyzes too, and that takes most of the time. So `check` is called only where it is needed."""
        check, limit = cache(check or (lambda: None)), None
        if not self.is_lax:
            try:
                return self._evaluated(query, check, is_written)
            except Rejected:
                check()
                raise
            except Unsupported as reason:
                check()
                self.doubts.append(str(limit := reason))
        # The emulator would take a function of DuckDB's that has the same name.
        if self.script.functions and (self.is_lax or self._functions(self.google_sql.parse(str(query))[0])):
            raise Unsupported(f"a SQL function in a statement that the emulator must answer ({limit or '--lax'})")
        try:
            sql = self.whole_sql(str(query))
            return self.emulator.query(sql, check(), self.now, self._table_with_rows, self.script.variables).rows
        except (NotFound, Unsupported) as error:
            # Google's code has found every table, so a name that is not found is something else, such as a model.
            if isinstance(limit, TooMuch):
                raise Unsupported(f"{limit} in Google's evaluator, and the emulator says: {error}") from error
            raise limit or error from None

    def whole_sql(self, sql: str) -> str:
        return self.hidden_queries.get(sql.strip("() \n"), sql)

    def next_statement(self) -> None:
        self._view_columns.clear()
        self._view_rows.clear()
        if not self.transaction.is_open:
            self.turns.unclaim()

    def _evaluated(self, given: str | Node, check: Check, is_written: bool) -> Rows:
        statement = self.google_sql.parse(given)[0] if isinstance(given, str) else given
        query = statement.query or statement
        while not query.limit_offset and query.query_expr.kind == "Query":
            query = query.query_expr
        if str(query.limit_offset).lower().split() == ["limit", "0"] and (columns := check()):
            return from_cells(columns, [])

        functions = self._functions(statement)
        paths = set[Path]().union(*map(self._table_paths, [statement, *functions.values()]))
        # The evaluator takes rows only for a table whose name has one part, so longer names are replaced.
        # A name of one part is kept, because elsewhere in the statement it may mean a CTE.
        names = {path: f"{_STAND_IN}{n}" if "." in ".".join(path) else path[0].lower() for n, path in enumerate(paths)}
        # Views are worked out first. Other requests run meanwhile, and could replace a table that was read earlier.
        stored = {path: self.emulator.tables.get(self.table_id(path)) for path in paths}
        views = {path: self._rows_of(table) for path, table in stored.items() if table and table.is_view}
        inputs = {name: views.get(path) or self._rows_of(self.table(path)) for path, name in names.items()}
        tables: dict[Path, Columns] = {
            (name,): {column: evaluated_type(kind) for column, kind in rows.columns.items()}
            for name, rows in inputs.items()
        }
        bodies = {
            path: (found, _for_the_evaluator(found.sql_function_body, names)) for path, found in functions.items()
        }
        known, fetched = Names(tables, bodies, self.variables()), self._fetched(inputs)
        as_arrays = _fit_in_arrays(known, fetched)
        evaluate = self.google_sql.evaluate_on_arrays if as_arrays else self.google_sql.evaluate
        found, messages = evaluate(_for_the_evaluator(statement, names, as_arrays=as_arrays), known, fetched, self.now)

        has_stand_ins = any(tables[name,] != rows.columns for name, rows in inputs.items())
        is_named = [name for name, _ in found] == list(columns := named(found))
        is_one_struct = [kind.kind for _, kind in found] == ["struct"]
        if has_stand_ins or is_one_struct or not is_named:
            columns = check() or self.check(self.google_sql.parse(str(statement))[0]) or columns
        if is_one_struct and _depth(*columns.values()) < _depth(found[0][1]):
            rows = [row.cell[0].struct_value.field for row in messages]  # SELECT AS STRUCT, or AS VALUE.
        else:
            rows = [row.cell for row in messages]
        kinds = [(kind, name if is_written else None) for name, kind in columns.items()]
        return from_cells(columns, [[wire.read_cell(c, *k) for c, k in zip(row, kinds, strict=True)] for row in rows])

    def _fetched(self, inputs: dict[str, Rows]) -> dict[str, list[Any]]:
        tables, row_count, cell_count = {}, 0, 0
        for name, (columns, select) in inputs.items():
            most = min(MOST_ROWS - row_count, (MOST_CELLS - cell_count) // len(columns))
            rows = self.emulator.tables.connection.execute(select).fetchmany(most + 1)
            if len(rows) > most:
                raise TooMuch(f"it reads more than {MOST_ROWS:,} rows or {MOST_CELLS:,} cells")
            row_count, cell_count = row_count + len(rows), cell_count + len(rows) * len(columns)
            tables[name] = rows
        return tables

    def _columns_of(self, table: Table) -> Columns:
        """A view follows its tables, which may have changed since it was made."""
        if "view" not in table.resource:
            return table.columns
        if table.id not in self._view_columns:
            self._view_columns[table.id] = None
            try:
                columns = self.outside_script().check(self.google_sql.parse(table.resource["view"]["query"])[0])
            except Rejected as error:
                del self._view_columns[table.id]
                raise type(error)(f"{error}; failed to parse view {table.id}") from error
            self._view_columns[table.id] = columns or table.columns
        if (columns := self._view_columns[table.id]) is None:
            raise Rejected(f"The view {table.id} refers to itself")
        return columns

    def _rows_of(self, table: Table) -> Rows:
        if "emulatorView" in table.resource:
            self.doubts.append(f"the view {table.id.table} is from an earlier version, until you build it again")
            return self.emulator.first_format_view(table, self._table_with_rows)
        if not table.is_view:
            return table.rows
        if table.id not in self._view_rows:
            self._view_rows[table.id] = Rejected(f"The view {table.id} refers to itself")
            check = None if self.is_lax else partial(self._columns_of, table)
            try:
                self._view_rows[table.id] = self.outside_script().rows(table.resource["view"]["query"], check)
            except (Rejected, Unsupported) as error:
                self._view_rows[table.id] = error
        if isinstance(rows := self._view_rows[table.id], Exception):
            raise rows
        return rows

    def _table_with_rows(self, path: Path) -> Table:
        table = self.table(path)
        return self.emulator.tables.scratch(self._rows_of(table)) if table.is_view else table


def _fit_in_arrays(known: Names, rows: dict[str, list[Any]]) -> bool:
    """A function's body cannot read a parameter, and an array has no pseudo-column and no name that a CTE can hide."""
    return not known.functions and all(
        name.startswith(_STAND_IN)
        and len(rows[name]) <= _MOST_ROWS_IN_ARRAY
        and columns.keys().isdisjoint(PSEUDO_COLUMNS)
        for (name,), columns in known.tables.items()
    )


def _for_the_evaluator(node: Node, names: dict[Path, str], *, as_arrays: bool = False) -> str:
    """The node's SQL, with these names for its tables, and with its time formats checked."""
    texts = time_formats.checks_to_insert(node)
    only_tables = {select.from_clause.table_expression.span for select in node.find("Select") if select.from_clause}
    for table in node.find("TablePathExpression"):
        if table.for_system_time:
            raise Unsupported("FOR SYSTEM_TIME AS OF")
        if table.path_expr and (path := table.path_expr.parts) in names:
            alias = "" if table.alias else f" as `{path[-1]}`"
            rows = f"`{names[path]}`"
            if as_arrays:
                # A bare UNNEST is faster. But in a join, or with a clause of its own, it has other rules than a table.
                is_plain = table.span in only_tables and not (table.with_offset or table.postfix_operators)
                rows = f"unnest(@{rows})" if is_plain else f"(select * from unnest(@{rows}))"
            texts[table.path_expr.span] = rows + alias
    return node.replaced(texts)


def _depth(*types: DataType) -> int:
    return max((1 + _depth(*(part for _, part in kind.parts)) for kind in types), default=0)
