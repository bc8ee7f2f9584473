"""Every reach into the private parts of the emulator's catalog, and of its translation to DuckDB."""

import os
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import duckdb
import sqlglot
from crucible.dialects.bigquery import ddl, metadata, translate
from crucible.dialects.bigquery.dialect import DIALECT
from crucible.engine import Column, CrucibleError, Engine, ErrorKind, ExecContext, TableInfo
from crucible.engine.catalog import Catalog
from crucible.engine.errors import from_duckdb
from crucible.engine.types import parse_type
from sqlglot import exp

from project_tools.data_types import DataType, as_field
from project_tools.local.warehouse.errors import BadRows, Unsupported
from project_tools.local.warehouse.googlesql import processor_limit
from project_tools.local.warehouse.reference import USER
from project_tools.local.warehouse.tables import (
    PSEUDO_COLUMNS,
    SCRATCH,
    Columns,
    Rows,
    Table,
    TableId,
    Tables,
    literal,
    new_resource,
    quoted,
    storage_type,
)

MOST_SECONDS = 60
Resolve = Callable[[tuple[str, ...]], Table]
_FORMAT_LIMITS = ("Failed to parse format specifier", "format must be a constant")
_CLOCKS: dict[type, str] = {exp.CurrentDate: "date", exp.CurrentDatetime: "datetime", exp.CurrentTime: "time"}


class Emulator(Engine):
    def __init__(self, database: Path) -> None:
        _find_files(database)
        super().__init__(database)
        self.tables = Tables(self._con.cursor())
        self._attached.add(SCRATCH[0])
        for id, view_sql in self.tables.undescribed.items():
            # The first format kept these facts in the emulator's catalog, and a view only as DuckDB's SQL.
            kept = self.catalog(self.tables.connection).properties(*id)
            resource = new_resource(self.tables.columns_of(f"from {quoted(*id)}")) | ddl.rest_partitioning(kept)
            more = {"type": "VIEW", "emulatorView": view_sql} if view_sql else {"numRows": self.tables.count(id)}
            self.tables.describe(id, resource | more | {"fingerprint": kept.get("fingerprint"), "hasStandIns": True})

    def catalog(self, cursor: duckdb.DuckDBPyConnection) -> Catalog:
        return _Catalog(self, cursor)

    def datasets(self, project: str) -> list[str]:
        return self._context().catalog.schemas(project)

    def create_dataset(self, project: str, dataset: str) -> None:
        if dataset in self.datasets(project):
            return
        with _as_ours():
            name = exp.table_(dataset, project, quoted=True).sql("bigquery")
            self._context().execute(DIALECT.split(f"create schema if not exists {name}")[0])

    def drop_dataset(self, project: str, dataset: str) -> None:
        """With everything in it."""
        catalog = self._context().catalog
        catalog.drop_schema(project, dataset, cascade=True)
        catalog.clear_properties(project, dataset, "")
        self.tables.forget(project, dataset)

    def query(
        self, sql: str, columns: Columns | None, now: datetime, resolve: Resolve, variables: dict[str, Table]
    ) -> Table:
        """The rows of a query, in a scratch table. `resolve` gives a table with the rows of each name in it."""
        with _as_ours():
            tree = DIALECT.split(sql)[0].tree.unnest()  # type: ignore[attr-defined]
        tree = _resolved(tree, resolve, variables)
        with _as_ours():
            tree = tree.transform(self._with_stand_ins, exp.cast(exp.Literal.string(now), "timestamptz"))
            try:
                select = translate.translate_query(tree, self._context()).sql
            except (
                AssertionError,
                AttributeError,
                LookupError,
                TypeError,
                ValueError,
                sqlglot.errors.SqlglotError,
            ) as e:
                raise Unsupported(f"the emulator cannot translate it ({e!r:.200})") from e
            try:
                with processor_limit(MOST_SECONDS, self.tables.connection.interrupt):
                    return self.tables.scratch(Rows(columns or self.tables.columns_of(select), select))
            except duckdb.InterruptException:
                raise Unsupported(f"the emulator needs more than {MOST_SECONDS} seconds") from None

    def first_format_view(self, view: Table, resolve: Resolve) -> Rows:
        tree = sqlglot.parse_one(view.resource["emulatorView"], "duckdb").expression
        return Rows(view.columns, _resolved(tree, resolve, {}).sql("duckdb"))

    def _with_stand_ins(self, node: exp.Expr, now: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.CurrentTimestamp):
            return now.copy()
        if isinstance(node, exp.SessionUser):
            return exp.Literal.string(USER)
        if isinstance(node, exp.JSONFormat) and not node.args.get("to_json"):
            # The emulator would read a STRING as JSON, and not quote it. Its TO_JSON refuses a null.
            as_json = exp.JSONFormat(this=node.this, to_json=True)
            node.set("this", exp.case().when(node.this.is_(exp.null()).not_(), as_json, copy=False))
        if type(node) in _CLOCKS:
            return exp.func(_CLOCKS[type(node)], now, node.this or exp.Literal.string("UTC"), dialect="bigquery")
        if isinstance(node, exp.Normalize):
            text = node.this.transform(self._with_stand_ins, now)
            form, is_folded = (node.args.get("form") or exp.var("NFC")).name.upper(), bool(node.args.get("is_casefold"))
            return exp.cast(
                exp.Anonymous(this=self._normalize, expressions=[text, *map(exp.convert, [form, is_folded])]), "text"
            )
        return exp.DataType.build("decimal") if isinstance(node, exp.DataType) and node.is_type("bigdecimal") else node

    @cached_property
    def _normalize(self) -> str:
        # Google's build has no data for NFKC, and DuckDB has only NFC.
        def normalize(text: str, form: str, is_folded: bool) -> str:
            normal = unicodedata.normalize(form, text)  # type: ignore[arg-type]
            return normalize(normal.casefold(), form, False) if is_folded else normal

        self._con.create_function("normalize_text", normalize)
        return "normalize_text"

    def _context(self) -> ExecContext:
        return ExecContext(self, DIALECT, DIALECT.new_session(), self.tables.connection, None)


