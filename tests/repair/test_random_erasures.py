"""Runs, renames, new columns, moves, backups, backfills and restores in a random order, with erasures between them.

Each personal value names its owner, as in `<42>7`. So every table can be judged without knowing what it is a copy of.
ERASURE_SEED plays another story.
"""

import os
import random
from collections import Counter
from itertools import count

from support.histories import Version, store
from support.snapshots import BACKUPS, Snapshots, day

DATASETS = ("shop_local_snapshots", "shop_local_moved", BACKUPS)
RENAMES = {"cust": "customer_id", "mail": "email", "total": "amount"}
PEOPLE, NIGHTS = ["41", "42", "43", "44", "45"], 4
STEPS = ["rename_id", "rename_values", "add_column", "move", "backfill", "restore"]
PLAY = "{% macro play(calls) %}{% for name, given in calls %}{% do context[name](**given) %}{% endfor %}{% endmacro %}"


class Orders:
    """One snapshot, whose orders pass from one customer to another."""

    def __init__(self, story, name, is_whole, hard_deletes):
        self.story, self.name, self.is_whole, self.hard_deletes = story, name, is_whole, hard_deletes
        self.names = {old: old for old in RENAMES}
        self.zip, self.listed, self.has_phone, self.place = "zip", [], False, ""
        self.rows, self.unclaimed = {}, {}

    def write(self, key, owner):
        mail, zip, phone = (f"<{owner}>{next(self.story.numbers)}" for _ in range(3))
        owner = None if owner == "guest" else owner
        self.rows[key] = [key, owner, mail, next(self.story.numbers), zip, day(self.story.night), phone]

    def change_rows(self):
        """An order may first come without its customer's id, which follows on the next night."""
        chance, claimed, self.unclaimed = self.story.chance, self.unclaimed, {}
        for key in range(5):
            action = chance.choice(["keep", "write", "write", "late", "guest", "delete"])
            if key in claimed:
                self.rows[key][1], self.rows[key][5] = claimed[key], day(self.story.night)
            elif action == "delete" and key:
                self.rows.pop(key, None)
            elif action != "keep" or key not in self.rows:
                self.write(key, "guest" if action == "guest" else chance.choice(self.story.people))
                if action == "late" and self.story.night % 2 == 0:
                    self.unclaimed[key] = self.rows[key][1]
                    self.rows[key][1] = self.rows[key][6] = None

    def types(self):
        cust, mail, total = self.names.values()
        types = {"id": "int64", cust: "string", mail: "string", total: "int64"}
        types |= {"addr": f"struct<{self.zip} string, land string>", "updated_at": "timestamp"}
        return types | {"phone": "string"} if self.has_phone else types

    def define(self):
        person = {"kind": "customer", "id": self.names["cust"]}
        if not self.is_whole:
            person["columns"] = [self.names["mail"], f"addr.{self.zip}", *self.listed]
        rows = [
            [*row[:4], {self.zip: row[4], "land": "JP"}, *row[5 : 6 + self.has_phone]] for row in self.rows.values()
        ]
        config = f"hard_deletes='{self.hard_deletes}', meta={{'person': {person}}}{self.place}"
        self.story.snapshots.add(self.name, rows, config, self.types())

    def table(self):
        dataset = "shop_local_moved" if "schema" in self.place else "shop_local_snapshots"
        return f"{dataset}.{self.name}{'_moved' if 'alias' in self.place else ''}"

    def join_columns(self):
        stored = dict(self.story.project.columns(self.table()))
        if rename := {old: new for old, new in self.names.items() if old != new and old in stored}:
            yield "snapshot_repair", {"snapshot": self.name, "rename": rename}

    # Each step changes the project, yields for the night's run, and then yields the operations to call.
    def rename_id(self):
        self.names["cust"] = RENAMES["cust"]
        yield
        if self.story.chance.random() < 0.7:
            yield from self.join_columns()

    def rename_values(self):
        self.names |= {"mail": RENAMES["mail"], "total": RENAMES["total"]}
        self.zip = "postcode"
        yield
        yield from self.join_columns()

    def add_column(self):
        self.has_phone = True
        self.listed.append("phone")
        yield
        yield "snapshot_backup", {"snapshot": self.name}

    def move(self):
        self.place = self.story.chance.choice([f", alias='{self.name}_moved'", ", schema='moved'"])
        yield
        yield "snapshot_restore", {"snapshot": self.name}

    def backfill(self):
        yield
        types = dict(list(self.types().items())[:4])
        owners = enumerate(self.story.chance.sample(self.story.people, 2), start=4)
        rows = [[key, owner, f"<{owner}>old", next(self.story.numbers)] for key, owner in owners]
        versions = [[Version(dict(zip(types, row, strict=True)), day(1), day(2))] for row in rows]
        store(self.story.project, f"{self.name}_older", types, versions)
        yield "snapshot_backfill", {"snapshot": self.name, "versions": f"{self.name}_older", "after_erasure": True}

    def restore(self):
        yield
        yield "snapshot_restore", {"snapshot": self.name}


