"""Ten nights of one project: what the log holds, when the alarm goes off, and what history is left."""

from datetime import timedelta
from types import SimpleNamespace

import pytest
from google.api_core.exceptions import GoogleAPIError

from support.markdown import code_blocks
from support.snapshots import LOG, Snapshots, day, pick, run_printed

pytestmark = pytest.mark.xdist_group("ten_nights")

ANA, BEN, MOVED = (1, "ana", day(1)), (2, "ben", day(1)), (1, "moved", day(3))
SOURCE_TEST = "select 1 as one from {{ source('raw', 'people') }} where name = 'bad'"


@pytest.fixture(scope="module")
def story(start_project):
    project = start_project()
    snapshots, story = Snapshots(project), SimpleNamespace(project=project, status={}, query={}, runs={})
    snapshots.add("people", [ANA, BEN], "meta={'untimed_changes': 'warn'}")
    snapshots.add("monthly", [ANA], "meta={'max_age_hours': none}")
    snapshots.add("stock", [ANA], "meta={'stock_snapshot': true}")
    project.write("models/unused.sql", "select 1 as id")
    project.write("tests/no_bad_name.sql", SOURCE_TEST)
    _, query = code_blocks(project.root / "docs/troubleshooting.md", "sql")[-1]
    query = query.replace("my-gcp-project.shop_", "local-project.shop_local_")

    def night(number, rows=None, *command):
        project.set_clock(day(number))
        if rows:
            snapshots.set_rows("people", rows)
            story.runs[number] = project.dbt(*command or ["snapshot", "--select", "people"], check=False)
        project.set_clock(day(number) + timedelta(hours=3))
        story.status[number] = project.operation("snapshot_status", check=False)
        try:
            story.query[number] = bool(project.query(query))
        except GoogleAPIError:
            story.query[number] = False

    story.unlogged = project.operation("snapshot_status", check=False)
    project.environment["DBT_RUN_BY"] = "o'brien"
    night(1, [ANA, BEN], "snapshot")
    night(2, [ANA, BEN])
    night(3, [MOVED, BEN])
    night(4, [MOVED, (2, "untimed", day(1))])
    night(5, [MOVED, BEN, BEN])
    night(6, [MOVED, (2, "bad", day(6))], "build", "--select", "people", "no_bad_name", "--indirect-selection=empty")
    night(7, [MOVED])
    project.operation("snapshot_backup")
    night(8)
    project.client.delete_dataset("shop_local_snapshots", delete_contents=True)
    story.dropped = project.operation("snapshot_status", check=False)
    night(9, [MOVED])
    story.restore = run_printed(project, story.runs[9].errors["people"], "snapshot_restore", apply=True)
    project.operation("snapshot_restore", snapshot="monthly", apply=True)
    night(10, [MOVED, (2, "back", day(10))])
    story.history = snapshots.table("people")
    return story


def test_the_log_has_each_run_and_the_restore(story):
    log = story.project.query(f"select * from {LOG} where snapshot = 'people' order by run_at, dbt_started_at, action")
    counts = ["new_rows", "changed_rows", "deleted_rows", "restored_rows"]

    assert [(row["run_at"].day, row["status"], *(row[name] for name in counts)) for row in log] == [
        (1, "ok", 2, 0, 0, 0),
        (2, "ok", 0, 0, 0, 0),
        (3, "ok", 0, 1, 0, 0),
        (4, "warned", 0, 0, 0, 0),
        (5, "failed", 0, 0, 0, 0),
        (6, "skipped", None, None, None, None),
        (7, "ok", 0, 0, 1, 0),
        (9, "failed", None, None, 3, None),
        (9, "failed", 1, 0, 0, 0),
        (9, "ok", 0, 0, 0, 3),
        (10, "ok", 0, 0, 0, 1),
    ]
    assert [row["findings"] for row in log[:8] if row["findings"]] == [
        "untimed (name)",
        "duplicate key",
        "lost history",
    ]
    assert [row["action"] for row in log] == ["snapshot"] * 7 + ["loss", "snapshot", "snapshot_restore", "snapshot"]
    assert {row["run_by"] for row in log} == {"o'brien"} and len({row["invocation_id"] for row in log}) == 10
    assert story.project.query(f"select * from {LOG} where snapshot = 'stock'") == []


def test_the_alarm_goes_off_for_a_failed_a_skipped_and_a_missed_night_and_a_lost_table(story):
    assert [number for number, run in story.status.items() if not run.success] == [5, 6, 8, 9]
    assert [number for number, run in story.status.items() if run.warnings] == [4]
    for number, words in [
        (3, "people: ok at 2024-01-03 09:00 Asia/Tokyo, 3 hours ago. 0 new, 1 changed, 0 deleted, 0 restored."),
        (4, "people warned in its last run: untimed (name)."),
        (5, "people failed in its last run: duplicate key."),
        (8, "people is overdue. No run has stored its rows for 27 hours"),
        (9, "monthly has lost history"),
        (9, "people has lost history"),
    ]:
        assert words in story.status[number].text
    assert not story.dropped.success and "people has lost history" in story.dropped.text
    assert not story.unlogged.success and "There is no run log" in story.unlogged.text


def test_the_documented_query_fails_on_the_same_nights(story):
    assert [number for number, has_passed in story.query.items() if not has_passed] == [5, 6, 8, 9]


def test_the_history_carries_on_from_the_backup(story):
    assert sorted(pick(story.history, "id", "dbt_valid_from", "name", "dbt_valid_to")) == [
        (1, day(1), "ana", day(3)),
        (1, day(3), "moved", None),
        (2, day(1), "ben", day(7)),
        (2, day(10), "back", None),
    ]
    assert not story.runs[10].warnings
    assert "Any night from 2024-01-07 03:00 UTC until the loss may be missing." in story.restore.text
