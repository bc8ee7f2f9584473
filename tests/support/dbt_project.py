"""A rendered project on a running local warehouse, with dbt called in this process."""

import io
import os
from contextlib import chdir, contextmanager, redirect_stdout
from dataclasses import dataclass, field
from importlib.metadata import version
from unittest import mock

import yaml
from dbt.adapters.base.impl import DEFAULT_BASE_BEHAVIOR_FLAGS
from dbt.cli.main import dbtRunner
from dbt.deprecations import reset_deprecations
from google.auth.credentials import AnonymousCredentials
from google.cloud import bigquery

from project_tools.local.samples import load_samples
from project_tools.local.warehouse import TableId
from project_tools.project.files import Project
from support.relay import Relay
from support.repository import edit, write

_OFFLINE_COMMANDS = ("parse", "ls")
_FIRST_FLAGS = list(DEFAULT_BASE_BEHAVIOR_FLAGS)


@dataclass
class DbtRun:
    success: bool = False
    result: object = None
    exception: BaseException | None = None
    warnings: list[str] = field(default_factory=list)
    said: list[str] = field(default_factory=list)

    @property
    def nodes(self):
        """Each node's result, by the node's name. A hook that passed is left out."""
        results = getattr(self.result, "results", [])
        return {r.node.name: r for r in results if (r.node.resource_type, r.status) != ("operation", "success")}

    @property
    def errors(self):
        """Each failed node's message, by the node's name."""
        return {name: result.message for name, result in self.nodes.items() if result.status in ("error", "fail")}

    @property
    def text(self):
        return "\n".join([*self.said, str(self.exception or "")])

    def warnings_of(self, snapshot):
        return "\n".join(text for text in self.warnings if f"snapshot_guard: {snapshot} " in text)


def run_dbt(root, *arguments, target="local", check=True, env=None):
    """Unless `check` is false, a failure fails the test with dbt's messages."""
    assert target == "local" or arguments[0] in _OFFLINE_COMMANDS, "that would look for Google credentials"
    run = DbtRun()

    def note(event):
        if event.info.level != "debug":
            run.said.append(event.info.msg)
        # dbt notes a project with no model or no snapshot.
        if event.info.level == "warn" and event.info.name != "UnusedResourceConfigPath":
            run.warnings.append(event.info.msg)

    # dbt counts deprecations per process, so one project's would fail another's --warn-error.
    reset_deprecations()
    # Each run adds the adapter's flags to this list, and reads the whole stack for every one in it.
    DEFAULT_BASE_BEHAVIOR_FLAGS[:] = _FIRST_FLAGS
    options = ["--target", target, "--profiles-dir", str(root), "--log-level", "none", "--log-level-file", "none"]
    options += [] if "--write-json" in arguments else ["--no-write-json"]
    with chdir(root), mock.patch.dict(os.environ, env or {}), redirect_stdout(io.StringIO()):
        outcome = dbtRunner(callbacks=[note]).invoke([*arguments, *options])
    run.success, run.result, run.exception = outcome.success, outcome.result, outcome.exception
    assert run.success or not check, f"dbt {arguments} failed: {run.exception or run.text[-3000:]}"
    return run


def allow_the_installed_dbt(root):
    """So that the tests can try a dbt which the template does not allow yet."""
    major, minor = map(int, version("dbt-core").split(".")[:2])
    edit(root / "kit/macros/snapshots/surroundings.sql", "'1.12.'", f"'{major}.{minor}.'")
    edit(root / "dbt_project.yml", '"<1.13.0"', f'"<{major}.{minor + 1}.0"')


def client_of(warehouse):
    return bigquery.Client("local-project", AnonymousCredentials(), client_options={"api_endpoint": warehouse.endpoint})


class DbtProject:
    """Sources are in the dataset `raw`. Models land in `shop_local`, and snapshots in `shop_local_snapshots`."""

    def __init__(self, root, warehouse):
        self.root = root
        self.warehouse = warehouse
        self.client = client_of(warehouse)
        self.environment = {"DBT_LOCAL_ENDPOINT": warehouse.endpoint}

    def placed(self, text):
        """Text with the real names of the datasets that it mentions."""
        return text

    def write(self, name, text):
        write(self.root / name, self.placed(text))

    def load_samples(self):
        load_samples(Project(self.root), self.warehouse, (said := []).append)
        return "\n".join(said)

    def replace_table(self, name, columns, rows):
        """Each cell is text, or None."""
        self.warehouse.replace_table(TableId(self.client.project, *name.split(".")), columns, rows, "")

    def needs_local(self, what):
        """On BigQuery, this skips the test."""

    def set_clock(self, now):
        self.needs_local("the local clock")
        self.warehouse.backend.now = now

    @contextmanager
    def engine(self, name):
        """The emulator answers for a table that is too large for Google's evaluator."""
        if name == "evaluator":
            yield
            return
        self.needs_local("the emulator")
        with mock.patch.object(self.warehouse.backend, "is_lax", True):
            yield

    @contextmanager
    def relay(self, intercept=lambda request: None):
        """dbt's requests pass through `intercept`, which may answer one with an HTTP status."""
        self.needs_local("the relay")
        with (
            Relay(self.warehouse.endpoint, intercept) as relay,
            mock.patch.dict(self.environment, DBT_LOCAL_ENDPOINT=relay.endpoint),
        ):
            yield relay

    def dbt(self, *arguments, check=True):
        return run_dbt(self.root, *arguments, check=check, env=self.environment)

    def operation(self, macro, check=True, **arguments):
        return self.dbt("run-operation", macro, "--args", yaml.safe_dump(arguments), check=check)

    def query(self, sql):
        return [dict(row) for row in self.client.query(self.placed(sql), retry=None, job_retry=None).result()]

    def rows(self, table, order_by="1"):
        return self.query(f"select * from {table} order by {order_by}")

    def table(self, name):
        return self.client.get_table(self.placed(name))

    def columns(self, table):
        """(name, type) for each column, in order."""
        return [(field.name, field.field_type) for field in self.table(table).schema]

    def tables(self, dataset):
        return sorted(table.table_id for table in self.client.list_tables(self.placed(f"{dataset}.")[:-1]))
