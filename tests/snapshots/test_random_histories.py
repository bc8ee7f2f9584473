"""Random changes, bad rows and half loads through real snapshots. After every run, each table equals an independent
model, the guard's three promises hold, and the run is red only if it held something back.

For a longer run, set HISTORY_STEPS, HISTORY_KEYS and HISTORY_SEED.
"""

import os
import random
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from support.snapshots import COLUMNS, UNPARTITIONED, Snapshots, pick

STEPS = int(os.environ.get("HISTORY_STEPS", "8"))
KEYS = int(os.environ.get("HISTORY_KEYS", "40"))
SEED = int(os.environ.get("HISTORY_SEED", "1"))
START, TICK, SKEW = datetime(2024, 1, 1, tzinfo=UTC), timedelta(microseconds=1), timedelta(minutes=5)
CONFIGS = {
    "by_default": "tags='default'",
    "by_time": "meta={'untimed_changes': 'warn', 'max_deleted_share': none}",
    "by_marker": "hard_deletes='new_record', meta={'max_deleted_share': 0.6}",
    "by_value": "strategy='check', check_cols='all', updated_at=''",
    "other_layout": "tags='default'",
}
MOST_DELETED = {"by_time": 1, "by_marker": 0.6}


@dataclass
class Version:
    row: dict
    start: datetime
    end: datetime | None = None
    is_deleted: bool = False


def record(name, history, rows, now, has_new_column):
    """Stores what a run should store, by the docs. Returns why it must fail, and whether it must warn."""
    live = {key: versions[-1] for key, versions in history.items() if versions[-1].end is None}
    copies = Counter(row["id"] for row in rows)
    faults, sound = set(), []
    for row in rows:
        if row["id"] is None:
            faults.add("a null in the unique_key")
        elif copies[row["id"]] > 1:
            faults.add("more than one row")
        elif row["updated_at"] is None and name != "by_value":
            faults.add("a null updated_at")
        else:
            sound.append(row)

    missing = live.keys() - copies.keys()
    if len(missing) > max(10, len(live) * MOST_DELETED.get(name, 0.3)):
        faults.add("max_deleted_share")
    elif None not in copies:
        for key in missing:
            live[key].end, live[key].is_deleted = max(now, live[key].start + TICK), True

    untimed = future = 0
    for row in sound:
        current, time = live.get(row["id"]), now if name == "by_value" else row["updated_at"]
        if current:
            differs = any(current.row.get(column) != value for column, value in row.items())
            is_newer = name == "by_value" or time > current.row["updated_at"]
            untimed += differs and not is_newer
            if not {"by_time": is_newer, "by_value": differs or has_new_column}.get(name, differs):
                continue
            if not is_newer:
                time = now
        if time > now + SKEW:
            future += 1
            time = time if name == "by_time" else now
        if last := history.get(row["id"], [None])[-1]:
            time = time if time > (last.end or last.start) else max(now, (last.end or last.start) + TICK)
        if current:
            current.end = time
        history.setdefault(row["id"], []).append(Version(dict(row), time))
    return faults, bool(untimed or future) if name == "by_time" else untimed > max(10, len(live) / 2)


def load(whole, step, chance):
    """The rows that reach the source table. Some nights have bad ones, and one is only half loaded."""
    rows = [row for key, row in whole.items() if step % 8 != 3 or key % 5 == 0]
    if step % 4 in (0, 3):
        rows += [row | {"name": "again"} for row in chance.sample(rows, 2)]
    if step % 8 in (0, 2, 7):
        undated = chance.sample(rows, 2)
        rows = [row | {"updated_at": None} if row in undated else row for row in rows]
    if step % 8 in (0, 4):
        rows.append(rows.pop(chance.randrange(len(rows))) | {"id": None})
    return rows


def change(source, now, chance, is_calm):
    times = [now - timedelta(hours=1), now + timedelta(minutes=2)]
    for key in range(1, KEYS):
        action = chance.choice(["keep", "delete", "write", "write", "write"])
        last = source.get(key, {}).get("updated_at", now - timedelta(days=9))
        if action == "delete":
            source.pop(key, None)
        elif action == "write":
            untimed = [last, last - timedelta(hours=30), now + timedelta(hours=9)]
            source[key] = {
                "id": key,
                "name": chance.choice("abc"),
                "updated_at": chance.choice(times + untimed * (not is_calm)),
            }


