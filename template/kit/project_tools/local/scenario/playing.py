"""Plays scenarios, each on an empty warehouse of its own."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import indent
from typing import Any

import click

from project_tools.errors import FileError
from project_tools.local.arguments import for_local
from project_tools.local.failures import failure_text
from project_tools.local.rows import Contents, quoted, read, run_sql, side_by_side, unmatched
from project_tools.local.runner.graph import Graph, Node, Result
from project_tools.local.runner.process import DbtProcess, writing_to
from project_tools.local.samples import load_samples
from project_tools.local.scenario.keeping import keep
from project_tools.local.scenario.planning import Plan, plans_of
from project_tools.local.scenario.reading import Item, read_scenario, scenario_files
from project_tools.local.scenario.tables import written_rows
from project_tools.local.session import counted, say, say_notices, tables_of
from project_tools.local.warehouse import TableId, Warehouse
from project_tools.local.warehouse.errors import Rejected
from project_tools.project.files import Project

_EXPECTED = TableId("local-project", "dbt_local_scenario", "expected")
_ROWS_SHOWN = 20


def play_all(project: Project, dbt: DbtProcess, names: Sequence[str], is_lax: bool, *, is_kept: bool = False) -> bool:
    """Whether none failed. With `is_kept`, the last one becomes the local data, even if it failed."""
    root = project.root
    scenarios = list(map(read_scenario, scenario_files(root, names)))
    if not scenarios:
        click.echo("There are no scenarios in scenarios/, so none was played. See kit/docs/testing.md.")
        return True
    graphs: dict[str, Graph] = {}

    def parse(selectors: list[str], vars: Mapping[str, Any]) -> Graph:
        if (key := json.dumps([selectors, vars])) not in graphs:
            # Every node is named, or else dbt would apply the project's default selector.
            chosen = [word for selector in selectors or ["fqn:*", "source:*"] for word in ("--select", selector)]
            options = for_local(["ls", *chosen], project)[1:]
            graphs[key] = dbt.parse(options if selectors or options != chosen else [], vars)
        return graphs[key]

    with TemporaryDirectory(prefix="dbt-local-") as scratch, ExitStack() as stack:
        settings, failed = writing_to(Path(scratch, "target"), root), 0
        for number, scenario in enumerate(scenarios):
            stack.close()
            warehouse = stack.enter_context(Warehouse(Path(scratch, str(number)), is_lax=is_lax))
            # After an error or Ctrl-C, dbt is stopped first. Or else it would write to a folder that is being deleted.
            stack.push(lambda kind, *_: dbt.stop() if kind else None)
            warehouse.warm_up()
            load_samples(project, warehouse, say if number == 0 else lambda _: None)
            if number == 0:
                dbt.aim(root, **settings)
                plans = [plans_of(root, each, parse, warehouse) for each in scenarios]
            problem = _Stage(root, dbt, warehouse, settings, is_kept).play(plans[number])
            name, steps = scenario.path.relative_to(root).as_posix(), len(scenario.steps)
            if problem:
                failed += 1
                click.echo(click.style(f"FAIL {name}", fg="red") + problem)
            else:
                click.echo(click.style(f"PASS {name}", fg="green") + f" ({counted(steps, 'step')})")
        click.echo(f"{len(scenarios) - failed} passed, {failed} failed.")
        if is_kept:
            run_sql(warehouse, f"drop schema if exists {quoted(_EXPECTED[:2])} cascade")
            stack.close()
            keep(project, Path(scratch, str(number)))
    return not failed


@dataclass
class _Stage:
    root: Path
    dbt: DbtProcess
    warehouse: Warehouse
    settings: dict[str, Any]
    is_kept: bool = False

    def play(self, plans: list[Plan]) -> str:
        """What went wrong in the first step that failed, to follow the file's name. Empty if none did."""
        problem = ""
        for number, plan in enumerate(plans, start=1):
            results = self._build(plan)
            place = f":{plan.step.item.line}, step {number} ({plan.step.now_text})"
            problems = list(self._wrong_outcomes(plan, results))
            if not problems:
                problems = list(self._wrong_rows(plan, results))
            if not problems and plan is plans[-1]:
                place, problems = ", after the last step", [*self._unlike_their_full_refresh(plan, results)]
            if problems:
                problem = place + "\n" + indent("\n".join(problems), "  ")
                break
        given = {table for each in plans for given in each.given for table in given.tables}
        read_nodes = [plan.graph.nodes[id] for id in plan.graph.upstream(plan.built)]
        untouched = [node for node in read_nodes if node.table and not tables_of(node, given)]
        say_notices(self.warehouse, untouched, has_failed=bool(problem))
        return problem

    def _build(self, plan: Plan) -> dict[str, Result]:
        self.warehouse.backend.now = plan.step.now
        self.warehouse.backend.bad_rows.clear()
        # A table keeps its sample's fingerprint. Or else, after --keep, the next command would load the sample again.
        fingerprints = self.warehouse.fingerprints()
        for (first, *others), columns, cells in plan.given:
            self.warehouse.replace_table(first, columns, cells, fingerprints.get(first))
            for shard in others:
                self.warehouse.replace_table(shard, columns, [], fingerprints.get(shard))
        self.dbt.aim(self.root, self.warehouse.endpoint, plan.step.now, **self.settings)
        return self.dbt.build(plan.built, plan.step.vars)

    def _wrong_outcomes(self, plan: Plan, results: dict[str, Result]) -> Iterator[str]:
        nodes = plan.graph.nodes
        for id, result in results.items():
            if result.has_failed and id not in plan.fails:
                yield failure_text(self.root, nodes.get(id), result)
            elif result.has_failed and not self._is_caused_by_rows(result):
                cause = failure_text(self.root, nodes[id], result)
                yield f"{cause}\nThat is an error in its SQL, so it is not the failure that `fails` expects."
            if result.warnings and id not in plan.warns and not (result.has_failed and id in plan.fails):
                name, warnings = nodes[id].name if id in nodes else "A hook", "\n".join(result.warnings)
                yield f"{name} warned, and `warns` does not list it\n{indent(warnings, '  ')}"
        for id in sorted(plan.warns | plan.fails):
            result = results.get(id, Result("skipped"))
            did = "was skipped" if result.status == "skipped" else "did not"
            if id in plan.fails and not result.has_failed:
                yield f"{nodes[id].name} must fail, but {did}."
            if id in plan.warns and not result.warnings:
                yield f"{nodes[id].name} must warn, but {did}."

    def _is_caused_by_rows(self, result: Result) -> bool:
        """A test found rows, a macro refused the run, or a valid statement failed on a value."""
        if result.status == "fail" or result.is_refusal:
            return True
        message = " ".join(result.message.split())
        return any(" ".join(error.split()) in message for error in self.warehouse.backend.bad_rows)

    def _wrong_rows(self, plan: Plan, results: dict[str, Result]) -> Iterator[str]:
        for id, rows in plan.expect:
            node = plan.graph.nodes[id]
            try:
                actual = read(self.warehouse, node.table, results[id].sql if id in results else "")
                expected = self._expected(rows, node.name, actual)
            except (FileError, Rejected) as error:
                yield f"{node.name} cannot be compared: {error}"
                continue
            missing, unexpected = unmatched(expected.rows, actual.only(list(expected.columns)).rows)
            if missing or unexpected:
                table = side_by_side(expected.columns, {"missing": missing, "unexpected": unexpected}, _ROWS_SHOWN)
                yield f"{node.name} does not have the rows of line {rows.line}:\n{table}"

    def _expected(self, rows: Item, name: str, actual: Contents) -> Contents:
        """They pass through the warehouse too, so that both sides have the same types."""
        written = written_rows(self.root, rows, name, actual.columns)
        self.warehouse.replace_table(_EXPECTED, written.columns, written.cells(written.columns), "")
        return read(self.warehouse, _EXPECTED)

    def _unlike_their_full_refresh(self, plan: Plan, results: dict[str, Result]) -> Iterator[str]:
        nodes = {id: plan.graph.nodes[id] for id in sorted(plan.refreshed)}
        for id in [id for id in nodes if not results[id].is_built]:
            say(f"{nodes.pop(id).name} was not built in the last step, so it is not compared with its full refresh.")
        if not nodes:
            return
        # What is kept must be the rows of the steps, and not those of the full refresh.
        kept = [node.table for node in nodes.values() if node.table and self.is_kept]
        copies = {table: _EXPECTED._replace(table=f"copy_{number}") for number, table in enumerate(kept)}
        for table, copy in copies.items():
            self._clone(table, copy)
        yield from self._refreshed_and_compared(plan, nodes)
        for table, copy in copies.items():
            self._clone(copy, table)

    def _clone(self, original: Sequence[str], copy: Sequence[str]) -> None:
        run_sql(self.warehouse, f"create schema if not exists {quoted(copy[:2])}")
        run_sql(self.warehouse, f"create or replace table {quoted(copy)} clone {quoted(original)}")

    def _refreshed_and_compared(self, plan: Plan, nodes: dict[str, Node]) -> Iterator[str]:
        stepwise = {id: read(self.warehouse, node.table).without_audit_columns() for id, node in nodes.items()}
        # dbt's --full-refresh would pass over a model that sets `full_refresh: false`.
        for node in nodes.values():
            run_sql(self.warehouse, f"drop table {quoted(node.table or ())}")
        results = self.dbt.build(nodes, plan.step.vars)
        for id, node in nodes.items():
            if not results[id].is_built:
                yield f"In a full refresh, {failure_text(self.root, node, results[id])}"
                continue
            fresh = read(self.warehouse, node.table).without_audit_columns()
            if odd := set(map(str.lower, fresh.columns)) ^ set(map(str.lower, stepwise[id].columns)):
                yield f"{node.name} and its full refresh do not both have these columns: {', '.join(sorted(odd))}"
                continue
            missing, unexpected = unmatched(fresh.rows, stepwise[id].only(list(fresh.columns)).rows)
            if missing or unexpected:
                table = side_by_side(fresh.columns, {"missing": missing, "unexpected": unexpected}, _ROWS_SHOWN)
                advice = "Fix its is_incremental() filter. If it keeps more on purpose, list it under `keeps_more`."
                yield f"{node.name} does not have the rows of its own full refresh:\n{table}\n{advice}"
