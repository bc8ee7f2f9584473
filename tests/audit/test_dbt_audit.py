"""dbt_audit on every kind of model: built, built again by another author, then fully refreshed."""

from datetime import UTC, date, datetime
from types import SimpleNamespace

import pytest
import yaml

from support.snapshots import Snapshots, day, pick

pytestmark = pytest.mark.xdist_group("audit")

AUDIT_COLUMNS = [
    ("created_by", "STRING"),
    ("updated_by", "STRING"),
    ("model_created_date", "DATE"),
    ("model_updated_date", "DATE"),
    ("dbt_updated_at", "TIMESTAMP"),
    ("dbt_created_at", "TIMESTAMP"),
]
COLUMNS = [("id", "INTEGER"), ("name", "STRING"), ("updated_at", "TIMESTAMP")]
STAMP = ("created_by", "updated_by", "model_created_date", "model_updated_date")
FIRST = ("ann", "ann", date(2021, 8, 6), date(2021, 8, 6))
# The origin changes too, so that a merge that keeps it can be told from one that does not.
SECOND = ("bo", "cy", date(2022, 1, 2), date(2025, 9, 11))

SOURCE = "select * from {{ source('raw', 'people') }}"
CHANGED = SOURCE + "{% if is_incremental() %} where updated_at > '2024-01-01 12:00:00' {% endif %}"
DAYS = "partition_by={'field': 'updated_at', 'data_type': 'timestamp', 'granularity': 'day'}"
MERGE = "materialized='incremental', unique_key='id'"
OVERWRITE = f"materialized='incremental', incremental_strategy='insert_overwrite', {DAYS}"
MICROBATCH = (
    f"materialized='incremental', incremental_strategy='microbatch', {DAYS}, "
    "event_time='updated_at', batch_size='day', begin='2024-01-01'"
)
MERGING = {
    "merged": MERGE,
    "merged_some_columns": MERGE + ", merge_update_columns=['name']",
    "merged_but_one_column": MERGE + ", merge_exclude_columns=['updated_at']",
    "merged_through_temp_table": MERGE + ", on_schema_change='sync_all_columns'",
    "filter_required": f"{MERGE}, {DAYS}, require_partition_filter=true",
    "contracted": MERGE + ", contract={'enforced': true}, on_schema_change='fail'",
}
OVERWRITING = {
    "overwritten": OVERWRITE,
    "copied": OVERWRITE.replace("'day'}", "'day', 'copy_partitions': true}"),
    "static_days": OVERWRITE + ", partitions=[\"timestamp '2024-01-02'\", \"timestamp '2024-01-03'\"]",
}
GAINING = {
    "gains_by_merge": MERGE,
    "gains_by_overwrite": OVERWRITE,
    "gains_by_schema_change": MERGE + ", on_schema_change='append_new_columns'",
}
FOLLOWED = {"by_comment": "/* 1) keep */", "by_hash_comment": "# 1) keep", "by_string": 'where name != ":)"'}
# name: (config, the CTE, what follows the call)
MODELS = {
    **{name: (config, CHANGED, "") for name, config in (MERGING | OVERWRITING | GAINING).items()},
    **{name: (MERGE, CHANGED, following) for name, following in FOLLOWED.items()},
    "appended": ("materialized='incremental'", CHANGED, ""),
    "batched": (MICROBATCH, SOURCE, ""),
    "empty_at_first": (MERGE, SOURCE + " where id = 3", ""),
    "always_refreshed": (MERGE + ", full_refresh=true", SOURCE, ""),
    "never_refreshed": (MERGE + ", full_refresh=false", SOURCE, ""),
    "a_table": ("materialized='table'", SOURCE, ""),
    "a_view": ("materialized='view'", SOURCE, ""),
    "inlined": ("materialized='ephemeral'", SOURCE, ""),
    "over_audited": ("materialized='table'", "select * except (created_by, updated_by) from {{ ref('merged') }}", ""),
    "over_snapshot": ("materialized='table'", "select * from {{ ref('people') }}", ""),
    "with_where": (MERGE, SOURCE, "where id = (select max(id) from final)"),
    "with_group": (MERGE, f"{SOURCE} union all {SOURCE}", "group by all"),
    "with_order_and_limit": ("materialized='table'", SOURCE, "order by id desc limit 1"),
}


