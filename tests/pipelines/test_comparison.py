"""BigQuery CI's comparison with production: the counts, and what it says when it cannot compare."""

import json
import random
import sys
from collections import Counter

import pytest

from support.dbt_project import run_dbt
from support.repository import edit, run

pytestmark = pytest.mark.xdist_group("comparison")

CHOICES = {
    "order": ["cast(null as string)", "'null'", "''", "'ito@example.com'"],
    "値": ["cast(null as float64)", "cast('nan' as float64)", "1.5"],
    "tags": ["[1]", "[1, 2]", "[2, 1]"],
    "place": ["struct(1 as x)", "struct(2 as x)"],
    "extra": ["json '{\"a\": 1}'", "json '[]'"],
}
KEYS = """\
models:
  - {name: tested, columns: [{name: id, data_tests: [not_null, unique]}]}
  - {name: constrained, constraints: [{type: primary_key, columns: [ID]}]}
  - {name: constrained_column, columns: [{name: id, constraints: [{type: primary_key}]}]}
"""
KEYED = ["configured", "tested", "constrained", "constrained_column"]


def random_sides():
    chance = random.Random(7)
    before = {id: {name: chance.choice(values) for name, values in CHOICES.items()} for id in range(30)}
    after = {
        id: {name: chance.choice(CHOICES[name]) if chance.random() < 0.5 else value for name, value in row.items()}
        for id, row in before.items()
        if id > 2
    }
    return before, after | {40: before[0], 41: before[1]}


def select(rows):
    cells = [", ".join([f"{id} as id", *(f"{v} as `{name}`" for name, v in row.items())]) for id, row in rows.items()]
    return f"select * from unnest([{', '.join(f'struct({row})' for row in cells)}])"


BEFORE, AFTER = random_sides()
# Production's table, and the request's.
TABLES = dict.fromkeys([*KEYED, "keyless"], (select(BEFORE), select(AFTER))) | {
    "repeated": ("select 1 as id, 1 as n", "select 1 as id, n from unnest([1, 1, 2]) as n"),
    "restamped": ("select 1 as id, 'a' as updated_by", "select 1 as ID, 'b' as updated_by"),
    "reshaped": ("select 1 as id, 1 as n, 1 as old", "select 1 as id, '1' as n, 1 as new_one"),
    "unrelated": ("select 1 as a", "select b from unnest([1, 2]) as b"),
    "denied": ("select 1 as id", "select 2 as id"),
    "added": (None, "select 1 as id"),
}


def summary(root, *arguments):
    return run(sys.executable, "kit/ci/differences.py", *arguments, cwd=root, env={"PYTHONUTF8": "1"}).stdout


@pytest.fixture(scope="module")
def compared(start_project):
    """Each model's cells in the summary."""
    shop = start_project()
    edit(shop.root / "profiles.yml", '"shop_local"', "\"{{ env_var('STAND_IN', 'shop') }}\"")
    shop.write("models/keys.yml", KEYS)
    for dataset in ("shop", "shop_ci_1"):
        shop.query(f"create schema {dataset}")
    for name, sides in TABLES.items():
        has_key = name in ("configured", "repeated", "reshaped")
        shop.write(f"models/{name}.sql", "{{ config(unique_key='id') }}" * has_key + "select 1")
        for dataset, sql in zip(("shop", "shop_ci_1"), sides, strict=True):
            if sql:
                shop.query(f"create table {dataset}.{name} as {sql}")
    run_dbt(shop.root, "parse", "--write-json", "--target-path=production", env=shop.environment)
    request = {"STAND_IN": "shop_ci_1", "DBT_CI_ID": "1", "DBT_CI_COMPARE": "1"}
    options = ["--state=production", "--log-format=json", "--log-path=compare", "--target=local"]
    with shop.relay(lambda request: request.node == "denied" and 403), pytest.MonkeyPatch.context() as patch:
        for name, value in (shop.environment | request).items():
            patch.setenv(name, value)
        run("dbt", "clone", *options, cwd=shop.root, check=False)
    text = summary(shop.root, "production", "compare")
    assert "example.com" not in text and "sources have changed" in text
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line.startswith("| `")]
    return {name.strip("`"): cells for name, *cells in rows}


@pytest.mark.parametrize("model", KEYED)
def test_with_a_key_it_counts_the_changed_rows_and_columns(compared, model):
    changes = [[name for name in CHOICES if BEFORE[id][name] != AFTER[id][name]] for id in BEFORE.keys() & AFTER.keys()]
    counts = Counter(name for names in changes for name in names)
    details = ", ".join(f"`{name}` changed in {counts[name]}" for name in CHOICES)
    assert compared[model] == ["2", "3", str(sum(map(bool, changes))), details]


def test_without_a_key_that_is_unique_a_changed_row_is_removed_and_added(compared):
    same = sum(AFTER.get(id) == row for id, row in BEFORE.items())
    assert compared["keyless"] == [str(len(AFTER) - same), str(len(BEFORE) - same), "no key", ""]
    assert compared["repeated"] == ["2", "0", "no key", ""]


def test_it_names_changed_columns_and_ignores_audit_columns(compared):
    assert compared["reshaped"] == ["0", "0", "1", "`n` changed in 1, `new_one` added, `old` removed, `n` retyped"]
    assert compared["unrelated"] == ["1", "0", "no key", "`b` added, `a` removed"]
    assert "restamped" not in compared


def test_a_new_model_and_one_that_cannot_be_read_say_so(compared):
    assert compared["added"][-1] == "New model"
    assert "Could not be compared" in compared["denied"][-1]


def test_a_comparison_that_did_not_run_is_not_one_with_no_difference(root):
    (root / "none.json").touch()
    (root / "same.json").write_text(json.dumps({}), encoding="utf-8")
    assert "could not run" in summary(root, "production", "nowhere")
    assert "could not run" in summary(root, "samples", "none.json")
    assert "No model differs" in summary(root, "samples", "same.json")
