"""Different repairs, one after another in a random order, on columns that are named like SQL's keywords.

After each one, the table equals an independent model.
"""

import random
import re
from dataclasses import replace

import pytest

from support.histories import UNUSUAL, Version, random_versions, store
from support.snapshots import BACKUPS, Snapshots, day

KEYWORDS = ["end", "order", "select", "day", "group", "from", "null", "window", "timestamp", "case"]
KEYS, BEGAN = 12, day(10)
RELAYOUT = {"snapshot": "people", "relayout": True, "apply": True}


class Story:
    """`histories` is the model: each key's versions, whose rows hold the key and then two values."""

    def __init__(self, project, chance, is_unusual):
        self.project, self.chance, self.is_unusual = project, chance, is_unusual
        *self.names, self.new_name = chance.sample(KEYWORDS, 4)
        self.histories = {key: self.random_history(key) for key in range(KEYS)}
        self.define()
        self.store(
            "people",
            self.names,
            self.histories.values(),
            is_unusual,
        )

    def random_history(self, key):
        def values():
            return (key, self.chance.choice(["a", "b", None] if key % 2 else "ab"), self.chance.choice(["gold", None]))

        later = random_versions(self.chance, [day(n) for n in range(12, 28)], values)
        return [Version(values(), BEGAN, later[0].start), *later]

    def define(self):
        config = f"strategy='check', check_cols='all', updated_at='', unique_key='{self.names[0]}', "
        Snapshots(self.project).add("people", [], config + UNUSUAL * self.is_unusual, self.types(self.names))

    def types(self, names):
        return dict(zip(names, ["int64", "string", "string"], strict=False))

    def store(self, table, names, histories, is_unusual=False):
        named = [[replace(v, row=dict(zip(names, v.row, strict=False))) for v in versions] for versions in histories]
        store(self.project, table, self.types(names), named, is_unusual)

    def apply(self, macro, **arguments):
        return self.project.operation(macro, snapshot="people", apply=True, **arguments).text

    def stored(self):
        start, end, is_version = "dbt_valid_from", "dbt_valid_to", "true"
        if self.is_unusual:
            start, end, is_version = "`開始`", "if(until > '9000-01-01', null, until)", "Gone != 'True'"
        columns = ", ".join(f"`{name}`" for name in self.names)
        sql = f"select {columns}, {start} as s, {end} as e from shop_local_snapshots.people where {is_version}"
        rows = [tuple(row.values()) for row in self.project.query(f"{sql} order by 1, s")]
        return [Version(row[:3], *row[3:]) for row in rows]

    def rename(self):
        old, self.names[1] = self.names[1], self.new_name
        self.define()
        self.apply("snapshot_repair", rename={old: self.new_name})

    def relayout(self):
        """It is stopped once at each write, and run again."""
        stopped, tries = set(), 0

        def stop(request):
            write = re.search(r"(create table|insert into) \S+`people\w*`", request.sql)
            step = write[0] if write else request.method == "DELETE" and request.path.endswith("/people")
            if step and step not in stopped:
                stopped.add(step)
                return 403
            return None

        with self.project.relay(stop):
            while not self.project.operation("snapshot_repair", False, **RELAYOUT).success:
                assert len(stopped) >= (tries := tries + 1)
        assert len(stopped) >= 3 and self.project.table("shop_local_snapshots.people").time_partitioning

    def forget_nulls(self):
        self.apply("snapshot_forget", where=f"`{self.names[1]}` is null")
        self.forget_where(lambda versions: any(version.row[1] is None for version in versions))

    def forget_deleted(self):
        if self.is_unusual:
            self.apply("snapshot_forget", where="Gone = 'True'")
            self.forget_where(
                lambda versions: [v.end for v in versions] != [*(v.start for v in versions[1:]), None],
            )

    def forget_where(self, matches):
        erased = [key for key, versions in self.histories.items() if matches(versions)]
        self.histories = {key: versions for key, versions in self.histories.items() if key not in erased}
        for backup in self.project.tables(BACKUPS):
            keys = self.project.query(f"select distinct `{self.names[0]}` as k from {BACKUPS}.{backup}")
            assert {row["k"] for row in keys} == set(self.histories)

    def undo_deletes(self):
        self.apply("snapshot_undo_deletes", since=day(1))
        for key, versions in self.histories.items():
            joined = [versions[0]]
            for version in versions[1:]:
                if joined[-1].end != version.start and joined[-1].row == version.row:
                    joined[-1] = replace(joined[-1], end=version.end)
                else:
                    joined[-1:] = [replace(joined[-1], end=version.start), version]
            self.histories[key] = [*joined[:-1], replace(joined[-1], end=None)]

    def backfill(self):
        """The older model lacks the last column."""
        older = {key: Version((key, self.chance.choice("ab"), None), day(2), None) for key in self.histories}
        self.project.write("models/older.sql", "{{ config(schema='snapshots') }} select 1")
        self.store("older", self.names[:2], [[version] for version in older.values()])
        self.apply("snapshot_backfill", versions="older")
        for key, (first, *rest) in self.histories.items():
            is_same = first.row == older[key].row
            begun = [replace(first, start=day(2))] if is_same else [replace(older[key], end=BEGAN), first]
            self.histories[key] = [*begun, *rest]


@pytest.mark.parametrize(("seed", "is_unusual"), [(1, False), (2, True)])
def test_the_table_equals_the_model_after_each_repair(project, seed, is_unusual):
    story = Story(project, random.Random(seed), is_unusual)
    rewrites = [story.rename, story.undo_deletes, story.backfill, story.relayout]
    erasures = [story.forget_nulls, story.forget_deleted]

    for step in [*story.chance.sample(rewrites, 4), *story.chance.sample(erasures, 2)]:
        step()
        assert story.stored() == [version for versions in story.histories.values() for version in versions], step

    assert KEYS / 2 <= len(story.histories) < KEYS
