"""Every reach into the private parts of the emulator's API server."""

from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any, NamedTuple, Protocol

from crucible.engine import CrucibleError, ErrorKind, Result, Session
from crucible.server.bigquery import app, encoding, errors, jobs
from crucible.server.bigquery.jobs import JobStore as JobStore
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from project_tools.data_types import as_field
from project_tools.local.warehouse.emulator import Emulator, emulator_columns
from project_tools.local.warehouse.errors import AlreadyExists, NotFound, Rejected
from project_tools.local.warehouse.tables import (
    Columns,
    TableId,
)

_KINDS: dict[type[Rejected], ErrorKind] = {NotFound: ErrorKind.NOT_FOUND, AlreadyExists: ErrorKind.ALREADY_EXISTS}
_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]


class Outcome(NamedTuple):
    statement_type: str
    target: TableId | None = None
    changed_rows: int | None = None
    answer: tuple[Columns, list[Any]] = ({}, [])


class Backend(Protocol):
    """What the API hands on. Each method raises Rejected to fail."""

    def run(self, sql: str, project: str, dataset: str | None) -> list[Outcome]: ...
    def bind(self, sql: str, given: list[dict[str, Any]]) -> str: ...
    def dry_run(self, sql: str, project: str, dataset: str | None) -> Outcome: ...
    def load(self, id: TableId, settings: dict[str, Any], data: bytes) -> None: ...
    def copy(self, sources: list[TableId], destination: TableId, disposition: str) -> None: ...
    def on_table(self, method: str, id: TableId, body: dict[str, Any]) -> dict[str, Any]: ...
    def drop_dataset(self, project: str, dataset: str) -> None: ...


def application(emulator: Emulator, backend: Backend, store: JobStore) -> Starlette:
    server = _Server(emulator, backend, store)
    # No local table has row access policies.
    policies = Route(f"{app.API}/datasets/{{dataset}}/tables/{{table}}/rowAccessPolicies", lambda _: JSONResponse({}))
    return Starlette(
        routes=[*server.routes(), policies, Route("/{path:path}", server.not_implemented, methods=_METHODS)]
    )


class _Server(app.BigQueryServer):
    engine: Emulator

    def __init__(self, engine: Emulator, backend: Backend, store: JobStore) -> None:
        super().__init__(engine)
        self._backend = backend
        self.store = self.runner.store = store
        self.runner.pipeline, self.runner._load = self, self._load  # type: ignore[assignment, method-assign]

    def execute(self, session: Session, sql: str) -> list[Result]:
        with _as_the_emulators():
            outcomes = self._backend.run(sql, session.default_catalog or "", session.default_schema)
        return [
            Result(kind, emulator_columns(answer[0]), answer[1], n, {"target": id}) for kind, id, n, answer in outcomes
        ]

    def _load(self, job: Any, config: dict[str, Any], data: bytes) -> None:
        with _as_the_emulators():
            id = _table_id(config["destinationTable"])
            if job.job_type == "COPY":
                sources = [*map(_table_id, config.get("sourceTables") or [config["sourceTable"]])]
                self._backend.copy(sources, id, config.get("writeDisposition", "WRITE_EMPTY"))
            else:
                self._backend.load(id, config, data)

    async def jobs_insert(self, request: Request) -> Response:
        body = await request.json()
        configuration = body.get("configuration", {})
        if "query" in configuration:
            try:
                await self._bind(configuration["query"])
                if configuration.get("dryRun"):
                    statistics = {"query": await self._dry_run(request, configuration["query"])}
                    return JSONResponse(body | {"status": {"state": "DONE"}, "statistics": statistics})
            except CrucibleError as error:
                return errors.http_error(error)
        if not (settings := configuration.get("copy")):
            return await super().jobs_insert(request)
        # The emulator has no copy jobs, but runs a load job in the same way.
        name = body.get("jobReference", {}).get("jobId") or jobs.new_job_id()
        job = jobs.Job(request.path_params["project"], name, jobs.DEFAULT_LOCATION, "COPY", {"load": settings})
        self.store.add(job)
        job = await run_in_threadpool(self.runner.run_load, job, b"")
        job.configuration = body["configuration"]
        return JSONResponse(self.job_resource(job, self._base(request)))

    async def jobs_query(self, request: Request) -> Response:
        body = await request.json()
        try:
            await self._bind(body)
            if body.pop("dryRun", False):
                job = {"jobReference": {"projectId": request.path_params["project"]}, "jobComplete": True}
                return JSONResponse(job | await self._dry_run(request, body))
        except CrucibleError as error:
            return errors.http_error(error)
        return await super().jobs_query(request)

    async def _bind(self, query: dict[str, Any]) -> None:
        """The emulator takes no parameters. It reads this same dictionary next, because a request keeps its JSON."""
        query.pop("parameterMode", None)
        if parameters := query.pop("queryParameters", None):
            with _as_the_emulators():
                query["query"] = await run_in_threadpool(self._backend.bind, query.get("query", ""), parameters)

    async def _dry_run(self, request: Request, query: dict[str, Any]) -> dict[str, Any]:
        default = query.get("defaultDataset") or {}
        place = default.get("projectId") or request.path_params["project"], default.get("datasetId")
        with _as_the_emulators():
            outcome = await run_in_threadpool(self._backend.dry_run, query.get("query", ""), *place)
        fields = [as_field(*column) for column in outcome.answer[0].items()]
        return {"statementType": outcome.statement_type, "schema": {"fields": fields}, "totalBytesProcessed": "0"}

    async def tables_get(self, request: Request) -> Response:
        place, body = request.path_params, await request.json() if await request.body() else {}
        if place["dataset"] == jobs.ANONYMOUS_DATASET:
            return await super().tables_get(request)
        id = TableId(
            place["project"], place["dataset"], place.get("table") or body.get("tableReference", {}).get("tableId", "")
        )
        try:
            with _as_the_emulators():
                return JSONResponse(await run_in_threadpool(self._backend.on_table, request.method, id, body))
        except CrucibleError as error:
            return errors.http_error(error)

    tables_list = tables_insert = tables_patch = tables_delete = tables_get

    async def datasets_delete(self, request: Request) -> Response:
        response = await super().datasets_delete(request)
        if response.status_code == 204:
            await run_in_threadpool(self._backend.drop_dataset, *request.path_params.values())
        return response


@contextmanager
def _as_the_emulators() -> Iterator[None]:
    try:
        yield
    except Rejected as error:
        raise CrucibleError(_KINDS.get(type(error), ErrorKind.INVALID_QUERY), str(error)) from error


def _table_id(reference: dict[str, str]) -> TableId:
    return TableId(*(reference[f"{part}Id"] for part in TableId._fields))


_schema_field, _encode_value = encoding.schema_field, encoding.encode_value
# A result names its columns' real types, and not those that stand in for them.
encoding.schema_field = lambda name, kind, **more: kind.meta.get("field") or _schema_field(name, kind, **more)
# The emulator rounds a NUMERIC to 28 digits. DuckDB's always has a decimal point.
encoding.encode_value = lambda value, data_type, **more: (
    f"{value:f}".rstrip("0").rstrip(".") if isinstance(value, Decimal) else _encode_value(value, data_type, **more)
)
