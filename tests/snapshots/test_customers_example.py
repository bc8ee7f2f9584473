"""The shipped snapshot, against the rows and hashes that a public write-up recorded on real BigQuery."""

import csv
from datetime import datetime, timedelta
from pathlib import Path

from support.repository import edit
from support.snapshots import Snapshots, day, pick


def test_five_steps_give_the_table_that_bigquery_gave(start_project):
    project = start_project(examples=True)
    snapshots = Snapshots(project)

    def snapshot_after(old="", new=""):
        edit(project.root / "samples/example/customers.csv", old, new)
        project.load_samples()
        return snapshots.run()

    # The shipped snapshot has the defaults. The write-up used dbt's own, which drops an untimed change.
    shipped = (project.root / "snapshots/example/example__customers_snapshot.sql").read_text(encoding="utf-8")
    as_dbt = shipped.replace("example__customers_snapshot", "as_dbt").replace(
        "meta={", "meta={'untimed_changes': 'warn', "
    )
    project.write("snapshots/as_dbt.sql", as_dbt)

    snapshot_after()
    assert pick(snapshots.table("example__customers_snapshot"), "dbt_valid_to") == [(None,)] * 5
    second_run = snapshot_after("4,山田優子,28,2024-08-10 08:15:00\n", "")
    snapshot_after()
    snapshot_after("32,2024-09-11 09:00:00", "30,2024-09-11 09:30:00")
    untimed = snapshot_after("田中太郎,30", "田中太郎,31")
    assert "Keys: 1. Columns: age." in untimed.warnings_of("as_dbt")
    assert not second_run.warnings and len(untimed.warnings) == 1
    snapshot_after("30,2024-09-11 09:30:00\n", "30,2024-09-11 09:30:00\n6,山田太郎,65,2024-09-11 09:30:00\n")
    project.dbt("run", "--select", "example__customers_latest")

    def as_text(value):
        if isinstance(value, datetime):
            return "RUN_2" if second_run.during(value) else str(value).removesuffix("+00:00")
        return "" if value is None else str(value)

    rows = project.rows("shop_local_snapshots.as_dbt", "id, dbt_valid_from")
    # dbt's own snapshot has no such columns. The deleted row was last written by the second run.
    assert [second_run.during(row.pop("dbt_recorded_at")) for row in rows] == [False] * 3 + [True] + [False] * 3
    assert not second_run.during([row.pop("dbt_first_recorded_at") for row in rows][3])
    with Path(__file__).with_name("customers_snapshot_expected.csv").open(encoding="utf-8") as expected:
        assert [list(rows[0]), *([as_text(value) for value in row.values()] for row in rows)] == list(
            csv.reader(expected)
        )

    first, recorded, *others = project.rows("shop_local_snapshots.example__customers_snapshot", "id, dbt_valid_from")
    assert (first["age"], recorded["age"], recorded["dbt_valid_to"]) == (30, 31, None)
    assert first["dbt_valid_to"] == recorded["dbt_valid_from"] and untimed.during(first["dbt_valid_to"])
    for default, warned in zip([first | {"dbt_valid_to": None}, *others], rows, strict=True):
        assert [as_text(default[name]) for name in warned] == list(map(as_text, warned.values()))

    latest = snapshots.latest("example__customers")
    deleted_at = others[2]["dbt_valid_to"].replace(tzinfo=None) + timedelta(hours=9)
    assert pick(latest, "id", "deleted_at") == [(n, deleted_at if n == 4 else None) for n in range(1, 7)]
    assert pick(latest[4:5], "age", "updated_at") == [(30, datetime(2024, 9, 11, 18, 30))]


def test_a_table_with_only_created_at_shows_its_deletes_in_local_time(project):
    snapshots = Snapshots(project)
    columns = {"id": "int64", "created_at": "timestamp"}
    snapshots.add("follows", [(1, day(1)), (2, day(2))], "updated_at='created_at'", columns, views="")
    snapshots.run()
    snapshots.set_rows("follows", [(2, day(2)), (3, day(3))])
    second_run = snapshots.run()
    project.dbt("run")

    latest = snapshots.latest("follows")
    assert pick(latest, "id", "created_at") == [(n, datetime(2024, 1, n, 9)) for n in (1, 2, 3)]
    assert second_run.during(latest[0]["deleted_at"] - timedelta(hours=9))
    assert pick(latest[1:], "deleted_at") == [(None,), (None,)]
