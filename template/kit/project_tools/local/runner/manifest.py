"""Reads the graph from dbt's manifest."""

from collections import defaultdict
from typing import Any

from project_tools.local.runner.graph import Node


def members(manifest: Any) -> dict[str, Any]:
    every = manifest.sources | manifest.nodes | manifest.functions | manifest.unit_tests
    return {id: node for id, node in every.items() if node.resource_type not in ("analysis", "operation")}


def put_seeds_before_their_readers(manifest: Any) -> None:
    """Locally a seed can fill the source of its name, which dbt does not know."""
    seeds = {node.name: id for id, node in manifest.nodes.items() if node.resource_type == "seed"}
    filled = {id: seeds[source.identifier] for id, source in manifest.sources.items() if source.identifier in seeds}
    for node in manifest.nodes.values():
        for source in filled.keys() & node.depends_on_nodes:
            node.depends_on.add_node(filled[source])


def nodes_of(manifest: Any) -> dict[str, Node]:
    every, tested = members(manifest), defaultdict(list)
    for test in every.values():
        if (about := getattr(test, "test_metadata", None)) and not test.config.where:
            if about.name == "unique":
                tested[test.attached_node].append([test.column_name or about.kwargs.get("column_name")])
            elif about.name == "unique_combination_of_columns":
                tested[test.attached_node].append(about.kwargs.get("combination_of_columns"))

    def described(id: str, node: Any) -> Node:
        kind, materialized = str(node.resource_type), node.config.get("materialized") or ""
        has_table = kind in ("model", "seed", "snapshot", "source") and materialized != "ephemeral"
        keys = (
            [*_declared_keys(node), *sorted(filter(None, tested[id]), key=_in_lower_case)]
            if kind in ("model", "snapshot")
            else []
        )
        return Node(
            name=_name(node),
            kind=kind,
            path=node.original_file_path if node.package_name == manifest.metadata.project_name else "",
            parents=tuple(sorted(parent for parent in node.depends_on_nodes if parent in every)),
            table=(node.database, node.schema, node.identifier) if has_table else None,
            materialized=materialized,
            may_refresh=materialized == "incremental" and node.config.full_refresh is not False,
            keys=[_in_lower_case(key) for key in keys if key],
            subject=_subject(node, every) if kind == "test" else None,
        )

    return {id: described(id, node) for id, node in every.items()}


def _in_lower_case(key: list[str]) -> list[str]:
    return [str(name).strip("` ").lower() for name in key]


def _name(node: Any) -> str:
    if node.resource_type == "source":
        return f"{node.source_name}.{node.name}"
    if node.resource_type == "model" and node.version:
        return f"{node.name}.v{node.version}"
    return str(node.name)


def _subject(test: Any, every: dict[str, Any]) -> str | None:
    if attached := getattr(test, "attached_node", None):
        return str(attached)
    # dbt attaches no test to a source. It hands the source to the test as the argument `model`.
    argument = test.test_metadata.kwargs.get("model", "") if getattr(test, "test_metadata", None) else ""
    sources = [every[id] for id in test.depends_on_nodes if id.startswith("source.")]
    return next((s.unique_id for s in sources if f"source('{s.source_name}', '{s.name}')" in argument), None)


def _declared_keys(node: Any) -> list[list[str]]:
    unique_key = node.config.unique_key
    return [
        unique_key.split(",") if isinstance(unique_key, str) else unique_key,
        *(rule.columns for rule in getattr(node, "constraints", []) if rule.type == "primary_key"),
        [name for name, column in node.columns.items() if any(r.type == "primary_key" for r in column.constraints)],
    ]
