"""Random inserts, updates, deletes and restores, against an independent model of the views.

For a longer run, set HISTORY_STEPS, HISTORY_KEYS and HISTORY_SEED.
"""

import os
import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from support.snapshots import Snapshots, day, pick

STEPS = int(os.environ.get("HISTORY_STEPS", "7"))
KEYS = int(os.environ.get("HISTORY_KEYS", "80"))
SEED = int(os.environ.get("HISTORY_SEED", "1"))
CONFIGS = {
    "by_time": "",
    "by_marker": "hard_deletes='new_record'",
    "by_value": "strategy='check', check_cols=['name'], updated_at=''",
}


@dataclass
class Version:
    name: str
    updated_at: datetime
    start: object
    end: object = None
    is_deleted: bool = False


class During:
    """Equal to any time within one snapshot run. No source time falls inside a run."""

    def __init__(self, run, started):
        self.run, self.started = run, started

    def __eq__(self, other):
        return other is not None and self.run.during(other.replace(tzinfo=ZoneInfo("Asia/Tokyo")))


def record(history, source, now, by_value):
    for key in history.keys() | source.keys():
        versions = history.setdefault(key, [])
        current = versions[-1] if versions and versions[-1].end is None else None
        if key not in source:
            if current:
                current.end, current.is_deleted = now, True
            continue
        name, updated_at = source[key]
        if current and (name == current.name if by_value else updated_at <= current.updated_at):
            continue
        written_until = versions and (versions[-1].end or versions[-1].start)
        is_in_the_past = versions and updated_at <= getattr(written_until, "started", written_until)
        start = now if by_value or is_in_the_past else updated_at
        if current:
            current.end = start
        versions.append(Version(name, updated_at, start))


def change(source, last_times, chance):
    for key in range(1, KEYS):
        action = chance.choice(["keep", "delete", "write", "write"])
        if action == "delete":
            source.pop(key, None)
        elif action == "write":
            last = last_times.get(key, day(15))
            options = [last, last - timedelta(hours=1), datetime.now(UTC)]
            if last.year == 2024:
                options.append(last + timedelta(hours=1))
            last_times[key] = chance.choice(options)
            source[key] = (chance.choice("abc"), last_times[key])


def local(time):
    return time.astimezone(ZoneInfo("Asia/Tokyo")).replace(tzinfo=None) if isinstance(time, datetime) else time


def test_both_views_match_the_model(project):
    chance = random.Random(SEED)
    snapshots = Snapshots(project)
    for name, config in CONFIGS.items():
        snapshots.add(name, [], config, views="")
    source, last_times, histories = {0: ("always here", day(1))}, {}, {name: {} for name in CONFIGS}

    for _ in range(STEPS):
        change(source, last_times, chance)
        for name in CONFIGS:
            snapshots.set_rows(name, [(key, *row) for key, row in source.items()])
        started = datetime.now(UTC)
        now = During(snapshots.run(), started)
        for name, history in histories.items():
            record(history, source, now, by_value=name == "by_value")
    project.dbt("build", "--exclude-resource-type", "snapshot", "--exclude", "path:tests/macros")

    for name, history in histories.items():
        expected = [
            (
                key,
                number,
                v.name,
                local(v.updated_at),
                local(v.start),
                local(v.end),
                not v.end,
                v.is_deleted and v.end or None,
            )
            for key, versions in sorted(history.items())
            for number, v in enumerate(versions, start=1)
        ]
        columns = ["id", "version_number", "name", "updated_at", "valid_from", "valid_to", "is_current", "deleted_at"]
        assert expected == pick(snapshots.history(name), *columns)
        newest = {row[0]: (row[0], row[2], row[3], row[7]) for row in expected}
        assert list(newest.values()) == pick(snapshots.latest(name), "id", "name", "updated_at", "deleted_at")
        restores = sum(version.is_deleted for versions in history.values() for version in versions[:-1])
        print(f"{name}: {len(expected)} versions, {restores} restores")
        assert restores > KEYS / 4
