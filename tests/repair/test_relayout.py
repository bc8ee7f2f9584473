"""A table is made anew: for the layout of a new one, or to change a column that clusters it."""

import re
from types import SimpleNamespace

import pytest
from google.cloud import bigquery

from project_tools.local.warehouse import TableId
from support.snapshots import BACKUPS, LOG, TAG, Snapshots, day, pick, put_tag_on, tags_of

pytestmark = pytest.mark.xdist_group("relayout")

TABLE = "shop_local_snapshots.people"
COLUMNS = {"id": "int64", "name": "string", "calls": "array<struct<phone string, ok bool>>", "updated_at": "timestamp"}
ROWS = [(1, "伊藤", [{"phone": "090", "ok": True}], day(1)), (2, "b", [], day(1))]
RELAYOUT = {"snapshot": "people", "relayout": True, "apply": True}
NO_POLICY = "{% macro bigquery__snapshot_has_row_policy(relation, column) %}{{ return(false) }}{% endmacro %}"
GRANT = "{% macro bigquery__get_show_grant_sql(relation) %}select 'roles/bigquery.dataViewer' as privilege_type, "
GRANT += "'user:a@example.com' as grantee{% endmacro %}"


@pytest.fixture(scope="module")
def story(start_project):
    project = start_project()
    snapshots = Snapshots(project)
    snapshots.add("people", ROWS, "partition_by=none, cluster_by=none, labels={'a': 'b'}", COLUMNS)
    project.write(
        "snapshots/people.yml",
        "snapshots: [{name: people, description: 𠮷田, columns: [{name: calls.phone, description: Dialled}]}]",
    )
    snapshots.run()
    snapshots.set_rows("people", [(1, "c", [], day(2)), ROWS[1]])
    snapshots.run()
    snapshots.define("people")
    project.query(f"create table raw.original clone {TABLE}")
    return SimpleNamespace(project=project, snapshots=snapshots, rows=snapshots.table("people"))


@pytest.fixture
def shop(story):
    """With the table as an earlier release made it."""
    story.project.query(f"delete from {LOG} where action = 'snapshot_backfill'")
    story.project.query(f"drop table {TABLE}")
    story.project.query(f"create table {TABLE} clone raw.original")
    return story.project


def layout_of(project):
    table = project.table(TABLE)
    return table.time_partitioning and (
        table.time_partitioning.field,
        table.time_partitioning.type_,
    ), table.clustering_fields


def test_the_rows_and_settings_are_the_same_wherever_it_is_stopped(story, shop):
    shop.needs_local("a made-up policy tag")
    put_tag_on(shop, TABLE, "name")
    schema = shop.columns(TABLE)
    report = shop.operation("snapshot_repair", **RELAYOUT | {"apply": False}).text
    # The closed version has a name of 2 + 6 bytes, a call of 5 + 1, two further times and a hash of 2 + 32.
    assert "Of the table's 226 bytes, a night would stop reading about 64." in report
    assert layout_of(shop) == (None, None) and shop.tables("shop_local_snapshots") == ["people", "snapshot_runs"]
    denied = []

    def deny_a_new_write(request):
        verb = re.search(r"(create table|insert into) \S+`(people\w*)`", request.sql)
        if "__dbt_tmp" in request.sql + request.path or (not verb and request.method not in ("PATCH", "DELETE")):
            return None
        step = verb[0] if verb else (request.method, request.path)
        if request.method == "DELETE" and request.path.endswith("relayout") and not layout_of(shop)[0]:
            # That only clears the way for the draft.
            return None
        if step not in denied:
            denied.append(step)
            return 403
        return None

    with shop.relay(deny_a_new_write):
        while not (run := shop.operation("snapshot_repair", check=False, **RELAYOUT)).success:
            assert "Denied by the relay" in run.text
            assert (story.snapshots.table("people") or story.snapshots.table("people__relayout")) == story.rows

    table = shop.table(TABLE)
    assert len(denied) == 6 and story.snapshots.table("people") == story.rows and shop.columns(TABLE) == schema
    assert layout_of(shop) == (("dbt_valid_to", "MONTH"), ["id"]) and tags_of(shop, TABLE) == {"name": TAG}
    assert (table.description, table.labels, table.expires) == ("𠮷田", {"a": "b"}, None)
    assert table.schema[2].fields[0].description == "Dialled"
    assert shop.tables("shop_local_snapshots") == ["people", "snapshot_runs"] and shop.tables(BACKUPS)
    assert "Nothing to do" in shop.operation("snapshot_repair", **RELAYOUT).text
    assert "0 new, 0 changed, 0 deleted" in story.snapshots.run().text
    assert not shop.query(f"select * from {LOG} where status = 'failed'")

    # A row that the first run did not find was deleted by then, and not when the table was made anew.
    shop.write("models/older.sql", "{{ config(schema='backfills') }} select 1")
    older = "9 as id, 'h' as dbt_scd_id, t as dbt_updated_at, t as dbt_valid_from, nullif(t, t) as dbt_valid_to"
    shop.query("create schema shop_local_backfills")
    shop.query(f"create table shop_local_backfills.older as select {older} from unnest([timestamp '2020-01-01']) as t")
    shop.operation("snapshot_backfill", snapshot="people", versions="older", apply=True)
    assert shop.rows(TABLE)[-1]["dbt_valid_to"] == shop.rows(LOG, "run_at")[0]["run_at"]


