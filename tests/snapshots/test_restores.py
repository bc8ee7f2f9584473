"""Rows that are deleted and come back, under every way of configuring a snapshot."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from support.snapshots import COLUMNS, Snapshots, day, pick

pytestmark = pytest.mark.xdist_group("restores")

RENAMED = {"dbt_valid_from": "since", "dbt_valid_to": "until", "dbt_scd_id": "row_hash", "dbt_updated_at": "seen"}
KINDS = {
    "plain": {},
    "list_key": {"config": "unique_key=['id', 'shop']", "select": "select *, 'x' as shop from {source}"},
    "own_time": {"config": "updated_at='changed'", "select": "select id, name, updated_at as changed from {source}"},
    "checked": {"config": "strategy='check', check_cols=['name']"},
    "marked": {"config": "hard_deletes='new_record'"},
    "far_end": {"config": "dbt_valid_to_current=\"timestamp '9999-12-31 00:00:00+00'\""},
    "renamed": {"config": f"snapshot_meta_column_names={RENAMED}"},
}
STEADY, SAME, NEWER, OLDER = 1, 2, 3, 4
RETURNED = {SAME: day(10), NEWER: day(11), OLDER: day(9)}


@pytest.fixture(scope="module")
def story(start_project):
    snapshots = Snapshots(start_project())
    steady = (STEADY, "first", day(10))
    for name, kind in KINDS.items():
        snapshots.add(name, [(key, "first", day(10)) for key in (STEADY, *RETURNED)], views="time_zone='UTC'", **kind)
    snapshots.add("stock", [(key, "first", day(10)) for key in (STEADY, *RETURNED)], "meta={'stock_snapshot': true}")
    snapshots.run()

    def step(rows):
        for name in (*KINDS, "stock"):
            snapshots.set_rows(name, rows)
        return snapshots.run()

    steady_updated = (STEADY, "second", day(20))
    story = SimpleNamespace(
        snapshots=snapshots,
        deleted=step([steady]),
        restored=step([steady_updated, *[(key, "back", time) for key, time in RETURNED.items()]]),
        updated=step([steady_updated, *[(key, "edited", day(12)) for key in RETURNED]]),
        deleted_again=step([steady_updated, (NEWER, "edited", day(12))]),
    )
    snapshots.project.dbt("run")
    story.soundness = snapshots.project.dbt("test", "--select", "test_name:snapshot_is_sound", check=False)
    return story


@pytest.mark.parametrize("key", RETURNED)
@pytest.mark.parametrize("name", KINDS)
def test_a_restored_row_is_a_new_version_after_a_gap_and_goes_on_changing(story, name, key):
    first, back, edited = [row for row in story.snapshots.history(name) if row["id"] == key]

    assert pick([first, back, edited], "version_number", "name") == [(1, "first"), (2, "back"), (3, "edited")]
    assert first["valid_from"] == datetime(2024, 1, 10)
    assert story.deleted.during(first["valid_to"]) and first["deleted_at"] == first["valid_to"]
    assert story.restored.during(back["valid_from"])
    assert story.updated.during(back["valid_to"]) and back["deleted_at"] is None
    assert edited["valid_from"] == back["valid_to"]
    if key == NEWER:
        assert pick([edited], "is_current", "valid_to", "deleted_at") == [(True, None, None)]
    else:
        assert story.deleted_again.during(edited["deleted_at"]) and not edited["is_current"]


@pytest.mark.parametrize("name", KINDS)
def test_the_latest_view_has_each_key_once_and_no_meta_column(story, name):
    latest = story.snapshots.latest(name)

    assert [(row["id"], row["name"], row["deleted_at"] is not None) for row in latest] == [
        (STEADY, "second", False),
        (SAME, "edited", True),
        (NEWER, "edited", False),
        (OLDER, "edited", True),
    ]
    source = {"list_key": [*COLUMNS, "shop"], "own_time": ["id", "name", "changed"]}.get(name, list(COLUMNS))
    assert list(latest[0]) == [*source, "deleted_at"]
    added = ["version_number", "valid_from", "valid_to", "is_current", "deleted_at"]
    assert list(story.snapshots.history(name)[0]) == [*source, *added]


def test_a_restored_row_is_counted_apart_from_a_new_one(story):
    for name in KINDS:
        assert f"snapshot_guard: {name}: 0 new, 1 changed, 0 deleted, 3 restored." in story.restored.said


def test_other_rows_are_exactly_as_stock_dbt_writes_them(story):
    ours, stock = ([row for row in story.snapshots.table(name) if row["id"] == STEADY] for name in ("plain", "stock"))
    assert ours == stock
    assert len(ours) == 2


def test_only_the_stock_snapshot_ends_up_unsound(story):
    assert list(story.soundness.errors) == ["snapshot_is_sound_stock_"]
    assert len(story.soundness.nodes) == len(KINDS) + 1


def test_a_row_dated_in_the_future_is_deleted_and_restored_without_running_backwards(project):
    future = datetime.now(UTC) + timedelta(hours=9)
    snapshots = Snapshots(project)
    other = (2, "other", day(1))
    snapshots.add("people", [(1, "early", future), other], "meta={'untimed_changes': 'warn'}", views="time_zone='UTC'")
    for rows in ([(1, "early", future), other], [other]):
        snapshots.set_rows("people", rows)
        snapshots.run()
    snapshots.set_rows("people", [(1, "early", future), other])
    project.dbt("build", "--select", "people+")

    start, tick = future.replace(tzinfo=None), timedelta(microseconds=1)
    assert pick(snapshots.history("people")[:2], "valid_from", "deleted_at") == [
        (start, start + tick),
        (start + 2 * tick, None),
    ]


def test_a_restore_dated_after_the_delete_keeps_its_own_time_and_an_unchanged_run_adds_nothing(project):
    snapshots = Snapshots(project)
    other = (2, "other", day(1))
    snapshots.add("people", [(1, "a", day(1)), (3, "c", day(1)), other])
    snapshots.run()
    snapshots.set_rows("people", [other])
    snapshots.run()
    returned = datetime.now(UTC)
    snapshots.set_rows("people", [(1, "b", returned), (3, "c", day(1)), other])
    snapshots.run()
    restored = snapshots.table("people")
    snapshots.run()

    assert pick(restored[1:2], "name", "dbt_valid_from", "dbt_valid_to") == [("b", returned, None)]
    assert snapshots.table("people") == restored
    assert len(restored) == 5
