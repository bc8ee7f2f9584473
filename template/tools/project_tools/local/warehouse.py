"""The local warehouse. This is the only module that knows which emulator it is."""

import json
import os
import socket
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import duckdb
import uvicorn
from crucible.dialects.bigquery import translate
from crucible.engine import CrucibleError, Engine, Session, TableInfo
from crucible.engine.catalog import META, qualified
from crucible.server.app import create_app
from sqlglot.schema import MappingSchema
from starlette.types import Message, Receive, Scope, Send

from project_tools.data_types import DataType
from project_tools.errors import ToolError

# The BigQuery types that the emulator has, and how its DuckDB stores them.
_SCALAR_KINDS = {
    **{kind: kind for kind in ("bool", "date", "json", "time")},
    "bytes": "blob",
    "datetime": "timestamp",
    "float64": "double",
    "int64": "bigint",
    "numeric": "decimal(38, 9)",
    "string": "varchar",
    "timestamp": "timestamptz",
}
# What the emulator's answer holds, and what that means for the user.
_ADVICE = {
    b"Not supported by Crucible": (
        '"Not supported by Crucible" is a limit of the local warehouse, not a fault in your SQL. '
        "Tag that node bigquery_only, as in {{ config(tags='bigquery_only') }}, "
        "and dbt-local leaves it out, with everything that depends on it."
    ),
    **dict.fromkeys(
        [b"Unrecognized name: created_by", b"Unrecognized name: updated_by"],
        "If that model ends in dbt_audit, its CTE has a created_by or updated_by of its own, and dbt_audit adds "
        "both. Rename the column in the CTE, or leave it out with `select * except (created_by, updated_by)`.",
    ),
}


class TableId(NamedTuple):
    project: str
    dataset: str
    table: str


class Warehouse:
    """A BigQuery API on 127.0.0.1 whose tables last in `folder`."""

    def __init__(self, folder: Path) -> None:
        database = folder.resolve() / "warehouse.duckdb"
        folder.mkdir(parents=True, exist_ok=True)
        try:
            _follow_moved_folder(database)
            self._engine = Engine(database)
        except duckdb.Error as error:
            raise ToolError(f"{folder} cannot be opened: {error}\nTo start afresh, run: dbt-local reset") from error
        self._app = create_app("bigquery", self._engine)
        self._socket = socket.create_server(("127.0.0.1", 0))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        config = uvicorn.Config(self._serve, interface="asgi3", lifespan="off", log_level="critical", ws="none")
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self.endpoint = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self.advice: set[str] = set()

    def __enter__(self) -> "Warehouse":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.should_exit = self._server.force_exit = True
        self._thread.join(timeout=10)
        self._engine.close()

    def replace_table(
        self, table: TableId, columns: Mapping[str, DataType], rows: Sequence[Sequence[object]], fingerprint: str
    ) -> None:
        """Replace a table in one statement. `rows` hold JSON values."""
        # The emulator's load jobs are slow and refuse DATETIME, so this writes to its DuckDB directly.
        fields = ", ".join(
            f"cells[{number}]{'::json' if data_type.parts else ''}::{_storage_type(data_type)} as {qualified(name)}"
            for number, (name, data_type) in enumerate(columns.items(), start=1)
        )
        with self._cursor() as cursor:
            catalog = self._engine.catalog(cursor)
            try:
                catalog.ensure_schema(table.project, table.dataset)
                cursor.execute(
                    f"create or replace table {qualified(*table)} as "
                    f"""select {fields} from (select unnest(from_json(?, '[["varchar"]]')) as cells)""",
                    [json.dumps(rows)],
                )
            except (CrucibleError, duckdb.Error) as error:
                advice = "Check its declaration, or tag it bigquery_only."
                raise ToolError(f"The local warehouse cannot hold {'.'.join(table)}: {error}\n{advice}") from error
            catalog.set_properties(*table, {"fingerprint": fingerprint})

    def fingerprints(self) -> dict[TableId, str | None]:
        """For every table, what `replace_table` was last given, or None if something else made it."""
        with self._cursor() as cursor:
            query = f"select catalog, schema, name, properties ->> 'fingerprint' from {META}.main.objects"
            return {TableId(*row[:3]): row[3] for row in cursor.execute(query).fetchall()}

    @contextmanager
    def _cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with self._engine.cursor(Session()) as cursor:
            yield cursor

    def _run(self) -> None:
        # DuckDB imports pandas for its first parameter. Here, that overlaps with dbt's own start.
        with self._cursor() as cursor:
            cursor.execute("select ?", [0])
        self._server.run([self._socket])

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def watch(message: Message) -> None:
            self.advice.update(advice for text, advice in _ADVICE.items() if text in message.get("body", b""))
            await send(message)

        await self._app(scope, receive, watch)


def stand_in(data_type: DataType) -> DataType:
    """The type itself if the emulator has it, or else the nearest one that it has."""
    kind = "numeric" if data_type.kind == "bignumeric" else data_type.kind
    if kind in ("array", "struct") and data_type.parts:
        return DataType(kind, tuple((name, stand_in(part)) for name, part in data_type.parts))
    return DataType(kind if kind in _SCALAR_KINDS else "string")


def _storage_type(data_type: DataType) -> str:
    parts = [(name, _storage_type(part)) for name, part in data_type.parts]
    if data_type.kind == "struct":
        return f"struct({', '.join(f'{qualified(name)} {part}' for name, part in parts)})"
    return f"{parts[0][1]}[]" if parts else _SCALAR_KINDS[data_type.kind]


def _follow_moved_folder(database: Path) -> None:
    # The emulator records absolute paths, which a moved or copied project no longer has.
    if database.exists():
        with duckdb.connect(database) as connection:
            # A literal, since a parameter would hold up the start: see Warehouse._run.
            folder = f"{database}.catalogs{os.sep}".replace("'", "''")
            connection.execute(f"update catalogs set file = '{folder}' || parse_filename(file)")


def _with_quoted_columns(
    infos: list[TableInfo], schema_for: Callable[[list[TableInfo]], MappingSchema] = translate.schema_for
) -> MappingSchema:
    # The emulator parses each stored column name as SQL, where a # would start a comment.
    return schema_for([replace(i, columns=[replace(c, name=f"`{c.name}`") for c in i.columns]) for i in infos])


translate.schema_for = _with_quoted_columns
