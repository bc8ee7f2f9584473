"""Random changes through real snapshots. After every run, the guard's three promises hold, and at the end the views
equal an independent model.

For a longer run, set HISTORY_STEPS, HISTORY_KEYS and HISTORY_SEED.
"""

import os
import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from support.snapshots import COLUMNS, Snapshots, pick

STEPS = int(os.environ.get("HISTORY_STEPS", "8"))
KEYS = int(os.environ.get("HISTORY_KEYS", "40"))
SEED = int(os.environ.get("HISTORY_SEED", "1"))
START, TICK, SKEW = datetime(2024, 1, 1, tzinfo=UTC), timedelta(microseconds=1), timedelta(minutes=5)
CONFIGS = {
    "by_time": "",
    "by_marker": "hard_deletes='new_record', meta={'untimed_changes': 'record', 'max_deleted_share': 0.6}",
    "by_value": "strategy='check', check_cols='all', updated_at=''",
}


@dataclass
class Version:
    row: dict
    start: datetime
    end: datetime | None = None
    is_deleted: bool = False


def record(name, history, source, now, has_new_column):
    """What a run should store, by the docs. Returns the keys that it must warn of or fail on."""
    live = {key: versions[-1] for key, versions in history.items() if versions[-1].end is None}
    missing, is_recording, troubled = live.keys() - source.keys(), name == "by_marker", set()
    if len(missing) > max(10, len(live) * (0.6 if is_recording else 0.5)):
        troubled |= missing
    for key in () if troubled and is_recording else missing:
        live[key].end, live[key].is_deleted = max(now, live[key].start + TICK), True
    for key, row in source.items():
        current, time = live.get(key), now if name == "by_value" else row["updated_at"]
        differs = current and any(current.row.get(column) != value for column, value in row.items())
        is_newer = current and time > current.row["updated_at"]
        if current and not {"by_time": is_newer, "by_marker": differs, "by_value": differs or has_new_column}[name]:
            troubled |= {key} if differs else set()
            continue
        if is_recording and (time > now + SKEW or (current and not is_newer)):
            time = now
        troubled |= {key} if time > now + SKEW else set()
        if last := history.get(key, [None])[-1]:
            time = time if time > (last.end or last.start) else max(now, (last.end or last.start) + TICK)
        if current:
            current.end = time
        history.setdefault(key, []).append(Version(dict(row), time))
    return troubled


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


def check_promises(before, after, source, is_quiet):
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
    if is_quiet:
        is_open = [row for row in after if row["dbt_valid_to"] is None and row.get("dbt_is_deleted") != "True"]
        assert {row["id"]: {column: row[column] for column in source[0]} for row in is_open} == source


def local(time):
    return time and time.astimezone(ZoneInfo("Asia/Tokyo")).replace(tzinfo=None)


@pytest.fixture(params=["evaluator", "emulator"])
def engine(project, request):
    with project.engine(request.param):
        yield request.param


def test_the_promises_hold_after_every_run_and_the_views_match_the_model(project, engine):
    chance, snapshots = random.Random(SEED), Snapshots(project)
    for name, config in CONFIGS.items():
        snapshots.add(name, [], config, views="")
    whole, columns = {0: {"id": 0, "name": "always here", "updated_at": START}}, dict(COLUMNS)
    histories, tables, quiet_runs = {name: {} for name in CONFIGS}, dict.fromkeys(CONFIGS, []), set()

    for step in range(STEPS if engine == "evaluator" else STEPS * 5 // 8):
        project.set_clock(now := START + timedelta(days=step + 1))
        change(whole, now, chance, is_calm=step % 4 < 2)
        if has_new_column := step % 8 == 4:
            columns[f"added_{step}"] = "int64"
        for row in whole.values():
            row |= {column: row.get(column, chance.choice([None, 1])) for column in columns}
        source = {key: row for key, row in whole.items() if step % 8 != 3 or key % 5 == 0}
        for name in CONFIGS:
            snapshots.set_rows(name, [[row[column] for column in columns] for row in source.values()], columns)
        run = snapshots.run(check=False)
        for name, history in histories.items():
            is_quiet = name not in run.errors and not run.warnings_of(name)
            assert is_quiet == (not record(name, history, source, now, has_new_column)), (step, name, run.text)
            check_promises(tables[name], after := snapshots.table(name), source, is_quiet)
            tables[name] = after
            quiet_runs.add((name, is_quiet))
    project.dbt("build", "--exclude-resource-type", "snapshot", "--exclude", "path:kit/tests/macros")

    assert len(quiet_runs) == 2 * len(CONFIGS)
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
