"""The steps of Production and BigQuery CI. The local target stands in for prod and ci, with their dataset names."""

import json
import os
import re
import sys
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest

from support.pipelines import assert_green, gitlab_job, run_steps, stand_in_for_bigquery
from support.repository import commit_all, edit, run, write
from support.snapshots import pick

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
SNAPSHOT = "{{% snapshot {} %}}{{{{ config({}) }}}}select distinct * from {{{{ {} }}}}{{% endsnapshot %}}"
FILES = {
    "models/staging/raw/sources.yml": SOURCES,
    "samples/raw/orders.csv": "id,updated_at\n1,2024-01-01\n2,2024-01-01\n3,2204-01-01\n",
    "samples/raw/doubled.csv": "id,updated_at\n1,2024-01-01\n1,2024-01-02\n",
    "models/tidy.sql": "select id, max(updated_at) as updated_at from {{ source('raw', 'doubled') }} group by id",
    "snapshots/of_model.sql": SNAPSHOT.format("of_model", "tags=[]", "ref('tidy')"),
    "snapshots/refused.sql": SNAPSHOT.format("refused", "unique_key='missing'", "source('raw', 'doubled')"),
    "snapshots/orders.sql": SNAPSHOT.format("orders", "meta={'untimed_changes': 'warn'}", "source('raw', 'orders')"),
    "macros/rate.sql": "{% macro rate() %}{{ var('rate') if execute }}{% endmacro %}",
    "models/rated.sql": "select {{ rate() }} as rate",
    "models/parent.sql": "{{ config(materialized='table') }} select id from {{ source('raw', 'orders') }} where id = 1",
    "models/changed.sql": "select id from {{ ref('parent') }}",
    "models/child.sql": "{{ config(materialized='table') }} select id from {{ ref('changed') }}",
    "models/appended.sql": "{{ config(materialized='incremental') }} select id from {{ ref('changed') }}",
}


@pytest.fixture(scope="module")
def shop(template, tmp_path_factory):
    """After a production run."""
    scratch = tmp_path_factory.mktemp("runner")
    with stand_in_for_bigquery(template, scratch) as project:
        edit(project.root / "dbt_project.yml", "vars:\n", "vars:\n  rate: 8\n")
        for name, text in FILES.items():
            project.write(name, text)
        project.load_samples()
        [project.production] = project.job("production")
        [project.production_log] = scratch.glob("*/dbt.log")
        yield project


def request(shop, job, number, **variables):
    return assert_green(shop.job(job, CI_MERGE_REQUEST_IID=number, STAND_IN=f"shop_ci_{number}", **variables))


def datasets(shop):
    return {dataset.dataset_id for dataset in shop.client.list_datasets()}


def test_neither_a_failing_test_nor_a_refused_snapshot_nor_a_stale_source_costs_history(shop):
    assert shop.production.returncode == 1
    said = shop.production.stdout
    assert 0 < said.index("snapshot_guard stopped refused") < said.index("FAIL 1 source_unique") < said.index("STALE")
    assert shop.tables("shop_snapshots") == ["of_model", "orders", "snapshot_runs"]
    assert len(shop.rows("shop_snapshots.of_model")) == 1
    assert shop.tables("shop") == ["appended", "changed", "child", "parent", "rated", "tidy"]


def test_production_sums_up_and_annotates_the_guards_warnings(shop):
    assert "::warning file=snapshots/orders.sql,title=snapshot_guard::snapshot_guard: orders " in shop.production.stdout
    summary = shop.production.stdout[shop.production.stdout.index("## Nodes: 9.") :]
    [warning] = json.loads((shop.root / "logs/warnings.json").read_bytes())
    assert warning["location"]["path"] == "snapshots/orders.sql"
    assert "Number of keys: 1." in summary and "| `refused` | snapshot | error |" in summary
    assert re.search(r"`orders` .* success .* 3 new versions, 0 closed", summary)


