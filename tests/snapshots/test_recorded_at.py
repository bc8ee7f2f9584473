"""dbt_recorded_at says when a run or a repair last wrote each row, and dbt_first_recorded_at when it was added."""

from support.snapshots import COLUMNS, Snapshots, day, pick

ON, OFF = "meta={'recorded_at': true}", "meta={'recorded_at': false}"
STEADY, FIRST, GONE = (1, "a", day(1)), (2, "a", day(1)), (3, "a", day(1))
SECOND = (2, "b", day(2))
FIRST_AT = "dbt_first_recorded_at"
TIMES = ["dbt_updated_at", "dbt_valid_from", "dbt_valid_to", "dbt_recorded_at"]
LISTED = COLUMNS | {"dbt_scd_id": "string"} | dict.fromkeys(TIMES, "timestamp")
CONTRACT = (
    f"snapshots: [{ {'name': 'contracted', 'columns': [{'name': n, 'data_type': t} for n, t in LISTED.items()]} }]"
)


def test_every_write_sets_it_whenever_it_was_turned_on(project):
    snapshots = Snapshots(project)
    # name: its config on each of three nights
    configs = {
        "always": [ON] * 3,
        "marked": [f"{ON}, hard_deletes='new_record'"] * 3,
        "later": ["", ON, ON],
        "paused": [ON, OFF, OFF],
        "never": [""] * 3,
        "contracted": [f"{ON}, contract={{'enforced': true}}"] * 3,
    }
    nights = {10: [STEADY, FIRST, GONE], 11: [STEADY, FIRST, GONE], 12: [STEADY, SECOND]}
    for index, (night, rows) in enumerate(nights.items()):
        for name, config in configs.items():
            snapshots.add(name, rows, config[index])
        own = COLUMNS | dict.fromkeys(["dbt_recorded_at", FIRST_AT], "timestamp")
        snapshots.add("own", [(*row, day(5), day(4)) for row in rows], columns=own)
        project.write("snapshots/contracted.yml", CONTRACT)
        project.set_clock(day(night))
        assert not snapshots.run().warnings

    def recorded(name, column="dbt_recorded_at"):
        rows = project.rows(f"shop_local_snapshots.{name}", "id, dbt_valid_from")
        return [(row["id"], row[column].day) for row in rows]

    assert recorded("always") == recorded("paused") == [(1, 10), (2, 12), (2, 12), (3, 12)]
    assert recorded("marked") == [(1, 10), (2, 12), (2, 12), (3, 12), (3, 12)]
    assert recorded("later") == [(1, 11), (2, 12), (2, 12), (3, 12)]
    assert recorded("own") == [(1, 5), (2, 5), (2, 5), (3, 5)]
    assert recorded("always", FIRST_AT) == recorded("paused", FIRST_AT) == [(1, 10), (2, 10), (2, 12), (3, 10)]
    assert recorded("later", FIRST_AT) == [(1, 11), (2, 11), (2, 12), (3, 11)]
    assert recorded("contracted") == recorded("always") and list(snapshots.table("contracted")[0]) == list(LISTED)
    names = list(snapshots.table("never")[0])
    assert "dbt_recorded_at" not in names and pick(snapshots.table("always"), *names) == pick(
        snapshots.table("never"), *names
    )

    project.set_clock(day(13))
    for name in ("always", "paused", "own"):
        project.operation("snapshot_undo_deletes", snapshot=name, since=day(12), apply=True)
    project.operation("snapshot_repair", snapshot="later", retype={"name": "BYTES"}, apply=True)

    assert recorded("always") == [(1, 10), (2, 12), (2, 12), (3, 13)]
    assert {when for _, when in recorded("later")} == {13}
    for name, days in {"always": {13}, "paused": {13}, "own": {4}, "later": {11, 12}}.items():
        assert {when for _, when in recorded(name, FIRST_AT)} == days, name
