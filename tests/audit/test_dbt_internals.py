"""What dbt_audit relies on inside dbt, and a project's own replacements for dbt's macros."""

import json
from types import SimpleNamespace

import pytest
from jinja2 import Environment, nodes

from support.snapshots import pick

pytestmark = pytest.mark.xdist_group("audit internals")

LOOK = "dbt has changed. See kit/macros/shared/dbt_internals.sql and kit/macros/audit/incremental.sql."
PROBES = """
{% macro probe() %}
    {% set columns = [api.Column.create('id', 'INT64'), api.Column.create('created_by', 'STRING')] %}
    {% set partition_by = adapter.parse_partition_by(config.get('partition_by')) %}
    {% set select = 'select _dbt_max_partition as newest' %}
    {% do log('probe ' ~ tojson({
        'keeps': _cdb_merge_that_keeps(dbt.default__get_merge_sql('t', 's', 'id', columns), 'created_by') is string,
        'columns': _cdb_incremental_columns(select, partition_by) | map(attribute='data_type') | list,
        'filter': _cdb_every_partition('built').split() | join(' '),
    }), info=true) %}
{% endmacro %}
"""
PARTITIONED = "partition_by={'field': 'day', 'data_type': 'date'}, require_partition_filter=true"
# This MERGE refuses row 3. With the var, it also has a form of its own.
OWN_MACROS = """
{% macro PREFIXget_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) %}
    {% set source = '(select * from ' ~ source ~ ' where id != 3)' %}
    {% set merge = dbt.default__get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates) %}
    {{ return(merge | replace('DBT_INTERNAL_SOURCE', var('alias', 'DBT_INTERNAL_SOURCE'))) }}
{% endmacro %}

{% macro default__get_merge_update_columns(merge_update_columns, merge_exclude_columns, dest_columns) %}
    {{ return(dest_columns | rejectattr('name', 'equalto', 'frozen') | map(attribute='quoted') | list) }}
{% endmacro %}

{% macro our_audit() %}
    {{ dbt_audit('final', var('who'), var('who'), '2025-01-01', '2025-01-01') }}
{% endmacro %}
"""
MERGED = """{{ config(materialized='incremental', unique_key='id') }}
with final as (
    select id, '{{ var("who") }}' as name, '{{ var("who") }}' as frozen
    from unnest({{ [1, 2, 3] if is_incremental() else [1] }}) as id
)
"""


@pytest.fixture(scope="module")
def inside(start_project):
    project = start_project()
    project.write("macros/probe.sql", PROBES)
    project.write("models/probed.sql", f"{{{{ config({PARTITIONED}) }}}}{{{{ probe() if execute }}}} select 1 as id")
    run = project.dbt("compile", "--select", "probed")
    [line] = [text for text in run.said if text.startswith("probe ")]
    return SimpleNamespace(found=json.loads(line.removeprefix("probe ")), macros=project.dbt("parse").result.macros)


def test_dbts_merge_sets_a_column_in_the_form_that_is_edited(inside):
    assert inside.found["keeps"], LOOK


def test_a_select_can_be_described_without_dbts_script(inside):
    assert inside.found["columns"] == ["DATE"], LOOK


def test_dbt_writes_a_filter_for_every_partition(inside):
    assert inside.found["filter"] == "( `built`.`day` is null or `built`.`day` is not null )", LOOK


@pytest.mark.parametrize(
    ("ours", "dbts"),
    [
        ("bq_generate_incremental_build_sql", "dbt_bigquery.bq_generate_incremental_build_sql"),
        ("bigquery__get_merge_update_columns", "dbt.default__get_merge_update_columns"),
    ],
)
def test_a_replaced_macro_takes_dbts_arguments_and_hides_none_of_the_adapters(inside, ours, dbts):
    def arguments(name):
        parsed = Environment(extensions=["jinja2.ext.do"]).parse(inside.macros[f"macro.{name}"].macro_sql)
        return [argument.name for argument in parsed.find(nodes.Macro).args]

    assert arguments(f"shop.{ours}") == arguments(dbts)[: len(arguments(f"shop.{ours}"))] != [], LOOK
    assert "macro.dbt_bigquery.bigquery__get_merge_update_columns" not in inside.macros, LOOK


@pytest.mark.parametrize("prefix", ["default__", "bigquery__"])
def test_a_projects_own_merge_is_used_with_and_without_dbt_audit(project, prefix):
    project.write("macros/own.sql", OWN_MACROS.replace("PREFIX", prefix))
    project.write("models/plain.sql", MERGED + "select * from final")
    project.write("models/audited.sql", MERGED + "{{ our_audit() }}")
    project.dbt("run", "--vars", "who: ann")

    assert project.dbt("run", "--vars", "who: bo").warnings == []

    for name in ("plain", "audited"):
        assert pick(project.rows(f"shop_local.{name}"), "id", "name", "frozen") == [(1, "bo", "ann"), (2, "bo", "bo")]
    assert pick(project.rows("shop_local.audited"), "created_by", "updated_by") == [("ann", "bo"), ("bo", "bo")]
    if prefix == "default__":
        first, second = project.dbt("run", "--vars", "{who: cy, alias: new_rows}").warnings
        assert "Add created_by to the model's merge_exclude_columns" in first and "model_created_date" in second
