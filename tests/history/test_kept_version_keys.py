"""A dimension's version keys last, whichever of its snapshots is loaded late."""

import random
from dataclasses import replace
from types import SimpleNamespace

import pytest

from support.histories import Version, store
from support.snapshots import Snapshots, day, pick

pytestmark = pytest.mark.xdist_group("kept_version_keys")

COLUMNS = {
    "products": {"id": "int64", "maker_id": "int64"},
    "makers": {"id": "int64", "land_id": "int64"},
    "lands": {"id": "int64", "tax": "int64"},
}
JOINS = [
    {"snapshot": "makers", "on": {"maker_id": "id"}, "prefix": "by_", "columns": []},
    {"snapshot": "lands", "on": {"by_land_id": "id"}, "prefix": "land_", "columns": ["tax"]},
]
CALL = f"{{{{ snapshot_dimension('products', columns=[], joins={JOINS}) }}}}"
TABLE = "materialized='table', unique_key='id'"
FACT = """{{ config(materialized='incremental') }}
select held.version_key from (select 1 as id) as sale
{{ snapshot_join('afresh', 'held', {'sale.id': 'id'}, '2024-01-05') }}
"""


def versions(name, key, values):
    """`values` has the value of the second column, by the day from which it holds."""
    starts = [day(number) for number in sorted(values)]
    return [
        Version(dict(zip(COLUMNS[name], [key, values[start.day]], strict=True)), start, end)
        for start, end in zip(starts, [*starts[1:], None], strict=True)
    ]


def load(project, histories, is_loaded=lambda name, version: True):
    """A key's last loaded version is still open."""
    for name, columns in COLUMNS.items():
        loaded = [[version for version in one_key if is_loaded(name, version)] for one_key in histories[name]]
        store(project, name, columns, [[*some[:-1], replace(some[-1], end=None)] for some in loaded if some])


def keys(project, model):
    return {row["version_key"] for row in project.rows(f"shop_local.{model}")}


def taxes(rows):
    """Each product's tax on each day."""
    held = [Version(row, row["dbt_valid_from"], row["dbt_valid_to"]) for row in rows]
    return sorted((v.row["id"], n, str(v.row["land_tax"])) for v in held for n in range(1, 13) if v.holds_at(day(n)))


@pytest.fixture(scope="module")
def story(start_project):
    project, chance, nights = start_project(), random.Random(3), []
    for name in COLUMNS:
        Snapshots(project).define(name, "", "select 1")
    project.write("models/kept.sql", f"{{{{ config({TABLE}) }}}} {CALL}")
    project.write("models/afresh.sql", f"{{{{ config(unique_key='id') }}}} {CALL}")
    moved = "dbt_valid_from + interval 1 hour as dbt_valid_from"
    project.write("models/moved.sql", f"{{{{ config({TABLE}) }}}} select * replace ({moved}) from ({CALL})")
    histories = {
        name: [
            versions(name, key, {number: chance.randint(1, 3) for number in chance.sample(range(1, 12), 4)})
            for key in range(1, count + 1)
        ]
        for name, count in [("products", 8), ("makers", 3), ("lands", 3)]
    }
    for late in [*COLUMNS, None]:
        last_day = 6 + 2 * len(nights)
        load(project, histories, lambda name, v, late=late, last=last_day: v.start.day <= last - 3 * (name == late))
        with project.engine("emulator" if late == "lands" else "evaluator"):
            assert project.dbt("run").warnings == []
        nights.append({model: project.rows(f"shop_local.{model}") for model in ("kept", "afresh", "moved")})
    return SimpleNamespace(project=project, nights=nights)


def test_a_table_has_the_right_values_and_just_the_keys_that_were_ever_shown(story):
    shown = set()
    for night in story.nights:
        shown |= set(pick(night["afresh"], "version_key"))
        assert sorted(pick(night["kept"], "version_key")) == sorted(shown)
        assert taxes(night["kept"]) == taxes(night["afresh"])
    assert len(shown) > len(story.nights[-1]["afresh"])


def test_starts_that_the_model_moves_add_no_version(story):
    assert len(story.nights[-1]["moved"]) == len(story.nights[-1]["afresh"])


def test_only_a_full_refresh_forgets_keys(story):
    project, before = story.project, keys(story.project, "kept")
    project.write("models/kept.sql", f"{{{{ config({TABLE}, cluster_by='id') }}}} {CALL}")
    project.write("models/moved.sql", f"{{{{ config({TABLE}) }}}} {CALL}")
    project.query("alter table shop_local.moved drop column version_key")

    run = project.dbt("run", check=False)
    assert list(run.errors) == ["kept"] and "--full-refresh --select kept+" in run.errors["kept"]
    assert keys(project, "kept") == before
    assert ["cannot keep the version keys" in warning for warning in run.warnings if "moved" in warning] == [True]
    project.dbt("run", "--full-refresh", "--select", "kept")
    assert keys(project, "kept") == keys(project, "afresh") < before


def test_a_move_to_an_equal_maker_that_is_loaded_late_keeps_its_version_even_in_a_view(story):
    project = story.project
    histories = {
        "products": [versions("products", 1, {1: 7, 5: 8})],
        "makers": [versions("makers", 7, {1: 1}), versions("makers", 8, {4: 1})],
        "lands": [versions("lands", 1, {1: 10})],
    }
    project.write("models/sales.sql", FACT)
    load(project, histories, lambda name, version: version.row["id"] != 8)
    [warning] = project.dbt("run", "--select", "afresh+").warnings
    load(project, histories)

    assert keys(project, "sales") < keys(project, "afresh")
    assert "may store that key: sales" in warning


def test_an_erasure_that_makes_versions_equal_keeps_their_keys_and_names_the_fact(story):
    project = story.project
    person = "strategy='check', check_cols='all', meta={'person': {'kind': 'land', 'id': 'id', 'columns': ['tax']}}"
    Snapshots(project).define("lands", person, "select 2 as id, 0 as tax")
    project.write("models/sales.sql", FACT.replace("afresh", "kept"))
    histories = {name: [versions(name, 1, {1: 1})] for name in COLUMNS}
    load(project, histories | {"lands": [versions("lands", 1, {1: 10, 3: 8})]})
    project.dbt("run", "--full-refresh")

    said = project.operation("snapshot_forget_person", kind="land", id="1", apply=True).text
    project.dbt("run", "--select", "kept")
    assert pick(project.rows("shop_local.kept"), "land_tax") == [(None,), (None,)]
    assert keys(project, "sales") < keys(project, "kept") and len(keys(project, "afresh")) == 1
    assert '--full-refresh --select "kept moved sales"' in said
