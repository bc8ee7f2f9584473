"""The dimension of three random snapshots, against a model that looks at one moment at a time."""

import random
from dataclasses import replace
from types import SimpleNamespace

import pytest

from support.histories import KEYWORDS, UNUSUAL, Version, random_versions, store
from support.snapshots import Snapshots, day, pick

pytestmark = pytest.mark.xdist_group("dimensions")

TIMES = [day(number) for number in range(1, 13)]
KEY, NAME, PLAN, PRICE, TIER, LABEL = random.Random(25).sample(KEYWORDS, 6)
COLUMNS = {
    "customers": {"店": "string", KEY: "int64", NAME: "string", PLAN: "int64", "sync": "int64"},
    "plans": {"id": "int64", PRICE: "int64", TIER: "int64", "updated_at": "timestamp"},
    "tiers": {"id": "int64", LABEL: "string"},
}
COLUMNS["customers"] |= {"about": "struct<age int64, seen int64>", "updated_at": "timestamp"}
CONFIGS = {
    "customers": f"unique_key={['店', KEY]}, meta={{'ignore_columns': ['sync', 'about.seen']}}",
    "plans": UNUSUAL,
    "tiers": "",
}
TO_PLANS = {"snapshot": "plans", "on": {PLAN: "id"}, "prefix": "plan_"}
TO_TIERS = {"snapshot": "tiers", "on": {f"plan_{TIER}": "id"}, "prefix": "tier_", "columns": [LABEL]}
# name: (the arguments, the columns besides the key, whether plans are extended)
DIMENSIONS = {
    "alone": ("", [NAME, PLAN, "about"], False),
    "whole": (
        f"joins={[TO_PLANS, TO_TIERS]}",
        [NAME, PLAN, "about", "plan_id", f"plan_{PRICE}", f"plan_{TIER}", f"tier_{LABEL}"],
        False,
    ),
    "narrow": (
        f"columns=[{NAME.upper()!r}], joins={[TO_PLANS | {'columns': [], 'extend_first': True}, TO_TIERS]}",
        [NAME, f"tier_{LABEL}"],
        True,
    ),
}


def random_histories():
    chance = random.Random(25)

    def customer(shop, key):
        about = {"age": chance.choice([1, 1, 1, 2]), "seen": chance.randrange(99)}
        values = [chance.choice("aaab"), chance.choice([1, 1, 1, 2, 2, 3, 9, None]), chance.randrange(99), about]
        return dict(zip(COLUMNS["customers"], [shop, key, *values, chance.choice(TIMES)], strict=True))

    def plan(key):
        return {"id": key, PRICE: chance.choice([5, 6]), TIER: chance.choice([1, 2]), "updated_at": day(1)}

    def tier(key):
        return {"id": key, LABEL: chance.choice("xxy")}

    keys = [(shop, number) for shop in ("a", "a|1") for number in range(9)]
    return {
        "customers": [random_versions(chance, TIMES, lambda key=key: customer(*key)) for key in keys],
        "plans": [random_versions(chance, TIMES[2:], lambda key=key: plan(key)) for key in (1, 2, 3)],
        "tiers": [random_versions(chance, TIMES, lambda key=key: tier(key)) for key in (1, 2)],
    }


def as_stored_on(time, histories):
    known = ([version for version in versions if version.start <= time] for versions in histories)
    return [[v if v.end and v.end <= time else replace(v, end=None) for v in versions] for versions in known]


def joined_row(histories, name, key, time, is_extended=False):
    for versions in histories[name]:
        if versions[0].row["id"] == key:
            moment = max(time, versions[0].start) if is_extended else time
            return next((version.row for version in versions if version.holds_at(moment)), {})
    return {}


