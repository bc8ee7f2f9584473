"""Ways into the mappings and lists of a project's YAML."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from project_tools.errors import FileError


def section(parent: object, *keys: object) -> dict[str, Any]:
    """The mapping at a path of keys, which is empty if there is none."""
    for key in keys:
        parent = parent.get(key) if isinstance(parent, dict) else None
    return parent if isinstance(parent, dict) else {}


def named(parent: Mapping[str, Any], key: str, path: Path) -> list[dict[str, Any]]:
    """The entries of a list such as `models:` or `columns:`."""
    entries = parent.get(key) or []
    if not isinstance(entries, list) or not all(isinstance(entry, dict) and "name" in entry for entry in entries):
        raise FileError(path, f"must start each entry under `{key}:` with `- name:`.")
    return entries


def as_list(value: object) -> list[Any]:
    """A setting that may be absent, one value or a list."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def meta_of(entry: Mapping[str, Any]) -> dict[str, Any]:
    return section(entry, "meta") | section(entry, "config", "meta")
