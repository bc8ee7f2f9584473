"""A loss stays red until it is restored or accepted, and runs make the backups that a restore needs."""

from datetime import timedelta
from types import SimpleNamespace

import pytest

from support.repository import edit
from support.snapshots import BACKUPS, LOG, Snapshots, day, pick, run_printed

pytestmark = pytest.mark.xdist_group("lost_history")

NAMES = ["control", "dropped", "thinned", "moved", "twice", "accepted"]
ANA, BEN, CY = (1, "ana", day(1)), (2, "ben", day(1)), (3, "cy", day(1))
NIGHTS = {
    1: [ANA, BEN, CY, (4, "dee", day(1))],
    8: [(1, "anna", day(7)), BEN, (4, "dee", day(1))],
    9: [(1, "anna", day(7)), (2, "untimed", day(1)), (5, "late", day(2))],
    10: [(1, "anna", day(7)), (2, "benny", day(10)), (5, "late", day(2)), CY, (6, "later", day(3))],
    18: [(2, "benny", day(10)), (4, "dee", day(1)), (5, "late", day(2)), CY, (6, "later", day(3))],
}


def back_up_weekly(project):
    edit(project.root / "dbt_project.yml", "\nvars:\n", "\nvars:\n  snapshot_backup_every_days: 7\n")


def backups_of(project, name):
    return [project.table(f"{BACKUPS}.{table}") for table in project.tables(BACKUPS) if f"__{name}__backup_" in table]


@pytest.fixture(scope="module")
def story(start_project):
    project = start_project()
    snapshots, story = Snapshots(project), SimpleNamespace(project=project, runs={}, restores={})
    back_up_weekly(project)
    for name in NAMES:
        snapshots.add(name, [])

    def night(number, *arguments):
        project.set_clock(day(number))
        for name in NAMES:
            snapshots.set_rows(name, NIGHTS[number])
        story.runs[number] = project.dbt("build", "--exclude-resource-type", "test", *arguments, check=False)

    project.write("models/mart.sql", "{{ config(materialized='table') }} select * from {{ ref('dropped') }}")
    night(1)
    night(8)
    story.mart = project.rows("shop_local.mart", "dbt_scd_id")
    for name in ("dropped", "twice", "accepted"):
        project.query(f"drop table shop_local_snapshots.{name}")
    project.query("delete from shop_local_snapshots.thinned where id in (1, 3)")
    snapshots.define("moved", "alias='elsewhere'")
    story.before_a_run = project.operation("snapshot_status", check=False)
    night(9)
    night(10, "--vars", "{accept_lost_history: [accepted]}")
    project.query("drop table shop_local_snapshots.twice")
    night(18)
    story.stale_mart = project.rows("shop_local.mart", "dbt_scd_id")
    story.red = project.operation("snapshot_status", check=False)
    story.expiries = {name: [table.expires for table in backups_of(project, name)] for name in NAMES}
    for name in ("dropped", "thinned", "moved", "twice"):
        story.restores[name] = run_printed(project, story.runs[18].errors[name], "snapshot_restore", apply=True).text
    story.green = project.operation("snapshot_status", check=False)
    story.tables = {name: snapshots.table(name) for name in [*NAMES, "elsewhere"]}
    story.snapshots = snapshots
    return story


def test_every_run_and_the_status_fail_until_a_restore_or_an_acceptance(story):
    lost = {"dropped", "thinned", "moved", "twice"}
    assert [set(run.errors) for run in story.runs.values()] == [set(), set(), lost | {"accepted"}, lost, lost]
    assert {name for name in NAMES if f"{name} has lost history" in story.before_a_run.text} == lost | {"accepted"}
    assert {name for name in NAMES if f"{name} has lost history" in story.red.text} == lost
    assert story.green.success, story.green.text
    assert story.stale_mart == story.mart
    assert "3 fewer versions" in story.runs[9].errors["thinned"]
    assert "still in `local-project`.`shop_local_snapshots`.`moved`" in story.runs[18].errors["moved"]


def test_the_restored_history_is_the_one_that_was_never_lost(story):
    assert len(story.tables["control"]) == 11
    for name in ("dropped", "thinned", "elsewhere"):
        assert story.tables[name] == story.tables["control"], name
    for name in ("dropped", "thinned", "moved"):
        assert "No night is missing." in story.restores[name]


def test_a_restore_after_two_losses_joins_both_backups_and_names_the_missing_night(story):
    assert "is missing: 2024-01-10." in story.restores["twice"]
    assert sorted(pick(story.tables["twice"], "id", "dbt_valid_from", "name", "dbt_valid_to")) == [
        (1, day(1), "ana", day(7)),
        (1, day(7), "anna", day(18)),
        (2, day(1), "ben", day(9)),
        (2, day(9), "untimed", day(10)),
        (2, day(10), "benny", None),
        (3, day(1), "cy", day(8)),
        (3, day(9), "cy", None),
        (4, day(1), "dee", None),
        (5, day(2), "late", None),
        (6, day(3), "later", None),
    ]


