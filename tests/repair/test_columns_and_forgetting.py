"""The repairs that take several statements: each is failed in turn, and no row is lost."""

import re
from types import SimpleNamespace

import pytest

from support.snapshots import BACKUPS, Snapshots, day, pick, put_tag_on

pytestmark = pytest.mark.xdist_group("columns_and_forgetting")

TABLE = "shop_local_snapshots.stock"
OLD = {"id": "int64", "qty": "int64", "code": "int64", "memo": "string", "updated_at": "timestamp"}
NEW = {"id": "int64", "quantity": "int64", "code": "string", "note": "string", "updated_at": "timestamp"}
SETTINGS = (
    "partition_by={'field': 'updated_at', 'data_type': 'timestamp', "
    "'granularity': 'year'}, cluster_by='id', labels={'a': 'b'}"
)
CHANGE = {
    "snapshot": "stock",
    "rename": {"qty": "quantity", "memo": "note"},
    "retype": {"code": "STRING"},
    "apply": True,
}
CARRIED = [(1, 5, "70", "007", day(1)), (1, 6, "70", "007", day(2)), (2, None, None, "x", day(1))]


@pytest.fixture(scope="module")
def story(start_project):
    project = start_project()
    snapshots = Snapshots(project)
    snapshots.add("stock", [(1, 5, 70, "007", day(1)), (2, None, None, "x", day(1))], SETTINGS, OLD)
    project.write(
        "snapshots/stock.yml",
        "snapshots: [{name: stock, description: Ours, columns: [{name: qty, "
        "description: How many}, {name: code, description: Which}]}]",
    )
    project.query(project.placed(f"create schema {BACKUPS}.")[:-1])
    snapshots.run()
    project.write("snapshots/stock.yml", "snapshots: [{name: stock, description: Ours}]")
    renamed = {name.replace("qty", "quantity"): data_type for name, data_type in OLD.items()}
    snapshots.set_rows("stock", [(1, 6, 70, "007", day(2)), (2, None, None, "x", day(1))], renamed)
    snapshots.run()
    snapshots.set_rows("stock", CARRIED[1:], NEW)
    project.query(f"create table raw.original clone {TABLE}")
    return SimpleNamespace(project=project, snapshots=snapshots)


@pytest.fixture
def shop(story):
    """With the table as it was before any repair, and no backup."""
    for dataset in ("shop_local_snapshots", BACKUPS):
        for name in story.project.tables(dataset):
            story.project.query(f"drop table {dataset}.{name}")
    story.project.query(f"create table {TABLE} clone raw.original")
    return story.project


def fail_each_write_in_turn(project, macro, arguments):
    """Each attempt gets one write further than the last. Yields after each failure."""
    denied = set()

    def deny_a_new_write(request):
        sql = re.sub(r"(?s)/\*.*?\*/|__backup_\w+` clone.*| as\s+(select|with).*", "", request.sql).strip()
        # A repair goes on without its log, or a dataset for its backup.
        if (
            sql
            and not sql.startswith(("select", "with", "create schema"))
            and "snapshot_runs" not in sql
            and sql not in denied
        ):
            denied.add(sql)
            return 403
        return None

    with project.relay(deny_a_new_write):
        while not (run := project.operation(macro, check=False, **arguments)).success:
            assert "Denied by the relay" in run.text
            yield


def test_history_is_carried_across_a_rename_and_a_retype_and_the_table_keeps_its_settings(story, shop):
    report = shop.operation("snapshot_repair", **CHANGE | {"apply": False}).text
    assert (
        "To move qty into quantity:\nsnapshot_repair: stock: 0 rows to add, 1 to change, 0 to remove. Keys: 1."
        in report
    )
    assert (shop.tables("shop_local_snapshots"), shop.tables(BACKUPS)) == (["stock"], [])

    shop.operation("snapshot_repair", **CHANGE)

    assert "Nothing to do" in shop.operation("snapshot_repair", **CHANGE).text
    assert not story.snapshots.run().warnings
    assert pick(shop.rows(TABLE, "id, updated_at"), *NEW) == CARRIED
    table = shop.table(TABLE)
    assert (table.time_partitioning.field, table.clustering_fields, table.labels, table.description) == (
        "updated_at",
        ["id"],
        {"a": "b"},
        "Ours",
    )
    assert {field.name: field.description for field in table.schema if field.description} == {
        "quantity": "How many",
        "code": "Which",
    }


