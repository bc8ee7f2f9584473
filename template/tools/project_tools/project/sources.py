"""A project's sources and their tables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from project_tools.project.context import Context
from project_tools.project.entries import meta_of, named, section
from project_tools.project.files import Project


@dataclass(frozen=True)
class SourceTable:
    """A table of a source. `declared` and `source_declared` are its YAML and its source's, not rendered."""

    path: Path
    source: str
    name: str
    source_declared: Mapping[str, Any]
    declared: Mapping[str, Any]
    column_types: dict[str, str | None]

    def setting(self, key: str) -> Any:
        """The table's own config, else its source's."""
        return section(self.declared, "config").get(key, section(self.source_declared, "config").get(key))

    def place(self, context: Context) -> tuple[str, str, str]:
        """Its project, dataset and table, as Jinja or as values."""
        return *source_dataset(self.source_declared, context), self.declared.get("identifier") or self.declared["name"]

    @property
    def partition_filter(self) -> str | None:
        """The column that a query of this table must filter on."""
        return meta_of(self.declared).get("partition_filter")

    @property
    def policy_tags(self) -> dict[str, Any]:
        columns = named(self.declared, "columns", self.path)
        tags = {
            str(column["name"]): column.get("policy_tags") or meta_of(column).get("policy_tags") for column in columns
        }
        return {name: found for name, found in tags.items() if found}


def sources(project: Project) -> Iterator[tuple[Path, Mapping[str, Any]]]:
    for path in project.files("model", ".yml", ".yaml"):
        # Most YAML files describe models; looking is far cheaper than parsing.
        if "sources" in project.text(path):
            yield from ((path, source) for source in named(project.yaml(path), "sources", path))


def source_tables(project: Project) -> Iterator[SourceTable]:
    text = project.context().text
    for path, source in sources(project):
        for table in named(source, "tables", path):
            # A dotted name describes a field of a STRUCT.
            columns = (column for column in named(table, "columns", path) if "." not in str(column["name"]))
            types = {text(column["name"]): column.get("data_type") for column in columns}
            yield SourceTable(path, text(source["name"]), text(table["name"]), source, table, types)


def source_dataset(source: Mapping[str, Any], context: Context) -> tuple[str, str]:
    """The BigQuery project and dataset that a source names, with any Jinja still in them."""
    project = source.get("database") or source.get("project") or context.target.get("project")
    return str(project), source.get("schema") or source.get("dataset") or source["name"]
