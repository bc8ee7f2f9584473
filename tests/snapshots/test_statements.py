"""The statements that the macros send: Google's evaluator answers each, and they cost what the docs say."""

import re
from collections import Counter
from types import SimpleNamespace
from unittest import mock

import pytest
from crucible.server.bigquery.app import BigQueryServer

from support.snapshots import COLUMNS, LOG, UNPARTITIONED, Snapshots, day

pytestmark = pytest.mark.xdist_group("statements")

RICH = {"顧客番号": "int64", "order": "string", "更新日時": "timestamp", "tags": "array<string>", "extra": "json"}
SECRET = {"id": "int64", "payload": "string", "updated_at": "timestamp"}
SNAPSHOTS = {
    "plain": {"columns": SECRET},
    "ignoring": {"config": "meta={'untimed_changes': 'ignore'}", "columns": SECRET},
    "growing": {},
    "growing_unpartitioned": {"config": UNPARTITIONED},
    "stock": {"config": "meta={'stock_snapshot': true}"},
    "checked": {"config": "strategy='check', check_cols='all'"},
    "checked_stock": {"config": "strategy='check', check_cols='all', meta={'stock_snapshot': true}"},
    "float_key": {"columns": {**COLUMNS, "id": "float64"}, "views": ""},
    "expression_key": {"config": "unique_key=\"id || '-' || lower(name)\"", "views": ""},
    "japanese": {"config": "unique_key=['顧客番号', 'order'], updated_at='更新日時'", "columns": RICH, "views": ""},
}
DAYS = "partition_by={'field': 'updated_at', 'data_type': 'timestamp', 'granularity': 'day'}"
MODELS = {
    "a_table": ("materialized='table'", "where id > 0 group by all"),
    "merged": (f"materialized='incremental', unique_key='id', {DAYS}, require_partition_filter=true", "group by all"),
    "overwritten": (f"materialized='incremental', incremental_strategy='insert_overwrite', {DAYS}", ""),
}
CALL = """{{ dbt_audit('final', "O'Brien\\\\ 🙂\\n", '山田', '2025-1-1', '2025-1-2') }}"""


def billing_one_byte_a_job():
    """The local warehouse bills nothing."""
    statistics = BigQueryServer._query_statistics
    return mock.patch.object(
        BigQueryServer, "_query_statistics", lambda *given: statistics(*given) | {"totalBytesBilled": "1"}
    )


@pytest.fixture(scope="module")
def story(start_project):
    project = start_project()
    snapshots = Snapshots(project)

    def row(name, number):
        return (1, "a", day(number), None, None)[: len(SNAPSHOTS[name].get("columns", COLUMNS))]

    for name, kind in SNAPSHOTS.items():
        snapshots.add(name, [row(name, 1)], **kind)
    for name, (config, following) in MODELS.items():
        start = f"{{{{ config({config}) }}}} with final as (select * from raw.stock)\n"
        project.write(f"models/{name}.sql", f"{start}{CALL}\n{following}")
        project.write(f"models/{name}_unaudited.sql", f"{start}select * from final\n{following}")

    with project.relay() as relay, billing_one_byte_a_job():
        project.dbt("build", "--exclude", "resource_type:test")
        first, relay.statements = relay.statements, []
        for name in SNAPSHOTS:
            new_keys = [(2, "a", day(2))] if name.startswith("growing") else []
            snapshots.set_rows(name, [row(name, 2), *new_keys])
        project.dbt("build", "--exclude", "path:kit/tests/macros", "plain_history")
    # The first snapshot to start reads the run log for them all.
    first, second = ([sent for sent in build if "snapshot_runs" not in sent.sql] for build in (first, relay.statements))
    return SimpleNamespace(snapshots=snapshots, project=project, first=first, second=second)


def test_googles_evaluator_answers_every_statement(story):
    for name in ("float_key", "expression_key", "japanese"):
        assert [row["is_current"] for row in story.snapshots.history(name)] == [False, True]
    assert story.project.warehouse.backend.doubts == {}


@pytest.mark.parametrize(("build", "guarded", "stock", "checked_stock"), [("first", 3, 3, 3), ("second", 4, 4, 5)])
def test_dbt_audit_and_the_guard_add_no_job(story, build, guarded, stock, checked_stock):
    jobs = Counter(statement.node for statement in getattr(story, build))

    for name in MODELS:
        assert jobs[name] == jobs[f"{name}_unaudited"] > 0
    assert [jobs[name] for name in ("plain", "checked", "stock", "checked_stock")] == [
        guarded,
        guarded,
        stock,
        checked_stock,
    ]


def test_a_new_key_costs_one_job_and_only_where_that_spares_the_closed_versions(story):
    jobs = Counter(statement.node for statement in story.second)
    assert (jobs["growing"], jobs["growing_unpartitioned"]) == (5, 4)


def test_the_log_has_the_bill_of_all_of_a_snapshots_jobs(story):
    billed = story.project.rows(f"{LOG} where snapshot = 'growing'", "run_at")
    assert [row["bytes_billed"] for row in billed] == [3, 5]


def test_a_later_run_reads_the_source_once_and_the_stored_columns_once_unless_it_ignores_them(story):
    def reads(name, table):
        sent = (s.sql for s in story.second if s.node == name and not re.search(r"limit 0\s*$", s.sql))
        return [sql for sql in sent if f"`{table}`.`{name}`" in sql]

    for name, compares in [("plain", True), ("ignoring", False)]:
        [staging] = reads(name, "raw")
        # Between those two, the findings read the ends that lie in the future.
        sent = map(without_comments, reads(name, "shop_local_snapshots"))
        assert [sql.split()[0] for sql in sent] == ["create", "with", "merge"]
        # The query still runs where the table lacks a column, only if it does not read that column.
        query = staging.split(" as\n", 1)[1].replace(f"`local-project`.`shop_local_snapshots`.`{name}`", "raw.narrow")
        story.project.query(
            f"create or replace table raw.narrow as select * except (payload) from shop_local_snapshots.{name}"
        )
        if compares:
            with pytest.raises(Exception, match="payload not found"):
                story.project.query(query)
        else:
            assert story.project.query(query) == []


def without_comments(sql):
    return re.sub(r"/\*.*?\*/", "", sql)
