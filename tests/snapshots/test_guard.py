"""Each fault fails a snapshot that holds history, and a first run, and passes once it is mended."""

from types import SimpleNamespace

import pytest

from support.repository import edit
from support.snapshots import COLUMNS, LOG, Snapshots, day, pick

pytestmark = pytest.mark.xdist_group("guard")

GOOD = [(1, "a", day(1)), (2, "b", day(1))]
MENDED = [(1, "changed", day(2)), (2, "b", day(1))]
AUDIT = "{{{{ dbt_audit('final', 'a', 'a', '2025-01-01', '2025-01-01') }}}}"

# name: (what goes wrong, what the message must say)
BAD_ROWS = {
    "duplicate": ({"rows": [*MENDED, (2, "again", day(2))]}, ["more than one row", "Keys: 2.", "versions_from_log"]),
    "many_duplicates": (
        {"rows": [*MENDED, *[(3 + n // 2, "x", day(1)) for n in range(16)]]},
        ["Keys: 10, 3, 4, 5, 6 and 3 more.", "Remove the duplicates"],
    ),
    "null_key": ({"rows": [MENDED[0], (None, "b", day(1))]}, ["a null in the unique_key (`id`)", "filter out"]),
    "null_in_list_key": (
        {"rows": [MENDED[0], (2, None, day(1))], "config": "unique_key=['id', 'length(name) > 0']"},
        ["a null in the unique_key (`id`, length(name) > 0)", "Keys: 2|null."],
    ),
    "null_time": ({"rows": [MENDED[0], (2, "c", None)]}, ["a null updated_at", "Keys: 2.", "coalesce"]),
}
FAULTS = {
    "datetime_time": (
        {"columns": {**COLUMNS, "updated_at": "datetime"}},
        ["is DATETIME and not TIMESTAMP", "timestamp(`updated_at`, 'ZONE')", "such as Asia/Tokyo or UTC"],
    ),
    "string_time": ({"columns": {**COLUMNS, "updated_at": "string"}}, ["is STRING and not TIMESTAMP"]),
    "meta_column": (
        {"select": "select *, 1 as DBT_SCD_ID from {source}"},
        ["a column dbt_scd_id", "except (dbt_scd_id)"],
    ),
    "audited": ({"select": "with final as (select * from {source})\n" + AUDIT}, ["except (dbt_updated_at)"]),
    "retyped": (
        {"columns": {**COLUMNS, "id": "string"}},
        [
            "holds id as INT64, and its select now gives STRING",
            "meta: 'retyped': {'id': 'STRING'}",
        ],
    ),
    "rekeyed": (
        {"select": "select id as code, name, updated_at from {source}", "config": "unique_key='code'"},
        ["table has no column `code`", "one of id,", "'renamed': {'OLD_NAME': 'code'}"],
    ),
    "newly_marked": ({"config": "hard_deletes='new_record'"}, ["no column dbt_is_deleted", "add column"]),
    "old_setting": ({"config": "invalidate_hard_deletes=true"}, ["invalidate_hard_deletes", "Delete that setting"]),
    "emptied": ({"rows": []}, ["the source is empty", "all 2 open rows", "allow_empty_snapshots: [emptied]"]),
}
FIRST_RUN_FAULTS = {
    "first_audited": FAULTS["audited"],
    "no_key": ({"config": "unique_key='code'"}, ["no column `code`", "unique_key="]),
    "no_time": ({"select": "select id, name from {source}"}, ["no column `updated_at`", "strategy='check'"]),
    "time_expression": ({"config": "updated_at='timestamp(updated_at)'"}, ["no column timestamp(updated_at)"]),
    "misspelt_check": (
        {"config": "strategy='check', check_cols=['nmae']"},
        ["check_cols has nmae", "id, name, updated_at"],
    ),
    "computed_check": (
        {"config": "strategy='check', check_cols=['lower(name) as name']"},
        ["check_cols has lower(name) as name", "add it to the select as a column"],
    ),
    "bad_mode": ({"config": "meta={'untimed_changes': 'yes'}"}, ["untimed_changes to 'yes'", "'record'"]),
    "bad_share": ({"config": "meta={'max_deleted_share': 50}"}, ["max_deleted_share to 50", "from 0 to 1"]),
    "bad_ignore": ({"config": "meta={'ignore_columns': 5}"}, ["ignore_columns to 5", "a list"]),
}
REFUSED = FAULTS | FIRST_RUN_FAULTS
FIRST_BAD_ROWS = {f"first_{name}": BAD_ROWS[name] for name in ("duplicate", "null_key", "null_time")}
HELD = BAD_ROWS | FIRST_BAD_ROWS
ALL_FAULTS = REFUSED | HELD


@pytest.fixture(scope="module")
def story(start_project):
    snapshots = Snapshots(start_project())
    for name in FAULTS | BAD_ROWS:
        snapshots.add(name, GOOD)
    snapshots.add("bystander", GOOD, select="select * from {source} -- ends in a comment")
    snapshots.run()
    before = {name: snapshots.table(name) for name in ALL_FAULTS}

    for name, (fault, _) in ALL_FAULTS.items():
        snapshots.add(name, **{"rows": GOOD, **fault})
    snapshots.set_rows("bystander", MENDED)
    refused = snapshots.run(check=False)
    after = {name: snapshots.table(name) for name in ALL_FAULTS}
    tables = snapshots.project.tables("shop_local_snapshots")

    for name in ALL_FAULTS:
        snapshots.add(name, MENDED)
    snapshots.run()
    return SimpleNamespace(snapshots=snapshots, before=before, refused=refused, after=after, tables=tables)


@pytest.mark.parametrize("name", HELD)
def test_a_bad_row_holds_back_its_own_key_and_no_other(story, name):
    for words in [f"snapshot_guard: {name} held back", "Fix: ", *HELD[name][1]]:
        assert words in story.refused.errors[name]
    rows = pick(story.after[name], "id", "name", "dbt_valid_to")
    if name in FIRST_BAD_ROWS:
        assert rows == [(1, "changed", None)]
    else:
        assert rows == [(1, "a", day(2)), (1, "changed", None), (2, "b", None)]


def test_the_log_counts_the_rows_that_were_held(story):
    held = story.snapshots.project.query(f"select snapshot, held_rows from {LOG} where held_rows > 0")
    more_than_one = {"duplicate": 2, "first_duplicate": 2, "many_duplicates": 16}
    assert dict(pick(held, "snapshot", "held_rows")) == dict.fromkeys(HELD, 1) | more_than_one


@pytest.mark.parametrize("name", REFUSED)
def test_a_fault_is_refused_by_name_and_leaves_the_table_unchanged(story, name):
    for words in [f"snapshot_guard stopped {name}", "Fix: ", *ALL_FAULTS[name][1]]:
        assert words in story.refused.errors[name]
    assert story.after[name] == story.before[name]
    assert (story.after[name] is None) == (name in FIRST_RUN_FAULTS)


@pytest.mark.parametrize("name", ALL_FAULTS)
def test_the_run_after_mending_succeeds(story, name):
    old_version = [(1, "a", day(2))] if name in FAULTS | BAD_ROWS else []
    rows = pick(story.snapshots.table(name), "id", "name", "dbt_valid_to")
    assert rows == [*old_version, (1, "changed", None), (2, "b", None)]


def test_a_refusal_stops_no_other_snapshot_and_leaves_no_staging_table(story):
    assert story.refused.nodes["bystander"].status == "success"
    assert story.tables == sorted([*FAULTS, *HELD, "bystander", "snapshot_runs"])


@pytest.mark.parametrize("flag", [["--empty"], ["--sample", "3 days"]])
def test_a_flag_that_hides_rows_is_refused_once_the_snapshot_holds_any(project, flag):
    snapshots = Snapshots(project)
    snapshots.add("people", GOOD)
    for _ in range(2):
        project.dbt("build", "--select", "people", *flag)
    assert snapshots.table("people") == []
    snapshots.run()
    before = snapshots.table("people")

    refused = project.dbt("build", "--select", "people", *flag, check=False)

    assert f"{flag[0]} hides source rows" in refused.errors["people"]
    assert snapshots.table("people") == before
    assert len(before) == 2


def test_an_emptied_table_is_recorded_only_where_the_var_names_it(project):
    snapshots = Snapshots(project)
    configs = {"orders": "", "order": "", "marked": "hard_deletes='new_record'", "kept": "hard_deletes='ignore'"}
    for name, config in configs.items():
        snapshots.add(name, GOOD, config)
    snapshots.run()
    for name in configs:
        snapshots.set_rows(name, [])

    run = snapshots.run("--vars", "{allow_empty_snapshots: [orders, marked]}", check=False)

    assert list(run.errors) == ["order"]
    assert [run.during(row["dbt_valid_to"]) for row in snapshots.table("orders")] == [True, True]
    assert pick(snapshots.table("kept"), "dbt_valid_to") == [(None,), (None,)]
    # With no row left open, the var is needed no longer.
    assert list(snapshots.run(check=False).errors) == ["order"]


def test_an_opted_out_snapshot_and_a_packages_snapshot_behave_as_dbt_ships_them(project):
    snapshots = Snapshots(project)
    snapshots.add("stock", GOOD, "meta={'stock_snapshot': true}")
    project.write("packages.yml", "packages: [{local: dbt_packages/vendor}]")
    project.write("dbt_packages/vendor/dbt_project.yml", "name: vendor\n")
    project.write(
        "dbt_packages/vendor/snapshots/packaged.sql",
        """{% snapshot packaged %}
        {{ config(schema='snapshots', strategy='timestamp', unique_key='id', updated_at='updated_at',
                  hard_deletes='invalidate') }}
        select * from raw.stock
        {% endsnapshot %}""",
    )
    snapshots.run()
    snapshots.set_rows("stock", [])
    emptied = snapshots.run()
    snapshots.set_rows("stock", GOOD)
    snapshots.run()

    for name in ("stock", "packaged"):
        # The empty source closed both rows, and their return was lost.
        assert [emptied.during(row["dbt_valid_to"]) for row in snapshots.table(name)] == [True, True]


def test_a_dev_run_is_kept_from_a_shared_target_schema(project):
    # The local warehouse, under a target name for which the guard applies this rule.
    edit(project.root / "kit/macros/snapshots/snapshot_guard.sql", "('dev', 'ci')", "('local',)")
    snapshots = Snapshots(project)
    snapshots.add("shared", GOOD, "target_schema='production_history'")
    snapshots.add("own", GOOD, "target_schema=target.schema ~ '_history'")

    run = snapshots.run(check=False)

    assert list(run.errors) == ["shared"]
    assert "Replace target_schema" in run.errors["shared"]
    assert project.tables("production_history") == []
