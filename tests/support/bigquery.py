"""`pytest --bigquery PROJECT`: the same tests through Google's API, in datasets of their own."""

import json
import re
import secrets
import shutil
from contextlib import contextmanager

import pytest
import yaml
from google.auth.credentials import AnonymousCredentials
from google.cloud import bigquery

from project_tools.data_types import DataType
from project_tools.local.samples import load_samples
from project_tools.project.files import Project
from support.dbt_project import DbtProject
from support.repository import edit, write

FOLDERS = ("audit", "history", "repair", "runs", "snapshots")
MOST_BYTES_BILLED = 2**30
_DAY_IN_MS = 24 * 60 * 60 * 1000
_DATASET = re.compile(r"(?<![\w/.'\"-])(raw|example|shop_local\w*)(?=\.)|(?<=dataset: )shop_local")


@contextmanager
def cloud_project(root, gcp_project, endpoint):
    """With an endpoint, no credential is looked for."""
    signed_in = (AnonymousCredentials(), {"api_endpoint": endpoint}) if endpoint else (None, None)
    capped = bigquery.QueryJobConfig(maximum_bytes_billed=MOST_BYTES_BILLED)
    client = bigquery.Client(gcp_project, signed_in[0], client_options=signed_in[1], default_query_job_config=capped)
    project = CloudProject(root, client, endpoint)
    try:
        for name in ("raw", "example", "shop_local", "shop_local_snapshots"):
            dataset = bigquery.Dataset(f"{gcp_project}.{project.prefix}{name}")
            dataset.default_table_expiration_ms = _DAY_IN_MS
            client.create_dataset(dataset)
        yield project
    finally:
        for dataset in list(client.list_datasets()):
            if dataset.dataset_id.startswith(project.prefix):
                client.delete_dataset(dataset, delete_contents=True)


class CloudProject(DbtProject):
    """Its target is still called `local`, so that the examples are enabled."""

    def __init__(self, root, client, endpoint):
        self.root, self.client, self.environment = root, client, {}
        self.endpoint = endpoint
        self.prefix = f"copier_test_{secrets.token_hex(6)}_"
        output = {"type": "bigquery", "method": "oauth", "project": client.project, "threads": 8}
        output |= {"dataset": f"{self.prefix}shop_local", "maximum_bytes_billed": MOST_BYTES_BILLED}
        if endpoint:
            output |= {"method": "oauth-secrets", "token": "local", "api_endpoint": endpoint, "job_retries": 0}
        else:
            shutil.rmtree(root / "kit/local_macros")
        write(root / "profiles.yml", yaml.dump({"shop": {"target": "local", "outputs": {"local": output}}}))
        edit(root / "dbt_project.yml", "my-gcp-project", client.project)
        # These tables expire on purpose.
        for name in ("shared/snapshot_layout.sql", "runs/run_log.sql"):
            edit(root / "kit/macros" / name, "_cdb_is_throwaway_target()", "true")
        if (example := root / "models/staging/example/sources.yml").exists():
            edit(example, "- name: example\n", f"- name: example\n    schema: {self.prefix}example\n")

    @property
    def warehouse(self):
        self.needs_local("the local warehouse itself")

    def needs_local(self, what):
        pytest.skip(f"needs {what}")

    def placed(self, text):
        return _DATASET.sub(lambda found: self.prefix + found[0], text)

    def load_samples(self):
        load_samples(Project(self.root), _SampleTables(self), print)

    def replace_table(self, name, columns, rows):
        self.store(self.placed(name), columns, rows)

    def store(self, name, columns, rows):
        if self.endpoint:  # The local warehouse cannot make a GEOGRAPHY in SQL.
            columns = {n: DataType("string") if kind.kind == "geography" else kind for n, kind in columns.items()}
        row_type = f"struct<{', '.join(f'`{column}` {kind}' for column, kind in columns.items())}>"
        values = ", ".join(f"struct({', '.join(map(_literal, row, columns.values()))})" for row in rows)
        self.client.query(
            f"create or replace table `{name}` as select * from unnest(array<{row_type}>[{values}])"
        ).result()


class _SampleTables:
    def __init__(self, project):
        self._project = project

    def fingerprints(self):
        return {}

    def advise_if_absent(self, table, advice):
        """BigQuery gives its own errors."""

    def replace_table(self, table, columns, rows, fingerprint):
        self._project.store(".".join(table), columns, rows)


def _literal(cell, data_type):
    if cell is None:
        return f"cast(null as {data_type})"
    if data_type.kind == "array":
        return f"{data_type}[{', '.join(_literal(item, data_type.element) for item in cell)}]"
    if data_type.kind == "struct":
        return f"{data_type}({', '.join(_literal(cell.get(name), part) for name, part in data_type.parts)})"
    cell = str(cell).removesuffix("+00:00") if data_type.kind == "datetime" else cell
    text = json.dumps(str(cell), ensure_ascii=False)
    forms = {"bytes": f"b'{cell}'", "json": f"parse_json({text})", "geography": f"st_geogfromtext({text})"}
    return forms.get(data_type.kind, f"cast({text} as {data_type})")