class Story:
    def __init__(self, project, chance):
        self.project, self.chance, self.snapshots = project, chance, Snapshots(project)
        self.people, self.erased, self.numbers, self.night = list(PEOPLE), [], count(1000), 2
        kinds = [("listed", False, "invalidate"), ("marked", False, "new_record"), ("whole", True, "new_record")]
        self.all = [Orders(self, *kind) for kind in kinds]
        # Each snapshot starts at another point of this round, so that every step is taken twice.
        self.steps = chance.sample(STEPS, len(STEPS))
        project.write("macros/play.sql", PLAY)
        for orders in self.all:
            project.write(f"models/{orders.name}_older.sql", "{{ config(schema='snapshots') }} select 1")

    def run(self):
        self.night += 1
        for orders in self.all:
            orders.change_rows()
            orders.define()
        run = self.project.dbt("snapshot", "--vars", "{snapshot_backup_every_days: 7}", check=False)
        assert run.nodes and all("has lost history" in error for error in run.errors.values()), run.text

    def play(self, calls):
        applied = [[name, given | ({} if name == "snapshot_backup" else {"apply": True})] for name, given in calls]
        self.project.operation("play", calls=applied)

    def everything(self):
        """Each table's rows, but for the team's own models and the log."""
        datasets = {dataset.dataset_id for dataset in self.project.client.list_datasets()}
        tables = [
            f"{d}.{t}"
            for d in DATASETS
            if self.project.placed(f"{d}.")[:-1] in datasets
            for t in self.project.tables(d)
        ]
        return {t: self.project.query(f"select * from {t}") for t in tables if "_older" not in t and "_runs" not in t}

    def erase(self):
        """It answers each refusal as a user who knows the truth would."""
        before = self.everything()
        person = max(self.people, key=lambda person: str(before).count(f"<{person}>"))
        self.people.remove(person)
        self.erased.append(person)
        for orders in self.all:
            for key in [key for key, row in orders.rows.items() if f"<{person}>" in row[2]]:
                orders.write(key, self.chance.choice(self.people))
            orders.define()

        arguments = {"kind": "customer", "id": person, "apply": True}
        for _ in range(3):
            run = self.project.operation("snapshot_forget_person", check=False, **arguments)
            if run.success:
                self.check(person, before, self.everything())
                return
            assert "changed nothing" in run.text and self.everything() == before, run.text
            if "without_id" in run.text:
                arguments["without_id"] = "keep"
                continue
            assert "which the select no longer has" in run.text, run.text
            for orders in self.all:
                orders.listed += ["addr.zip"] if orders.zip != "zip" else []
                orders.define()
            self.play(call for orders in self.all for call in orders.join_columns())
            before = self.everything()
        raise AssertionError(run.text)

    def check(self, person, before, after):
        assert after.keys() == before.keys()
        for table, rows in before.items():
            assert not any(f"<{erased}>" in str(after[table]) for erased in self.erased), table
            others = [row for row in rows if f"<{person}>" not in str(row)]
            if "whole" not in table:
                assert Counter(map(repr, after[table])) == Counter(repr(without(person, row)) for row in rows), table
                continue
            shared = {row["id"] for row in others if "<" in str(row)}
            assert all(row in after[table] for row in others if row["id"] in shared), table
            assert spans(after[table], shared) == spans(rows, shared), table
            assert all(row in others or is_empty(row) for row in after[table]), table


def without(person, value):
    if isinstance(value, dict):
        return {name: without(person, inner) for name, inner in value.items()}
    return None if f"<{person}>" in str(value) else value


def spans(rows, keys):
    """An order that others have had too keeps its timeline, with no gap that looks like a delete."""
    return Counter((row["id"], row["dbt_valid_from"], row["dbt_valid_to"]) for row in rows if row["id"] in keys)


def is_empty(row):
    return all(value is None or name.startswith("dbt_") or name in ("id", "updated_at") for name, value in row.items())


def test_after_each_erasure_the_person_is_in_no_table_and_nobody_elses_value_has_changed(project):
    story = Story(project, random.Random(int(os.environ.get("ERASURE_SEED", 1))))
    story.run()
    for number in range(NIGHTS):
        steps = [getattr(orders, story.steps[(2 * n + number) % 6])() for n, orders in enumerate(story.all)]
        for step in steps:
            next(step)
        story.run()
        story.play(call for step in steps for call in step)
        if number % 2:
            story.erase()

    story.play(("snapshot_restore", {"snapshot": orders.name}) for orders in story.all)
    tables = str(story.everything())
    assert len(story.erased) == 2 and [person for person in PEOPLE if f"<{person}>" not in tables] == sorted(
        story.erased
    )
