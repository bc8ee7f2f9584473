"""dbt-add audit, on models as teams write them."""

import os
from types import SimpleNamespace
from unittest import mock

import pytest

from project_tools.add.wrapping import AUDIT_COLUMNS
from support.commands import day, dbt_add, findings
from support.repository import commit_all, contents, edit, git

pytestmark = pytest.mark.xdist_group("add audit")

ROWS = "select id, 'x' as name from unnest([1, 2]) as id"
DIMENSION = "{{ config(materialized='table', unique_key='id') }}\n-- Why\n{{ snapshot_dimension('kept') }}\n"
WRAPPED = {
    "plain": ROWS,
    "own_ctes": (
        f'-- Why\n{{{{ config(\n  post_hook="select {{{{ max_of(1) }}}}"\n) }}}}\n'
        f"with final as ({ROWS})\nselect * from final\n"
    ),
    "ordered": f"{{{{ config(materialized='table') }}}}\r\n{ROWS}\r\norder by id desc\r\nlimit 1 -- the last; only",
    "unioned": f"({ROWS}) union all select 3, '''a\n  b;'''\n{{# the end #}}",
    "merged": f"{{{{ config(materialized='incremental', unique_key='id') }}}}\n{ROWS}\n"
    "{% if is_incremental() %}\nwhere id >= (select min(id) from {{ this }})\n{% endif %}\n",
    "starred": "with parent as (select * from {{ ref('plain') }}) select parent.* from parent",
    "worded": "{% set note = 'snapshot_history; with recursive' %}" + ROWS,
    "contracted": f"{{{{ config(materialized='table') }}}}\n{ROWS}",
}
SKIPPED = {
    "recursive": ("with recursive n as (select 1 as i) select * from n", "WITH RECURSIVE"),
    "made_recursive": ("{{ counting() }} select * from n", "WITH RECURSIVE"),
    "unseen": ("{% if graph.nodes %}{% endif %} select 1 as created_by", "column created_by"),
    "unseen_half": ("select 1 as id", "unseen_whole may have it in a union"),
    "semicolon": ("select 1 as id;", "semicolon"),
    "authored": ("select 1 as id, 'clerk' as Created_By", "column created_by"),
    "strict": ("{{ config(materialized='incremental', on_schema_change='fail') }} select 1 as id", "on_schema_change"),
    "swallowing": ("{% if true %} select 1 as id -- one\n{%- endif -%}", "Remove the `-`"),
    "recorded": ("select 1 as id", "the snapshot kept would store"),
    "over_snapshot": ("select * from {{ ref('kept') }}", "column dbt_updated_at"),
    "all_versions": ("with d as ({{ snapshot_dimension('kept') }}) select * from d", "List the columns"),
    "over_dimension": ("select * from {{ ref('dimension') }}", "column dbt_updated_at"),
    "parent": ("select 1 as id", "outside would get the new columns"),
    "half": ("select 1 as id", "whole has it in a union"),
}


def commit_as(root, name, time):
    with mock.patch.dict(os.environ, GIT_AUTHOR_NAME=name, GIT_AUTHOR_DATE=time):
        commit_all(root)


