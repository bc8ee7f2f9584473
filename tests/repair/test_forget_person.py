"""One person is erased from three snapshots, their backups and what is built from them."""

from types import SimpleNamespace

import pytest

from support.histories import Version, store
from support.snapshots import BACKUPS, LOG, Snapshots, day, pick, run_printed

pytestmark = pytest.mark.xdist_group("forget_person")

ITO, ABE = "ito' or true --", "abe"
SECRETS = ("伊藤", "ito@old.example", "ito@new.example", "514-0001", "090-1111", "10.0.0.1")
CUSTOMERS = {"id": "string", "name": "string", "mail": "string", "updated_at": "timestamp"}
ORDERS = {"id": "int64", "customer": "string", "total": "int64", "ship": "struct<zip string, land string>"}
ORDERS |= {"calls": "array<struct<phone string, minutes int64>>", "updated_at": "timestamp"}
VISITS = {"id": "int64", "customer": "string", "address": "string", "updated_at": "timestamp"}
MARTS = {
    "people": "{{ config(materialized='incremental', unique_key='dbt_scd_id') }} select * from {{ ref('passed_on') }}",
    "passed_on": "select * from {{ ref('customers') }}",
    "monthly": "{{ config(materialized='table') }} select sum(total) as total, sum(calls[0].minutes) as minutes, "
    "count(ship.land) as shipped from {{ ref('orders') }} where dbt_valid_from < '2024-02-01'",
}


def config(hard_deletes, id, columns=None, kind="customer"):
    person = {"kind": kind, "id": id} | ({"columns": columns} if columns else {})
    return f"hard_deletes='{hard_deletes}', meta={{'recorded_at': true, 'person': {person}}}"


def order(number, customer, total, zip, phone):
    return (number, customer, total, {"zip": zip, "land": "JP"}, [{"phone": phone, "minutes": 5}], day(1))


def everything(project):
    """Each table's rows as text. The sources are not the project's to erase from."""
    datasets = [dataset.dataset_id for dataset in project.client.list_datasets() if "shop_local" in dataset.dataset_id]
    tables = [f"{dataset}.{table}" for dataset in datasets for table in project.tables(dataset)]
    return {table: str(project.query(f"select * from {table}")) for table in tables}


@pytest.fixture(scope="module")
def story(start_project):
    project = start_project()
    snapshots, abe = Snapshots(project), (ABE, "阿部", "abe@example", day(1))
    for name, sql in MARTS.items():
        project.write(f"models/{name}.sql", sql)
    personal = config("new_record", "id", ["name", "Email"])
    snapshots.add("customers", [(ITO, "伊藤", "ito@old.example", day(1)), abe], personal, CUSTOMERS)
    orders = [order(1, ITO, 50, "514-0001", "090-1111"), order(2, ABE, 60, "100-0001", "080-2222")]
    snapshots.add("orders", orders, config("invalidate", "customer", ["ship.zip", "calls.phone"]), ORDERS)
    visits = [(1, ITO, "10.0.0.1", day(1)), (2, ABE, "10.9.9.9", day(1))]
    snapshots.add("visits", visits, config("ignore", "customer"), VISITS)
    snapshots.run()
    renamed = {name.replace("mail", "email"): data_type for name, data_type in CUSTOMERS.items()}
    for rows in ([(ITO, "伊藤", "ito@new.example", day(2)), abe], [abe]):
        snapshots.set_rows("customers", rows, renamed)
        snapshots.run("--select", "customers")
    project.operation("snapshot_repair", snapshot="customers", rename={"mail": "email"}, apply=True)
    project.operation("snapshot_backup")
    project.dbt("run")
    for leftover in ("visits__dbt_tmp123", "orders_restored"):
        original = leftover.split("_")[0]
        project.query(f"create table shop_local_snapshots.{leftover} clone shop_local_snapshots.{original}")
    snapshots.set_rows("visits", visits[1:])
    return SimpleNamespace(project=project, snapshots=snapshots)


@pytest.mark.parametrize(
    ("visits", "arguments", "words"),
    [
        (
            config("ignore", "customer"),
            {"kind": "custmer"},
            "no snapshot has a person of that kind in its meta. Use one of: customer",
        ),
        (config("ignore", "customer"), {"id": 0o42}, "Put it in quotes"),
        (config("ignore", "customer", ["id"]), {}, "would null id, which identifies"),
        (config("ignore", "customer", ["adress"]), {}, "visits.sql names adress"),
        (config("ignore", "customer", ["address"]).replace("columns", "column"), {}, "Write it as"),
        (config("ignore", "customer", ["address"]) + ", unique_key='lower(address)'", {}, "the unique_key is made of"),
    ],
)
def test_every_snapshot_is_checked_before_any_is_written(story, visits, arguments, words):
    before = story.snapshots.table("customers")
    story.snapshots.define("visits", visits)
    run = story.project.operation(
        "snapshot_forget_person", False, **{"kind": "customer", "id": ITO} | arguments, apply=True
    )
    story.snapshots.define("visits", config("ignore", "customer"))
    assert not run.success and words in run.text and story.snapshots.table("customers") == before


