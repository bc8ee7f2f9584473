"""`dbt-local diff`."""

import json
import shutil

import pytest

from project_tools.errors import ToolError
from project_tools.local.diff.base import base_commit
from support.commands import audited_model
from support.repository import commit_all, contents, edit, git, run, write

pytestmark = pytest.mark.xdist_group("diff")

NOTHING = {"rows_added": 0, "rows_removed": 0, "rows_changed": None, "columns_changed": {}} | {
    f"columns_{what}": [] for what in ("added", "removed", "retyped")
}


@pytest.fixture(scope="module")
def compared(rendered, tmp_path_factory):
    """The project is in a subfolder. Its branch has a commit and uncommitted work, and main has moved on."""
    repository = tmp_path_factory.mktemp("diff")
    root = rendered(repository / "分析 shop")
    models = {
        "keyed": [f"{{{{ config(unique_key='id') }}}} select 1 as id, {n} as n" for n in (1, 2)],
        "audited": [audited_model(), audited_model(updated_by='"@cho"', updated_date='"2024-03-05"')],
        "authors": ["select 'ana' as created_by", "select 'ben' as created_by"],
        "timed": ["select current_timestamp() as now", "select  current_timestamp() as now"],
        "child": ["select * from {{ ref('authors') }}"] * 2,
        "rated": ["{{ config(materialized='ephemeral') }} select {{ rate() }} as rate"] * 2,
        "coded": ["select * from {{ ref('codes') }}"] * 2,
        "unaffected": ["select rand() as chance"] * 2,
        "sampled": ["select age from {{ source('example', 'customers') }}" + end for end in ("", " where true")],
        "broken": ["select 1 as id", "select\nnope"],
        "after_broken": ["select * from {{ ref('broken') }}"] * 2,
        "cloudy": [f"{{{{ config(tags='bigquery_only') }}}} select st_geogpoint(1, {n}) as place" for n in (1, 2)],
        "gone": ["select 1 as id", None],
        "come": [None, "select 1 as id"],
    }

    def write_side(side):
        shutil.rmtree(root / "models/lab", ignore_errors=True)
        for name, pair in models.items():
            if pair[side]:
                write(root / f"models/lab/{name}.sql", pair[side])
        write(root / "seeds/codes.csv", f"code\n{side + 5}\n")

    write_side(0)
    write(root / "macros/rate.sql", "{% macro rate() %}8{% endmacro %}")
    commit_all(repository)
    git(repository, "branch", "work")
    write(root / "models/later.sql", "select 1 as id")
    commit_all(repository)
    git(repository, "switch", "work")
    edit(root / "macros/rate.sql", "8", "10")
    commit_all(repository)
    write_side(1)
    edit(root / "samples/example/customers.csv", ",30,", ",31,")

    files = contents(repository)
    done = run("dbt-local", "diff", "--format", "json", cwd=root / "models", check=False)
    assert contents(repository) == files and done.returncode == 1, done.stderr
    return json.loads(done.stdout), done.stderr


def test_a_change_reaches_through_models_macros_and_seeds_but_not_audit_columns_samples_or_the_clock(compared):
    one_row = NOTHING | {"rows_added": 1, "rows_removed": 1}
    assert compared[0] == {
        **dict.fromkeys(["authors", "child", "rated", "coded"], one_row),
        "keyed": NOTHING | {"rows_changed": 1, "columns_changed": {"n": 1}},
        "come": NOTHING | {"status": "new", "rows_added": 1, "columns_added": ["id"]},
        "gone": NOTHING | {"status": "deleted", "rows_removed": 1, "columns_removed": ["id"]},
        **dict.fromkeys(["broken", "after_broken"], {"status": "failed"}),
    }


def test_what_was_not_compared_is_named_with_the_reason(compared):
    assert "after_broken, broken: not compared\n  In the working tree, models/lab/broken.sql:2:" in compared[1]
    assert "do not run locally or by default: cloudy" in compared[1]


def test_a_base_that_cannot_be_found_is_refused(tmp_path):
    with pytest.raises(ToolError, match="no git repository"):
        base_commit(tmp_path, None)
    commit_all(tmp_path)
    git(tmp_path, "branch", "--move", "trunk")
    for ref, words in [(None, "Name a commit with --base"), ("--all", "knows no commit"), ("", "knows no commit")]:
        with pytest.raises(ToolError, match=words):
            base_commit(tmp_path, ref)
