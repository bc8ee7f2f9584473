"""snapshot_backup and snapshot_restore."""

from types import SimpleNamespace

import pytest

from support.snapshots import BACKUPS, LOG, TAG, Snapshots, day, pick, put_tag_on, run_printed, tags_of

pytestmark = pytest.mark.xdist_group("backups")

TABLE = "shop_local_snapshots.people"
LAYOUT = "partition_by={'field': 'updated_at', 'data_type': 'timestamp', 'granularity': 'year'}, cluster_by='id'"


@pytest.fixture(scope="module")
def story(start_project):
    project = start_project()
    snapshots = Snapshots(project)
    snapshots.add("people", [(1, "a", day(1)), (2, "b", day(1))], LAYOUT)
    snapshots.add("unbuilt", [])
    project.write(
        "snapshots/people.yml",
        "snapshots: [{name: people, description: 𠮷田, columns: [{name: id, description: Who}]}]",
    )
    project.write("models/mart.sql", "{{ config(materialized='incremental') }} select * from {{ ref('people') }}")
    snapshots.run("--select", "people")
    return SimpleNamespace(project=project, snapshots=snapshots, first=snapshots.table("people"))


def test_a_restore_keeps_the_tables_settings_and_backs_up_what_it_overwrites(story):
    project, snapshots = story.project, story.snapshots
    project.needs_local("a made-up policy tag")
    assert "unbuilt has no table yet" in project.operation("snapshot_backup", keep_days=3).text
    backup, _ = project.tables(BACKUPS)
    made = project.table(f"{BACKUPS}.{backup}")
    assert round((made.expires - made.created).total_seconds() / 86400) == 3
    snapshots.set_rows("people", [(1, "later", day(2)), (2, "b", day(1))])
    snapshots.run("--select", "people")
    later = snapshots.table("people")
    put_tag_on(project, TABLE, "name")

    report = project.operation("snapshot_restore", snapshot="people").text
    assert f"{backup} has 2 rows" in report and '--full-refresh --select "mart"' in report
    assert snapshots.table("people") == later
    created = project.table(TABLE).created
    project.operation("snapshot_restore", snapshot="people", apply=True)

    table = project.table(TABLE)
    assert table.created == created, "A new table would lack the old one's row access policies and grants."
    assert snapshots.table("people") == story.first and tags_of(project, TABLE) == {"name": TAG}
    assert (table.time_partitioning.field, table.clustering_fields, table.expires) == ("updated_at", ["id"], None)
    assert (table.description, table.schema[0].description) == ("𠮷田", "Who")
    assert "Nothing to do" in project.operation("snapshot_restore", snapshot="people", apply=True).text
    [overwritten] = [name for name in project.tables(BACKUPS) if name.endswith("before_restore")]
    assert sorted(project.rows(f"{BACKUPS}.{overwritten}"), key=repr) == later
    snapshots.run("--select", "people")
    assert snapshots.table("people") == later


def test_a_backup_beside_the_table_and_a_copy_from_time_travel_are_restored_and_erased_from(story):
    project, copies = story.project, ["people__backup_20240101_000000_000000", "people_restored"]
    before = story.snapshots.table("people")
    for name in copies:
        project.query(f"create table shop_local_snapshots.{name} as select * from {TABLE}")
    project.query(f"delete from {TABLE} where id = 2")
    project.query("delete from raw.people where id = 2")

    said = project.operation("snapshot_forget", snapshot="people", where="id = 2", apply=True).text

    assert "only in backups, and are erased from those. Keys: 2." in said
    for name in copies:
        project.query(f"drop table {TABLE}")
        project.operation("snapshot_restore", snapshot="people", backup=name, apply=True)
        assert story.snapshots.table("people") == [row for row in before if row["id"] == 1]
        assert name in project.rows(LOG, "run_at")[-1]["findings"]
    table = project.table(TABLE)
    assert (table.time_partitioning.field, table.clustering_fields) == ("updated_at", ["id"])


@pytest.mark.parametrize(
    ("macro", "arguments", "words"),
    [
        ("snapshot_backup", {"keep_days": 0}, "keep_days is 0"),
        ("snapshot_backup", {"snapshot": "unbuilt"}, "no table to back up for: unbuilt"),
        ("snapshot_restore", {"snapshot": "unbuilt", "apply": True}, "has no backup"),
        ("snapshot_restore", {"snapshot": "people", "backup": "snapshot_runs", "apply": True}, "changed nothing"),
    ],
)
def test_a_wrong_argument_is_refused(story, macro, arguments, words):
    before = story.snapshots.table("people")
    run = story.project.operation(macro, check=False, **arguments)
    assert not run.success and words in run.text and story.snapshots.table("people") == before


def test_a_restore_undoes_a_rename_and_a_retype_and_joins_a_backup_that_has_other_columns(project):
    snapshots = Snapshots(project)
    columns = {"id": "int64", "qty": "int64", "gone": "string", "home": "struct<zip string>", "updated_at": "timestamp"}
    snapshots.add("people", [(1, 5, "old", {"zip": "100"}, day(1))], columns=columns)
    snapshots.run()
    first = snapshots.table("people")
    repair = project.operation(
        "snapshot_repair", snapshot="people", rename={"gone": "x"}, retype={"qty": "STRING"}, apply=True
    )
    run_printed(project, repair.text, "snapshot_restore", apply=True)
    assert snapshots.table("people") == first

    project.query(f"drop table {TABLE}")
    columns = {"id": "int64", "qty": "numeric", "home": "struct<land string, zip string>", "updated_at": "timestamp"}
    snapshots.set_rows("people", [(1, 6, {"land": "JP", "zip": "200"}, day(2))], columns)
    snapshots.run(check=False)
    project.operation("snapshot_restore", snapshot="people", apply=True)

    assert pick(project.rows(TABLE, "dbt_valid_from"), "qty", "gone", "home", "dbt_valid_to") == [
        (5, "old", {"land": None, "zip": "100"}, day(2)),
        (6, None, {"land": "JP", "zip": "200"}, None),
    ]


def test_a_repair_that_may_not_create_the_backups_dataset_backs_up_beside_the_table(project):
    snapshots = Snapshots(project)
    snapshots.add("people", [(1, "a", day(1))])
    snapshots.run()

    with project.relay(lambda request: 403 if BACKUPS in request.sql + request.path else None):
        repair = project.operation("snapshot_repair", snapshot="people", rename={"name": "label"}, apply=True)
        erasure = project.operation("snapshot_forget", False, snapshot="people", where="id = 1", apply=True)

    _, backup, _ = project.tables("shop_local_snapshots")
    assert pick(project.rows(f"shop_local_snapshots.{backup}"), "name") == pick(snapshots.table("people"), "label")
    assert "could not note the new names" in repair.text and "'renamed': {'name': 'label'}" in repair.text
    assert not erasure.success and "Denied by the relay" in erasure.text
