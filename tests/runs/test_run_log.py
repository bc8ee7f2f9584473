"""What the log costs, and what happens when it cannot be written as usual."""

from datetime import timedelta

from support.repository import edit
from support.snapshots import LOG, Snapshots, day, pick

ROW = [(1, "a", day(1))]
HOOK = '"{{ log_snapshot_runs(results) }}"'


def test_it_costs_two_jobs_for_one_snapshot_or_twenty_and_none_without(project):
    snapshots = Snapshots(project)
    for number in range(20):
        snapshots.add(f"s{number}", ROW)
    project.write("models/plain.sql", "select 1 as id")
    project.query("create schema shop_local")
    project.query("create schema shop_local_snapshots")

    def jobs(*command):
        with project.relay() as relay:
            project.dbt(*command)
        return len(relay.statements)

    assert jobs("snapshot", "--select", "s0") == 3 + 2
    assert jobs("snapshot") == 3 * 20 + 2
    assert jobs("snapshot", "--select", "s0", "--vars", "{log_snapshot_runs: false}") == 3
    assert jobs("run") == 1
    assert len(project.rows(LOG)) == 21


def test_a_log_that_is_denied_fails_with_bigquerys_error_once_history_is_stored(project):
    snapshots = Snapshots(project)
    snapshots.add("old", ROW)
    snapshots.run()
    snapshots.set_rows("old", [(1, "b", day(2))])
    snapshots.add("added", ROW)

    with project.relay(lambda request: 403 if "snapshot_runs" in request.sql + request.path else None):
        run = snapshots.run(check=False)
        status = project.operation("snapshot_status", check=False)

    assert len(run.errors) == 3 and all("Denied by the relay" in error for error in run.errors.values())
    assert (len(snapshots.table("old")), len(snapshots.table("added")), len(project.rows(LOG))) == (2, 1, 1)
    assert not status.success and "Denied by the relay" in status.text
    snapshots.run()


def test_an_older_log_is_read_as_it_is_and_gains_its_new_columns_with_the_next_row(project):
    snapshots = Snapshots(project)
    snapshots.add("people", ROW)
    snapshots.run()
    project.query(f"alter table {LOG} drop column relation, drop column held_rows, drop column bytes_billed")

    project.dbt("run-operation", "snapshot_status", "--vars", "{snapshot_backup_every_days: 7}")
    snapshots.run()

    assert pick(project.rows(LOG, "run_at"), "relation") == [(None,), ("local-project.shop_local_snapshots.people",)]
    project.query(f"update {LOG} set bytes_billed = 1572864 where true")
    assert "last 30 days were billed 3.0 MiB" in project.operation("snapshot_status").text


def test_without_the_hook_each_snapshot_logs_itself_and_the_log_remembers_a_dropped_table(project):
    edit(project.root / "dbt_project.yml", HOOK, '"select 1"')
    snapshots = Snapshots(project)
    for name, rows in {"sound": ROW, "doubled": ROW * 2, "empty": [], "meant_empty": []}.items():
        snapshots.add(name, rows)
    allowed = ["--vars", "{allow_empty_snapshots: [meant_empty]}"]
    first = snapshots.run(*allowed, check=False)
    project.query("drop table shop_local_snapshots.sound")
    second = snapshots.run(*allowed, "--select", "sound", "empty", check=False)

    assert pick(project.rows(LOG, "snapshot, run_at"), "snapshot", "status", "findings") == [
        ("doubled", "failed", "duplicate key"),
        ("empty", "warned", "empty"),
        ("empty", "warned", "empty"),
        ("meant_empty", "ok", None),
        ("sound", "ok", None),
        ("sound", "failed", "lost history"),
        ("sound", "failed", "lost history"),
    ]
    assert "row-level security" in first.warnings_of("empty") and "There is no backup" in second.errors["sound"]


def test_the_status_points_out_a_source_that_has_gone_quiet_and_a_snapshot_that_never_runs(project):
    snapshots = Snapshots(project)
    changes = {"daily": range(1, 17), "weekly": (1, 7, 13, 19), "busy": range(1, 23)}
    for name in (*changes, "forgotten"):
        snapshots.add(name, ROW)
    snapshots.add("mistyped", ROW, "meta={'max_age_hours': '2 days'}")
    project.set_clock(day(22))
    snapshots.run()
    nights = [f"('{name}', '{day(n)}', {int(n in days)})" for name, days in changes.items() for n in range(1, 23)]
    project.query(f"delete from {LOG} where snapshot != 'mistyped'")
    project.query(
        f"insert into {LOG} (snapshot, run_at, changed_rows, new_rows, deleted_rows, restored_rows, status, action) "
        "select *, 0, 0, 0, 'ok', 'snapshot' "
        f"from unnest(array<struct<a string, b timestamp, c int64>>[{', '.join(nights)}])"
    )
    snapshots.add("added_today", ROW)
    project.set_clock(day(22) + timedelta(hours=1))

    status = project.operation("snapshot_status", check=False)

    [quiet] = [line for line in status.said if "has not changed" in line]
    assert "daily: ok" in quiet and "for 144 hours. Before that, the longest pause was 24 hours." in quiet
    for words in ["forgotten is overdue", "mistyped has a max_age_hours of '2 days'", "Problems found: 2."]:
        assert words in status.text
