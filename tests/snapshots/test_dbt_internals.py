"""Each reach into dbt's insides that the guard and the repairs make. When dbt changes, the test's name says which."""

import json

import pytest

from support.snapshots import OWN_STRATEGY, Snapshots, day

pytestmark = pytest.mark.xdist_group("guard_internals")

RARE = '𠮷田 🙂 """ \' \\ \\u0041\nend'
TABLE = "api.Relation.create(target.database, 'raw', 'shaped')"
PROBES = {
    "_cdb_table": f"""
        {{% set table = _cdb_table({TABLE}) %}}
        {{% set layout = [table.partition_column, table.cluster_columns] %}}
        {{{{ return([table.kind, table.column_names, table.row_count, layout, table.partitions_expire]) }}}}""",
    "_cdb_add_fields": f"""
        {{% do _cdb_add_fields({TABLE}, {{'home.zip': {{'name': 'zip', 'field_type': 'STRING'}}}}) %}}
        {{{{ return(_cdb_fields_by_path(_cdb_table({TABLE}).fields).home.type) }}}}""",
    "_cdb_attempt": "{{ return([_cdb_attempt_query('select nothing'), _cdb_attempt_query('select 7')[0][0] | int]) }}",
    "_cdb_project_macro_names": "{{ return(['probe', 'ref'] | select('in', _cdb_project_macro_names()) | list) }}",
    "_cdb_rendered_sql": "{{ return(run_query(_cdb_rendered_sql(graph.nodes['model.shop.outer']))[0] | list) }}",
}
ANSWERS = {
    "_cdb_table": ["TABLE", ["id", "day", "home"], 1, ["day", ["id"]], 36500 * 86_400_000],
    "_cdb_add_fields": "STRUCT<`city` STRING, `zip` STRING>",
    "_cdb_attempt": [None, 7],
    "_cdb_project_macro_names": ["probe"],
    "_cdb_rendered_sql": ["inside", "outer"],
}
OWN_MERGE = "{% macro default__snapshot_merge_sql() %}{{ dbt.default__snapshot_merge_sql(*varargs) }}{% endmacro %}"


@pytest.fixture(scope="module")
def shop(start_project):
    project = start_project()
    Snapshots(project).add("people", [(1, "a", day(1))])
    project.query(
        "create table raw.shaped partition by day cluster by id options (partition_expiration_days = 36500) "
        "as select 1 as id, current_date() as day, struct('津' as city) as home"
    )
    project.write("models/inner.sql", "{{ config(materialized='ephemeral') }} select 'inside' as a")
    project.write("models/outer.sql", "select a, '{{ this.name }}' as b from {{ ref('inner') }}")
    macros = [f"{{% macro probe{name}() %}}{body}{{% endmacro %}}" for name, body in PROBES.items()]
    show = "{% macro probe(name) %}{{ print(tojson(context['probe' ~ name]())) }}{% endmacro %}"
    project.write("macros/probes.sql", "\n".join([*macros, show, OWN_STRATEGY, OWN_MERGE]))
    return project


@pytest.mark.parametrize("name", PROBES)
def test_from_an_operation(shop, name):
    assert json.dumps(ANSWERS[name]) in shop.operation("probe", name=name).said


@pytest.fixture(scope="module")
def built(shop):
    """The second of two builds, and the statements of both."""
    snapshots = Snapshots(shop)
    snapshots.add("people", [(1, "a", day(1))])
    counted = "pre_hook=\"select 'pre-hook'\""
    snapshots.define("people", counted)
    for name, config in {"custom": "strategy='ours'", "stock": f"meta={{'stock_snapshot': true}}, {counted}"}.items():
        shop.write(
            f"snapshots/{name}.sql",
            f"{{% snapshot {name} %}}{{{{ config({config}) }}}} select * from raw.people {{% endsnapshot %}}",
        )
    described = {"description": RARE, "columns": [{"name": "id", "description": RARE}]}
    nodes = {"snapshots": ["people", "stock"], "models": ["as_view", "as_table", "as_incremental"]}
    shop.write("snapshots/people.yml", "")
    shop.write(
        "models/described.yml",
        json.dumps(
            {kind: [{"name": n} | described for n in names] for kind, names in nodes.items()}, ensure_ascii=False
        ),
    )
    for name in nodes["models"]:
        shop.write(f"models/{name}.sql", f"{{{{ config(materialized='{name[3:]}') }}}} select 1 as id")
    with shop.relay() as relay:
        shop.dbt("build", "--exclude-resource-type", "test")
        snapshots.set_rows("people", [(1, "b", day(2))])
        return shop.dbt("build", "--exclude-resource-type", "test"), relay.statements


def test_bigquery_options_stores_a_description_whole(shop, built):
    for name in ("_snapshots.people", "_snapshots.stock", ".as_view", ".as_table", ".as_incremental"):
        table = shop.table(f"shop_local{name}")
        assert (table.description, table.schema[0].description) == (RARE, RARE)


def test_run_pre_hooks_runs_each_once(built):
    _, statements = built
    assert sorted(sent.node for sent in statements if "'pre-hook'" in sent.sql) == ["people"] * 2 + ["stock"] * 2


def test_stock_snapshot_and_stock_first_versions_run_dbts_own_code(shop, built):
    people, custom, stock = (
        shop.rows(f"shop_local_snapshots.{name}", "name") for name in ("people", "custom", "stock")
    )
    assert people == custom == stock and len(people) == 2


def test_notes_reach_the_hook(shop, built):
    log = shop.query("select new_rows, changed_rows from shop_local_snapshots.snapshot_runs where snapshot = 'people'")
    assert sorted(tuple(row.values()) for row in log) == [(0, 1), (1, 0)]


def test_create_new_table_sql_never_replaces(shop, built):
    [create] = [sent.sql for sent in built[1] if sent.node == "people" and "`people`\n" in sent.sql.split("select")[0]]
    with pytest.raises(Exception, match="Already Exists"):
        shop.query(create)


def test_the_guard_names_an_override_that_it_does_not_use(built):
    [said] = [line for line in built[0].said if "does not use" in line]
    assert "people does not use this project's own default__snapshot_merge_sql" in said