def expected_versions(histories, name):
    _, columns, is_extended = DIMENSIONS[name]

    def compared(row):
        return row and row | ({"about": row["about"]["age"]} if "about" in row else {})

    joined_on = [] if name == "alone" else [PLAN, f"plan_{TIER}"]

    expected = []
    for versions in histories["customers"]:
        held = None
        for time in TIMES:
            row = next((version.row for version in versions if version.holds_at(time)), None)
            if row:
                plan = joined_row(histories, "plans", row[PLAN], time, is_extended)
                tier = joined_row(histories, "tiers", plan.get(TIER), time)
                row = row | {f"plan_{n}": v for n, v in plan.items()} | {f"tier_{n}": v for n, v in tier.items()}
                row = {column: row.get(column) for column in ["店", KEY, *columns, *joined_on]}
            if compared(row) != compared(held):
                if held:
                    expected[-1] = replace(expected[-1], end=time)
                expected += [Version(row, time, None)] if row else []
                held = row
    return [replace(v, row={column: v.row[column] for column in ["店", KEY, *columns]}) for v in expected]


@pytest.fixture(scope="module")
def story(start_project):
    project, histories = start_project(), random_histories()
    for name, config in CONFIGS.items():
        Snapshots(project).define(name, config, "select 1")
    for name, (arguments, _, _) in DIMENSIONS.items():
        call = f"snapshot_dimension('customers', {arguments})"
        project.write(f"models/{name}.sql", f"{{{{ config(unique_key={[KEY, '店']}) }}}}\n{{{{ {call} }}}}")
    project.write("models/whole_history.sql", "{{ snapshot_history('whole') }}")
    project.write(
        "models/facts.sql",
        f"select n, held.version_key from unnest(generate_array(0, 8)) as n\n"
        f"{{{{ snapshot_join('whole', 'held', \"held.`店` = 'a' and held.{KEY} = n\", \"timestamp '{day(8)}'\") }}}}",
    )

    def store_as_on(time):
        for name, columns in COLUMNS.items():
            stored = [versions for versions in as_stored_on(time, histories[name]) if versions]
            store(project, name, columns, stored, is_unusual=name == "plans", is_recorded=True)

    project.dbt("compile")
    store_as_on(day(6))
    project.dbt("run", "--select", "whole", "--vars", "local_time_zone: America/New_York")
    earlier = project.rows("shop_local.whole")
    store_as_on(TIMES[-1])
    project.dbt("run")
    return SimpleNamespace(project=project, histories=histories, earlier=earlier)


@pytest.mark.parametrize("engine", ["evaluator", "emulator"])
@pytest.mark.parametrize("name", DIMENSIONS)
def test_it_has_a_version_for_each_stretch_in_which_no_chosen_or_joining_column_changed(story, name, engine):
    with story.project.engine(engine):
        rows = story.project.rows(f"shop_local.{name}", f"`店`, `{KEY}`, dbt_valid_from")
    expected = expected_versions(story.histories, name)
    added = ["version_key", "dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to"]

    assert list(rows[0]) == [*expected[0].row, *added]
    assert pick(rows, *expected[0].row, *added[-2:]) == [(*v.row.values(), v.start, v.end) for v in expected]
    assert len({row["version_key"] for row in rows}) == len(rows)
    assert engine == "evaluator" or sorted(rows, key=repr) == sorted(story.project.rows(f"shop_local.{name}"), key=repr)


def test_a_version_keeps_its_key_when_it_is_closed_and_in_another_time_zone(story):
    now = {row["version_key"]: row for row in story.project.rows("shop_local.whole")}
    later = [now[row["version_key"]] for row in story.earlier]

    assert pick(later, "店", KEY, "dbt_valid_from") == pick(story.earlier, "店", KEY, "dbt_valid_from")
    assert pick(later, "dbt_valid_to") != pick(story.earlier, "dbt_valid_to") and len(now) > len(later)


def test_the_other_macros_can_read_it(story):
    rows = story.project.rows("shop_local.whole")
    held = {
        row[KEY]: row["version_key"]
        for row in rows
        if row["店"] == "a" and Version(row, row["dbt_valid_from"], row["dbt_valid_to"]).holds_at(day(8))
    }
    assert held and pick(story.project.rows("shop_local.facts"), "version_key") == [(held.get(n),) for n in range(9)]
    assert sorted(pick(story.project.rows("shop_local.whole_history"), "version_key", "is_current")) == sorted(
        (row["version_key"], row["dbt_valid_to"] is None) for row in rows
    )
