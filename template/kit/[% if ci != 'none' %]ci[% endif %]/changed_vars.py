"""Prints a dbt selector for the nodes that read a var which differs from the base. dbt does not track vars.

Usage: changed_vars.py BASE_FOLDER, after `dbt parse` wrote this project's manifest to BASE_FOLDER/after.
"""

import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from dbt_common.clients.jinja import get_environment
from dbt_common.exceptions import CompilationError
from jinja2 import TemplateSyntaxError, nodes

_JINJA = get_environment()


def declared_vars(root: Path) -> dict[str, Any]:
    files = [path for name in ("dbt_project.yml", "vars.yml") if (path := root / name).exists()]
    return {k: v for path in files for k, v in ((yaml.safe_load(path.read_bytes()) or {}).get("vars") or {}).items()}


def changed_names(before: Mapping[str, Any], after: Mapping[str, Any]) -> set[str]:
    names = {name for name in {*before, *after} if before.get(name) != after.get(name)}
    # A mapping may be one package's vars.
    for sides in [(before.get(name), after.get(name)) for name in names]:
        names |= changed_names(*(side if isinstance(side, dict) else {} for side in sides))
    return names


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from texts_in(part)


def may_read(jinja: str, names: set[str]) -> bool:
    """Jinja that does not parse, or that works out a var's name, may read any."""
    try:
        tree = _JINJA.parse(jinja)
    except (TemplateSyntaxError, CompilationError):
        return True
    uses = [name for name in tree.find_all(nodes.Name) if name.name == "var"]
    calls = [call for call in tree.find_all(nodes.Call) if call.node in uses and call.args]
    named = [call.args[0].value for call in calls if isinstance(call.args[0], nodes.Const)]
    return len(named) < len(uses) or not names.isdisjoint(named)


def readers(manifest: Mapping[str, Any], names: set[str]) -> set[str]:
    """The nodes that may read one of these vars: in their code, their config, a macro or a source."""
    every = manifest["macros"] | manifest["sources"] | manifest["nodes"]
    written = (
        "macro_sql",
        "raw_code",
        "unrendered_config",
        "unrendered_database",
        "unrendered_schema",
        "test_metadata",
    )
    found = {
        id
        for id, node in every.items()
        if any(may_read(text, names) for text in texts_in([node.get(key) for key in written]))
    }
    needs = {id: {need for kind in node.get("depends_on", {}).values() for need in kind} for id, node in every.items()}
    while more := {id for id in every.keys() - found if not found.isdisjoint(needs[id])}:
        found |= more
    return {every[id]["name"] for id in found if id.startswith(("model.", "seed.", "snapshot.", "test."))}


if __name__ == "__main__":
    base = Path(sys.argv[1])
    if changed := changed_names(declared_vars(base), declared_vars(Path())):
        print(*sorted(readers(json.loads((base / "after/manifest.json").read_bytes()), changed)))