@pytest.fixture(scope="module")
def story(start_project):
    project = start_project()
    root, marts = project.root, project.root / "models/marts"
    project.write("macros/ours.sql", "{% macro max_of(n) %}{{ n }}{% endmacro %}")
    project.write("macros/more.sql", "{% macro counting() %}with recursive n as (select 1 as i){% endmacro %}")
    project.write(
        "models/staging/unseen_whole.sql",
        "{% if graph.nodes %}{% endif %} select 1 as id union all select * from {{ ref('unseen_half') }}",
    )
    for name, sql in (WRAPPED | {name: sql for name, (sql, _) in SKIPPED.items()}).items():
        project.write(f"models/marts/{name}.sql", sql)
    project.write("models/staging/outside.sql", "select * from {{ ref('parent') }}")
    project.write(
        "models/staging/whole.sql", "select id from (select 1 as id union all select * from {{ ref('half') }})"
    )
    project.write("models/marts/dimension.sql", DIMENSION)
    project.write(
        "models/marts/counted.sql", "with d as ({{ snapshot_dimension('kept') }}) select count(*) as n from d"
    )
    project.write("snapshots/kept.sql", "{% snapshot kept %}select * from {{ ref('recorded') }}{% endsnapshot %}")
    project.write(
        "models/marts/contracted.yml",
        "models:\n- name: contracted  # ours\n  config: {contract: {enforced: true}}\n  columns:\n"
        "  - {name: id, data_type: int64}\n  - {name: name, data_type: string}\n",
    )
    (marts / "own_ctes.sql").rename(marts / "earlier_name.sql")
    commit_as(root, 'Ana "A" O\'Hara', "2023-03-01T20:00:00Z")
    edit(marts / "earlier_name.sql", "Why", "The reason")
    commit_as(root, "佐藤", "2024-05-06T01:00:00Z")
    git(root, "mv", "models/marts/earlier_name.sql", "models/marts/own_ctes.sql")
    commit_as(root, "Mover", "2025-01-01T00:00:00Z")
    git(root, "config", "user.name", "Cho")
    project.write("models/marts/uncommitted.sql", ROWS)

    def build():
        project.dbt("run", "--select", *WRAPPED, "uncommitted")
        return {name: project.rows(f"shop_local.{name}") for name in [*WRAPPED, "uncommitted"]}

    before, files = build(), contents(root / "models")
    said = dbt_add(root, "audit", "models/marts", exit_code=1)
    return SimpleNamespace(root=root, before=before, files=files, said=said, after=build())


@pytest.mark.parametrize("name", WRAPPED)
def test_a_model_gives_its_earlier_rows_and_the_six_columns(story, name):
    assert [list(row) for row in story.after[name]] == [["id", "name", *AUDIT_COLUMNS]] * len(story.before[name])
    assert [{"id": row["id"], "name": row["name"]} for row in story.after[name]] == story.before[name]
    assert all(row["dbt_created_at"] for row in story.after[name])
    now = (story.root / f"models/marts/{name}.sql").read_bytes()
    assert all(line in now for line in story.files[f"marts/{name}.sql"].splitlines())
    assert now.count(b"\r\n") in (0, now.count(b"\n"))


def test_authors_and_dates_come_from_git_through_a_rename(story):
    def stamp(name):
        return [str(story.after[name][0][column]) for column in list(AUDIT_COLUMNS)[:4]]

    assert stamp("own_ctes") == ['Ana "A" O\'Hara', "佐藤", "2023-03-02", "2024-05-06"]
    assert stamp("uncommitted") == ["Cho", "Cho", day(), day()]


@pytest.mark.parametrize("name", SKIPPED)
def test_a_model_that_is_not_safe_to_wrap_is_left_with_the_reason(story, name):
    [line] = [line for line in story.said.splitlines() if f"{os.sep}{name}.sql: SKIPPED" in line]
    assert SKIPPED[name][1] in line
    assert contents(story.root / "models")[f"marts/{name}.sql"] == story.files[f"marts/{name}.sql"]


def test_a_dimension_needs_no_audit_and_a_model_that_selects_from_the_macro_gets_one(story):
    models = contents(story.root / "models")
    assert "dimension.sql: needs no dbt_audit" in story.said and models["marts/dimension.sql"].decode() == DIMENSION
    assert b"dbt_audit(" in models["marts/counted.sql"]


def test_the_result_needs_no_new_stamp_and_a_second_run_changes_nothing(story):
    assert {(path, rule) for path, _, rule in findings(story.root, "--base", "main")} == {
        (f"models/marts/{name}.sql", "missing-audit") for name in SKIPPED
    }
    before = contents(story.root / "models")
    assert "Files written: 0" in dbt_add(story.root, "audit", "models/marts", exit_code=1)
    assert "holds no SQL model" in dbt_add(story.root, "audit", "macros", exit_code=2)
    assert contents(story.root / "models") == before
