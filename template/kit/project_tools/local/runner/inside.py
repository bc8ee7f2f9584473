"""What runs in dbt's process. Only this folder reaches into dbt's Python."""

import json
import os
import re
import signal
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

from dbt.cli.main import cli, dbtRunner

from project_tools.local.runner.batches import skip_batches_without_rows
from project_tools.local.runner.fingerprints import fingerprints_of
from project_tools.local.runner.graph import DbtFailed, Graph, Node, Result
from project_tools.local.runner.manifest import members, nodes_of, put_seeds_before_their_readers

_CHOSEN = "dbt_local_chosen"
_QUIET = ["--log-level", "none", "--log-level-file", "none", "--no-write-json", "--no-use-colors"]
_ON_PURPOSE = re.compile(r"(?m), in raise_(compiler_error|database_error|fail_fast_error)$")
_READING = ("build", "retry", "run", "show", "snapshot", "test")


class Dbt:
    """Each public method answers the one of its name in DbtProcess."""

    def __init__(self, send: Callable[[str, object], None]) -> None:
        skip_batches_without_rows()
        self._send = send
        self._parsed: tuple[list[str], Any] | None = None

    def command(self, arguments: list[str]) -> tuple[int, list[Node]]:
        ran = set()

        def note(event: Any) -> None:
            if event.info.name == "NodeFinished" and event.data.run_result.status in ("pass", "success"):
                ran.add(event.data.node_info.unique_id)

        state: dict[str, Any] = {"callbacks": [note]}
        sys.argv, exit_code = ["dbt", *arguments], 0
        # This process ignores Ctrl-C and has no standard input. A command of dbt's needs both, because it may prompt.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.stdin = sys.__stdin__ and os.fdopen(0, encoding="utf-8", closefd=False)
        try:
            cli.main(arguments, "dbt", obj=state, windows_expand_args=False)
        except SystemExit as stop:
            exit_code = int(stop.code or 0)
        sys.stdout.flush()
        if not ran or state["flags"].WHICH not in _READING:
            return exit_code, []
        graph = Graph(nodes := nodes_of(state["manifest"]), {}, set())
        return exit_code, [nodes[id] for id in graph.upstream(ran & nodes.keys())]

    def parse(self, options: list[str], selection: list[str], with_code: bool) -> Graph:
        self._parsed = None
        manifest = self._manifest(options)
        nodes, code = nodes_of(manifest), fingerprints_of(manifest) if with_code else {}
        selected, unmatched = set(nodes), []

        def note(event: Any) -> None:
            if event.info.name == "NoNodesForSelectionCriteria":
                unmatched.append(event.data.spec_raw)

        if selection:
            arguments = ["ls", *selection, *options, "--output", "json", "--output-keys", "unique_id"]
            selected &= {json.loads(line)["unique_id"] for line in _invoke(arguments, manifest, note)}
        self._parsed = options, manifest
        return Graph(nodes, code, selected, tuple(unmatched))

    def build(self, options: list[str], ids: set[str]) -> dict[str, Result]:
        # A build leaves its marks on a manifest, so each serves only one.
        parsed, self._parsed = self._parsed, None
        manifest = parsed[1] if parsed and parsed[0] == options else self._manifest(options)
        every = members(manifest)
        # The nodes are selected by a tag. Given their names, dbt would search all nodes once for each name.
        for node in (every[id] for id in ids & every.keys()):
            holder = node.config if node.resource_type == "unit_test" else node
            holder.tags = [*node.tags, _CHOSEN]
        recorder = _Recorder(every, self._send)
        arguments = ["build", "--select", f"tag:{_CHOSEN}", "--indirect-selection", "empty", "--no-fail-fast", *options]
        for final in _invoke(arguments, manifest, recorder.note).results:
            known = recorder.results.get(final.node.unique_id, Result(""))
            recorder.results[final.node.unique_id] = known._replace(
                status=str(final.status), message=final.message or ""
            )
        return recorder.results

    def _manifest(self, options: list[str]) -> Any:
        put_seeds_before_their_readers(manifest := _invoke(["parse", *options]))
        return manifest


class _Recorder:
    """Gathers what each node said, and sends its result as soon as it ends."""

    def __init__(self, nodes: dict[str, Any], send: Callable[[str, object], None]) -> None:
        self.results: dict[str, Result] = {}
        self._nodes, self._send, self._lock = nodes, send, threading.Lock()
        self._said: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._refused: set[str] = set()

    def note(self, event: Any) -> None:
        name, level = event.info.name, event.info.level
        if not hasattr(event.data, "node_info") or not (id := event.data.node_info.unique_id):
            return
        if name == "SQLQuery":
            self._said[id, "sql"] = [event.data.sql]
        elif name == "JinjaLogInfo":
            self._said[id, "notes"].append(event.info.msg)
        elif name == "CatchableExceptionOnRun":
            # Only the traceback tells `exceptions.raise_compiler_error` from a mistake in the Jinja.
            if _ON_PURPOSE.search(event.data.exc_info):
                self._refused.add(id)
        elif level == "warn" and not name.startswith("Log"):
            self._said[id, "warnings"].append(event.info.msg)
        elif name == "NodeFinished":
            ended = event.data.run_result
            warnings, notes, sql = (tuple(self._said.pop((id, kind), [])) for kind in ("warnings", "notes", "sql"))
            if getattr(self._nodes.get(id), "is_ephemeral_model", False):
                sql = (self._nodes[id].compiled_code or "",)
            elif ended.status != "error":
                sql = ()
            if ended.status == "warn":
                warnings += (ended.message,)
            with self._lock:
                self.results[id] = Result(
                    ended.status, ended.message, warnings, notes, "".join(sql), id in self._refused
                )
                self._send("finished", (id, self.results[id]))


def _invoke(arguments: list[str], manifest: Any = None, *callbacks: Callable[[Any], None]) -> Any:
    with redirect_stdout(sys.stderr):
        outcome = dbtRunner(manifest, list(callbacks)).invoke([*arguments, *_QUIET])
    if outcome.exception:
        raise DbtFailed(str(outcome.exception) or repr(outcome.exception))
    return outcome.result