def check_promises(before, after, source):
    def frozen(row):
        return tuple((k, v) for k, v in sorted(row.items()) if k != "dbt_valid_to" and v is not None)

    ends = {frozen(row): row["dbt_valid_to"] for row in after}
    assert len(ends) == len(after)
    assert all(frozen(row) in ends and row["dbt_valid_to"] in (None, ends[frozen(row)]) for row in before)
    for earlier, later in pairwise(sorted(after, key=lambda row: (row["id"], row["dbt_valid_from"]))):
        assert (
            earlier["id"] != later["id"]
            or earlier["dbt_valid_from"] < earlier["dbt_valid_to"] <= later["dbt_valid_from"]
        )
    if source:
        is_open = [row for row in after if row["dbt_valid_to"] is None and row.get("dbt_is_deleted") != "True"]
        assert Counter(pick(is_open, *source[0])) == Counter(pick(source, *source[0]))


def local(time):
    return time and time.astimezone(ZoneInfo("Asia/Tokyo")).replace(tzinfo=None)


@pytest.fixture(params=["evaluator", "emulator"])
def engine(project, request):
    with project.engine(request.param):
        yield request.param


def test_the_promises_hold_after_every_run_and_the_views_match_the_model(project, engine):
    chance, snapshots = random.Random(SEED), Snapshots(project)
    for name, config in CONFIGS.items():
        # Between them, the two engines run each config on both layouts.
        is_partitioned = (engine == "evaluator") != (name == "other_layout")
        snapshots.add(name, [], config if is_partitioned else f"{config}, {UNPARTITIONED}", views="")
    whole, columns = {0: {"id": 0, "name": "always here", "updated_at": START}}, dict(COLUMNS)
    histories, tables, outcomes = {name: {} for name in CONFIGS}, dict.fromkeys(CONFIGS, []), set()

    for step in range(STEPS if engine == "evaluator" else STEPS * 5 // 8):
        project.set_clock(now := START + timedelta(days=step + 1))
        change(whole, now, chance, is_calm=step % 4 < 2)
        if has_new_column := step % 8 == 4:
            columns[f"added_{step}"] = "int64"
        for row in whole.values():
            row |= {column: row.get(column, chance.choice([None, 1])) for column in columns}
        rows = load(whole, step, chance)
        for name in CONFIGS:
            snapshots.set_rows(name, [[row[column] for column in columns] for row in rows], columns)
        run = snapshots.run(check=False)
        for name, history in histories.items():
            faults, warns = record(name, history, rows, now, has_new_column)
            error = run.errors.get(name, "")
            assert error.count("Fix: ") == len(faults) and all(fault in error for fault in faults), f"{step} {error}"
            assert error or bool(run.warnings_of(name)) == warns, (step, name, run.text)

            table = snapshots.table(name)
            stored = [row for row in table if row.get("dbt_is_deleted") != "True"]
            assert Counter(pick(stored, "id", "name", "updated_at", "dbt_valid_from", "dbt_valid_to")) == Counter(
                (key, v.row["name"], v.row["updated_at"], v.start, v.end) for key in history for v in history[key]
            ), (step, name)
            is_whole = not error and not (name == "by_time" and warns)
            check_promises(tables[name], table, rows if is_whole else None)
            tables[name] = table
            outcomes |= {(name, is_whole), *faults}
        assert tables["by_default"] == tables["other_layout"]
    project.dbt("build", "--exclude-resource-type", "snapshot", "--exclude", "path:kit/tests/macros")

    assert len(outcomes) == 2 * len(CONFIGS) + 4, "some snapshot was never whole, or some fault never came"
    for name, history in histories.items():
        expected = [
            (
                key,
                number,
                v.row["name"],
                local(v.row["updated_at"]),
                local(v.start),
                local(v.end),
                not v.end,
                local(v.end) if v.is_deleted else None,
            )
            for key, versions in sorted(history.items())
            for number, v in enumerate(versions, start=1)
        ]
        shown = ["id", "version_number", "name", "updated_at", "valid_from", "valid_to", "is_current", "deleted_at"]
        assert expected == pick(snapshots.history(name), *shown)
        newest = {row[0]: (row[0], row[2], row[3], row[7]) for row in expected}
        assert list(newest.values()) == pick(snapshots.latest(name), "id", "name", "updated_at", "deleted_at")
        assert any(version.is_deleted for versions in history.values() for version in versions[:-1])
