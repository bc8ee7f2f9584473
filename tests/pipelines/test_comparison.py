"""CI's comparison with production, in SQL, and that of `dbt-local diff`, in Python. Both must pass the same cases."""

import json
import random
import sys

import pytest

from project_tools.local.diff.building import Outcome
from project_tools.local.diff.comparing import difference
from project_tools.local.diff.report import as_json
from project_tools.local.rows import read
from project_tools.local.runner.manifest import nodes_of
from support.dbt_project import run_dbt
from support.repository import edit, run

pytestmark = pytest.mark.xdist_group("comparison")

# For each column, values that all differ. Each value has one or more spellings.
VALUES = {
    "order": [["'ito@example.com'"], ["'ITO@example.com'"], ["''"], ["'null'"], ["cast(null as string)"]],
    "値": [["cast('nan' as float64)"], ["0.3", "0.1 + 0.2"], ["0.0", "-0.0"], ["cast(null as float64)"], ["0.3000001"]],
    "list": [["['a', 'b']"], ["['b', 'a']"], ["""['a", "b']"""], ["['a, b']"], ["array<string>[]"]],
    "part": [
        ["struct(1 as a, [0.3] as b)", "struct(1 as a, [0.1 + 0.2] as b)"],
        ["struct(cast(null as int64) as a, array<float64>[] as b)"],
        ["cast(null as struct<a int64, b array<float64>>)"],
    ],
    "parts": [["[struct(b'a' as c)]"], ["[struct(b'\\xff' as c)]"], ["[struct(cast(null as bytes) as c)]"]],
    "extra": [
        ["""json '{"a": 1, "b": [2]}'""", """json '{"b":[2],"a":1}'"""],
        ["json '1'"],
        ["""json '"1"'"""],
        ["json 'null'"],
        ["cast(null as json)"],
    ],
}
NOTHING = {"rows_added": 0, "rows_removed": 0, "rows_changed": None, "columns_changed": {}} | {
    f"columns_{what}": [] for what in ("added", "removed", "retyped")
}


def random_case(chance, settings, has_key):
    """Random rows, and the counts that a model in Python gives. There, a cell is the number of its value."""

    def row(id):
        return {"id": id, **{name: chance.randrange(len(values)) for name, values in VALUES.items()}}

    def as_sql(rows):
        cells = (", ".join(f"{chance.choice(VALUES[name][row[name]])} as `{name}`" for name in VALUES) for row in rows)
        return " union all ".join(f"select {row['id']} as id, {text}" for row, text in zip(rows, cells, strict=True))

    before = [row(id) for id in range(24)]
    after = [{name: chance.choice([old[name]] * 4 + [new]) for name, new in row(old["id"]).items()} for old in before]
    after = chance.sample(after, 21) + [row(30), row(31)]
    if has_key:
        pairs = [(old, new) for old in before for new in after if old["id"] == new["id"]]
        by_column = {name: sum(old[name] != new[name] for old, new in pairs) for name in VALUES}
        counts = {"rows_added": 2, "rows_removed": 3, "rows_changed": sum(old != new for old, new in pairs)}
        counts["columns_changed"] = {name: count for name, count in by_column.items() if count}
    else:
        before, after = before + chance.choices(before, k=5), after + chance.choices(before, k=5)
        left = list(before)
        for same in after:
            if same in left:
                left.remove(same)
        counts = {"rows_removed": len(left), "rows_added": len(after) - (len(before) - len(left))}
    return settings, as_sql(before), as_sql(after), counts


def audited(author):
    names = ["updated_by", "model_created_date", "model_updated_date", "dbt_created_at", "dbt_updated_at"]
    return f"select 1 as id, '{author}' as created_by, " + ", ".join(f"'{author}' as {name}" for name in names)


