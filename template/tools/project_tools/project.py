"""Reads a dbt project's settings and sources from its files, without starting dbt."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml
from jinja2 import StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from project_tools.errors import ToolError

_JINJA = SandboxedEnvironment(undefined=StrictUndefined)
_JINJA.filters.update(dict.fromkeys(["as_bool", "as_native", "as_number", "as_text"], lambda value: value))


@dataclass(frozen=True)
class SourceTable:
    """A table of a source. `declared` and `source_declared` are its YAML and its source's, not rendered."""

    path: Path
    source_declared: Mapping[str, Any]
    declared: Mapping[str, Any]

    @property
    def source(self) -> str:
        return str(self.source_declared["name"])

    @property
    def name(self) -> str:
        return str(self.declared["name"])

    @property
    def columns(self) -> list[Mapping[str, Any]]:
        return _named(self.declared, "columns", self.path)


@dataclass
class Project:
    root: Path
    cli_vars: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def find(cls, start: Path | None = None) -> "Project":
        start = (start or Path.cwd()).resolve()
        for folder in (start, *start.parents):
            if (folder / "dbt_project.yml").is_file():
                return cls(folder)
        raise ToolError(f"There is no dbt_project.yml in {start} or above it. Run this inside the dbt project.")

    @cached_property
    def config(self) -> dict[str, Any]:
        return read_yaml(self.root / "dbt_project.yml")

    @cached_property
    def vars(self) -> dict[str, Any]:
        vars_file = self.root / "vars.yml"
        declared = (read_yaml(vars_file) if vars_file.is_file() else self.config).get("vars") or {}
        return {**declared, **(declared.get(self.config.get("name")) or {}), **self.cli_vars}

    def folders(self, kind: str) -> list[Path]:
        """The folders of `model`, `snapshot`, `seed`, `test` or `macro` files."""
        return [self.root / self.render(name) for name in self.config.get(f"{kind}-paths", [f"{kind}s"])]

    def files(self, kind: str, *suffixes: str) -> list[Path]:
        found = (path for folder in self.folders(kind) for path in folder.rglob("*"))
        return sorted((path for path in found if path.suffix.lower() in suffixes and path.is_file()), key=str)

    def source_tables(self) -> Iterator[SourceTable]:
        for path in self.files("model", ".yml", ".yaml"):
            # Most YAML files describe models; looking is far cheaper than parsing.
            if b"sources" in path.read_bytes():
                for source in _named(read_yaml(path), "sources", path):
                    yield from (SourceTable(path, source, table) for table in _named(source, "tables", path))

    def render(self, value: object, **target: str) -> str:
        """A setting with its `var`, `env_var` and `target` filled in, as dbt would for the `local` target."""
        if "{" not in str(value):
            return str(value)

        def var(name: str, default: object = StrictUndefined("the var is not set")) -> str:
            return self.render(self.vars.get(name, default), **target)

        def env_var(name: str, default: object = StrictUndefined("the environment variable is not set")) -> str:
            return str(os.environ.get(name, default))

        try:
            return _JINJA.from_string(str(value)).render(var=var, env_var=env_var, target={"name": "local", **target})
        except TemplateError as error:
            raise ToolError(f"Cannot work out {value!r}: {error}. Give it a value or a default.") from error


def read_yaml(path: Path) -> dict[str, Any]:
    """A YAML file's mapping, read by the same rules as dbt's."""
    try:
        content = yaml.load(path.read_bytes(), yaml.CSafeLoader) or {}
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise ToolError(f"{path} cannot be read: {error}\nIt must be valid YAML, saved as UTF-8.") from error
    if not isinstance(content, dict):
        raise ToolError(f"{path} must hold `key: value` lines at its top level.")
    return content


def _named(parent: Mapping[str, Any], key: str, path: Path) -> list[Mapping[str, Any]]:
    entries = parent.get(key) or []
    if not isinstance(entries, list) or not all(isinstance(entry, dict) and "name" in entry for entry in entries):
        raise ToolError(f"{path}: each entry under `{key}:` must start with `- name:`.")
    return entries
