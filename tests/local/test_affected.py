"""One edit of each kind that dbt reads. `diff` must report just what two whole builds show."""

import json
import random
import re
import shutil

import pytest

from project_tools.errors import ToolError
from project_tools.local.diff.base import write_files
from project_tools.local.runner.process import DbtProcess
from project_tools.local.warehouse import Warehouse
from project_tools.project.files import Project
from support.dbt_project import DbtProject
from support.repository import commit_all, edit, run, write

pytestmark = pytest.mark.xdist_group("affected")

TABLE = "{{ config(materialized='table', MORE) }}"
SOURCES = """
sources:
  - name: raw
    tables:
      - {name: renamed, columns: [{name: «old_name|new_name», data_type: int64}]}
      - {name: widened, columns: [{name: id, data_type: int64}, «|{name: more, data_type: int64}»]}
      - {name: noted, config: {meta: {n: «N»}}, columns: [{name: id, data_type: int64}]}
"""
# «a|b» is an edit, and «N» is the edit of a random number. Each edit must change its model's rows by itself.
FILES = {
    "models/sql.sql": "select «N» as n",
    "models/child.sql": "select n from {{ ref('sql') }}",
    "models/column_meta.sql": "select {{ model.columns.n.config.meta.n if execute }} as n",
    "models/column_meta.yml": "models: [{name: column_meta, columns: [{name: n, config: {meta: {n: «N»}}}]}]",
    "models/column_order.sql": "select '{{ model.columns | join }}' as n",
    "models/column_order.yml": "models: [{name: column_order, columns: [{name: «a|b»}, {name: «b|a»}]}]",
    "models/documented.sql": "select '{{ model.description }}' as n",
    "models/documented.yml": """models: [{name: documented, description: "{{ doc('text') }}"}]""",
    "models/text.md": "{% docs text %}«N»{% enddocs %}",
    "models/large_seed.sql": "select sum(n) as n from {{ ref('large') }}",
    "seeds/large.csv": "n,filler\n«N»,a\n" + f"0,{'x' * 50_000}\n" * 22,
    "models/typed_seed.sql": "select code from {{ ref('codes') }}",
    "seeds/codes.csv": "code\n007\n",
    "seeds/codes.yml": "seeds: [{name: codes, config: {column_types: {code: «int64|string»}}}]",
    "models/arguments.sql": "select {{ function('minus') }}(5, 3) as n",
    "functions/minus.sql": "a - b",
    "functions/minus.yml": "functions: [{name: minus, returns: {data_type: int64}, "
    "arguments: [{name: «a|b», data_type: int64}, {name: «b|a», data_type: int64}]}]",
    "models/nested.sql": "select {% if execute %}{{ outer() }}{% endif %} as n",
    "macros/outer.sql": "{% macro outer() %}{{ adapter.dispatch('inner')() }}{% endmacro %}",
    "macros/inner.sql": "{% macro bigquery__inner() %}«N»{% endmacro %}",
    "models/computed.sql": "select {{ context['far' ~ '_away']() }} as n",
    "models/subscript.sql": "select {{ shop['far' ~ '_away']() }} as n",
    "models/dispatched.sql": "{% set name = 'far' ~ '_away' %} select {{ adapter.dispatch(name)() }} as n",
    "macros/far.sql": "{% macro far_away() %}«N»{% endmacro %} {% macro default__far_away() %}«N»{% endmacro %}",
    "models/hooked.sql": TABLE.replace("MORE", "post_hook='{{ stamp(this) }}'") + "select 0 as n",
    "macros/stamp.sql": "{% macro stamp(table) %}update {{ table }} set n = «N» where true{% endmacro %}",
    "models/own_kind.sql": "{{ config(materialized='ours') }} select 0 as n",
    "macros/ours.sql": "{% materialization ours, default %}{% call statement('main') %}"
    "create table {{ this }} as select «N» as n{% endcall %}{{ return({'relations': []}) }}{% endmaterialization %}",
    "models/packaged.sql": "select {{ common.rate() }} as n",
    "../common/macros/rate.sql": "{% macro rate() %}«N»{% endmacro %}",
    "../common/dbt_project.yml": "name: common",
    "packages.yml": "packages: [{local: ../common}]",
    "models/from_graph.sql": "select {{ graph.sources['source.shop.raw.noted'].config.meta.n if execute }} as n",
    "models/sources.yml": SOURCES,
    "models/renamed.sql": "select «old_name|new_name» from {{ source('raw', 'renamed') }}",
    "samples/raw/renamed.csv": "«old_name|new_name»\n1\n",
    "models/widened.sql": "select * from {{ source('raw', 'widened') }}",
    "samples/raw/widened.csv": "«id|id,more»\n«1|1,2»\n",
    # These two keep their rows, and the second is not even built.
    "models/reworded.sql": "select «2|1 + 1» as n",
    "models/untouched.sql": "select {{ steady() }} as inner_value, 'graph' as context",
    "macros/steady.sql": "{% macro steady() %}1{% endmacro %}",
}