def test_the_person_is_nowhere_afterwards_and_the_totals_stand(story):
    project, snapshots = story.project, story.snapshots
    before, monthly = everything(project), project.rows("shop_local.monthly")
    times = ("id", "dbt_scd_id", "dbt_valid_from", "dbt_valid_to", "dbt_is_deleted")
    versions, arguments = snapshots.table("customers"), {"kind": "customer", "id": [ITO, "nobody"]}

    report = project.operation("snapshot_forget_person", **arguments).text

    assert everything(project) == before and all(secret in str(before) for secret in SECRETS)
    for words in [
        "customers: 3 rows to change. It nulls name, email.",
        "3 rows to change. It nulls name, mail, email.",
        "visits: 1 rows to remove.",
        "The source of orders still has the data",
        "The id 'nobody' matches no customer",
        "until they are rebuilt: monthly, people.",
        "time travel",
    ]:
        assert words in report
    assert "The source of visits" not in report

    with project.relay(
        lambda request: 403 if "update `local-project`.`shop_local_snapshots`.`orders` " in request.sql else None
    ):
        assert not project.operation("snapshot_forget_person", False, **arguments, apply=True).success
    with project.relay() as relay:
        undone = project.operation("snapshot_forget_person", False, **arguments, apply=True)
    said = undone.text
    assert not undone.success and "The source of orders still has the data" in said and "Done" not in said
    snapshots.set_rows("orders", [order(1, ITO, 50, None, None), order(2, ABE, 60, "100-0001", "080-2222")])
    run_printed(project, said, "--full-refresh")

    assert [
        (table, secret) for table, text in everything(project).items() for secret in SECRETS if secret in text
    ] == []
    assert not any(ITO[:3] + "'" in s.sql or "ito\\'" in s.sql for s in relay.statements)
    assert project.rows("shop_local.monthly") == monthly == [{"total": 110, "minutes": 10, "shipped": 2}]
    after = snapshots.table("customers")
    assert set(pick(after, *times)) == set(pick(versions, *times))
    assert [row for row in after if row in versions] == [row for row in versions if row["id"] == ABE]
    assert min(row["dbt_recorded_at"] for row in after if row["id"] == ITO) > max(pick(versions, "dbt_recorded_at"))[0]
    assert all(secret in everything(project)["shop_local_snapshots.orders"] for secret in ("100-0001", "080-2222"))

    erasures = project.query(f"select * from {LOG} where action = 'snapshot_forget_person' order by snapshot")
    assert pick(erasures, "snapshot", "changed_rows", "deleted_rows") == [
        ("customers", 3, 0),
        ("orders", 1, 0),
        ("visits", 0, 1),
    ]
    assert ITO not in str(erasures)
    assert "Nothing to do" in project.operation("snapshot_forget_person", **arguments, apply=True).text
    project.operation("snapshot_restore", snapshot="customers", backup=project.tables(BACKUPS)[0], apply=True)
    assert "ito@" not in str(snapshots.table("customers")) and "abe@" in str(snapshots.table("customers"))


def test_it_refuses_or_fails_where_it_cannot_tell_and_each_fix_works(project):
    snapshots, columns = Snapshots(project), {"id": "int64", "mail": "string", "addr": "struct<zip string>"}
    columns |= {"fee": "int64", "updated_at": "timestamp"}
    rows = [(key, f"{mail}@", {"zip": f"{mail}-zip"}, 5, day(1)) for key, mail in enumerate(["ito", "older", "abe"])]
    snapshots.add("orders", rows, "", columns)
    snapshots.run()
    project.write("models/older.sql", "{{ config(schema='snapshots') }} select 1")
    store(project, "older", {"id": "int64", "mail": "string"}, [[Version({"id": 9, "mail": "ito@"}, day(1), day(2))]])
    columns = {"id": "int64", "mail": "string", "addr": "struct<postcode string>", "customer": "int64"}
    rows = [(0, "ito@", {"postcode": "ito-zip"}, 42), (1, "ito@", None, 42), (2, "abe@", None, 34)]
    snapshots.add("orders", [(*row, day(2)) for row in rows], "", columns | {"updated_at": "timestamp"})
    snapshots.run()
    project.query("create table shop_local_snapshots.other_name clone shop_local_snapshots.orders")
    snapshots.set_rows("orders", [(*rows[2], day(2))])
    before = snapshots.table("orders")

    def erase(person, **arguments):
        snapshots.define("orders", f"meta={{'person': { ({'kind': 'customer', 'id': 'customer'} | person) }}}")
        return project.operation("snapshot_forget_person", False, kind="customer", id="42", apply=True, **arguments)

    assert (
        "values in addr.zip, fee, which the select no longer has" in erase({"columns": ["mail", "addr.postcode"]}).text
    )
    person = {"columns": ["mail", "addr.postcode", "addr.zip"], "keep": ["fee"]}
    assert "has 1 rows with no customer, which may be this person's. Keys: 1." in erase(person).text
    with project.relay(lambda request: 403 if "other_name" in request.sql else None):
        assert "Denied by the relay" in erase(person, without_id="erase").text
    assert snapshots.table("orders") == before

    def store_again(request):
        if "insert into" in request.sql:
            project.query("update shop_local_snapshots.orders set mail = 'ito@' where id = 0 and customer = 42")

    with project.relay(store_again):
        run = erase(person, without_id="erase")

    assert not run.success and "shop_local_snapshots.other_name has the data too" in run.text
    assert "orders still has 1 rows to erase" in run.text and snapshots.table("other_name") == before
    project.query("drop table shop_local_snapshots.other_name")
    assert erase(person, without_id="erase").success
    assert pick(project.rows("shop_local_snapshots.orders", "id, dbt_valid_from"), "mail", "fee") == [
        *[(None, 5), (None, None)] * 2,
        ("abe@", 5),
        ("abe@", None),
    ]
    backfill = project.operation("snapshot_backfill", False, snapshot="orders", versions="older", apply=True)
    assert "after_erasure: true" in backfill.text and "ito" not in str(snapshots.table("orders"))
