"""Every history macro over random histories, against an independent model, in two zones and on both engines."""

import json
import random
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from project_tools.data_types import parse_type
from support.histories import FAR, KEYWORDS, UNUSUAL, random_versions, store
from support.snapshots import Snapshots, as_cell

pytestmark = pytest.mark.xdist_group("questions")

TICK = timedelta(microseconds=1)
# Tokyo has an ordinary snapshot. New York, whose clocks change on 10 March, has every unusual setting.
ZONES = {"tokyo": "Asia/Tokyo", "new_york": "America/New_York"}
ITEMS = {"店": "string", "id": "int64", "maker": "int64", "price": "numeric", "seen_at": "timestamp"}
ITEMS |= {"tags": "array<string>", "size": "struct<w int64>"}
BRAND, CONSTANT = random.Random(1).sample(KEYWORDS, 2)
ITEMS |= {BRAND: "string", CONSTANT: "string"}
MAKERS = {"id": "int64", "name": "string"}
FIRST_DAY, LAST_DAY = date(2024, 2, 27), date(2024, 3, 12)


def moments(zone):
    midnights = [datetime.combine(date(2024, 2, 20) + timedelta(n), time(), zone) for n in (0, 6, 10, 13, 19, 20, 45)]
    edges = [moment.astimezone(UTC) + shift for moment in midnights for shift in (-TICK, timedelta(0))]
    return sorted({*edges, datetime(2024, 3, 10, 6, 59, tzinfo=UTC), datetime(2024, 3, 10, 7, tzinfo=UTC)})


def ways_to_say(times, zone):
    """Each form of `at`, with the moment that it means. times[5] is a midnight, and times[4] is just before it."""
    eve, midnight = (times[n].astimezone(zone).replace(tzinfo=None) for n in (4, 5))
    return {
        f"timestamp '{times[4]}'": times[4],
        f"timestamp '{times[10]}'": times[10],
        f"'{times[5]}'": times[5],
        f"{times[5]:%Y-%m-%dT%H:%MZ}": times[5],
        str(eve): times[4],
        str(eve.date()): times[4],
        f"{midnight.year}/{midnight.month}/{midnight.day} 0:00": times[5],
        "2024-03-10": datetime(2024, 3, 11, tzinfo=zone).astimezone(UTC) - TICK,
        "9999-12-31": FAR,
    }


def make_world(project, snapshots, name):
    zone, chance = ZoneInfo(ZONES[name]), random.Random(name)
    times, is_unusual = moments(zone), name == "new_york"

    def item(shop, id):
        values = [
            chance.choice(options)
            for options in ([1, 2, 3, 9, None], [1, 2], [times[0], None], [[], ["あ"]], [None, {"w": 1}], "ab", "a")
        ]
        return dict(zip(ITEMS, [shop, id, *values], strict=True))

    items = [random_versions(chance, times, lambda s=s, n=n: item(s, n)) for s in ("a", "a|1") for n in range(9)]
    makers = [random_versions(chance, times, lambda n=n: {"id": n, "name": chance.choice("abz")}) for n in (1, 2, 3)]
    for kind, columns, key, histories in [("items", ITEMS, ["店", "id"], items), ("makers", MAKERS, "id", makers)]:
        snapshots.define(f"{name}_{kind}", f"unique_key={key!r}" + f", {UNUSUAL}" * is_unusual, "select 1")
        # Its config does not ask for dbt_recorded_at, as after the setting is turned off.
        store(project, f"{name}_{kind}", columns, histories, is_unusual, is_recorded=is_unusual)
    sales = [(n, chance.choice(["a", "a|1"]), chance.randrange(10), chance.choice([*times, None])) for n in range(120)]
    columns = {"sale": "int64", "shop": "string", "item": "int64", "sold_at": "timestamp"}
    project.replace_table(
        f"raw.{name}", {n: parse_type(t) for n, t in columns.items()}, [list(map(as_cell, s)) for s in sales]
    )

    given = f"'{name}_items', time_zone='{ZONES[name]}'"
    joined = (
        f"select s.sale, v.price, v.seen_at from {{{{{{{{ ref('{name}_sales') }}}}}}}} as s\n"
        f"{{{{{{{{ snapshot_join({given}, alias='v', at='s.sold_at', {{}}) }}}}}}}}"
    )
    timeline = f"{{{{{{{{ snapshot_timeline({given}, other='{name}_makers', other_prefix='m_', on={{}}) }}}}}}}}"
    models = {
        "sales": f"{{{{ config(materialized='ephemeral') }}}} select * from raw.{name}",
        "as_of": " union all ".join(
            f"select {n} as moment, * from ({{{{ snapshot_as_of({given}, at={at!r}) }}}})"
            for n, at in enumerate(ways_to_say(times, zone))
        ),
        "joined": joined.format("on={'s.shop': '店', 's.item': 'id'}"),
        "extended": joined.format("on='v.`店` = s.shop and v.id = s.item', extend_first=true"),
        "changes": f"{{{{ snapshot_changes({given}) }}}}",
        "timeline": timeline.format({"maker": "id"}),
        "timeline_of_brand": timeline.format({"maker": "id", BRAND: "name"}),
        "inverse": f"select sold_at, {{{{ from_local_datetime(to_local_datetime('sold_at', '{zone}'), "
        f"'{zone}') }}}} as back, "
        f"{{{{ from_local_datetime(\"date '2024-03-11'\", '{zone}') }}}} as midnight from raw.{name}",
    }
    for every in ("day", "week", "month"):
        models[every] = (
            f"{{{{ snapshot_calendar({given}, start='2024-2-27', end=\"date '{LAST_DAY}'\", every='{every}') }}}}"
        )
    for model, sql in models.items():
        project.write(f"models/{name}_{model}.sql", sql)
    return SimpleNamespace(name=name, zone=zone, times=times, items=items, makers=makers, sales=sales, project=project)


