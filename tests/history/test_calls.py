"""Where the history macros may stand, and what they refuse."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from support.histories import FAR, Version, store
from support.snapshots import COLUMNS, Snapshots, day, pick

pytestmark = pytest.mark.xdist_group("history_calls")

CALLS = {
    "as_of": "{{ snapshot_as_of('NAME', run_started_at) }}",
    "calendar": "{{ snapshot_calendar('NAME', '2024-01-15', every='month') }}",
    "changes": "{{ snapshot_changes('NAME', prefix='x_') }}",
    "timeline": "{{ snapshot_timeline('NAME', 'empty', {'id': 'id'}, 'e_') }}",
    "dimension": (
        "{{ config(unique_key='id') }}"
        "{{ snapshot_dimension('NAME', joins=[{'snapshot': 'empty', 'on': {'id': 'id'}, 'prefix': 'e_'}]) }}"
    ),
    "joined": (
        "select t.id, v.name from (select 1 as id) as t {{ snapshot_join('NAME', "
        "'v', {'t.id': 'id'}, 'current_timestamp()') }}"
    ),
}
AT_PARSE_TIME = {
    "snapshot_as_of(ref('people'), 'now')": "without ref()",
    "snapshot_as_of('people', '2024-02-30')": "at is '2024-02-30'. Give it one of these",
    "snapshot_join('people', 'a b', 'x = y', 't')": "alias is 'a b'",
    "snapshot_join('people', 'v', 'id', 't')": "has no equality",
    "snapshot_join('people', 'v', 'x = y', 't', extend_first='no')": "extend_first is 'no'",
    "snapshot_calendar('people', '2024-02-30')": "start is '2024-02-30', which is not a date",
    "snapshot_calendar('people', '2024-02-02', '2024-02-01')": "is before start",
    "snapshot_calendar('people', '2024-02-01', every='year')": "every is 'year'",
    "snapshot_changes('people', time_zone='JST')": '"JST" is not a time zone',
    "snapshot_timeline('people', 'empty', 'id', 'e_')": "on is 'id'",
    "snapshot_timeline('people', 'empty', {'id': 'id'})": "other_prefix is",
    "versions_from_log(none, 'at')": "relation is None",
    "snapshot_latest('people', changed_since='2024-01-01')": "changed_since is '2024-01-01'. Give it SQL",
    "snapshot_latest('people', changed_since=\"'2024-01-01 10:00'\")": "Give it SQL for a TIMESTAMP",
    "snapshot_join('people', 'v', 'x = y', \"'2024-01-01 10:00'\")": "Give it one of these",
    "snapshot_dimension('people', columns=['a.b'])": "the names of whole columns",
    "snapshot_dimension('people', version_key='a b')": "version_key is 'a b'",
    "snapshot_dimension('people', joins=['empty'])": "joins is ['empty']",
    "snapshot_dimension('people', joins=[{'snapshot': 'empty', 'colums': []}])": "a join has 'colums'",
    "snapshot_dimension('people', joins=[{'snapshot': 'empty'}])": "on is None",
}
JOINING = "config(unique_key='id') ~ snapshot_dimension('people', joins=[{{'snapshot': {}}}])".format
AT_RUN_TIME = {
    "snapshot_timeline('people', 'empty', {'id': 'name'}, 'e_')": "on does not cover `id`",
    "snapshot_timeline('people', 'empty', {'nope': 'id'}, 'e_')": "on has nope",
    "snapshot_timeline('people', 'empty', {'id': 'id'}, '')": "Pass the argument other_prefix",
    "snapshot_changes('people_as_of')": "people_as_of is not a snapshot",
    "snapshot_history('inlined')": "inlined is ephemeral, so its columns cannot be looked up. Make it a view",
    "snapshot_as_of('inlined', run_started_at)": "inlined is ephemeral",
    "snapshot_changes('inlined')": "inlined is ephemeral",
    "snapshot_latest('people', changed_since=this)": "Set recorded_at: true in that snapshot's meta",
    "snapshot_latest('by_expression', changed_since=this)": "has no column dbt_recorded_at yet",
    "snapshot_latest('stock', changed_since=this)": "dbt's own snapshot does not write dbt_recorded_at",
    "snapshot_latest('people', known_at='2025-01-01')": "known_at needs to know when each row of people was written",
    "snapshot_latest('by_expression', known_at='2025-01-01')": "known_at needs a snapshot",
    "snapshot_dimension('people')": "Set config(unique_key='id')",
    "config(unique_key='version_key') ~ snapshot_dimension('people')": "Set config(unique_key='id')",
    "snapshot_dimension('people', ['nme'])": "columns has nme, which is not one of: id, name, updated_at",
    "config(unique_key='id') ~ snapshot_dimension('people', version_key='Name')": "has a column of that name",
    JOINING("'empty', 'on': {'name': 'name'}"): "swap the sides: make the dimension of empty, and join people",
    JOINING("'empty', 'on': {'id': 'id', 'name': 'name'}"): "on has `name`, which is not in the unique_key",
    JOINING("'empty', 'on': {'nope': 'id'}"): "on has nope",
    JOINING("'empty', 'on': {'id': 'id'}"): "adds a second column name. Give that join another prefix",
    JOINING("'by_expression', 'on': {'id': 'id'}"): "is an expression, so a join to it could multiply rows",
}
WITHOUT_A_ZONE = ["'2024-01-01 10:00:00'", '("2024-01-01")', "DATE '2024-01-01'", "current_date('Asia/Tokyo')"]
WITHOUT_A_ZONE += [
    "datetime(2024, 1, 1, 0, 0, 0)",
    "cast('2024-01-01' as date)",
    "2024-01-01 24:00",
    "２０２４年１月１日",
]
UNIT_TESTS = """
unit_tests:
  - name: two_snapshots
    model: people_timeline
    overrides:
      macros:
        describe_snapshot:
          people: {config: {unique_key: id}, columns: {id: INT64}}
          empty: {config: {unique_key: id}, columns: {id: INT64, name: STRING}}
    given:
      - {input: ref('people'), rows: [{id: 7, dbt_valid_from: "2024-01-01"}]}
      - {input: ref('empty'), rows: [{id: 7, name: x, dbt_valid_from: "2024-01-02"}]}
    expect:
      rows: [{e_name: null, valid_from: "2024-01-01 09:00:00"}, {e_name: x, valid_from: "2024-01-02 09:00:00"}]
  - name: a_join
    model: people_joined
    overrides: {macros: {describe_snapshot: {config: {unique_key: id}, columns: {id: INT64, name: STRING}}}}
    given: [{input: ref('people'), rows: [{id: 1, name: unit, dbt_valid_from: "2024-01-01"}]}]
    expect: {rows: [{name: unit, created_by: a}]}
  - name: a_dimension
    model: people_dimension
    overrides:
      macros:
        describe_snapshot:
          people: {config: {unique_key: id, updated_at: updated_at}, columns: {id: INT64, updated_at: TIMESTAMP}}
          empty: {config: {unique_key: id}, columns: {id: INT64, name: STRING}}
    given:
      - input: ref('people')
        rows:
          - {id: 7, updated_at: "2024-01-01", dbt_valid_from: "2024-01-01", dbt_valid_to: "2024-01-03"}
          - {id: 7, updated_at: "2024-01-03", dbt_valid_from: "2024-01-03"}
      - {input: ref('empty'), rows: [{id: 7, name: x, dbt_valid_from: "2024-01-02"}]}
    expect:
      rows: [{e_name: null, dbt_valid_from: "2024-01-01"}, {e_name: x, dbt_valid_from: "2024-01-02"}]
  - name: a_log
    model: logged
    overrides:
      macros: {describe_snapshot: {config: {unique_key: id}, columns: {id: INT64, name: STRING, updated_at: TIMESTAMP}}}
    given:
      - input: source('raw', 'people')
        rows: [{id: 1, name: a, updated_at: "2024-01-01"}, {id: 1, name: a, updated_at: "2024-01-02"}]
    expect: {rows: [{id: 1, dbt_valid_from: "2024-01-01", dbt_valid_to: null}]}