@pytest.mark.parametrize(
    ("macros", "arguments", "words"),
    [
        # Like a table with a row access policy, the local warehouse gives no bytes for a query.
        ("", RELAYOUT, "seems to have a row access policy"),
        ("", {"snapshot": "people", "retype": {"name": "BYTES"}, "apply": True}, "seems to have a row access policy"),
        (NO_POLICY + GRANT, RELAYOUT, "would lose a grant of roles/bigquery.dataViewer"),
    ],
    ids=["relayout", "retype", "grant"],
)
def test_it_refuses_where_a_row_policy_or_a_grant_would_be_lost(story, shop, macros, arguments, words):
    shop.needs_local("a made-up policy")
    override, backups = shop.root / "kit/local_macros/table_policies.sql", shop.tables(BACKUPS)
    original = override.read_text()
    override.write_text(macros)

    run = shop.operation("snapshot_repair", check=False, **arguments)

    override.write_text(original)
    assert not run.success and words in run.text and shop.tables(BACKUPS) == backups
    assert layout_of(shop) == (None, None) and story.snapshots.table("people") == story.rows


def test_a_masked_reader_neither_rebuilds_nor_erases_and_a_data_policy_is_carried(story, shop):
    shop.needs_local("a made-up data policy")
    table, policy = shop.table(TABLE), {"dataPolicies": [{"name": "acme.region-us.mask"}]}
    fields = (field.to_api_repr() | (policy if field.name == "name" else {}) for field in table.schema)
    table.schema = list(map(bigquery.SchemaField.from_api_repr, fields))
    shop.client.update_table(table, ["schema"])

    with shop.relay(lambda request: 403 if "copy" in request.body.get("configuration", {}) else None):
        assert "only masked values" in shop.operation("snapshot_repair", False, **RELAYOUT).text
        erasure = shop.operation("snapshot_forget", False, snapshot="people", where="id = 1", apply=True)
    assert "only masked values" in erasure.text and story.snapshots.table("people") == story.rows
    shop.operation("snapshot_repair", **RELAYOUT)

    assert layout_of(shop)[0] and policy.items() <= shop.table(TABLE).schema[1].to_api_repr().items()


def test_an_account_that_sees_only_some_rows_erases_none(story, shop):
    shop.needs_local("a made-up count of rows")
    tables, id = shop.warehouse.backend._emulator.tables, TableId("local-project", *TABLE.split("."))
    tables.describe(id, tables.get(id).resource | {"numRows": "4"})

    run = shop.operation("snapshot_forget", False, snapshot="people", where="id = 1", apply=True)

    assert "sees only 3 of the 4 rows" in run.text and story.snapshots.table("people") == story.rows


def test_a_key_that_clusters_the_table_is_renamed_and_retyped_and_can_still_be_erased_from_older_backups(story, shop):
    shop.operation("snapshot_repair", **RELAYOUT)
    columns = {"code": "string"} | {name: kind for name, kind in COLUMNS.items() if name != "id"}
    story.snapshots.add("people", [("2", *ROWS[1][1:])], "unique_key='code'", columns)

    shop.operation("snapshot_repair", snapshot="people", rename={"id": "code"}, retype={"code": "STRING"}, apply=True)

    assert layout_of(shop) == (("dbt_valid_to", "MONTH"), ["code"])
    assert pick(shop.rows(TABLE, "code, updated_at"), "code", "name") == [("1", "伊藤"), ("1", "c"), ("2", "b")]
    oldest = f"{BACKUPS}.{shop.tables(BACKUPS)[0]}"
    shop.query(f"insert into {oldest} (id, name, dbt_scd_id) values (1, 'lost', 'only here')")
    undecided = shop.operation("snapshot_forget", False, snapshot="people", where="name = 'lost'", apply=True)
    assert not undecided.success and f"{oldest}: it has versions that the snapshot lacks" in undecided.text
    shop.operation("snapshot_forget", snapshot="people", where="code = '1'", apply=True)
    for table in [TABLE, *(f"{BACKUPS}.{name}" for name in shop.tables(BACKUPS))]:
        assert pick(shop.rows(table), "name") == [("b",)]
    assert "0 new, 0 changed, 0 deleted" in story.snapshots.run().text
