"""Takes the API's requests, and hands each statement to what runs it."""

import re
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from typing import Any

import duckdb
import sqlglot
from sqlglot import exp

from project_tools.data_types import DataType, field_type
from project_tools.errors import ToolError
from project_tools.local.warehouse import changes, definitions, parameters, scripts, seeds
from project_tools.local.warehouse.api import Outcome
from project_tools.local.warehouse.blocks import Flow
from project_tools.local.warehouse.emulator import Emulator
from project_tools.local.warehouse.errors import AlreadyExists, BadRows, Invalid, Rejected, Unsupported
from project_tools.local.warehouse.googlesql import Service
from project_tools.local.warehouse.queries import Request
from project_tools.local.warehouse.reference import GoogleSql, Names
from project_tools.local.warehouse.syntax import Node
from project_tools.local.warehouse.tables import PSEUDO_COLUMNS, Rows, Table, TableId
from project_tools.local.warehouse.turns import Turns

LIMIT = "Not supported by the local warehouse"
FAULT = "A bug in dbt-local"
_DRY_RUNS = {
    "QueryStatement": "SELECT",
    "InsertStatement": "INSERT",
    "UpdateStatement": "UPDATE",
    "DeleteStatement": "DELETE",
    "MergeStatement": "MERGE",
}
_ABOUT_TYPES = re.compile(r"(?i)\b(types?|signature|cast|coerce)\b")


