"""The warehouse as a whole: a BigQuery API on 127.0.0.1."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import duckdb
from starlette.types import Message, Receive, Scope, Send

from project_tools.errors import ToolError
from project_tools.local.warehouse import layout
from project_tools.local.warehouse.api import JobStore, application
from project_tools.local.warehouse.backend import FAULT, LIMIT, Backend
from project_tools.local.warehouse.compiled_module import compiled_module
from project_tools.local.warehouse.emulator import Emulator
from project_tools.local.warehouse.errors import Rejected
from project_tools.local.warehouse.googlesql import Service
from project_tools.local.warehouse.listener import Listener
from project_tools.local.warehouse.tables import Columns, Rows, TableId, from_cells, stand_in

_CHARACTERS_AT_ONCE = 4_000_000
# What an answer holds, and what that means for the user.
_ADVICE = {
    FAULT: "That error is a bug in dbt-local, not in your SQL. Please report it to the template's authors.",
    **dict.fromkeys(
        ["Unrecognized name: _partition", "Unrecognized name: _PARTITION"],
        "To read _PARTITIONTIME or _PARTITIONDATE of a source, give its sample a column _PARTITIONTIME. Or, for no "
        "rows, declare that column in its YAML. If the table is no source, tag the node bigquery_only.",
    ),
    **dict.fromkeys(
        [LIMIT, "Not supported by Crucible", "Not implemented in Crucible"],
        '"Not supported" is a limit of the local warehouse, not a fault in your SQL. Tag that node bigquery_only, as '
        "in {{ config(tags='bigquery_only') }}. dbt-local then skips it, and everything that depends on it. "
        "A hook has no tag: put its SQL inside {% if target.name != 'local' %}. For a package's hook, use the "
        "package's own var that turns it off.",
    ),
}


class Warehouse:
    """Its tables last in `folder`. `now` stops its clock, and `is_lax` leaves out Google's analyzer and evaluator."""

    def __init__(
        self, folder: Path, now: datetime | None = None, *, is_lax: bool = False, jobs: JobStore | None = None
    ) -> None:
        self._service = Service(compiled_module())
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._emulator = Emulator(folder.resolve() / "warehouse.duckdb")
        except (duckdb.Error, OSError) as error:
            raise ToolError(
                f"{folder} cannot be opened: {error}\nTo start with no data, run: dbt-local reset"
            ) from error
        self.backend = Backend(self._emulator, self._service, now, is_lax)
        self._app = application(self._emulator, self.backend, jobs or JobStore())
        self._listener: Listener | None = None
        self._warm_up = threading.Thread(target=self.backend.warm_up, daemon=True)
        self._is_warm = threading.Lock()
        self._advice = dict(_ADVICE)
        self.advice: set[str] = set()

    def __enter__(self) -> "Warehouse":
        return self

    def __exit__(self, *_: object) -> None:
        if self._listener:
            self._listener.stop()
        if self._warm_up.ident:
            self._warm_up.join()
        self._service.stop()
        self._emulator.tables.connection.interrupt()
        if self._listener:
            self._listener.join()
        self._emulator.close()

    @property
    def endpoint(self) -> str:
        """No port is open until this is first read."""
        if not self._listener:
            self._listener = Listener(self.answer)
            self._listener.start()
        return self._listener.endpoint

    def warm_up(self) -> None:
        """Start Google's code in the background, so that the first statement need not wait for it."""
        if self._is_warm.acquire(blocking=False):
            self._warm_up.start()

    def replace_table(
        self, table: TableId, columns: Columns, rows: Iterable[Sequence[object]], fingerprint: str | None, **facts: Any
    ) -> None:
        """Replace a table, whole or not at all. Each cell is as `values.convert` gives it."""
        old = self._emulator.tables.get(table)
        # Snapshots from the first format hold stand-ins, so their sources keep them until a reset.
        if old and old.resource.get("hasStandIns"):
            columns, facts = {name: stand_in(kind) for name, kind in columns.items()}, facts | {"hasStandIns": True}
        try:
            resource, parts = layout.of_sample(columns, _batches(columns, rows))
            self.backend.replace_table(table, resource | facts | {"fingerprint": fingerprint}, parts)
        except Rejected as error:
            advice = "" if "disk" in str(error) else "\nCheck its declaration, or tag it bigquery_only."
            raise ToolError(f"The local warehouse cannot hold {'.'.join(table)}: {error}{advice}") from error

    def drop_table(self, table: TableId) -> None:
        self.backend.on_table("DELETE", table, {})

    def fill_from_seed(self, table: TableId) -> None:
        """A seed of this table's name fills it too, wherever the project's seeds go on this target."""
        self.backend.seed_copies.append(table)

    def advise_if_absent(self, table: TableId, advice: str) -> None:
        self._advice[f"Not found: Table {table} "] = advice
        self._advice.setdefault(f"Not found: Dataset {table.project}:{table.dataset} ", advice)

    def columns_of(self, table: TableId) -> Columns | None:
        found = self._emulator.tables.get(table)
        return found.columns if found else None

    def fingerprints(self) -> dict[TableId, str | None]:
        """For every table, what `replace_table` was last given, or None if something else made it."""
        return {table.id: table.resource.get("fingerprint") for table in self._emulator.tables.within()}

    async def answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def watch(message: Message) -> None:
            if b'"errors":' in (body := message.get("body", b"")):
                errors = body[body.rindex(b'"errors":') :]
                self.advice.update([advice for text, advice in self._advice.items() if text.encode() in errors][:1])
            await send(message)

        # dbt's first requests only list the datasets, so Google's code has time to start before it is needed.
        self.warm_up()
        await self._app(scope, receive, watch)


def _batches(columns: Columns, rows: Iterable[Sequence[object]]) -> Iterator[Rows]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        if (size := size + len(repr(row))) > _CHARACTERS_AT_ONCE:
            yield from_cells(columns, batch)
            batch, size = [], 0
    yield from_cells(columns, batch)