@pytest.fixture(scope="module")
def worlds(start_project):
    project = start_project()
    snapshots = Snapshots(project)
    worlds = {name: make_world(project, snapshots, name) for name in ZONES}
    project.dbt("run")
    return worlds


@pytest.fixture(params=[("tokyo", "evaluator"), ("new_york", "evaluator"), ("new_york", "emulator")], ids="-".join)
def world(worlds, request):
    world = worlds[request.param[0]]
    with world.project.engine(request.param[1]):
        yield SimpleNamespace(**vars(world), engine=request.param[1])


def local(world, value):
    return value.astimezone(world.zone).replace(tzinfo=None) if isinstance(value, datetime) else value


def shown(world, row, prefix=""):
    return {prefix + name: local(world, value) for name, value in row.items()}


def assert_rows(world, model, expected):
    def order(row):
        return str([int(value) if name == "price" and value else value for name, value in row.items()])

    actual = world.project.query(f"select * from shop_local.{world.name}_{model}")
    assert sorted(actual, key=order) == sorted(expected, key=order) != []


def at(versions, moment):
    return next((version for version in versions if version.holds_at(moment)), None)


def test_as_of(world):
    meant = ways_to_say(world.times, world.zone).values()
    held = [(n, at(versions, moment)) for n, moment in enumerate(meant) for versions in world.items]
    assert_rows(world, "as_of", [{"moment": n} | shown(world, version.row) for n, version in held if version])


@pytest.mark.parametrize("model", ["joined", "extended"])
def test_join(world, model):
    by_key, expected = {(v[0].row["店"], v[0].row["id"]): v for v in world.items}, []
    for sale, *key, sold_at in world.sales:
        versions = by_key.get(tuple(key), []) if sold_at else []
        is_before = versions and model == "extended" and sold_at < versions[0].start
        version = versions[0] if is_before else at(versions, sold_at)
        expected.append({"sale": sale} | {n: version and local(world, version.row[n]) for n in ("price", "seen_at")})
    assert_rows(world, model, expected)


@pytest.mark.parametrize("every", ["day", "week", "month"])
def test_calendar(world, every):
    def is_last(day):
        return {"day": True, "week": day.weekday() == 6, "month": (day + timedelta(1)).day == 1}[every]

    ends = [day for day in (FIRST_DAY + timedelta(n) for n in range(60)) if is_last(day)]
    ends = ends[: sum(day < LAST_DAY for day in ends) + 1]
    instants = {day: datetime.combine(day + timedelta(1), time(), world.zone).astimezone(UTC) - TICK for day in ends}
    held = [(day, at(versions, instant)) for day, instant in instants.items() for versions in world.items]
    assert_rows(world, every, [shown(world, version.row) | {"as_of_date": day} for day, version in held if version])


def test_changes(world):
    def text(value):
        is_nested = isinstance(value, list | dict)
        return (
            json.dumps(value, ensure_ascii=False, separators=",:") if is_nested else value and str(local(world, value))
        )

    expected = []
    for versions in world.items:
        for before, version, after in zip([None, *versions], versions, [*versions[1:], None], strict=False):
            kind = "insert" if not before else "update" if before.end == version.start else "restore"
            changed = [name for name in ITEMS if before and before.row[name] != version.row[name]]
            changes = [
                {"column_name": n, "old_value": text(before.row[n]), "new_value": text(version.row[n])} for n in changed
            ]
            events = [(kind, version.start, changes)]
            events += [("delete", version.end, [])] if version.end and version.end != (after and after.start) else []
            names = ("change_type", "changed_at", "changes")
            expected += [shown(world, version.row | dict(zip(names, event, strict=True))) for event in events]
    if world.engine == "emulator":
        # The emulator writes a NUMERIC's nine decimals, which is one reason for the notice.
        for change in (c for row in expected for c in row["changes"] if c["column_name"] == "price"):
            change |= {key: f"{change[key]}.000000000" for key in ("old_value", "new_value")}
    assert {row["change_type"] for row in expected} == {"insert", "update", "delete", "restore"}
    assert_rows(world, "changes", expected)


@pytest.mark.parametrize("model", ["timeline", "timeline_of_brand"])
def test_timeline(world, model):
    expected = []
    for version in (version for versions in world.items for version in versions):
        makers = next((versions for versions in world.makers if versions[0].row["id"] == version.row["maker"]), [])
        makers = [maker for maker in makers if model == "timeline" or maker.row["name"] == version.row[BRAND]]
        cuts = {edge for maker in makers for edge in (maker.start, maker.end) if edge and version.holds_at(edge)}
        for start, end in pairwise([*sorted(cuts | {version.start}), version.end]):
            other = maker.row if (maker := at(makers, start)) else dict.fromkeys(MAKERS)
            bounds = {"valid_from": start, "valid_to": end, "is_current": end is None}
            expected.append(shown(world, version.row) | shown(world, other, "m_") | shown(world, bounds))
    assert_rows(world, model, expected)


def test_from_local_datetime(world):
    midnight = datetime(2024, 3, 11, tzinfo=world.zone).astimezone(UTC)
    assert_rows(world, "inverse", [{"sold_at": sale[3], "back": sale[3], "midnight": midnight} for sale in world.sales])