def test_a_failure_of_any_statement_loses_no_value_and_the_same_call_finishes_the_job(story, shop):
    failures = 0
    for _ in fail_each_write_in_turn(shop, "snapshot_repair", CHANGE):
        failures += 1
        rows = shop.rows(TABLE, "id, updated_at")
        for names, values in [(("qty", "quantity"), [5, 6, None]), (("code", "dbt_retyped_code"), [70, 70, None])]:
            assert [next((int(row[name]) for name in names if row.get(name)), None) for row in rows] == values
        if "code" not in rows[0]:
            assert "a repair that retypes code did not finish" in story.snapshots.run(check=False).errors["stock"]
    # Add, move, drop and rename. A clone that is denied once is tried again.
    assert failures == 4
    assert pick(shop.rows(TABLE, "id, updated_at"), *NEW) == CARRIED


def test_any_number_of_columns_change_within_bigquerys_five_operations_on_a_table(shop):
    change = CHANGE | {"retype": {"code": "STRING", "quantity": "NUMERIC", "dbt_scd_id": "BYTES"}}
    operations = []

    def count(request):
        is_write = re.search(r"(alter table|update|merge into) \S+`stock`", request.sql)
        operations.extend([request] if is_write or (request.method, request.path[-6:]) == ("PATCH", "/stock") else [])

    with shop.relay(count):
        shop.operation("snapshot_repair", **change)

    assert len(operations) == 5
    assert pick(shop.rows(TABLE, "id, updated_at"), *NEW) == CARRIED
    assert dict(shop.columns(TABLE))["quantity"] == "NUMERIC"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"retype": {"memo": "INT64"}}, "the cast would fail or lose a value. Keys: 1, 2."),
        ({"retype": {"code": "varchar"}}, "retype has the type varchar"),
        ({"rename": {"qtty": "amount"}}, "cannot rename qtty to amount"),
        ({"rename": {"qty": "code"}}, "some versions have different values in both. Keys: 1."),
        ({"rename": {"qty": "memo"}}, "Add retype: {qty: STRING}"),
    ],
)
def test_a_change_that_would_lose_something_is_refused(shop, arguments, words):
    run = shop.operation("snapshot_repair", check=False, snapshot="stock", apply=True, **arguments)
    assert not run.success and words in run.text
    assert (shop.tables("shop_local_snapshots"), shop.tables(BACKUPS)) == (["stock"], [])


def test_values_never_move_out_from_under_a_policy_tag(shop):
    shop.needs_local("a made-up policy tag")
    put_tag_on(shop, TABLE, "qty")

    assert "qty has a policy tag" in shop.operation("snapshot_repair", check=False, **CHANGE).text


def test_a_key_is_forgotten_in_the_table_and_its_backups_whichever_statement_fails(story, shop):
    shop.operation("snapshot_repair", **CHANGE)
    tables = [TABLE, *(f"{BACKUPS}.{name}" for name in shop.tables(BACKUPS))]
    others = [shop.query(f"select * from {table} where id = 2") for table in tables]
    arguments = {"snapshot": "stock", "where": "quantity = 5"}
    report = shop.operation("snapshot_forget", **arguments).text
    for words in [
        "0 rows to add, 0 to change, 2 to remove. Keys: 1.",
        "stock__backup_",
        "time travel",
        "the next run will bring it back",
    ]:
        assert words in report
    for where, words in [("id = 1; drop table x", "Syntax"), ("true) or (true", "Syntax"), ("", "one SQL condition")]:
        assert words in shop.operation("snapshot_forget", False, snapshot="stock", where=where, apply=True).text
    story.snapshots.set_rows("stock", CARRIED[2:])

    for _ in fail_each_write_in_turn(shop, "snapshot_forget", arguments | {"apply": True}):
        assert [shop.query(f"select * from {table} where id = 2") for table in tables] == others
        assert len(shop.rows(TABLE)) in (1, 3)

    assert [shop.rows(table) for table in tables] == others
    assert shop.tables("shop_local_snapshots") == ["snapshot_runs", "stock"]
    assert len(shop.tables(BACKUPS)) == len(tables) - 1 == 1
    assert "Nothing to do" in shop.operation("snapshot_forget", **arguments, apply=True).text
    story.snapshots.set_rows("stock", CARRIED[1:])