def test_a_failed_production_run_still_writes_the_report(shop):
    page = (shop.root / "logs/history.html").read_text(encoding="utf-8")
    assert "refused</a>: The last run failed." in page and "orders</a>: The last run warned." in page


def test_the_summary_takes_a_snapshots_bytes_from_the_guard_and_a_models_from_dbt(shop, tmp_path):
    # The local warehouse bills nothing, so the figures are put into its log.
    events = [json.loads(line) for line in shop.production_log.read_text(encoding="utf-8").splitlines()]
    for event in events:
        event["info"]["msg"] = event["info"]["msg"].replace("was billed 0 bytes", "was billed 700 bytes")
        if event["info"]["name"] == "NodeFinished":
            event["data"]["run_result"]["adapter_response"]["bytes_billed"] = 50
    write(tmp_path / "dbt.log", "\n".join(map(json.dumps, events)))

    summary = run(sys.executable, shop.root / "kit/ci/summary.py", tmp_path, cwd=tmp_path, env={}).stdout

    billed = dict(re.findall(r"`(\w+)` \| \w+ \| \w+ \| (\d+) ", summary))
    # Production builds `tidy` twice.
    assert (billed["orders"], billed["parent"], billed["tidy"]) == ("700", "50", "100")


def test_a_request_meets_productions_rows_leaves_them_alone_and_its_datasets_alone_are_dropped(shop):
    production = shop.rows("shop_snapshots.orders"), shop.rows("shop.appended")
    # The request moves dbt's bound, as an update of the template does.
    edit(shop.root / "dbt_project.yml", '">=1.12.0", ', '"<1.0.0", ')
    base = commit_all(shop.root)
    edit(shop.root / "dbt_project.yml", '"<1.0.0", ', '">=1.12.0", ')
    (shop.scratch / "summary").unlink()
    edit(shop.root / "models/changed.sql", "select id", "select id + 1 as id")
    edit(shop.root / "dbt_project.yml", "rate: 8", "rate: 10")
    later = (
        "id, if(id = 1, timestamp '2024-02-01', updated_at) as updated_at from "
        "{{ source('raw', 'orders') }} where id != 2"
    )
    edit(shop.root / "snapshots/orders.sql", "* from {{ source('raw', 'orders') }}", later)
    # Production has no table of this one.
    edit(shop.root / "snapshots/refused.sql", "'missing'", "'id'")
    edit(shop.root / "snapshots/refused.sql", "{% end", " where updated_at < '2024-01-02'{% end")
    commit_all(shop.root)
    shop.query("create schema shop_ci_12")

    with shop.relay() as relay:
        request(shop, "bigquery", "1", CI_MERGE_REQUEST_DIFF_BASE_SHA=base)

    assert shop.tables("shop_ci_1") == ["appended", "changed", "child", "rated"]
    assert shop.tables("shop_ci_1_snapshots") == ["orders", "refused", "snapshot_runs"]
    assert (shop.rows("shop_ci_1.child"), shop.rows("shop_ci_1.rated")) == ([{"id": 2}], [{"rate": 10}])
    assert pick(shop.rows("shop_ci_1.appended"), "id") == [(1,), (2,), (2,)]
    assert (shop.rows("shop_snapshots.orders"), shop.rows("shop.appended")) == production
    summary = (shop.scratch / "summary").read_text(encoding="utf-8")
    assert summary.startswith("## Nodes: 6. Tests: 0. Bytes billed: ")
    assert re.findall(r"`(\w+)` \| snapshot .*\| (.*) \|", summary) == [
        ("orders", "1 new versions, 2 closed"),
        ("refused", "1 new versions, 0 closed"),
    ]
    assert summary[summary.index("| Model |") :].strip().splitlines()[2:] == [
        "| `appended` | 2 | 0 | no key |  |",
        "| `changed` | 1 | 1 | no key |  |",
        "| `child` | 1 | 1 | no key |  |",
        "| `rated` | 1 | 1 | no key |  |",
    ]
    for clone in ("shop_ci_1.appended", "shop_ci_1_snapshots.orders"):
        assert timedelta(days=6) < shop.table(clone).expires - datetime.now(UTC) <= timedelta(days=7)
    # The local warehouse keeps no settings for a dataset.
    expiring = [re.search(r"`(\w+)`\s+options \(default_table_expiration_days = 7\)", r.sql) for r in relay.statements]
    assert sorted(found[1] for found in expiring if found) == ["shop_ci_1", "shop_ci_1_snapshots"]
    before = datasets(shop)

    request(shop, "clean-up", "1", CI_REPOSITORY_URL=shop.root.as_uri())

    assert datasets(shop) == before - {"shop_ci_1", "shop_ci_1_snapshots"} >= {"shop", "shop_ci_12", "shop_snapshots"}


