"""Checks a scenario against the project, and works out what each step builds."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from project_tools.local.arguments import misspelt
from project_tools.local.rows import read
from project_tools.local.runner.graph import Graph, Node
from project_tools.local.scenario.reading import Item, Scenario, Step
from project_tools.local.scenario.tables import Columns, check_form, written_rows
from project_tools.local.session import tables_of
from project_tools.local.warehouse import TableId, Warehouse

Parse = Callable[[list[str], Mapping[str, Any]], Graph]


class Given(NamedTuple):
    """The rows go into the first table. The others are further shards, which become empty."""

    tables: list[TableId]
    columns: Columns
    cells: list[list[object]]


class Plan(NamedTuple):
    """One step. Nodes are named by their unique_id."""

    step: Step
    graph: Graph
    given: list[Given]
    built: set[str]
    expect: list[tuple[str, Item]]
    warns: set[str]
    fails: set[str]
    refreshed: set[str]


def plans_of(root: Path, scenario: Scenario, parse: Parse, warehouse: Warehouse) -> list[Plan]:
    """`warehouse` holds the samples, which give the sources' columns."""
    return [_plan(root, scenario, step, parse, warehouse) for step in scenario.steps]


def _plan(root: Path, scenario: Scenario, step: Step, parse: Parse, warehouse: Warehouse) -> Plan:
    graph = parse([], step.vars)
    nodes = graph.nodes

    def finder(what: str, fits: Callable[[Node], bool]) -> Callable[[Item], str]:
        ids = {node.name: id for id, node in nodes.items() if fits(node)}

        def find(name: Item) -> str:
            id = ids.get(name.text()) or name.refuse_unknown(what, ids)
            if id not in graph.selected:
                name.refuse(f"{name.text()} does not run locally. It, or something upstream, is tagged bigquery_only.")
            return id

        return find

    source = finder("source table", lambda node: node.kind == "source")
    model = finder("model, snapshot or seed", lambda node: node.has_rows)
    runnable = finder("model, snapshot, seed or test", lambda node: node.has_rows or node.kind == "test")
    incremental = finder("incremental model", lambda node: node.materialized == "incremental")

    given = [_given(root, nodes[source(name)], name, rows, warehouse) for name, rows in step.given]
    expect = [(model(name), rows) for name, rows in step.expect]
    for _, rows in expect:
        check_form(root, rows)
    warns, fails = set(map(runnable, step.warns)), set(map(runnable, step.fails))

    if scenario.select:
        listed = parse([name.text() for name in scenario.select], step.vars)
        for selector in scenario.select:
            if words := misspelt([selector.text()], listed):
                selector.refuse(f"{words[0]!r} in `select` matches nothing. Check its spelling.")
        if not (chosen := listed.selected):
            scenario.select[0].refuse("`select` matches nothing that runs locally.")
    else:
        chosen = graph.downstream(source(name) for each in scenario.steps for name, _ in each.given) & graph.selected
    named = {runnable(name) for each in scenario.steps for name in [*each.warns, *each.fails]}
    named |= {model(name) for each in scenario.steps for name, _ in each.expect}
    needed = graph.upstream({id for id in chosen if nodes[id].has_rows or nodes[id].kind == "source"} | named)
    built = {id for id in _with_their_tests(graph, needed) if nodes[id].kind != "source"}
    refreshed = {id for id in built if nodes[id].materialized == "incremental"}
    return Plan(step, graph, given, built, expect, warns, fails, refreshed - set(map(incremental, scenario.keeps_more)))


def _with_their_tests(graph: Graph, needed: set[str]) -> set[str]:
    """These nodes, their data tests, and whatever else those tests read, such as the seed in a `relationships` test."""
    tests = {id: graph.nodes[id] for id in graph.selected if graph.nodes[id].kind == "test"}
    while True:
        # A singular test has no subject, and belongs to each node that it reads.
        theirs = {
            id for id, test in tests.items() if needed.intersection([test.subject] if test.subject else test.parents)
        }
        if theirs <= needed:
            return needed
        needed = graph.upstream(needed | theirs)


def _given(root: Path, source: Node, name: Item, rows: Item, warehouse: Warehouse) -> Given:
    if not (tables := sorted(tables_of(source, warehouse.fingerprints()))):
        name.refuse(f"the columns of {source.name} are not known. Declare them with their data_type, in sources.yml.")
    columns = read(warehouse, tables[0], limit=0).columns
    return Given(tables, columns, written_rows(root, rows, source.name, columns).cells(columns))