def write_side(root, side):
    chance = random.Random(32)

    def chosen(edit):
        return str(chance.sample(range(1, 100), 2)[side]) if edit[1] == "N" else edit[1].split("|")[side]

    for name, text in FILES.items():
        write(root / name, re.sub("«(.*?)»", chosen, text))


def whole_build(root, folder):
    with Warehouse(folder) as warehouse:
        project = DbtProject(root, warehouse)
        project.load_samples()
        built = project.dbt("build", "--no-partial-parse").nodes
        models = [name for name, result in built.items() if result.node.resource_type == "model"]
        return {name: project.rows(f"shop_local.{name}") for name in models}


@pytest.fixture(scope="module")
def shop(rendered, tmp_path_factory):
    """The edits are not committed. It comes with each model's rows before and after them."""
    folder = tmp_path_factory.mktemp("affected")
    root = rendered(folder / "repository/shop", examples=False)
    shutil.rmtree(root / "kit/tests/macros")
    write_side(root, 0)
    run("dbt-local", "deps", cwd=root)
    commit_all(root.parent)
    before = whole_build(root, folder / "before")
    write_side(root, 1)
    return root, before, folder


def test_diff_reports_just_the_models_that_two_whole_builds_show_to_differ(shop):
    root, before, folder = shop

    done = run("dbt-local", "diff", "--format", "json", cwd=root)

    after, entries = whole_build(root, folder / "after"), json.loads(done.stdout)
    assert set(entries) == {name for name in before if before[name] != after[name]}
    assert set(before) - set(entries) == {"reworded", "untouched"}
    assert (entries["renamed"]["columns_removed"], entries["renamed"]["columns_added"]) == (["old_name"], ["new_name"])
    assert entries["widened"]["columns_added"] == ["more"]
    assert "renamed, retyped or removed: raw.renamed\n" in done.stderr


def test_an_edit_reaches_all_models_only_if_it_can_change_them_all(shop, tmp_path):
    root = shutil.copytree(shop[0].parent, tmp_path / "copy", symlinks=True) / "shop"
    edit(
        root / "dbt_project.yml", "\nvars:\n", """\non-run-start: ["{{ prepare() }}"]\nvars:\n  v: "{{ in_var() }}"\n"""
    )
    write(root / "macros/run.sql", "{% macro prepare() %}{% endmacro %} {% macro in_var() %}1{% endmacro %}")
    with DbtProcess() as dbt:
        dbt.aim(root)
        codes = [dbt.parse(with_code=True).code]

        def reached(name, old, new):
            edit(root / name, old, new)
            codes.append(dbt.parse(with_code=True).code)
            return {id.split(".")[2] for id in codes[-1] if codes[-1][id] != codes[-2][id] and id.startswith("model.")}

        could_read_anything = {"computed", "subscript", "dispatched"}
        assert reached("models/sql.sql", "as n", "+ 1 as n") == {"sql"}
        assert reached("macros/inner.sql", "() %}", "() %}1") == {"nested", *could_read_anything}
        assert reached("models/sources.yml", "{n: ", "{n: 1") == {"from_graph", *could_read_anything}
        assert reached("macros/run.sql", "prepare() %}", "prepare() %} ") == set(shop[1])
        reached("kit/local_macros/grants.sql", "{% endmacro", "{{ steady() }}{% endmacro")
        assert reached("macros/steady.sql", "1", "2") == set(shop[1])
        assert reached("macros/run.sql", "%}1", "%}2") == set(shop[1])
        assert reached("dbt_packages/common/dbt_project.yml", "name: common", "name: common\nvars: {a: 1}") == set(
            shop[1]
        )


def test_a_local_package_that_was_installed_as_a_copy_is_the_bases_own_and_must_be_current(shop, tmp_path):
    root = shutil.copytree(shop[0].parent, tmp_path / "copy") / "shop"

    base = write_files(Project(root), "HEAD", tmp_path)

    committed = (base / "../common/macros/rate.sql").read_bytes()
    assert (base / "dbt_packages/common/macros/rate.sql").read_bytes() == committed
    assert (root / "dbt_packages/common/macros/rate.sql").read_bytes() != committed
    edit(root / "../common/macros/rate.sql", "() %}", "() %}1")
    with pytest.raises(ToolError, match="is an old copy of"):
        write_files(Project(root), "HEAD", tmp_path / "copy")