def audited(config, cte, following="", arguments="'ann', 'ann', '2021-8-6', '2021/08/06'"):
    return (
        f"{{{{ config({config}) }}}}\nwith final as ({cte})\n{{{{ dbt_audit('final', {arguments}) }}}}\n{following}\n"
    )


@pytest.fixture(scope="module")
def story(start_project):
    project = start_project()
    snapshots = Snapshots(project)
    snapshots.add("people", [(1, "kept", day(1)), (2, "old", day(2))])
    for name, model in MODELS.items():
        project.write(
            f"models/{name}.sql", f"{{{{ config({model[0]}) }}}}\n{SOURCE}" if name in GAINING else audited(*model)
        )
    project.write("models/over_inlined.sql", "select * from {{ ref('inlined') }}")
    project.write("models/unaudited.sql", f"{{{{ config({MERGE}) }}}} select id, name from {{{{ ref('inlined') }}}}")
    types = ", ".join(f"{{name: {name}, data_type: {data_type}}}" for name, data_type in COLUMNS + AUDIT_COLUMNS)
    project.write(
        "models/contracted.yml", f"models: [{{name: contracted, columns: [{types.replace('INTEGER', 'INT64')}]}}]"
    )

    def build(first_day, *flags):
        started = datetime.now(UTC)
        window = ["--event-time-start", f"2024-01-0{first_day}", "--event-time-end", "2024-01-04"]
        project.dbt("build", "--exclude-resource-type", "test", *window, *flags)
        ended = datetime.now(UTC)
        rows = {name: project.rows(f"shop_local.{name}", "1, 2") for name in project.tables("shop_local")}
        return SimpleNamespace(rows=rows, during=lambda time: started <= time <= ended)

    first = build(1)
    snapshots.set_rows("people", [(1, "kept", day(1)), (2, "new", day(2)), (3, "added", day(3))])
    for name, model in MODELS.items():
        project.write(f"models/{name}.sql", audited(*model, "'bo', 'cy', '2022-01-02', updated_date='2025-09-11'"))
    second = build(2)
    columns = {name: project.columns(f"shop_local.{name}") for name in second.rows}
    refreshed = build(1, "--full-refresh", "--select", "merged", "overwritten", "never_refreshed")
    return SimpleNamespace(project=project, first=first, second=second, refreshed=refreshed, columns=columns)


@pytest.mark.parametrize("name", sorted({*MODELS, "over_inlined"} - {"inlined", "over_snapshot"}))
def test_the_six_columns_follow_the_models_own(story, name):
    assert story.columns[name] == COLUMNS + AUDIT_COLUMNS


@pytest.mark.parametrize(
    "name", ["a_table", "a_view", "over_inlined", "always_refreshed", "over_audited", "over_snapshot"]
)
def test_a_rebuilt_model_is_stamped_afresh_each_time(story, name):
    for build, stamp in ((story.first, FIRST), (story.second, SECOND)):
        assert set(pick(build.rows[name], *STAMP)) == {stamp}
        [(updated_at, created_at)] = set(pick(build.rows[name], "dbt_updated_at", "dbt_created_at"))
        assert updated_at == created_at and build.during(updated_at)


def test_a_snapshots_own_dbt_updated_at_is_replaced(story):
    meta = [("dbt_scd_id", "STRING"), ("dbt_valid_from", "TIMESTAMP"), ("dbt_valid_to", "TIMESTAMP")]
    assert story.columns["over_snapshot"] == COLUMNS + meta + AUDIT_COLUMNS


@pytest.mark.parametrize("name", [*MERGING, *FOLLOWED, *OVERWRITING, "batched"])
def test_an_incremental_run_stamps_only_the_rows_that_it_writes(story, name):
    kept, rewritten, added = story.second.rows[name]

    assert kept == story.first.rows[name][0]
    rewritten_stamp = (FIRST[0], SECOND[1], FIRST[2], SECOND[3]) if name in MERGING | FOLLOWED else SECOND
    assert pick([rewritten, added], "name", *STAMP) == [("new", *rewritten_stamp), ("added", *SECOND)]
    assert story.second.during(rewritten["dbt_updated_at"]) and story.second.during(added["dbt_updated_at"])
    assert rewritten["dbt_created_at"] == added["dbt_created_at"] == kept["dbt_created_at"]
    assert story.first.during(kept["dbt_created_at"])