def test_a_changed_macro_selects_every_snapshot_and_incremental_model(shop, tmp_path):
    base = commit_all(shop.root)
    write(shop.root / "macros/new.sql", "")
    commit_all(shop.root)
    job = gitlab_job(shop.root, "bigquery")
    assert_green(
        run_steps(shop.root, job, tmp_path, stand_ins=["uv"], DBT_TARGET="local", CI_MERGE_REQUEST_DIFF_BASE_SHA=base)
    )

    [selector] = set(re.findall("dbt build --select (.*?) --state", (tmp_path / "calls").read_text(encoding="utf-8")))
    listed = shop.dbt("ls", "--output=name", "--select", selector.replace("state:modified+", "")).result
    assert sorted(listed) == ["appended", "of_model", "orders", "refused"]


def test_the_repair_job_runs_only_the_chosen_repair_and_its_inputs_stay_text(shop):
    shop.query("delete from raw.orders where id = 2")
    arguments = """{snapshot: orders, where: "id = 2 and '$(touch ran) `touch ran`' != ''", apply: true}"""
    assert_green(shop.job("repair", {"repair": "snapshot_forget", "arguments": arguments}, REPAIR="drop_ci_datasets"))

    assert pick(shop.rows("shop_snapshots.orders"), "id") == [(1,), (3,)]
    assert not (shop.root / "ran").exists()


def test_a_run_by_hand_rebuilds_only_what_it_selects_and_a_wrong_name_is_red(shop):
    shop.query("insert into shop.appended (id) values (99)")
    child = shop.rows("shop.child")
    history = shop.rows("shop_snapshots.of_model")

    assert_green(shop.job("production", {"select": "appended of_model", "full_refresh": "true"}))

    assert shop.rows("shop_snapshots.of_model") == history
    assert (shop.rows("shop.appended"), shop.rows("shop.child")) == ([{"id": 1}], child)
    [wrong] = shop.job("production", {"select": "appendde $(touch${IFS}ran)"})
    assert wrong.returncode == 1 and not (shop.root / "ran").exists()


def test_a_run_by_hand_accepts_an_emptied_source_only_with_its_var(shop):
    shop.query("delete from raw.doubled where true")
    selected = {"select": "tidy of_model"}
    assert shop.job("production", selected)[-1].returncode == 1
    assert [row["dbt_valid_to"] is None for row in shop.rows("shop_snapshots.of_model")] == [True]

    assert_green(shop.job("production", selected | {"vars": "{allow_empty_snapshots: [of_model]}　"}))

    assert [row["dbt_valid_to"] is None for row in shop.rows("shop_snapshots.of_model")] == [False]


@pytest.mark.parametrize(("dataset", "number"), [("shop", "1"), ("shop_ci_", ""), ("shop_ci_12", "2")])
def test_the_clean_up_refuses_a_dataset_that_is_not_the_requests(shop, dataset, number):
    before = datasets(shop)
    with mock.patch.dict(os.environ, STAND_IN=dataset, DBT_CI_ID=number):
        done = shop.dbt("run-operation", "drop_ci_datasets", check=False)
    assert not done.success and "dropped nothing" in done.result.results[0].message
    assert datasets(shop) == before
