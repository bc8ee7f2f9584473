"""One `dbt-local run` of what large projects have: hooks, untyped sources, microbatches and ingestion time."""

from datetime import UTC, datetime
from unittest import mock

import pytest
from dbt.task.run import MicrobatchModelRunner

from project_tools.local.runner.batches import skip_batches_without_rows
from project_tools.local.warehouse import Warehouse
from support.dbt_project import DbtProject
from support.repository import edit, run, write
from support.snapshots import pick

pytestmark = pytest.mark.xdist_group("existing project")

BATCHES = """{{ config(materialized='incremental', incremental_strategy='microbatch', batch_size='day',
    event_time='seen_at', begin='2024-01-01',
    partition_by={'field': 'seen_at', 'data_type': 'timestamp', 'granularity': 'day'}) }}
"""
FILES = {
    "models/sources.yml": """
sources:
- name: raw
  tables:
  - {name: visits, config: {event_time: seen_at}, columns: [{name: id}, {name: day}, {name: seen_at}]}
  - {name: unfilled, columns: [{name: day}]}
  - {name: loads, columns: [{name: id, data_type: int64}]}
""",
    "samples/raw/visits.csv": "id,day,seen_at\n1,2024/3/5,2024-03-05 23:59\n2,,2024-11-01 00:00\n3,,2023-12-31 09:00\n",
    "samples/raw/loads.csv": "_partitiontime,id\n2024-05-01,1\n2024-05-02,2\n",
    "models/batches.sql": BATCHES + "select * from {{ source('raw', 'visits') }}",
    "models/shifted.sql": "{{ config(materialized='ephemeral', event_time='seen_at') }} "
    "select id, seen_at + interval 1 day as seen_at from {{ source('raw', 'visits') }} where id = 3",
    "models/shifted_batches.sql": BATCHES + "select * from {{ ref('shifted') }}",
    "models/months.sql": """{{ config(materialized='table', post_hook=[
        "create or replace row access policy own on {{ this }} grant to ('user:a@example.com') filter using (id = 2)",
        "begin transaction; delete {{ this }} where id > 1; insert {{ this }} values (9, 'hook'); commit;",
    ]) }} select id, format_date('%m', day) as month from {{ source('raw', 'visits') }}""",
    "models/unfilled.sql": "select * from {{ source('raw', 'unfilled') }}",
    "models/guessed.sql": "select format_date('%m', day) as month from {{ ref('unfilled') }}",
    "models/loaded.sql": "select *, _partitiontime as loaded_at from {{ source('raw', 'loads') }} "
    "where _partitiondate = '2024-05-02'",
}


@pytest.fixture(scope="module")
def built(rendered, tmp_path_factory):
    root = rendered(tmp_path_factory.mktemp("existing") / "shop", examples=False)
    for name, text in FILES.items():
        write(root / name, text)
    edit(root / "dbt_project.yml", "on-run-end:\n", "on-run-end:\n  - execute immediate 'select 1'\n")
    done = run("dbt-local", "run", cwd=root, check=False)
    with Warehouse(root / ".dbt-local/data") as warehouse:
        project = DbtProject(root, warehouse)
        project.said = done.stdout + done.stderr
        yield project


def test_hooks_run_a_transaction_and_a_policy_hides_no_row_of_a_source_typed_by_its_sample(built):
    assert built.rows("shop_local.months") == [{"id": 1, "month": "03"}, {"id": 9, "month": "hook"}]


def test_a_refusal_says_what_to_do_in_a_hook(built):
    assert "the statement execute immediate" in built.said and "{% if target.name != 'local' %}" in built.said


def test_an_error_about_types_names_the_guess_even_behind_a_view(built):
    assert "guessed these types in the source raw.unfilled: day string" in built.said
    assert "a data_type in sources.yml" in built.said
    # The guard's own refusals, which the warehouse never sees, rest on this closing line.
    assert "guessed to be STRING. That was done in raw.unfilled. If" in built.said


def test_a_microbatch_model_runs_only_the_days_that_have_rows(built):
    assert pick(built.rows("shop_local.batches"), "id") == [(1,), (2,)]
    assert pick(built.rows("shop_local.shifted_batches"), "id") == [(3,)]
    assert " batches runs 2 of its " in built.said and "Batch 2 of 2 " in built.said


def test_a_given_window_is_kept_and_a_later_run_finds_rows_before_its_lookback(built):
    def days(*window):
        with mock.patch.object(MicrobatchModelRunner, "get_batches"):
            skip_batches_without_rows()
            run = built.dbt("run", "--select", "shifted_batches", *window, check=False)
        return sorted(str(start.date()) for start, _ in run.nodes["shifted_batches"].batch_results.successful)

    assert days("--event-time-start", "2024-02-01", "--event-time-end", "2024-02-03") == ["2024-02-01", "2024-02-02"]
    assert days() == ["2024-01-01"]


def test_a_sample_gives_the_ingestion_time(built):
    assert built.rows("shop_local.loaded") == [{"id": 2, "loaded_at": datetime(2024, 5, 2, tzinfo=UTC)}]
