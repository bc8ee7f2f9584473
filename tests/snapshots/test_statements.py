"""The statements that the macros send: BigQuery's analyzer accepts them, and they cost what the docs say."""

from collections import Counter
from types import SimpleNamespace

import pytest
from google.api_core.exceptions import BadRequest
from zetasql.core.exceptions import ServerError

from support.analyzer import analyze
from support.snapshots import COLUMNS, Snapshots, day
from support.statements import recorded_statements

pytestmark = pytest.mark.xdist_group("statements")

RICH = {"顧客番号": "int64", "order": "string", "更新日時": "timestamp", "tags": "array<string>", "extra": "json"}
ROWS = [(1, "a", day(1))]
RENAMED = {"dbt_valid_from": "since", "dbt_valid_to": "until", "dbt_scd_id": "row_hash", "dbt_is_deleted": "gone"}
SNAPSHOTS = {
    "plain": {},
    "stock": {"config": "meta={'stock_snapshot': true}"},
    "emptied": {},
    "float_key": {"columns": {**COLUMNS, "id": "float64"}},
    "untimed": {"config": "strategy='check', check_cols='all'", "select": "select id, name from {source}"},
    "unusual": {
        "config": f"hard_deletes='new_record', snapshot_meta_column_names={RENAMED}, "
        "dbt_valid_to_current=\"timestamp '9999-12-31'\""
    },
    "japanese": {
        "config": "unique_key=['顧客番号', 'order'], updated_at='更新日時'",
        "columns": RICH,
        "rows": [(1, "a", day(1), None, None)],
    },
    "japanese_checked": {
        "config": "strategy='check', unique_key='顧客番号', check_cols=['order']",
        "columns": RICH,
        "rows": [(1, "a", day(1), None, None)],
    },
}
DAYS = "partition_by={'field': 'updated_at', 'data_type': 'timestamp', 'granularity': 'day'}"
MODELS = {
    "a_view": ("materialized='view'", "order by id limit 5"),
    "a_table": ("materialized='table'", "where id > 0 group by all"),
    "merged": (f"materialized='incremental', unique_key='id', {DAYS}, require_partition_filter=true", "group by all"),
    "overwritten": (f"materialized='incremental', incremental_strategy='insert_overwrite', {DAYS}", ""),
}
CALL = """{{ dbt_audit('final', "O'Brien\\\\ 🙂\\n", '山田', '2025-1-1', '2025-1-2') }}"""


@pytest.fixture(scope="module")
def story(start_project):
    project = start_project(examples=True)
    project.load_samples()
    snapshots = Snapshots(project)
    for name, kind in SNAPSHOTS.items():
        snapshots.add(name, **{"rows": ROWS, **kind}, views=None if name in ("stock", "emptied") else "")
    for name, (config, following) in MODELS.items():
        start = f"{{{{ config({config}) }}}} with final as (select * from {{{{ ref('plain') }}}})\n"
        project.write(f"models/{name}.sql", f"{start}{CALL}\n{following}")
        project.write(f"models/{name}_unaudited.sql", f"{start}select * from final\n{following}")

    with recorded_statements() as first:
        project.dbt("build")
    snapshots.set_rows("emptied", [])
    with recorded_statements() as second:
        run = project.dbt("build", "--exclude", "resource_type:test", "config.materialized:view", check=False)
    assert list(run.errors) == ["emptied"]
    return SimpleNamespace(project=project, first=first, second=second)


def test_the_analyzer_accepts_every_statement(story):
    statements = [statement for statement in story.first + story.second if statement.node]
    for statement in statements:
        try:
            analyze(statement.sql, statement.tables)
        except ServerError as error:
            pytest.fail(f"{error}\n{statement.sql}")

    assert {*SNAPSHOTS, *MODELS, "japanese_latest", "snapshot_is_sound_unusual_"} <= {s.node for s in statements}
    assert any(s.node == "user_name_history_incremental" and "unseen" in s.sql for s in story.second)


@pytest.mark.parametrize(
    ("sql", "complaint"),
    [
        ("create table t as select *, 1 as id from `p`.`d`.`people`", "more than one column|[Dd]uplicate"),
        ("select 1 from `p`.`d`.`people` where seen > current_datetime()", "No matching signature"),
        ("select 1 as 名前", "Syntax error"),
    ],
)
def test_the_analyzer_rejects_what_the_local_warehouse_lets_through(sql, complaint):
    with pytest.raises(ServerError, match=complaint):
        analyze(sql, {"p.d.people": {"id": "INT64", "seen": "TIMESTAMP"}})


def test_the_analyzer_rejects_an_audited_input_with_its_own_author(story):
    [statement] = [statement for statement in story.first if statement.node == "a_table"]
    tables = {name: {**columns, "created_by": "STRING"} for name, columns in statement.tables.items()}
    with pytest.raises(ServerError, match="created_by is ambiguous"):
        analyze(statement.sql, tables)


@pytest.mark.parametrize("build", ["first", "second"])
def test_dbt_audit_adds_no_job_and_the_guard_two(story, build):
    jobs = Counter(statement.node for statement in getattr(story, build))

    for name in ("a_table", "merged", "overwritten"):
        assert jobs[name] == jobs[f"{name}_unaudited"] > 0
    assert jobs["plain"] == jobs["stock"] + 2
    assert jobs["emptied"] == (jobs["plain"] if build == "first" else 2)


def test_the_guard_reads_only_the_key_and_updated_at(story):
    scan, probe = [statement.sql for statement in story.second if statement.node == "plain"][:2]

    def run_with_unreadable(sql, *names):
        fields = [f"if(id > 0, error('read'), {name}) as {name}" if name in names else name for name in COLUMNS]
        story.project.query(f"create or replace view raw.trapped as select {', '.join(fields)} from raw.plain")
        return story.project.query(sql.replace("`raw`.`plain`", "`raw`.`trapped`"))

    assert run_with_unreadable(probe, *COLUMNS) == []
    assert [row["fault"] for row in run_with_unreadable(scan, "name")] == ["none"]
    with pytest.raises(BadRequest, match="read"):
        run_with_unreadable(scan, "updated_at")
