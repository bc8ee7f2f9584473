"""Keeps one address up for other programs, and shares the local data with the commands of other terminals."""

import asyncio
import threading
import time
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime

import click
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from project_tools.errors import ToolError
from project_tools.local.locks import is_wanted
from project_tools.local.session import say, say_notices, shared_warehouse
from project_tools.local.warehouse import Warehouse
from project_tools.local.warehouse.api import JobStore
from project_tools.local.warehouse.listener import Listener, refusal
from project_tools.project.files import Project

_TICK_SECONDS = 0.05
_QUIET_SECONDS = 0.5
# dbt pauses between its statements. Another run of a snapshot in such a pause would write its rows twice.
_QUIET_SECONDS_AFTER_DBT = 5


class Server(ExitStack):
    """Only one process can have the warehouse's files open. So it closes them when another command waits and its own
    clients are quiet. The next request waits until they are open again. Its owner calls `tend` in a loop.
    """

    def __init__(self, project: Project, now: datetime | None, is_lax: bool, port: int = 0) -> None:
        super().__init__()
        self._project, self._now, self._is_lax, self._port = project, now, is_lax, port
        # A client may fetch a query's rows after the warehouse has closed and opened again.
        self._jobs = JobStore()
        self._opened = ExitStack()
        self._guard = threading.Lock()
        self._warehouse: Warehouse | None = None
        self._failure: str | None = None
        self._requests, self._busy_until = 0, 0.0

    def __enter__(self) -> "Server":
        try:
            listener = Listener(self._answer, self._port)
        except OSError as error:
            raise ToolError(
                f"Port {self._port} cannot be used: {error.strerror}. "
                "If `dbt-local serve` is already running, use that one. Or choose another port with --port."
            ) from error
        self.endpoint = listener.endpoint
        with ExitStack() as starting:
            listener.start()
            starting.callback(listener.join)
            starting.enter_context(self._opened)
            starting.callback(listener.stop)
            self._open()
            self.push(starting.pop_all())
        return self

    def tend(self) -> None:
        """Waits a moment, and then opens or closes the warehouse if that is due."""
        time.sleep(_TICK_SECONDS)
        if self._warehouse:
            if is_wanted(self._project.root):
                self._close_if_quiet()
            return
        with self._guard:
            is_due = bool(self._requests) and not self._failure
        if is_due:
            try:
                self._open()
            except ToolError as error:
                say(f"dbt-local: {error.message}")
                self._failure = error.message

    def say_notices(self, *, has_failed: bool = False) -> None:
        if self._warehouse:
            say_notices(self._warehouse, [], has_failed=has_failed)

    def has_doubts(self) -> bool:
        return bool(self._warehouse and self._is_quiet() and self._warehouse.backend.doubts)

    def _open(self) -> None:
        # A copy of the project has read no file yet, so it sees the edits since the last time.
        opening = shared_warehouse(replace(self._project), self._now, self._is_lax, self._jobs)
        self._warehouse = self._opened.enter_context(opening)

    def _close_if_quiet(self) -> None:
        with self._guard:
            if not self._is_quiet():
                return
            self.say_notices()
            self._warehouse = None
        self._opened.close()

    def _is_quiet(self) -> bool:
        return not self._requests and time.monotonic() > self._busy_until

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_dbt = "dbt" in Headers(scope=scope).get("user-agent", "")
        with self._guard:
            self._requests += 1
        try:
            while not (self._warehouse or self._failure):
                await asyncio.sleep(_TICK_SECONDS)
            app = self._warehouse.answer if self._warehouse else refusal(str(self._failure))
            await app(scope, receive, send)
        finally:
            with self._guard:
                pause = _QUIET_SECONDS_AFTER_DBT if is_dbt else _QUIET_SECONDS
                self._busy_until = max(self._busy_until, time.monotonic() + pause)
                self._requests -= 1
                if not self._requests:
                    self._failure = None


def serve(project: Project, now: datetime | None, is_lax: bool, port: int) -> None:
    with Server(project, now, is_lax, port) as server:
        click.echo(_how_to_connect(server.endpoint, project.context().target.get("project")))
        while True:
            server.tend()
            if server.has_doubts():
                server.say_notices()


def _how_to_connect(endpoint: str, gcp_project: object) -> str:
    return f"""\
The local warehouse is at {endpoint}

For `dbt --target local` or an editor, set this environment variable:

    DBT_LOCAL_ENDPOINT={endpoint}

In Python:

    from google.auth.credentials import AnonymousCredentials
    from google.cloud import bigquery

    client = bigquery.Client("{gcp_project}", AnonymousCredentials(), client_options={{"api_endpoint": "{endpoint}"}})

Other dbt-local commands work meanwhile. Ctrl-C ends it."""
