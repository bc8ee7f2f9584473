"""Works out the columns of a snapshot or a model, from its SQL and the declared columns of its sources."""

from functools import cached_property

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.qualify import qualify
from sqlglot.schema import MappingSchema

from project_tools.data_types import DataType, declared_type
from project_tools.names import as_typed
from project_tools.project.configs import ConfigReader, Node
from project_tools.project.files import Project
from project_tools.project.sources import source_tables

# Each column's type, which has no kind where it is not known. None stands for columns that cannot be told.
_Columns = dict[str, DataType] | None


class ColumnReader:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._known: dict[str, _Columns] = {}

    def has(self, node: Node, path: str) -> bool | None:
        """Whether its select has this column or nested field, given in lower case. None if the files do not tell."""
        if (columns := self.of(node)) is None:
            return None
        found = DataType("struct", tuple(columns.items()))
        for step in path.split("."):
            found = found.element if found.kind == "array" and found.parts else found
            if not found.kind or (found.kind in ("array", "struct") and not found.parts):
                return None
            if step not in (fields := {name.lower(): part for name, part in found.parts}):
                return False
            found = fields[step]
        return True

    def of(self, node: Node) -> _Columns:
        """The columns of its select, under their names in lower case."""
        if node.name not in self._known:
            self._known[node.name] = None  # Ends a cycle, which dbt reports.
            self._known[node.name] = None if node.rendering.problem else self._selected(node)
        return self._known[node.name]

    def _selected(self, node: Node) -> _Columns:
        inputs = {f"input {number}": self._of_input(parts) for number, parts in enumerate(node.rendering.inputs)}
        # Most snapshots are only this, and following the SQL takes far longer.
        if node.rendering.sql.split() == ["select", "*", "from", "`input", "0`"] and inputs["input 0"]:
            return {name.lower(): kind for name, kind in inputs["input 0"].items()}
        tables = {
            table: {f"`{name}`": str(kind) or "unknown" for name, kind in columns.items()}
            for table, columns in inputs.items()
            if columns
        }
        try:
            schema = MappingSchema({f"`{table}`": columns for table, columns in tables.items()}, dialect="bigquery")
            tree = sqlglot.parse_one(node.rendering.sql, "bigquery")
            # A call that stands alone in a select list may be a macro, which gives any columns.
            if not isinstance(tree, exp.Query) or any(map(_may_be_macro, tree.find_all(exp.Anonymous))):
                return None
            tree = qualify(tree, dialect="bigquery", schema=schema, validate_qualify_columns=False)
            selects = annotate_types(tree, schema=schema, dialect="bigquery").selects
        except sqlglot.errors.SqlglotError:
            return None
        if any(column.is_star for column in selects):
            return None
        return {column.alias_or_name.lower(): _type_of(column) for column in selects}

    def _of_input(self, parts: tuple[str, ...]) -> _Columns:
        if len(parts) > 1:
            types = self._sources.get(parts, {})
            # Without types, a team lists only the columns that it describes or tests.
            return {name: declared_type(text) for name, text in types.items()} if all(types.values()) else None
        paths = [path for path in self._project.files("model", ".sql") if as_typed(path.stem) == parts[0]]
        models = ConfigReader(self._project, self._project.context("prod", environment={})).models(paths, [])
        return self.of(models[0]) if models else None

    @cached_property
    def _sources(self) -> dict[tuple[str, ...], dict[str, str | None]]:
        return {(table.source, table.name): table.column_types for table in source_tables(self._project)}


def _may_be_macro(call: exp.Anonymous) -> bool:
    return isinstance(call.parent.parent if isinstance(call.parent, exp.Dot) else call.parent, exp.Select)


def _type_of(column: exp.Expr) -> DataType:
    is_known = column.type and not column.type.is_type("unknown", "null")
    return declared_type(column.type.sql("bigquery") if column.type and is_known else None)
