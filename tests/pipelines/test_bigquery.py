"""The steps of Production and BigQuery CI. The local target stands in for prod and ci, with their dataset names."""

import os
from unittest import mock

import pytest

from project_tools.local.warehouse import Warehouse
from support.dbt_project import DbtProject
from support.pipelines import assert_green, gitlab_job, run_steps
from support.repository import commit_all, edit, render

pytestmark = pytest.mark.xdist_group("bigquery_pipelines")

SOURCES = """\
sources:
  - name: raw
    config: {loaded_at_field: updated_at, freshness: {error_after: {count: 1, period: day}}}
    tables:
      - name: orders
        columns: [{name: id, data_type: int64}, {name: updated_at, data_type: timestamp}]
      - name: doubled
        columns: [{name: id, data_type: int64, data_tests: [unique]}, {name: updated_at, data_type: timestamp}]
"""
SNAPSHOT = "{{% snapshot {} %}}select distinct * from {{{{ {} }}}}{{% endsnapshot %}}"
FILES = {
    "models/staging/raw/sources.yml": SOURCES,
    "samples/raw/orders.csv": "id,updated_at\n1,2024-01-01\n",
    "samples/raw/doubled.csv": "id,updated_at\n1,2024-01-01\n1,2024-01-02\n",
    "models/tidy.sql": "select id, max(updated_at) as updated_at from {{ source('raw', 'doubled') }} group by id",
    "snapshots/of_model.sql": SNAPSHOT.format("of_model", "ref('tidy')"),
    "snapshots/refused.sql": SNAPSHOT.format("refused", "source('raw', 'doubled')"),
    "models/parent.sql": "{{ config(materialized='table') }} select id from {{ source('raw', 'orders') }}",
    "models/changed.sql": "select id from {{ ref('parent') }}",
    "models/child.sql": "{{ config(materialized='table') }} select id from {{ ref('changed') }}",
    "models/appended.sql": "{{ config(materialized='incremental') }} select 1 as id",
}


@pytest.fixture(scope="module")
def shop(template, tmp_path_factory):
    """After a production run."""
    scratch = tmp_path_factory.mktemp("runner")
    root = render(template, scratch / "shop", ci="gitlab", examples=False)
    edit(root / "profiles.yml", "local-project", "my-gcp-project")
    edit(root / "profiles.yml", '"shop_local"', "\"{{ env_var('STAND_IN', 'shop') }}\"")
    with Warehouse(scratch / "warehouse") as warehouse:
        project = DbtProject(root, warehouse)
        project.client.project = "my-gcp-project"
        for name, text in FILES.items():
            project.write(name, text)
        project.load_samples()

        def job(name, **variables):
            local = {"DBT_TARGET": "local", "DBT_LOCAL_ENDPOINT": warehouse.endpoint}
            return run_steps(root, gitlab_job(root, name), scratch, **local, **variables)

        project.job = job
        [project.production] = job("production")
        yield project


def request(shop, job, number, **variables):
    return assert_green(shop.job(job, CI_MERGE_REQUEST_IID=number, STAND_IN=f"shop_ci_{number}", **variables))


def datasets(shop):
    return {dataset.dataset_id for dataset in shop.client.list_datasets()}


def test_neither_a_failing_test_nor_a_refused_snapshot_nor_a_stale_source_costs_history(shop):
    assert shop.production.returncode == 1
    said = shop.production.stdout
    assert 0 < said.index("snapshot_guard stopped refused") < said.index("FAIL 1 source_unique") < said.index("STALE")
    assert shop.tables("shop_snapshots") == ["of_model"]
    assert len(shop.rows("shop_snapshots.of_model")) == 1
    assert shop.tables("shop") == ["appended", "changed", "child", "parent", "tidy"]


def test_a_request_builds_its_changes_on_production_and_its_datasets_alone_are_dropped(shop):
    (shop.root / "snapshots/refused.sql").unlink()
    base = commit_all(shop.root)
    edit(shop.root / "models/changed.sql", "select id", "select id + 1 as id")
    commit_all(shop.root)

    request(shop, "bigquery", "12", CI_MERGE_REQUEST_DIFF_BASE_SHA=base)

    assert shop.tables("shop_ci_12") == ["changed", "child"]
    assert (shop.rows("shop_ci_12.child"), shop.rows("shop.child")) == ([{"id": 2}], [{"id": 1}])

    base = commit_all(shop.root)
    edit(shop.root / "macros/snapshots/staging.sql", "dbt_dated", "dbt_timed")
    commit_all(shop.root)

    request(shop, "bigquery", "1", CI_MERGE_REQUEST_DIFF_BASE_SHA=base)

    assert (shop.tables("shop_ci_1"), shop.tables("shop_ci_1_snapshots")) == (["appended"], ["of_model"])
    assert len(shop.rows("shop_ci_1.appended")) == 2
    before = datasets(shop)

    request(shop, "clean-up", "1", CI_REPOSITORY_URL=shop.root.as_uri())

    assert datasets(shop) == before - {"shop_ci_1", "shop_ci_1_snapshots"} >= {"shop", "shop_ci_12", "shop_snapshots"}


@pytest.mark.parametrize(("dataset", "number"), [("shop", "1"), ("shop_ci_", ""), ("shop_ci_12", "2")])
def test_the_clean_up_refuses_a_dataset_that_is_not_the_requests(shop, dataset, number):
    before = datasets(shop)
    with mock.patch.dict(os.environ, STAND_IN=dataset, DBT_CI_ID=number):
        run = shop.dbt("run-operation", "drop_ci_datasets", check=False)
    assert not run.success and "dropped nothing" in run.result.results[0].message
    assert datasets(shop) == before