class _Catalog(Catalog):
    """The emulator's own looks through every table for each name."""

    _engine: Emulator

    def table(self, catalog: str, schema: str, name: str) -> TableInfo | None:
        table = self._engine.tables.get(TableId(catalog, schema, name))
        return (
            TableInfo(*table.id, "view" if table.is_view else "table", emulator_columns(table.columns))
            if table
            else None
        )

    def tables(self, catalog: str, schema: str) -> list[TableInfo]:
        return [TableInfo(*table.id, "table", []) for table in self._engine.tables.within(catalog, schema)]


@contextmanager
def _as_ours() -> Iterator[None]:
    try:
        yield
    except duckdb.IOException:
        raise
    except (CrucibleError, duckdb.Error) as raised:
        error = raised if isinstance(raised, CrucibleError) else from_duckdb(raised)
        if error.kind is ErrorKind.RUNTIME and not any(words in str(error) for words in _FORMAT_LIMITS):
            raise BadRows(str(error)) from raised
        raise Unsupported(str(error)) from raised


def _resolved(tree: exp.Expr, resolve: Resolve, variables: dict[str, Table]) -> Any:
    """With the stored table for each table's name and each variable, and no pseudo-column in a `*`."""
    columns = {alias.alias.lower() for alias in tree.find_all(exp.Alias)}
    columns |= {name.name.lower() for alias in tree.find_all(exp.TableAlias) for name in [alias, *alias.columns]}
    for table in metadata.referenced_tables(tree):
        if table.args.get("version"):
            raise Unsupported("FOR SYSTEM_TIME AS OF")
        found = resolve(tuple(part.name for part in table.parts))
        columns |= set(map(str.lower, found.columns))
        _hide_pseudo_columns(table, found)
        table.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this.copy()))
        for key, name in zip(("catalog", "db", "this"), found.id, strict=True):
            table.set(key, exp.to_identifier(name, quoted=True))
    for column in [c for c in tree.find_all(exp.Column) if not c.table and c.name.lower() in variables]:
        if column.name.lower() in columns:
            raise Unsupported(f"{column.name} names both a variable and a column")
        project, dataset, name = variables[column.name.lower()].id
        column.replace(exp.select("value").from_(exp.table_(name, dataset, project, quoted=True)).subquery())
    return tree


def _hide_pseudo_columns(table: exp.Table, stored: Table) -> None:
    """Adds them to the EXCEPT of each `*` and `table.*` that reads this table."""
    for item in table.parent_select.selects if table.parent_select else []:
        if isinstance(item, exp.Column) and item.table.lower() == table.alias_or_name.lower():
            item = item.this
        if isinstance(item, exp.Star):
            for name in stored.columns:
                if name in PSEUDO_COLUMNS:
                    item.append("except_", exp.column(name))


def emulator_columns(columns: Columns) -> list[Column]:
    return [_emulator_column(*column) for column in columns.items()]


@lru_cache(maxsize=4096)
def _emulator_column(name: str, data_type: DataType) -> Column:
    (stored := parse_type(storage_type(data_type))).meta["field"] = as_field(name, data_type)
    return Column(name, stored)


def _find_files(database: Path) -> None:
    """The emulator records absolute paths, which a moved project no longer has. It starts a lost file afresh."""
    folder, expected = Path(f"{database}.catalogs"), [database]
    if database.exists():
        with duckdb.connect(database) as connection:
            moved = f"update catalogs set file = {literal(f'{folder}{os.sep}')} || parse_filename(file)"
            expected = [Path(file) for [file] in connection.execute(f"{moved}; select file from catalogs").fetchall()]
    if lost := [path for path in expected if not path.exists() and (database.exists() or any(folder.glob("*")))]:
        raise FileNotFoundError(f"{lost[0]} is missing, and its tables with it. Put it back.")


_schema_for = translate.schema_for
# The emulator parses each stored column name as SQL, where a # would start a comment.
translate.schema_for = lambda infos: _schema_for(
    [replace(info, columns=[replace(c, name=f"`{c.name}`") for c in info.columns]) for info in infos]
)
