"""Reads the graph from dbt's manifest."""

import json
import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

from project_tools.local.runner.graph import Node, digest, reached

_SETTINGS_FILES = ("dbt_project.yml", "profiles.yml", "vars.yml")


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
        version = getattr(node, "version", None) if kind == "model" else None
        keys = [*_declared_keys(node), *sorted(tested[id], key=str)] if kind in ("model", "snapshot") else []
        return Node(
            name=f"{node.source_name}.{node.name}" if kind == "source" else node.name + f".v{version}" * bool(version),
            kind=kind,
            path=node.original_file_path if node.package_name == manifest.metadata.project_name else "",
            parents=tuple(sorted(parent for parent in node.depends_on_nodes if parent in every)),
            table=(node.database, node.schema, node.identifier) if has_table else None,
            materialized=materialized,
            may_refresh=materialized == "incremental" and node.config.full_refresh is not False,
            keys=[[str(name).strip("` ").lower() for name in key] for key in keys if key],
        )

    return {id: described(id, node) for id, node in every.items()}


def code_of(manifest: Any, built_in_packages: list[str]) -> dict[str, str]:
    """dbt records only the macros that ran while it parsed. So any word that names one counts, which errs safely."""
    built_in, own = set(), defaultdict(list)
    for _, macro in sorted(manifest.macros.items()):
        for name in {macro.name.removeprefix("test_"), macro.name.rpartition("__")[2]}:
            if macro.package_name in built_in_packages:
                built_in.add(name)
            else:
                own[name].append(macro.macro_sql)

    def named_in(text: str) -> set[str]:
        return {word for word in re.findall(r"\w+", text) if word in own}

    calls = cache(lambda name: named_in(" ".join(own[name])))
    with_its_calls = cache(lambda name: digest([own[called] for called in sorted(reached([name], calls))]))
    # dbt calls these itself, for any node.
    overrides = sorted(name for name in own if name in built_in or name.startswith("materialization_"))
    settings = [path.read_text(encoding="utf-8") for path in map(Path, _SETTINGS_FILES) if path.exists()]
    shared = digest(settings, list(map(with_its_calls, overrides)))

    def code(node: Any) -> str:
        columns = [(c.name, c.data_type, c.description, c.constraints) for c in getattr(node, "columns", {}).values()]
        test = getattr(node, "test_metadata", None)
        checksum = node.checksum if node.resource_type in ("seed", "unit_test") else ""
        facts = [getattr(node, name, "") for name in ("relation_name", "description", "constraints")]
        config = json.dumps([node.config.to_dict(), test and test.to_dict()], sort_keys=True, default=str)
        # An escaped line end would join the word after it.
        text = getattr(node, "raw_code", "") + re.sub(r"\\[nt]", " ", config)
        return digest(shared, text, checksum, facts, columns, list(map(with_its_calls, sorted(named_in(text)))))

    return {id: code(node) for id, node in members(manifest).items()}


def _declared_keys(node: Any) -> list[list[str]]:
    unique_key = node.config.unique_key
    return [
        unique_key.split(",") if isinstance(unique_key, str) else unique_key,
        *(rule.columns for rule in getattr(node, "constraints", []) if rule.type == "primary_key"),
        [name for name, column in node.columns.items() if any(r.type == "primary_key" for r in column.constraints)],
    ]