class Backend:
    """`doubts` holds, for each node that Google's code did not answer, the first reason.

    `invalid` holds the messages of Google's analyzer, and `bad_rows` those of valid statements that failed on rows.
    """

    def __init__(self, emulator: Emulator, service: Service, now: datetime | None, is_lax: bool) -> None:
        self._emulator, self._turns = emulator, Turns()
        self._google_sql = GoogleSql(service, self._turns)
        self.now, self.is_lax = now, is_lax
        self.doubts: dict[str, str] = {}
        self.invalid: set[str] = set()
        # Sources that were read, and have neither types nor rows to tell their types from.
        self.untyped: set[str] = set()
        self.bad_rows: set[str] = set()
        self.seed_copies: list[TableId] = []

    def warm_up(self) -> None:
        with self._request("", "") as request:
            request.google_sql.analyze("select 1", Names({}, {}, {}))

    def run(
        self, sql: str, project: str, dataset: str | None, find_table: Callable[[str], TableId] | None = None
    ) -> list[Outcome]:
        """`find_table` gives the table for a name with no dataset."""
        node = re.search(r'"node_id": "\w+\.\w+\.([^"]+?)(\.[0-9a-f]{10})?"', sql)
        with self._request(node[1] if node else " ".join(sql.split())[:60], project, dataset) as request:
            request.script.find_table = find_table
            return Flow(request, _RUNNERS).run(self._parse(request, sql))

    def bind(self, sql: str, given: list[dict[str, Any]]) -> str:
        """The SQL, with the value of each query parameter in its place."""
        with self._request("", ""):
            return parameters.bound(self._google_sql.parse(sql), given)

    def dry_run(self, sql: str, project: str, dataset: str | None) -> Outcome:
        """Checks a statement, and changes nothing. The answer has its columns and no rows."""
        with self._request("", project, dataset) as request:
            statement, *others = self._parse(request, sql)
            if others or statement.kind not in _DRY_RUNS:
                raise Unsupported("a dry run of anything but one SELECT, INSERT, UPDATE, DELETE or MERGE")
            targets = [statement.target_path.parts] if statement.target_path else []
            if (columns := request.check(statement, *targets)) is None:
                raise Unsupported(f"a dry run without Google's analyzer ({', '.join(request.doubts) or '--lax'})")
            return Outcome(_DRY_RUNS[statement.kind], answer=(columns, []))

    def load(self, id: TableId, settings: dict[str, Any], data: bytes) -> None:
        with self._request(id.table, id.project) as request:
            seed = seeds.load(request, request.target(id), settings, data)
            for copy in self.seed_copies:
                if copy.table == id.table and copy != id:
                    self._emulator.create_dataset(copy.project, copy.dataset)
                    definitions.save(request, copy, seed.resource, [seed.rows])

    def copy(self, sources: list[TableId], destination: TableId, disposition: str) -> None:
        with self._request(destination.table, destination.project) as request:
            definitions.copy(request, sources, destination, disposition)

    def replace_table(self, id: TableId, resource: dict[str, Any], parts: Iterable[Rows]) -> None:
        with self._request(id.table, id.project) as request:
            self._emulator.create_dataset(id.project, id.dataset)
            definitions.save(request, request.target(id), resource, parts)

    def on_table(self, method: str, id: TableId, body: dict[str, Any]) -> dict[str, Any]:
        if method == "GET" and (table := self._emulator.tables.get(id)):
            return _resource(table)
        with self._request(id.table, id.project) as request:
            request.require_dataset(*request.target(id)[:2])
            if method == "POST":
                if self._emulator.tables.get(id):
                    raise AlreadyExists(f"Already Exists: Table {id}")
                return _resource(definitions.save(request, id, body | {"type": "TABLE"}, []))
            if not id.table:
                return {"tables": list(map(_resource, self._emulator.tables.within(id.project, id.dataset)))}
            table = Table(id, request.table(id).resource)
            # dbt drops a seed before it loads it again, and does not know that models are reading it as a source.
            if method == "DELETE" and id not in self.seed_copies:
                self._emulator.tables.drop(id)
            return _resource(_patched(request, table, body) if method == "PATCH" else table)

    def drop_dataset(self, project: str, dataset: str) -> None:
        with self._turns.taken():
            self._emulator.tables.forget(project, dataset)

    @contextmanager
    def _request(self, node: str, project: str, dataset: str | None = None) -> Iterator[Request]:
        with self._turns.taken():
            now = self.now or datetime.now(UTC)
            request = Request(self._emulator, self._google_sql, self._turns, now, self.is_lax, project, dataset)
            try:
                yield request
            except (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
                raise Rejected(f"The local warehouse cannot write its files. Is the disk full? {error}") from error
            except Invalid as error:
                self.invalid.add(str(error))
                if request.guesses and _ABOUT_TYPES.search(str(error)):
                    raise Invalid("\n".join([str(error), *sorted(request.guesses)])) from error
                raise
            except BadRows as error:
                self.bad_rows.add(str(error))
                raise
            except (Unsupported, duckdb.OutOfMemoryException) as error:
                raise Rejected(f"{LIMIT}: {error}") from error
            except (Rejected, ToolError):
                raise
            except Exception as error:
                frame = traceback.extract_tb(error.__traceback__)[-1]
                raise Rejected(f"{FAULT}: {error!r:.500} in {frame.name}, line {frame.lineno}") from error
            else:
                if request.doubts:
                    self.doubts.setdefault(node, request.doubts[0])
            finally:
                self._emulator.tables.drop_scratch()
                empty = (table.id for table in request.guesses.values() if table.resource.get("numRows") == "0")
                self.untyped.update(f"{id.dataset}.{id.table}" for id in empty)

    def _parse(self, request: Request, sql: str) -> list[Node]:
        try:
            statements = self._google_sql.parse(sql)
        except Rejected:
            if not self.is_lax:
                raise
            statements = self._google_sql.parse(_with_hidden_queries(request, sql))
        if not statements:
            raise Rejected("Syntax error: Unexpected end of script")
        return statements


def _select(request: Request, statement: Node) -> Outcome:
    rows = request.rows(statement, partial(request.check, statement), is_written=True)
    return Outcome("SELECT", answer=(rows.columns, request.emulator.tables.connection.execute(rows.select).fetchall()))


def _change_access(request: Request, statement: Node) -> Outcome:
    """The local warehouse has no users. So it only checks that the dataset or the table exists."""
    kind = " ".join(word.id_string.upper() for word in statement.target_type_parts)
    if kind == "SCHEMA":
        request.require_dataset(*request.table_id((*statement.target_path.parts, "any"))[:2])
    elif kind.endswith(("TABLE", "VIEW")):
        request.table(statement.target_path.parts)
    return Outcome("SCRIPT")


def _change_row_policy(request: Request, statement: Node) -> Outcome:
    """It is checked against the table's columns, and then hides no row."""
    path = (statement.target_path or statement.table_name).parts
    if (table := request.table(path)).is_view:
        raise Rejected(f"{table.id} is a view, which cannot have a row access policy.")
    request.check(statement, path)
    return Outcome("SCRIPT")


def _with_hidden_queries(request: Request, sql: str) -> str:
    """For --lax: the statements with a plain query in place of each one, since only the emulator need read those."""

    def hidden(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Select | exp.SetOperation):
            return node
        plain = exp.select(f"'hidden {len(request.hidden_queries)}'")
        request.hidden_queries[plain.sql()] = node.sql("bigquery")
        return plain

    try:
        return ";".join(
            tree.transform(hidden).sql("bigquery", identify=True) for tree in sqlglot.parse(sql, "bigquery") if tree
        )
    except sqlglot.errors.SqlglotError as error:
        raise Rejected(f"Syntax error: {error}") from error


def _patched(request: Request, table: Table, body: dict[str, Any]) -> Table:
    def keeps(old: DataType, new: DataType) -> bool:
        parts = dict(new.parts)
        return old.kind == new.kind and all(name in parts and keeps(part, parts[name]) for name, part in old.parts)

    fields = {field["name"]: field for field in body.get("schema", table.resource["schema"])["fields"]}
    for name in (field["name"] for field in table.fields):
        if name not in fields or not keeps(table.columns[name], field_type(fields[name])):
            raise Rejected(f"Provided Schema does not match Table {table.id}. Field {name} is missing or has changed.")
    return definitions.change_schema(request, table, table.resource | body, fields)


def _resource(table: Table) -> dict[str, Any]:
    reference = dict(zip(("projectId", "datasetId", "tableId"), table.id, strict=True))
    return {
        "lastModifiedTime": "0",
        **table.resource,
        "schema": {"fields": [field for field in table.fields if field["name"] not in PSEUDO_COLUMNS]},
        "id": str(table.id),
        "tableReference": reference,
        "location": "US",
    }


_RUNNERS: dict[str, Callable[[Request, Node], Outcome]] = {
    "QueryStatement": _select,
    "InsertStatement": changes.insert,
    "MergeStatement": changes.merge,
    "TruncateStatement": changes.truncate,
    "CreateSchemaStatement": definitions.create_dataset,
    "CreateFunctionStatement": scripts.create_function,
    "DropFunctionStatement": scripts.drop_function,
    "VariableDeclaration": scripts.declare,
    **dict.fromkeys(["SingleAssignment", "AssignmentFromStruct"], scripts.assign),
    **dict.fromkeys(["GrantStatement", "RevokeStatement"], _change_access),
    **dict.fromkeys(["UpdateStatement", "DeleteStatement"], changes.update_or_delete),
    **dict.fromkeys(
        ["CreateTableStatement", "CreateViewStatement", "CreateMaterializedViewStatement"], definitions.create
    ),
    **dict.fromkeys(["AlterTableStatement", "AlterViewStatement"], definitions.alter),
    **dict.fromkeys(
        ["CreateRowAccessPolicyStatement", "DropRowAccessPolicyStatement", "DropAllRowAccessPoliciesStatement"],
        _change_row_policy,
    ),
    **dict.fromkeys(["DropStatement", "DropMaterializedViewStatement"], definitions.drop),
}