"""


@pytest.fixture(scope="module")
def shop(start_project):
    project = start_project()
    snapshots = Snapshots(project)
    for name, histories in [
        ("people", [[Version({"id": 1, "name": "a", "updated_at": day(1)}, day(1), None)]]),
        ("empty", []),
    ]:
        snapshots.add(name, [])
        store(project, name, COLUMNS, histories)
        for model, sql in CALLS.items():
            audited = f"with final as (\n{sql}\n)\n{{{{ dbt_audit('final', 'a', 'a', '2025-01-01', '2025-01-01') }}}}"
            project.write(f"models/{name}_{model}.sql", audited.replace("NAME", name))
    project.write(
        "models/logged.sql",
        "{{ config(unique_key='id') }}{{ versions_from_log(source('raw', 'people'), 'updated_at') }}",
    )
    for name, config in {
        "inlined": "materialized='ephemeral', unique_key='id'",
        "by_expression": "unique_key='id + 1', meta={'recorded_at': true}",
        "stock": "unique_key='id', meta={'recorded_at': true, 'stock_snapshot': true}",
    }.items():
        project.write(f"models/{name}.sql", f"{{{{ config({config}) }}}} select * from {{{{ ref('people') }}}}")
    ends = "unnest([datetime '0001-01-01', '9999-12-31 23:59:59.999999']) as d"
    project.write("models/ends.sql", f"select {{{{ from_local_datetime('d') }}}} as t from {ends}")
    for number, call in enumerate(AT_RUN_TIME):
        project.write(f"models/wrong_{number}.sql", f"{{{{ {call} }}}}")
    for number, at in enumerate(WITHOUT_A_ZONE):
        # Only while it runs, since one error while parsing would hide the others.
        call = f"snapshot_as_of('people', {at!r} if execute else 'now')"
        project.write(f"models/zoneless_{number}.sql", f"{{{{ {call} }}}}")
    project.errors = project.dbt("run", check=False).errors
    return project


def test_each_works_in_a_cte_before_dbt_audit_and_on_an_empty_snapshot(shop):
    today = datetime.now(ZoneInfo("Asia/Tokyo"))
    counts = {model: [len(shop.rows(f"shop_local.{name}_{model}")) for name in ("people", "empty")] for model in CALLS}
    months = (today.year - 2024) * 12 + today.month
    assert counts == dict.fromkeys(CALLS, [1, 0]) | {"calendar": [months, 0], "joined": [1, 1]}
    assert pick(shop.rows("shop_local.people_changes"), "x_change_type", "created_by") == [("insert", "a")]
    assert pick(shop.rows("shop_local.ends"), "t") == [(datetime.min.replace(tzinfo=FAR.tzinfo),), (FAR,)]


def test_none_adds_a_job_and_every_join_has_an_equality_on_the_key(shop):
    with shop.relay() as relay:
        shop.dbt("run", "--select", *(f"people_{model}" for model in CALLS), "logged")
    sent = {statement.node: statement.sql for statement in relay.statements}
    assert len(sent) == len(relay.statements) == len(CALLS) + 1
    assert re.search(r"on dbt_first.`id` = dbt_other.`id`\s+and", sent["people_timeline"])
    assert re.search(r"on dbt_first.`id` = dbt_other.`id`\s+and", sent["people_dimension"])
    assert re.search(r"on t.id = v.`id`\s+and", sent["people_joined"])


def test_they_can_be_unit_tested(shop):
    shop.write("models/unit.yml", UNIT_TESTS)
    assert [node.status for node in shop.dbt("test", "--select", "test_type:unit").nodes.values()] == ["pass"] * 4


def test_an_argument_that_does_not_fit_the_snapshot_is_refused_by_name(shop):
    assert len(shop.errors) == len(AT_RUN_TIME) + len(WITHOUT_A_ZONE)
    for number, words in enumerate(AT_RUN_TIME.values()):
        assert words in shop.errors[f"wrong_{number}"]


def test_a_time_that_bigquery_would_read_as_utc_or_reject_is_refused_with_the_right_forms(shop):
    for number, at in enumerate(WITHOUT_A_ZONE):
        assert "'2026-03-31 10:00' for that time in Asia/Tokyo" in shop.errors[f"zoneless_{number}"], at


@pytest.mark.parametrize("call", AT_PARSE_TIME)
def test_a_wrong_argument_is_refused_by_name_at_parse_time(shop, call):
    shop.write("models/wrong.sql", f"{{{{ {call} }}}}")
    run = shop.dbt("parse", check=False)
    (shop.root / "models/wrong.sql").unlink()
    assert AT_PARSE_TIME[call] in str(run.exception)
