"""A table of dbt's own snapshot whose times are not TIMESTAMP, once the guard is turned on."""

from datetime import date

from support.snapshots import COLUMNS, UNPARTITIONED, Snapshots, day, pick

KINDS = {"wall": "datetime", "daily": "date", "texts": "string"}
CONFIG = f"hard_deletes='ignore', {UNPARTITIONED}"
STOCK = CONFIG + ", meta={'stock_snapshot': true}"
RETYPED = dict.fromkeys(["updated_at", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to"], "TIMESTAMP")


def test_no_night_is_lost_and_the_run_fails_until_the_team_chooses(project):
    snapshots = Snapshots(project)
    for name, kind in KINDS.items():
        for twin in (name, f"{name}_twin"):
            snapshots.add(twin, [(1, "a", "2024-01-01")], STOCK, COLUMNS | {"updated_at": kind})
    snapshots.run()
    for name in KINDS:
        snapshots.define(name, CONFIG)
        for twin in (name, f"{name}_twin"):
            snapshots.set_rows(twin, [(1, "b", "2024-01-02"), (2, "c", "2024-01-02")])

    said = " ".join(snapshots.run(check=False).text.split())

    for name, kind in KINDS.items():
        assert len(snapshots.table(name)) == 3 and snapshots.table(name) == snapshots.table(f"{name}_twin")
        assert f"{name} holds its times as {kind.upper()}" in said
    assert "ERROR=3 " in said

    # The two ways on that the manual gives, and a duplicate, which dbt's own snapshot would store.
    converted = "select * replace (timestamp(updated_at) as updated_at) from {source}"
    snapshots.define("wall", f"{CONFIG}, meta={{'retyped': {RETYPED}}}", converted)
    snapshots.define("daily", STOCK)
    for name in ("wall", "daily"):
        snapshots.set_rows(name, [(1, "d", "2024-01-03"), (2, "c", "2024-01-02")])
    snapshots.set_rows("texts", [(3, "e", "2024-01-03"), (3, "f", "2024-01-03")])

    said = snapshots.run("--select", *KINDS, check=False).text

    assert "ERROR=1 " in said and "stopped texts before it wrote anything" in said
    assert sorted(pick(snapshots.table("wall"), "name", "dbt_valid_from", "dbt_valid_to")) == [
        ("a", day(1), day(2)),
        ("b", day(2), day(3)),
        ("c", day(2), None),
        ("d", day(3), None),
    ]
    assert ("d", date(2024, 1, 3)) in pick(snapshots.table("daily"), "name", "dbt_valid_from")
    assert snapshots.table("texts") == snapshots.table("texts_twin")