def test_runs_back_up_weekly_and_the_backup_from_before_a_loss_does_not_expire_while_it_is_open(story):
    def expiry(number):
        return day(number) + timedelta(days=35)

    assert story.expiries["control"] == [expiry(1), expiry(8), expiry(18)]
    assert story.expiries["dropped"] == [expiry(1), None, expiry(9), expiry(18)]
    assert story.expiries["accepted"] == [expiry(1), expiry(10), expiry(9), expiry(10), expiry(18)]
    assert all(story.project.table(f"{BACKUPS}.{name}").expires for name in story.project.tables(BACKUPS))


def test_the_log_records_the_loss_its_place_and_its_acceptance(story):
    sql = f"select * from {LOG} where action != 'snapshot' and snapshot in ('accepted', 'moved') order by 2, run_at"
    assert pick(story.project.query(sql), "snapshot", "action", "relation") == [
        ("accepted", "loss", "local-project.shop_local_snapshots.accepted"),
        ("accepted", "accept_lost_history", "local-project.shop_local_snapshots.accepted"),
        ("moved", "loss", "local-project.shop_local_snapshots.moved"),
        ("moved", "snapshot_restore", "local-project.shop_local_snapshots.elsewhere"),
    ]


def test_a_loss_right_after_a_restore_gets_the_whole_history_back(story):
    story.project.query("drop table shop_local_snapshots.dropped")
    story.project.operation("snapshot_restore", snapshot="dropped", apply=True)
    assert story.snapshots.table("dropped") == story.tables["control"]


def test_neither_a_repair_nor_a_backup_nor_a_lost_log_hides_a_loss(project):
    snapshots = Snapshots(project)
    back_up_weekly(project)
    for name in ("repaired", "backed_up", "unlogged"):
        snapshots.add(name, [ANA, BEN], "schema='first'")
    snapshots.run()
    for name in ("repaired", "backed_up", "unlogged"):
        project.query(f"delete from shop_local_first.{name} where id = 2")
    project.operation("snapshot_repair", snapshot="repaired", rename={"name": "label"}, apply=True)
    project.operation("snapshot_backup", snapshot="backed_up")
    assert project.operation("snapshot_status", check=False).text.count("has lost history") == 3

    project.query("drop table shop_local_first.snapshot_runs")
    assert set(snapshots.run(check=False).errors) == {"repaired", "backed_up", "unlogged"}
    assert "does not reach back" not in project.operation("snapshot_restore", snapshot="backed_up", apply=True).text
    assert pick(project.rows("shop_local_first.backed_up"), "id", "dbt_valid_to") == [(1, None), (2, None)]

    for name in ("repaired", "backed_up", "unlogged"):
        snapshots.define(name, "schema='second'")
    assert "still in `local-project`.`shop_local_first`.`backed_up`" in snapshots.run(check=False).errors["backed_up"]


def test_a_dataset_that_is_dropped_after_its_first_night_is_restored_with_its_log(project):
    snapshots = Snapshots(project)
    back_up_weekly(project)
    snapshots.add("people", [ANA, BEN])
    snapshots.run()
    before = snapshots.table("people")
    project.query("drop schema shop_local_snapshots cascade")

    assert "people has lost history" in project.operation("snapshot_status", check=False).text
    project.operation("snapshot_restore", snapshot="people", apply=True)

    assert snapshots.table("people") == before
    assert pick(project.rows(LOG, "run_at"), "action") == [("snapshot",), ("loss",), ("snapshot_restore",)]


def test_a_backup_that_fails_stops_no_other_and_the_status_fails_until_one_is_made(project):
    snapshots = Snapshots(project)
    back_up_weekly(project)
    for name in ("denied", "sound"):
        snapshots.add(name, [ANA])
    project.query(f"create schema {BACKUPS}")

    def deny(request):
        return (
            403
            if "__denied__backup" in request.sql or f"schema if not exists `local-project`.`{BACKUPS}" in request.sql
            else None
        )

    with project.relay(deny):
        run = snapshots.run()
        by_hand = project.operation("snapshot_backup", check=False)
    status = project.operation("snapshot_status", check=False)

    assert "could not be backed up" in run.warnings_of("denied") and not run.warnings_of("sound")
    assert "Denied by the relay" in by_hand.text and len(backups_of(project, "sound")) == 2
    assert "denied is overdue for a backup" in status.text and "Problems found: 1." in status.text
    run_printed(project, status.text, "snapshot_backup")
    project.operation("snapshot_status")


def test_no_loss_is_reported_on_dev_and_ci_or_for_an_expiry_that_the_config_asks_for(project):
    snapshots = Snapshots(project)
    snapshots.add("expiring", [ANA], "hours_to_expiration=12")
    snapshots.add("plain", [ANA])
    snapshots.run()
    for name in ("expiring", "plain"):
        project.query(f"drop table shop_local_snapshots.{name}")
    assert "expiring has lost" not in project.operation("snapshot_status", check=False).text

    edit(project.root / "kit/macros/runs/loss.sql", "('dev', 'ci')", "('local',)")
    snapshots.run()
