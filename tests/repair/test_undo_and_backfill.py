"""A history with a half load, once undone, and one that began late, once backfilled, equal one that had no mishap."""

import random
from datetime import timedelta
from types import SimpleNamespace

import pytest

from support.histories import UNUSUAL
from support.snapshots import Snapshots, day

pytestmark = pytest.mark.xdist_group("undo_and_backfill")

CONFIGS = {"timed": "", "checked": f"strategy='check', check_cols='all', updated_at='', {UNUSUAL}"}
HALF_LOAD, LATE_START, DAYS = 3, 3, 5


def random_days():
    """A row changes at most once between the runs on either side of the half load, since no run sees more."""
    chance, source, days = random.Random(5), {}, {}
    for number in range(1, DAYS + 1):
        for key in range(40):
            if number == HALF_LOAD and key % 2:
                continue
            action = chance.choice(["keep", "keep", "write", "delete"])
            if action == "write" or (number == 1 and key < 30):
                # Some of the rows that the half load lacked come back with a change from before it.
                hours = chance.choice([1, 30]) if key % 2 and number == HALF_LOAD + 1 else 1
                source[key] = (key, chance.choice("abc"), day(number) - timedelta(hours=hours))
            elif action == "delete" and not (key % 2 and number == HALF_LOAD + 1) and number != HALF_LOAD:
                source.pop(key, None)
        days[number] = list(source.values())
    return days


@pytest.fixture(scope="module")
def story(start_project):
    project, days = start_project(), random_days()
    snapshots = Snapshots(project)
    for number, rows in days.items():
        for kind, config in CONFIGS.items():
            snapshots.add(f"{kind}_whole", rows, config)
            snapshots.add(f"{kind}_halved", [row for row in rows if number != HALF_LOAD or row[0] % 2 == 0], config)
        if number >= LATE_START:
            snapshots.add("checked_late", rows, CONFIGS["checked"])
        project.set_clock(day(number))
        snapshots.run("--vars", "{allow_mass_deletes: [timed_halved, checked_halved]}")
    project.set_clock(day(DAYS + 1))
    columns = {"id": "int64", "name": "string", "updated_at": "timestamp", "copied_at": "timestamp"}
    snapshots.add(
        "copies",
        [(*row, day(n)) for n, rows in days.items() for row in rows if n <= LATE_START],
        "enabled=false",
        columns,
    )
    (project.root / "snapshots/copies.yml").unlink()
    project.write(
        "models/older.sql",
        "{{ config(unique_key='id') }}{{ versions_from_log(source('raw', 'copies'), 'copied_at', full_copies=true) }}",
    )
    project.write("models/mistyped.sql", "select * replace (cast(id as string) as id) from {{ ref('older') }}")
    project.dbt("run")
    return SimpleNamespace(project=project, snapshots=snapshots)


def apply_twice(story, macro, name, **arguments):
    before = story.snapshots.table(name)
    report = story.project.operation(macro, snapshot=name, **arguments).text
    assert "only a report" in report and "Keys: " in report and story.snapshots.table(name) == before

    story.project.operation(macro, snapshot=name, apply=True, **arguments)

    after = story.snapshots.table(name)
    added, _, removed = (
        int(report.split(words)[0].split()[-1]) for words in (" rows to add", " to change", " to remove")
    )
    assert len(after) == len(before) + added - removed
    assert "Nothing to do" in story.project.operation(macro, snapshot=name, apply=True, **arguments).text
    assert not story.project.dbt("build", "--select", name).warnings
    assert story.snapshots.table(name) == after != before
    return after


@pytest.mark.parametrize("kind", CONFIGS)
def test_a_half_load_once_undone_equals_the_history_without_it(story, kind):
    undone = apply_twice(story, "snapshot_undo_deletes", f"{kind}_halved", since="2024/1/3 9:00 JST", until=day(4))
    assert undone == story.snapshots.table(f"{kind}_whole")


def test_a_late_snapshot_once_backfilled_equals_the_one_that_ran_from_the_start(story):
    assert apply_twice(story, "snapshot_backfill", "checked_late", versions="older") == story.snapshots.table(
        "checked_whole"
    )


def test_a_row_that_is_still_missing_is_reopened(story):
    story.project.query("create table shop_local_snapshots.kept as select * from shop_local_snapshots.timed_whole")
    story.snapshots.define("kept", "", "select 1")
    before = story.snapshots.table("kept")
    last = {row["id"]: row for row in sorted(before, key=lambda row: row["dbt_valid_from"])}
    gone = [row for row in last.values() if row["dbt_valid_to"] == day(DAYS)]

    story.project.operation("snapshot_undo_deletes", snapshot="kept", since=f"{day(DAYS).date()} UTC", apply=True)

    assert gone and story.snapshots.table("kept") == sorted(
        (row | {"dbt_valid_to": None} if row in gone else row for row in before), key=repr
    )


@pytest.mark.parametrize(
    ("macro", "arguments", "words"),
    [
        ("snapshot_undo_deletes", {"since": "1/2/2024"}, "since is '1/2/2024', which is not a time"),
        ("snapshot_undo_deletes", {"since": day(3), "until": day(2)}, "is not after since"),
        ("snapshot_undo_deletes", {"since": "2024-01-03 21:00"}, "could be in UTC or in Asia/Tokyo"),
        ("snapshot_undo_deletes", {"since": day(3), "until": day(4).date()}, "as in '2024-01-04 UTC'"),
        ("snapshot_undo_deletes", {"since": "2024-01-03", "snapshot": "timed_hole"}, "Use one of: checked_halved"),
        ("snapshot_undo_deletes", {"since": "2024-01-03", "apply": "no way"}, "apply is 'no way'"),
        ("snapshot_backfill", {"versions": "mistyped"}, "has id as STRING. Cast it to INT64"),
    ],
)
def test_a_wrong_argument_is_refused_before_anything_is_written(story, macro, arguments, words):
    before = story.project.tables("shop_local_snapshots")
    run = story.project.operation(macro, check=False, **{"snapshot": "timed_whole", "apply": True} | arguments)
    assert not run.success and f"{macro} changed nothing" in run.text and words in run.text
    assert story.project.tables("shop_local_snapshots") == before
