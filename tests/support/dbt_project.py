"""A rendered project on a running local warehouse, with dbt called in this process."""

import os
from contextlib import chdir
from dataclasses import dataclass
from unittest import mock

from dbt.cli.main import dbtRunner
from dbt.deprecations import reset_deprecations
from google.auth.credentials import AnonymousCredentials
from google.cloud import bigquery

from project_tools.local.samples import load_samples
from project_tools.project import Project
from support.repository import write

_OFFLINE_COMMANDS = ("parse", "ls")


@dataclass
class DbtRun:
    success: bool
    result: object
    exception: BaseException | None
    warnings: list[str]

    @property
    def nodes(self):
        """Each node's result, by the node's name."""
        return {result.node.name: result for result in getattr(self.result, "results", [])}

    @property
    def errors(self):
        """Each failed node's message, by the node's name."""
        return {name: result.message for name, result in self.nodes.items() if result.status in ("error", "fail")}


def run_dbt(root, *arguments, target="local", check=True, env=None):
    """Unless `check` is false, a failure fails the test with dbt's messages."""
    assert target == "local" or arguments[0] in _OFFLINE_COMMANDS, "that would look for Google credentials"
    warnings = []

    def note_warning(event):
        if event.info.level == "warn":
            warnings.append(event.info.msg)

    # dbt counts deprecations per process, so one project's would fail another's --warn-error.
    reset_deprecations()
    options = ["--target", target, "--profiles-dir", str(root), "--log-level", "none", "--log-level-file", "none"]
    with chdir(root), mock.patch.dict(os.environ, env or {}):
        outcome = dbtRunner(callbacks=[note_warning]).invoke([*arguments, *options])
    run = DbtRun(outcome.success, outcome.result, outcome.exception, warnings)
    assert run.success or not check, f"dbt {arguments} failed: {run.exception or run.errors}"
    return run


class DbtProject:
    """Models land in the dataset `shop_local`, and snapshots in `shop_local_snapshots`."""

    def __init__(self, root, warehouse):
        self.root = root
        self.warehouse = warehouse
        self.client = bigquery.Client(
            "local-project", AnonymousCredentials(), client_options={"api_endpoint": warehouse.endpoint}
        )

    def write(self, name, text):
        write(self.root / name, text)

    def load_samples(self):
        load_samples(Project(self.root), self.warehouse)

    def dbt(self, *arguments, check=True):
        return run_dbt(self.root, *arguments, check=check, env={"DBT_LOCAL_ENDPOINT": self.warehouse.endpoint})

    def query(self, sql):
        return [dict(row) for row in self.client.query(sql, retry=None, job_retry=None).result()]

    def rows(self, table, order_by="1"):
        return self.query(f"select * from {table} order by {order_by}")

    def columns(self, table):
        """(name, type) for each column, in order."""
        return [(field.name, field.field_type) for field in self.client.get_table(table).schema]

    def tables(self, dataset):
        return sorted(table.table_id for table in self.client.list_tables(dataset))
