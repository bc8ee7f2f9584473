"""A mart with changed_since=this equals its full refresh after every night of a random history."""

import random
from datetime import timedelta
from types import SimpleNamespace

import pytest

from support.histories import KEYWORDS, UNUSUAL
from support.snapshots import Snapshots, day, pick

pytestmark = pytest.mark.xdist_group("marts")

KEY, VALUE = random.Random(7).sample(KEYWORDS, 2)
COLUMNS = {"shop": "string", KEY: "int64", VALUE: "int64", "updated_at": "timestamp"}
RECORDED = f"unique_key={['shop', KEY]}, meta={{'recorded_at': true}}"
STORED = (
    "cluster_by='shop', partition_by={'field': 'dbt_recorded_at', 'data_type': 'timestamp', 'granularity': 'month'}"
)
SNAPSHOTS = {"plain": f"{RECORDED}, {STORED}", "unusual": f"{RECORDED}, {UNUSUAL}"}
MARTS = {f"{snapshot}_{view}": (snapshot, view) for snapshot in SNAPSHOTS for view in ("history", "latest")}
NIGHTS, QUIET_NIGHT, SKIPPED_NIGHTS = range(1, 8), 3, (5, 6)
WHOLE_KEY = f"unique_key={['shop', f'`{KEY}`']}"
# name: (the macro, the model's config, its columns, words of the error if it is refused)
SETTINGS = {
    "half_key": ("latest", f"unique_key='`{KEY}`'", "*", f"Set unique_key={['shop', KEY]}"),
    "other_key": ("latest", f"unique_key={['shop', VALUE]}", "*", "is not what identifies a row"),
    "long_key": ("latest", f"unique_key={['shop', KEY, 'deleted_at']}", "*", "is not what identifies a row"),
    "no_version": ("history", WHOLE_KEY, "*", f"Set unique_key={['shop', KEY, 'version_number']}"),
    "appended": ("latest", "", "*", "with no unique_key"),
    "overwritten": ("latest", f"{WHOLE_KEY}, incremental_strategy='insert_overwrite'", "*", "would lose rows"),
    "narrowed": ("latest", f"{WHOLE_KEY}, incremental_predicates=['false']", "*", "Remove incremental_predicates"),
    "timeless": ("latest", WHOLE_KEY, "* except (dbt_recorded_at)", "--full-refresh --select timeless"),
    "renamed": ("history", "unique_key=['Shop', 'item', 'valid_from']", f"*, `{KEY}` as item", None),
    "vouched_for": ("latest", "unique_key='one', meta={'unchecked_merge': true}", f"*, shop || `{KEY}` as one", None),
}
UNIT_TESTS = f"""
unit_tests:
  - name: first_build
    model: plain_latest
    overrides:
      macros:
        is_incremental: false
        describe_snapshot: &described {{config: {{unique_key: shop}}, columns: {{shop: STRING}}}}
    given:
      - &stored
        input: ref('plain')
        format: sql
        rows: >
          select shop, time as dbt_recorded_at, time as dbt_valid_from, cast(null as timestamp) as dbt_valid_to
          from unnest([struct('old' as shop, timestamp '{day(1)}' as time), ('new', timestamp '{day(2)}')])
    expect: {{rows: [{{shop: old}}, {{shop: new}}]}}
  - name: later_build
    model: plain_latest
    overrides: {{macros: {{is_incremental: true, describe_snapshot: *described}}}}
    given: [*stored, {{input: this, format: sql, rows: "select timestamp '{day(1)}' as dbt_recorded_at"}}]
    expect: {{rows: [{{shop: new}}]}}
"""


def change(chance, rows, night):
    """Updates are stamped before the last run, and loaded after it."""
    for key in [(shop, number) for shop in "ab" for number in range(6)]:
        luck = chance.random()
        if luck < 0.25 and key in rows:
            del rows[key]
        elif luck < 0.45 or night == 1:
            rows[key] = (*key, night, day(night) - timedelta(days=1, minutes=77))


