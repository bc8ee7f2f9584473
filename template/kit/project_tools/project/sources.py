"""The sources of a project and of its packages, and their tables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from project_tools.dbt_jinja import as_output
from project_tools.names import as_typed
from project_tools.project.context import Context
from project_tools.project.entries import as_list, meta_of, named, section
from project_tools.project.files import Project

PROTECTIONS = ("policy_tags", "data_policies", "data_governance_tags")


@dataclass(frozen=True)
class SourceTable:
    """A table of a source. `declared` and `source_declared` are its YAML and its source's, not rendered.

    `configs` has every config that reaches it. A later one wins.
    """

    path: Path
    source: str
    name: str
    source_declared: Mapping[str, Any]
    declared: Mapping[str, Any]
    column_types: dict[str, str | None]
    configs: list[Mapping[str, Any]]
    package: str | None = None
    package_vars: Mapping[str, Any] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return f"{self.source}.{self.name}"

    def setting(self, key: str) -> Any:
        return next((config[key] for config in reversed(self.configs) if key in config), None)

    def own_context(self, context: Context) -> Context:
        """The context in which dbt renders its YAML. A package has vars of its own."""
        return replace(context, vars=self.package_vars, project_name=self.package) if self.package else context

    def place(self, context: Context) -> tuple[str, str, str]:
        """Its project, dataset and table, as Jinja that the project's own context can render."""
        given = *source_dataset(self.source_declared, context), self.declared.get("identifier") or self.declared["name"]
        if not self.package:
            return given
        project, dataset, table = (as_output(str(self.own_context(context).value(part))) for part in given)
        return project, dataset, table

    @property
    def tags(self) -> list[str]:
        return [tag for entry in (*self.configs, self.source_declared, self.declared) for tag in _tags(entry)]

    @property
    def partition_filter(self) -> str | None:
        """The column that a query of this table must filter on."""
        return meta_of(self.declared).get("partition_filter")

    @property
    def protection(self) -> dict[str, dict[str, Any]]:
        """Each protected column's or nested field's path, with what `protection_of` gives."""
        columns = named(self.declared, "columns", self.path)
        return {str(column["name"]): found for column in columns if (found := protection_of(column))}

    @property
    def row_access_policies(self) -> list[dict[str, Any]]:
        return named(meta_of(self.declared), "row_access_policies", self.path)


def protection_of(column: Mapping[str, Any]) -> dict[str, Any]:
    """The policy tags, data policies and governance tags in a column's entry, under their keys."""
    found = {kind: column.get(kind) or meta_of(column).get(kind) for kind in PROTECTIONS}
    return {kind: value for kind, value in found.items() if value}


def sources(project: Project) -> Iterator[tuple[Path, Mapping[str, Any]]]:
    """The entries under `sources:` in the project's own files."""
    for path in project.files("model", ".yml", ".yaml"):
        # Most YAML files describe models; looking is far cheaper than parsing.
        if "sources" in project.text(path):
            yield from ((path, source) for source in named(project.yaml(path), "sources", path))


def source_tables(project: Project) -> Iterator[SourceTable]:
    """As in dbt, a table of the project's own hides a package's table of the same source and name."""
    entries, own = list(sources(project)), set()
    for path, source in entries:
        for table in _tables(project, project, path, source) if "overrides" not in source else ():
            own.add(table.label)
            yield table
    for package in project.packages:
        patches = {entry["name"]: entry for _, entry in entries if entry.get("overrides") == package.name}
        for path, source in sources(package):
            tables = _tables(project, package, path, _patched(source, patches.get(source["name"], {}), path))
            yield from (table for table in tables if table.label not in own)


def source_dataset(source: Mapping[str, Any], context: Context) -> tuple[str, str]:
    """The BigQuery project and dataset that a source names, with any Jinja still in them."""
    project = source.get("database") or source.get("project") or context.target.get("project")
    return str(project), source.get("schema") or source.get("dataset") or source["name"]


def folder_configs(project: Project, owner: Project, path: Path, *names: str) -> list[Mapping[str, Any]]:
    """What `project`'s dbt_project.yml sets for a source that `owner` declares in this file."""
    folder = next((folder for folder in owner.folders("model") if path.is_relative_to(folder)), path.parent)
    steps = [*map(as_typed, path.parent.relative_to(folder).parts), *names]
    return [config for _, config in project.defaults("source", *steps, package=owner.name)]


def _tables(project: Project, owner: Project, path: Path, source: Mapping[str, Any]) -> Iterator[SourceTable]:
    package = None if owner is project else owner.name
    variables = {**owner.vars, **project.vars_for(owner.name)}
    text = replace(project.context(), vars=variables).text
    source_name = text(source["name"])
    for table in named(source, "tables", path):
        # A dotted name describes a field of a STRUCT.
        columns = (column for column in named(table, "columns", path) if "." not in str(column["name"]))
        types = {text(column["name"]): column.get("data_type") for column in columns}
        name = text(table["name"])
        configs = [
            *(folder_configs(owner, owner, path, source_name, name) if "sources" in owner.config else []),
            section(source, "config"),
            section(table, "config"),
            *(folder_configs(project, owner, path, source_name, name) if package else []),
        ]
        yield SourceTable(path, source_name, name, source, table, types, configs, package, variables)


def _patched(source: Mapping[str, Any], patch: Mapping[str, Any], path: Path) -> dict[str, Any]:
    """A package's source, with what the project says of it under `overrides`."""
    changed = {table["name"]: table for table in named(patch, "tables", path)}
    tables = [table | changed.get(table["name"], {}) for table in named(source, "tables", path)]
    return {**source, **patch, "tables": tables}


def _tags(entry: Mapping[str, Any]) -> list[str]:
    return list(map(str, as_list(entry.get("tags"))))
