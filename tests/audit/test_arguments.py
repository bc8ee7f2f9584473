"""What dbt_audit is given: text stays text, and a bad call or input is refused."""

import json

import pytest

from project_tools.local.session import advice_after_failure
from support.snapshots import pick

AUTHORS = [
    "O'Brien",
    "CORP\\taro",
    "ends in \\",
    'say "hi"',
    "{{ x }} {% y %}",
    "山田 太郎🙂",
    "a\nb\r\tc",
    "'); drop --",
    "",
]


def test_any_author_text_is_stored_exactly(project):
    for number, author in enumerate(AUTHORS):
        text = json.dumps(author, ensure_ascii=False)
        call = f"dbt_audit('final', {text}, {text}, '2024-2-29', '2024-2-29')"
        project.write(f"models/m{number}.sql", f"with final as (select 1 as id) {{{{ {call} }}}}")
    project.dbt("run")

    for number, author in enumerate(AUTHORS):
        assert pick(project.rows(f"shop_local.m{number}"), "created_by", "updated_by") == [(author, author)]


@pytest.fixture(scope="module")
def parsed_project(start_project):
    return start_project()


@pytest.mark.xdist_group("audit arguments")
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("'final', 'a', 'a', '2025-01-01'", "updated_date is missing"),
        ("'final', updated_by='a', created_date='2025-01-01', updated_date='2025-01-01'", "created_by is missing"),
        ("'final', 'a', 'a', '2025-02-29', '2025-03-01'", 'created_date "2025-02-29" is not a date'),
        ("'final', 'a', 'a', '2025-01-01', '2025-13-01'", 'updated_date "2025-13-01" is not a date'),
        ("'final', 'a', 'a', '2025-01-00', '2025-01-01'", '"2025-01-00" is not a date'),
        ("'final', 'a', 'a', '202-01-01', '2025-01-01'", '"202-01-01" is not a date'),
        ("'final', 'a', 'a', 2025-9-10, '2025-01-01'", "in quotes"),
    ],
)
def test_a_bad_call_fails_at_parse_time_and_names_the_model(parsed_project, arguments, words):
    parsed_project.write("models/orders.sql", f"with final as (select 1 as id) {{{{ dbt_audit({arguments}) }}}}")
    message = str(parsed_project.dbt("parse", check=False).exception)
    assert "dbt_audit in orders" in message
    assert words in message


def test_an_inputs_own_author_column_fails_the_build_and_is_explained(project):
    call = "{{ dbt_audit('final', 'a', 'a', '2025-01-01', '2025-01-01') }}"
    project.write("models/a_view.sql", f"with final as (select 1 as id, 'clerk' as created_by) {call}")
    project.write(
        "models/a_table.sql",
        f"{{{{ config(materialized='table') }}}} with final as (select 1 as id, 'clerk' as Updated_By) {call}",
    )

    run = project.dbt("run", check=False)

    assert "created_by" in run.errors["a_view"] and "updated_by" in run.errors["a_table"]
    assert project.tables("shop_local") == []
    assert ["Rename the column" in advice for advice in advice_after_failure(project.warehouse)] == [True]