@pytest.fixture(scope="module")
def story(start_project):
    project, chance, rows, nights = start_project(), random.Random(7), {}, {}
    snapshots = Snapshots(project)
    for name, config in SNAPSHOTS.items():
        snapshots.add(name, [], config, COLUMNS)
    for mart, (snapshot, view) in MARTS.items():
        key = ["shop", f"`{KEY}`", *["version_number"] * (view == "history")]
        call = f"{{{{ snapshot_{view}('{snapshot}', changed_since=this) }}}}"
        project.write(f"models/{mart}.sql", f"{{{{ config(materialized='incremental', unique_key={key}) }}}}\n{call}")
        project.write(f"models/whole/{mart}_whole.sql", call)

    for night in NIGHTS:
        if night != QUIET_NIGHT:
            change(chance, rows, night)
        for name in SNAPSHOTS:
            snapshots.set_rows(name, rows.values())
        project.set_clock(day(night))
        if night in SKIPPED_NIGHTS:
            snapshots.run()
            continue
        left_out = ["--exclude", "path:models/whole"] * (night > 1)
        run = project.dbt("build", "--exclude-resource-type", "test", *left_out)
        found = {name: sorted(project.rows(f"shop_local.{name}"), key=repr) for name in project.tables("shop_local")}
        written = {mart: run.nodes[mart].adapter_response.get("rows_affected") for mart in MARTS}
        nights[night] = SimpleNamespace(rows=found, written=written, warnings=run.warnings)
    return SimpleNamespace(project=project, snapshots=snapshots, nights=nights)


@pytest.mark.parametrize("mart", MARTS)
def test_it_equals_its_full_refresh_and_merges_only_the_keys_that_were_written(story, mart):
    before = []
    for night, found in story.nights.items():
        rows = found.rows[mart]
        changed_keys = set(pick([row for row in rows if row not in before], "shop", KEY))
        assert rows == found.rows[f"{mart}_whole"] and found.warnings == []
        if night > 1:
            assert found.written[mart] == sum(key in changed_keys for key in pick(rows, "shop", KEY)) < len(rows)
            assert bool(changed_keys) == (night != QUIET_NIGHT)
        before = rows


def test_the_nights_had_deletes_and_restores(story):
    rows = story.nights[NIGHTS[-1]].rows["plain_history"]
    deleted = set(pick([row for row in rows if row["deleted_at"]], "shop", KEY))
    current = set(pick([row for row in rows if row["is_current"]], "shop", KEY))
    assert deleted & current and deleted - current


def test_a_time_selects_keys(story):
    since = f"snapshot_history('plain', changed_since=\"timestamp '{day(6)}'\")"
    story.project.write("models/since.sql", f"{{{{ {since} }}}}")
    story.project.dbt("run", "--select", "since")

    rows = story.nights[7].rows["plain_history"]
    keys = set(pick([row for row in rows if row["dbt_recorded_at"] == day(7)], "shop", KEY))
    expected = [row for row in rows if (row["shop"], row[KEY]) in keys]
    assert sorted(story.project.rows("shop_local.since"), key=repr) == expected != []


def test_a_mart_that_would_lose_or_repeat_rows_is_refused(story):
    for name, (view, config, columns, _) in SETTINGS.items():
        select = f"select {columns} from ({{{{ snapshot_{view}('plain', changed_since=this) }}}})"
        story.project.write(
            f"models/more/{name}.sql", f"{{{{ config(materialized='incremental', {config}) }}}} {select}"
        )
    first, second = (story.project.dbt("run", "--select", "path:models/more", check=False).errors for _ in range(2))

    refused = {name: words for name, (*_, words) in SETTINGS.items() if words}
    assert set(second) == set(refused) == {*first, "timeless"}
    assert [name for name, words in refused.items() if words not in second[name]] == []
    assert set(story.project.tables("shop_local")).isdisjoint(first)


def test_it_can_be_unit_tested(story):
    story.project.write("models/unit.yml", UNIT_TESTS)
    run = story.project.dbt("test", "--select", "test_type:unit")
    assert [node.status for node in run.nodes.values()] == ["pass"] * 2
