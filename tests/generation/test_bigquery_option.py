"""`pytest --bigquery`, with its endpoint set to a local warehouse."""

import sys

from project_tools.local.warehouse import Warehouse
from support.dbt_project import client_of
from support.relay import Relay
from support.repository import ROOT, run


def test_it_runs_the_same_tests_in_datasets_that_expire_and_are_dropped(tmp_path):
    bodies = []
    with (
        Warehouse(tmp_path / "warehouse") as warehouse,
        Relay(warehouse.endpoint, lambda r: bodies.append(r.body)) as relay,
    ):
        options = [
            "--bigquery=local-project",
            f"--bigquery-endpoint={relay.endpoint}",
            f"--basetemp={tmp_path / 'inner'}",
        ]
        chosen = ["tests/audit/test_arguments.py", "tests/snapshots/test_statements.py", "tests/samples"]
        chosen += ["-k", "author_text or answers_every or spelling", "--numprocesses=0", "-rs", "-pno:cacheprovider"]
        said = run(sys.executable, "-m", "pytest", *options, *chosen, cwd=ROOT).stdout
        assert list(client_of(warehouse).list_datasets()) == []

    assert "1 passed, 1 skipped" in said and "needs the" in said
    datasets = [body for body in bodies if "datasetReference" in body]
    queries = [body["configuration"]["query"] for body in bodies if "query" in body.get("configuration", {})]
    assert datasets and all(d["defaultTableExpirationMs"] and "copier_test_" in str(d) for d in datasets)
    assert {query["maximumBytesBilled"] for query in queries} == {str(2**30)}
