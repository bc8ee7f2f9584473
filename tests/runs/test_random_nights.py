"""Many nights of bad rows, half loads, drops and hand deletes. History is right, or the run and the status are red."""

import os
import random
from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from support.repository import edit
from support.snapshots import Snapshots, day, pick

SEED, NIGHTS = int(os.environ.get("HISTORY_SEED", 1)), int(os.environ.get("HISTORY_STEPS", 9))
CONFIGS = {
    "timed": "",
    "checked": "strategy='check', check_cols=['name'], updated_at=''",
    "marked": "hard_deletes='new_record'",
    "dated": "dbt_valid_to_current=\"timestamp '9999-01-01'\", meta={'recorded_at': true}",
}
KEYS = range(24)


@dataclass
class Version:
    name: str
    updated_at: datetime
    start: datetime
    end: datetime | None = None
    is_marker: bool = False


class History:
    """What a snapshot holds if nothing is ever lost."""

    def __init__(self, name):
        self.is_checked, self.has_markers = name == "checked", name == "marked"
        self.versions = {key: [] for key in KEYS}

    def store(self, rows, now):
        """Returns whether the night is sound."""
        copies = Counter(key for key, _, _ in rows)
        live = [key for key, kept in self.versions.items() if kept and not kept[-1].end and not kept[-1].is_marker]
        missing = [key for key in live if key not in copies]
        for key, name, updated_at in rows:
            if copies[key] == 1:
                self._store_row(self.versions[key], key in live, name, updated_at, now)
        is_half_loaded = len(missing) > 10 and len(missing) > 0.3 * len(live)
        for key in [] if is_half_loaded else missing:
            last = self.versions[key][-1]
            last.end = now
            if self.has_markers:
                self.versions[key].append(replace(last, start=now, end=None, is_marker=True))
        return not is_half_loaded and max(copies.values()) == 1

    def _store_row(self, kept, is_live, name, updated_at, now):
        start = now if self.is_checked else updated_at
        if kept:
            last = kept[-1]
            if is_live and name == last.name and (self.is_checked or updated_at == last.updated_at):
                return
            if start <= (last.end or last.start):
                start = now
            last.end = last.end or start
        kept.append(Version(name, updated_at, start))

    def rows(self):
        return sorted(
            (key, v.start, v.end, v.name, v.updated_at, v.is_marker)
            for key, kept in self.versions.items()
            for v in kept
        )


def stored_rows(table):
    rows = []
    for row in table:
        end = row["dbt_valid_to"] if row["dbt_valid_to"] and row["dbt_valid_to"].year < 9999 else None
        is_marker = row.get("dbt_is_deleted") == "True"
        rows.append((row["id"], row["dbt_valid_from"], end, row["name"], row["updated_at"], is_marker))
    return sorted(rows, key=lambda row: row[:2])


def change_source(chance, source, gone, now):
    for key in chance.sample(KEYS, 7):
        name, an_hour_ago = f"name {chance.random():.6f}", now - timedelta(hours=1)
        if key in gone:
            source[key] = chance.choice([gone.pop(key), (name, an_hour_ago)])
        elif key not in source or chance.random() < 0.4:
            source[key] = (name, an_hour_ago)
        elif chance.random() < 0.5:
            source[key] = (name, source[key][1])
        else:
            gone[key] = source.pop(key)


def test_history_equals_its_model_or_the_run_and_the_status_are_red(project):
    chance, snapshots = random.Random(SEED), Snapshots(project)
    edit(project.root / "dbt_project.yml", "\nvars:\n", "\nvars:\n  snapshot_backup_every_days: 1\n")
    source, gone = {key: ("first", day(1) - timedelta(days=9)) for key in KEYS[:20]}, {}
    histories, lost, seen = {name: History(name) for name in CONFIGS}, set(), Counter()
    for name, config in CONFIGS.items():
        snapshots.add(name, [], config)

    for night in range(NIGHTS):
        now, red = day(1) + timedelta(days=night), set()
        project.set_clock(now)
        change_source(chance, source, gone, now)
        for name, history in histories.items():
            rows = [(key, *values) for key, values in source.items()]
            mishap = chance.choice(["none", "duplicate", "half load", "drop", "hand delete"]) if night else "none"
            if mishap in ("drop", "hand delete") and name in lost:
                mishap = "none"
            seen[mishap] += 1
            if mishap == "duplicate":
                rows.append(chance.choice(rows))
            elif mishap == "half load":
                rows = chance.sample(rows, 4)
            elif mishap == "drop":
                project.query(f"drop table shop_local_snapshots.{name}")
                lost.add(name)
            elif mishap == "hand delete":
                ids = chance.sample([scd_id for (scd_id,) in pick(snapshots.table(name), "dbt_scd_id")], 12)
                project.query(f"delete from shop_local_snapshots.{name} where dbt_scd_id in unnest({ids})")
                lost.add(name)
            snapshots.set_rows(name, rows)
            if not history.store(rows, now):
                red.add(name)

        run, status = snapshots.run(check=False), project.operation("snapshot_status", check=False)

        assert set(run.errors) == red | lost, (night, run.errors)
        alarms = {name for name in CONFIGS for words in ("has lost", "failed in") if f"{name} {words}" in status.text}
        assert (alarms, status.success) == (red | lost, not red | lost), (night, status.text)
        for name in sorted(lost):
            if chance.random() < 0.5 or night == NIGHTS - 1:
                assert "No night is missing." in project.operation("snapshot_restore", snapshot=name, apply=True).text
                lost.remove(name)
                seen["restore"] += 1
        for name in CONFIGS.keys() - lost:
            assert stored_rows(snapshots.table(name)) == histories[name].rows(), (night, name)

    assert len(seen) == 6, seen
