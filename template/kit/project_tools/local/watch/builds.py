"""Decides what a save has made stale, builds it, and shows the outcome."""

from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path

import click

from project_tools.errors import ToolError
from project_tools.local.arguments import misspelt, selection
from project_tools.local.failures import failure_text
from project_tools.local.rows import laid_out, read
from project_tools.local.runner.graph import TESTS, Graph, Node, Result
from project_tools.local.runner.process import DbtProcess
from project_tools.local.samples import load_samples
from project_tools.local.session import counted, data_folder, say, say_notices, tables_of
from project_tools.local.trials import Trials
from project_tools.local.warehouse import Warehouse
from project_tools.local.warehouse.errors import Rejected
from project_tools.project.files import Project

_ROWS_SHOWN, _MOST_SHOWN = 10, 3
_STUCK = "If the fault is in an old local table, and not in your files, run `dbt-local reset` in another terminal."


class Builds:
    """`is_outdated` tells whether a file was saved since the build began."""

    def __init__(
        self, dbt: DbtProcess, selectors: Sequence[str], now: datetime | None, is_outdated: Callable[[], bool]
    ) -> None:
        self._dbt, self._selectors, self._now, self._is_outdated = dbt, selectors, now, is_outdated
        # Each digest covers a node and all that is upstream of it.
        # The digest of each node's code when it was last built. A node whose digest differs has been edited.
        self._code: dict[str, str] | None = None
        # The digests of the code and the samples, for each node whose last build passed.
        self._built: dict[str, tuple[str, str]] = {}
        self._shown: list[str] = []
        self._remarks: set[str] = set()
        self._knows_of_lax = False

    def run(self, project: Project, warehouse: Warehouse, saved: set[Path]) -> str:
        """Gives a summary. Raises ToolError if it cannot build at all."""
        load_samples(project, warehouse, self._remark_once)
        self._dbt.aim(project.root, warehouse.endpoint, self._now)
        graph = self._dbt.parse(selection(self._selectors, project), with_code=True)
        if words := misspelt(self._selectors, graph):
            raise ToolError(f"--select {words[0]} matches nothing. Check its spelling.")
        if self._selectors and not graph.selected:
            raise ToolError(f"--select {' '.join(self._selectors)} matches nothing that runs locally.")
        nodes, stored = graph.nodes, warehouse.fingerprints()
        code = graph.inherited(graph.code)
        sources = {id: node for id, node in nodes.items() if node.kind == "source"}
        samples = graph.inherited({id: [stored[t] for t in tables_of(node, stored)] for id, node in sources.items()})

        wanted = graph.upstream(graph.selected) - sources.keys()
        own = {id for id in wanted if project.root / nodes[id].path in saved and nodes[id].has_rows}
        changed = {id for id in wanted if self._built.get(id) != (code[id], samples[id])}
        absent = {id for id in wanted if nodes[id].table and nodes[id].table not in stored}
        stale = graph.downstream(own | changed | absent) & wanted
        if not stale:
            return "Nothing to build."
        if self._code is None:
            self._code = dict(code)
        else:
            self._shown = self._to_show(graph, own, stale)

        # Their rows are still to be shown, so they stay stale even if the later save changed nothing.
        withheld = set()

        def on_finish(id: str, result: Result) -> None:
            if id not in self._shown or not result.is_built:
                return
            if self._is_outdated():
                withheld.add(id)
            else:
                _show(warehouse, nodes[id], result)

        edited = {id for id in stale if self._code.get(id) != code[id]}
        trials = Trials(warehouse, data_folder(project))
        trials.before_build([nodes[id] for id in edited])
        # Until an edit is built, each later build is another try of it.
        self._code |= dict.fromkeys(edited, "")
        self._built = {id: marks for id, marks in self._built.items() if id not in stale}
        results = self._dbt.build(stale, on_finish=on_finish)
        trials.after_build()
        for id in stale & results.keys():
            if results[id].is_built:
                self._code[id] = code[id]
                if id not in withheld:
                    self._built[id] = code[id], samples[id]
        # Most rejected statements are typing mistakes, so the advice about --lax comes once.
        knew_of_lax = self._knows_of_lax
        self._knows_of_lax |= bool(warehouse.backend.invalid)
        _report(project.root, warehouse, graph, results, knew_of_lax)
        return _summary(graph, results)

    def _to_show(self, graph: Graph, own: set[str], stale: set[str]) -> list[str]:
        """The saved nodes. After another kind of file: those shown last, or the first that it affects."""
        affected = [id for id in graph.in_order() if id in stale and graph.nodes[id].has_rows]
        chosen = [id for id in affected if id in graph.selected] or affected
        shown = [id for id in affected if id in own] or [id for id in self._shown if id in stale] or chosen[:1]
        return shown[:_MOST_SHOWN]

    def _remark_once(self, remark: str) -> None:
        if remark not in self._remarks:
            say(remark)
        self._remarks.add(remark)


def _show(warehouse: Warehouse, node: Node, result: Result) -> None:
    try:
        columns, rows = read(warehouse, node.table, result.sql, _ROWS_SHOWN + 1)
    except Rejected as error:
        click.secho(f"{node.path}: the rows of {node.name} cannot be read\n  {error}", fg="red")
        return
    count = f"first {_ROWS_SHOWN} rows" if len(rows) > _ROWS_SHOWN else counted(len(rows), "row")
    click.echo(f"{node.name}, {count}:\n{laid_out(columns, rows[:_ROWS_SHOWN], is_cut=True)}")


def _report(root: Path, warehouse: Warehouse, graph: Graph, results: dict[str, Result], knows_of_lax: bool) -> None:
    failed = [graph.nodes.get(id) for id, result in results.items() if result.has_failed]
    for id, result in results.items():
        node = graph.nodes.get(id)
        for note in result.notes:
            click.echo(note)
        for warning in result.warnings:
            click.secho(f"{node.name if node else 'A hook'} warns: {warning}", fg="yellow")
        if result.has_failed:
            click.secho(failure_text(root, node, result), fg="red")
    if any(node and node.keeps_rows and node.table in warehouse.fingerprints() for node in failed):
        say(_STUCK)
    built = graph.upstream(id for id, result in results.items() if result.is_built and id in graph.nodes)
    say_notices(warehouse, [graph.nodes[id] for id in built], has_failed=bool(failed), knows_of_lax=knows_of_lax)


def _summary(graph: Graph, results: dict[str, Result]) -> str:
    sound = [graph.nodes[id] for id, result in results.items() if result.is_built and id in graph.nodes]
    tests = sum(node.kind in TESTS for node in sound)
    counts = {
        "built": len(sound) - tests,
        "test passed" if tests == 1 else "tests passed": tests,
        "failed": sum(result.has_failed for result in results.values()),
        "skipped": sum(result.status == "skipped" for result in results.values()),
    }
    return ", ".join(f"{count} {what}" for what, count in counts.items() if count or what == "built") + "."
