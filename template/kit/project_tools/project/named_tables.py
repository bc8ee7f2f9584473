"""Finds the tables that a select names by itself, and not through ref() or source()."""

import sqlglot
from sqlglot import exp

from project_tools.project.context import Rendering


def named_tables(rendering: Rendering) -> set[str] | None:
    """None if the SQL cannot be parsed."""
    try:
        tree = sqlglot.parse_one(rendering.sql, "bigquery")
    except sqlglot.errors.SqlglotError:
        return None
    return {".".join(part.name for part in table.parts) for table in tree.find_all(exp.Table) if table.db}