# The columns a and b are a key only together.
TWO_SIDES = [
    f"select * from unnest([struct(1 as id, 1 as a, 1 as b, {n} as n), (2, 1, 2, 0), (3, 2, 2, 0)])" for n in "56"
]
CHANGED = {"rows_changed": 1, "columns_changed": {"n": 1}}
REPLACED = {"rows_added": 1, "rows_removed": 1}
CHANCE = random.Random(7)
# Each is a model's YAML, its rows before and after, and the differences.
CASES = {
    "random_keyed": random_case(CHANCE, "config: {unique_key: id}", has_key=True),
    "random_keyless": random_case(CHANCE, "", has_key=False),
    "key_repeats": random_case(CHANCE, "config: {unique_key: id}", has_key=False),
    "key_with_comma": ("config: {unique_key: 'a, `B`'}", *TWO_SIDES, CHANGED),
    "constrained": ("constraints: [{type: primary_key, columns: [ID]}]", *TWO_SIDES, CHANGED),
    "constrained_column": ("columns: [{name: id, constraints: [{type: primary_key}]}]", *TWO_SIDES, CHANGED),
    "later_key": (
        "config: {unique_key: [absent]}, columns: [{name: a, data_tests: [unique]}, {name: id, data_tests: [unique]}]",
        *TWO_SIDES,
        CHANGED,
    ),
    "combination": (
        "data_tests: [{unique_combination_of_columns: {arguments: {combination_of_columns: [a, b]}}}]",
        *TWO_SIDES,
        CHANGED,
    ),
    "partly_unique": ("columns: [{name: id, data_tests: [{unique: {config: {where: a = 1}}}]}]", *TWO_SIDES, REPLACED),
    "only_a_key": ("config: {unique_key: id}", "select 1 as id", "select 2 as ID", REPLACED | {"rows_changed": 0}),
    "restamped": ("", audited("ana"), audited("ben"), {}),
    "newly_audited": ("", "select 1 as id", audited("ana"), {}),
    "own_author": ("", "select 'ana' as created_by", "select 'ben' as created_by", REPLACED),
    "reshaped": (
        "config: {unique_key: id}",
        "select 1 as id, 1 as n, 2 as total, 3 as text, 1 as Old",
        "select 1 as id, '1' as n, numeric '2.0' as Total, '03' as text, 1 as Tax",
        {"rows_changed": 1, "columns_changed": {"text": 1}}
        | {"columns_added": ["Tax"], "columns_removed": ["Old"], "columns_retyped": ["n", "Total", "text"]},
    ),
    "unrelated": (
        "",
        "select 1 as a",
        "select b from unnest([1, 2]) as b",
        {"rows_added": 1, "columns_added": ["b"], "columns_removed": ["a"]},
    ),
}
ONLY_IN_CI = {"denied": ("", "select 1 as id", "select 2 as id", None), "added": ("", None, "select 1 as id", None)}


def summary(root, *arguments):
    return run(sys.executable, "kit/ci/differences.py", *arguments, cwd=root, env={"PYTHONUTF8": "1"}).stdout


@pytest.fixture(scope="module")
def shop(start_project):
    """Production is the dataset `shop`, and the request's is `shop_ci_1`."""
    shop, models = start_project(), CASES | ONLY_IN_CI
    edit(shop.root / "profiles.yml", '"shop_local"', "\"{{ env_var('STAND_IN', 'shop') }}\"")
    shop.write("models/keys.yml", "models:\n" + "".join(f"- {{name: {n}, {case[0]}}}\n" for n, case in models.items()))
    shop.write(
        "macros/ours.sql", "{% test unique_combination_of_columns(model, combination_of_columns) %}{% endtest %}"
    )
    for dataset in ("shop", "shop_ci_1"):
        shop.query(f"create schema {dataset}")
    for name, (_, *sides, _) in models.items():
        shop.write(f"models/{name}.sql", "select 1")
        for dataset, sql in zip(("shop", "shop_ci_1"), sides, strict=True):
            if sql:
                shop.query(f"create table {dataset}.{name} as {sql}")
    return shop


@pytest.fixture(scope="module")
def manifest(shop):
    return run_dbt(shop.root, "parse", "--write-json", "--target-path=production", env=shop.environment).result


@pytest.fixture(scope="module")
def logged(shop, manifest):
    """What the macro logs for each model."""
    request = {"STAND_IN": "shop_ci_1", "DBT_CI_ID": "1", "DBT_CI_COMPARE": "1"}
    options = ["--state=production", "--log-format=json", "--log-path=compare", "--target=local"]
    with shop.relay(lambda request: request.node == "denied" and 403), pytest.MonkeyPatch.context() as patch:
        for name, value in (shop.environment | request).items():
            patch.setenv(name, value)
        done = run("dbt", "clone", *options, cwd=shop.root, check=False)
    events = [json.loads(line) for line in done.stdout.splitlines() if '"differences: ' in line]
    return {e["data"]["node_info"]["node_name"]: json.loads(e["info"]["msg"].split(": ", 1)[1]) for e in events}


@pytest.mark.parametrize("name", CASES)
def test_the_macro_and_diff_give_the_same_right_answer(shop, manifest, logged, name):
    sides = (read(shop.warehouse, ("local-project", dataset, name)) for dataset in ("shop", "shop_ci_1"))
    found = difference(*sides, nodes_of(manifest)[f"model.shop.{name}"].keys)
    in_python = json.loads(as_json(Outcome("", 1, {name: found})))[name]

    assert logged[name] == in_python == NOTHING | CASES[name][-1]


def test_the_summary_has_names_and_counts_and_says_what_is_new_or_cannot_be_read(shop, logged):
    text = summary(shop.root, "production", "compare")
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line.startswith("| `")]
    cells = {name.strip("`"): rest for name, *rest in rows}

    assert "example.com" not in text and "sources have changed" in text
    assert cells["constrained"] == ["0", "0", "1", "`n` changed in 1"]
    assert cells["unrelated"] == ["1", "0", "no key", "`b` added, `a` removed"]
    assert "restamped" not in cells
    assert cells["added"][-1] == "New model"
    assert "Could not be compared" in cells["denied"][-1]


def test_a_comparison_that_did_not_run_is_not_one_with_no_difference(root):
    (root / "none.json").touch()
    (root / "same.json").write_text(json.dumps({}), encoding="utf-8")
    assert "could not run" in summary(root, "production", "nowhere")
    assert "could not run" in summary(root, "samples", "none.json")
    assert "No model differs" in summary(root, "samples", "same.json")