def test_appended_rows_share_the_tables_first_build_time(story):
    rows = story.second.rows["appended"]
    assert pick(rows, "name", "updated_by") == [("kept", "ann"), ("new", "cy"), ("old", "ann"), ("added", "cy")]
    assert {row["dbt_created_at"] for row in rows} == {story.first.rows["appended"][0]["dbt_created_at"]}


def test_a_table_that_was_empty_dates_from_its_first_rows(story):
    [row] = story.second.rows["empty_at_first"]
    assert story.first.rows["empty_at_first"] == []
    assert row["dbt_created_at"] == row["dbt_updated_at"]


@pytest.mark.parametrize("name", GAINING)
def test_a_table_that_gains_the_macro_gains_the_columns(story, name):
    kept, *written = story.second.rows[name]
    assert pick([kept], *dict(AUDIT_COLUMNS)) == [(None,) * 6]
    assert pick(written, "name", *STAMP) == [("new", *SECOND), ("added", *SECOND)]
    assert all(story.second.during(row["dbt_created_at"]) for row in written)


def test_an_unaudited_child_of_an_inlined_audited_model_is_left_alone(story):
    assert [tuple(row.values()) for row in story.second.rows["unaudited"]] == [(1, "kept"), (2, "new"), (3, "added")]


def test_a_full_refresh_resets_the_first_build_time_unless_the_model_forbids_it(story):
    for name, build in {
        "merged": story.refreshed,
        "overwritten": story.refreshed,
        "never_refreshed": story.first,
    }.items():
        assert [build.during(row["dbt_created_at"]) for row in story.refreshed.rows[name]] == [True] * 3


def test_clauses_may_follow_the_call(story):
    assert pick(story.second.rows["with_where"], "id", "updated_by") == [(2, "ann"), (3, "cy")]
    assert pick(story.second.rows["with_group"], "id") == [(1,), (2,), (3,)]
    assert pick(story.second.rows["with_order_and_limit"], "id") == [(3,)]


def test_a_unit_test_needs_no_override_and_can_freeze_time(story):
    given = [{"input": "source('raw', 'people')", "rows": [{"id": 1, "updated_at": "2024-01-02"}]}]
    plain = [
        {"name": name, "model": name, "given": given, "expect": {"rows": [{"id": 1, "created_by": "bo"}]}}
        for name in ("a_table", "a_view", "inlined", "always_refreshed")
    ]
    # dbt itself asks this of every incremental model.
    plain[-1]["overrides"] = {"macros": {"is_incremental": False}}
    story.project.write("models/plain.yml", yaml.dump({"unit_tests": plain}))
    story.project.write(
        "models/unit.yml",
        """
unit_tests:
  - name: first_build
    model: merged
    overrides:
      macros: {is_incremental: false, audit_now: "timestamp '2030-01-01'"}
    given:
      - {input: "source('raw', 'people')", rows: [{id: 1, updated_at: "2024-02-01"}]}
    expect:
      rows: [{id: 1, created_by: bo, dbt_updated_at: "2030-01-01", dbt_created_at: "2030-01-01"}]
  - name: later_build
    model: merged
    overrides:
      macros: {is_incremental: true, audit_now: "timestamp '2030-01-01'"}
    given:
      - {input: "source('raw', 'people')", rows: [{id: 1, updated_at: "2024-02-01"}]}
      - {input: this, rows: [{id: 2, dbt_created_at: "2029-01-01"}]}
    expect:
      rows: [{id: 1, dbt_updated_at: "2030-01-01", dbt_created_at: "2029-01-01"}]
""",
    )
    run = story.project.dbt("test", "--select", "test_type:unit")
    assert [node.status for node in run.nodes.values()] == ["pass"] * 6
