"""Prints a dbt selector for the nodes that read a var which differs from the base. dbt does not track vars.

Usage: changed_vars.py BASE_FOLDER, after `dbt parse` wrote this project's manifest to BASE_FOLDER/after.
"""

import json
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml


def declared_vars(root: Path) -> dict[str, Any]:
    files = [path for name in ("dbt_project.yml", "vars.yml") if (path := root / name).exists()]
    return {k: v for path in files for k, v in ((yaml.safe_load(path.read_bytes()) or {}).get("vars") or {}).items()}


def changed_names(before: Mapping[str, Any], after: Mapping[str, Any]) -> set[str]:
    names = {name for name in {*before, *after} if before.get(name) != after.get(name)}
    # A mapping may be one package's vars.
    for sides in [(before.get(name), after.get(name)) for name in names]:
        names |= changed_names(*(side if isinstance(side, dict) else {} for side in sides))
    return names


def readers(manifest: Mapping[str, Any], names: set[str]) -> set[str]:
    """The nodes that have one of these names in quotes: in their code, their config, a macro or a source."""
    quoted = re.compile("|".join(rf"""['"]{re.escape(str(name))}\\*['"]""" for name in names))
    every = manifest["macros"] | manifest["sources"] | manifest["nodes"]
    written = ("macro_sql", "raw_code", "unrendered_config", "unrendered_database", "unrendered_schema")
    found = {id for id, node in every.items() if quoted.search(str([node.get(key) for key in written]))}
    needs = {id: {need for kind in node.get("depends_on", {}).values() for need in kind} for id, node in every.items()}
    while more := {id for id in every.keys() - found if not found.isdisjoint(needs[id])}:
        found |= more
    return {every[id]["name"] for id in found if id.startswith(("model.", "seed.", "snapshot.", "test."))}


if __name__ == "__main__":
    base = Path(sys.argv[1])
    if changed := changed_names(declared_vars(base), declared_vars(Path())):
        print(*sorted(readers(json.loads((base / "after/manifest.json").read_bytes()), changed)))
