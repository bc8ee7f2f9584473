"""Records the query jobs that reach the local warehouse."""

import re
from contextlib import contextmanager
from dataclasses import dataclass
from unittest import mock

from crucible.dialects.bigquery import types
from crucible.engine import Pipeline, Session

TABLE_NAME = re.compile(r"`([^`]+)`\.`([^`]+)`\.`([^`]+)`")


@dataclass
class Statement:
    sql: str
    tables: dict[str, dict[str, str]]
    """The column types of each table that the statement names, as they were when it was sent."""

    @property
    def node(self):
        """The name of the dbt node that sent it, from dbt's query comment."""
        found = re.search(r'"node_id": "\w+\.\w+\.(\w+)', self.sql)
        return found and found[1]


@contextmanager
def recorded_statements():
    statements = []
    execute = Pipeline.execute

    def record(pipeline, session, sql, params=None):
        with pipeline.engine.cursor(Session()) as cursor:
            found = {".".join(name): pipeline.engine.catalog(cursor).table(*name) for name in TABLE_NAME.findall(sql)}
        tables = {
            name: {column.name: types.type_name(column.type) for column in table.columns}
            for name, table in found.items()
            if table
        }
        statements.append(Statement(sql, tables))
        return execute(pipeline, session, sql, params)

    with mock.patch.object(Pipeline, "execute", record):
        yield statements
