"""dbt-add samples: the rows that it makes up pass the tests that their tables declare."""

import csv
import shutil
from datetime import UTC, date, datetime

import pytest
import yaml
from faker.providers.person.ja_JP import Provider

from project_tools.local.samples import read_sample
from project_tools.project.files import Project
from project_tools.project.sources import source_tables
from support.commands import dbt_add
from support.repository import contents, edit, write

pytestmark = pytest.mark.xdist_group("add samples")

SOURCES = """
sources:
- name: crm
  tables:
  - name: customers
    columns:
    - {name: id, data_type: int64, data_tests: [unique, not_null]}
    - {name: name, data_type: string}
    - {name: email, data_type: string, tests: [unique]}
    - {name: initials, data_type: string(2), data_tests: [unique]}
    - {name: age, data_type: int64, data_tests: [not_null]}
    - {name: home, data_type: "struct<city string, kinds array<struct<kind string, since date>>>"}
    - {name: home.kinds.kind, data_type: string}
    - name: invited_by
      data_type: int64
      data_tests: [relationships: {arguments: {to: "source('crm', 'customers')", field: id}}]
    - name: country
      data_type: string
      data_tests: [relationships: {arguments: {to: "ref('countries')", field: code}}]
    - {name: created_at, data_type: timestamp}
    - {name: updated_at, data_type: timestamp}
    - {name: _fivetran_deleted, data_type: bool}
  - name: orders
    columns:
    - {name: order_id, data_type: string}
    - {name: customer_id, data_type: int64}
    - {name: store_id, data_type: string}
    - {name: rate, data_type: "numeric(3, 2)"}
    - name: status
      data_type: string
      data_tests: [accepted_values: {arguments: {values: [paid, "it's, new", 007]}, config: {enabled: false}}]
  - name: plans
    columns:
    - name: tier
      data_type: int64
      data_tests: [unique, {test_name: accepted_values, arguments: {values: [1, 5, 9], quote: false}}]
  - name: visits
    columns:
    - {name: customer_id, data_type: int64}
    - {name: store_id, data_type: string}
  - name: stores
    columns: [{name: id, data_type: string}]
"""
SOURCES_FILE = "models/staging/crm.yml"


def declare(root):
    write(root / SOURCES_FILE, SOURCES.replace("007", "'007'"))
    write(root / "seeds/countries.csv", "code\nJP\nFR\n")
    (root / "samples/crm").mkdir()
    (root / "samples/crm/Stores.tsv").write_bytes("店舗\nID\n津\n堺\n".encode("cp932"))
    dbt_add(root, "snapshot", "crm.visits", "--key", "customer_id,store_id")


def rows(root, table):
    return list(csv.DictReader((root / f"samples/crm/{table}.csv").read_text(encoding="utf-8").splitlines()))


@pytest.fixture(scope="module")
def shop(start_project):
    project = start_project()
    declare(project.root)
    project.said = dbt_add(project.root, "samples", "crm", "--rows", "15")
    project.load_samples()
    return project


def test_the_rows_pass_their_tests_and_their_snapshot(shop):
    built = shop.dbt("build", "--select", "countries", "source:crm+1", "--warn-error").nodes
    assert [result.status for result in built.values()].count("pass") == 10
    assert len(shop.rows("shop_local_snapshots.crm__visits_snapshot")) == 15
    assert "may fail" not in shop.said


def test_references_match_by_name_in_made_up_and_in_written_samples(shop):
    orders, ids = shop.rows("crm.orders"), {row["id"] for row in shop.rows("crm.customers")}
    assert len(used := {row["customer_id"] for row in orders}) > 1 and used <= ids
    assert {row["store_id"] for row in orders} == {"津", "堺"}
    assert len({row["order_id"] for row in orders}) == 15


def test_accepted_values_all_appear_and_limit_a_key(shop):
    assert {row["status"] for row in shop.rows("crm.orders")} - {None} == {"paid", "it's, new", "007"}
    assert shop.rows("crm.plans") == [{"tier": 1}, {"tier": 5}, {"tier": 9}]


def test_the_rows_are_believable(shop):
    first, *_ = customers = shop.rows("crm.customers")
    assert all(18 <= row["age"] <= 80 and row["email"].split("@")[1].startswith("example.") for row in customers)
    assert all(row["created_at"] < row["updated_at"] < datetime(2024, 7, 1, tzinfo=UTC) for row in customers)
    assert [row["name"] for row in customers].count(None) == 3 and " " in first["name"]
    assert first["home"]["city"] and len(first["home"]["kinds"]) == 2
    assert [row["_fivetran_deleted"] for row in customers] == [False] * 14 + [True]


def test_the_same_input_gives_the_same_files_in_any_order(shop, root):
    declare(root)
    assert "also needs samples for crm.customers" in dbt_add(root, "samples", "crm.orders", "--rows=15")
    dbt_add(root, "samples", "crm.customers", "--rows=15")
    dbt_add(root, "samples", "crm", "--rows=15")
    assert contents(root / "samples/crm") == contents(shop.root / "samples/crm")


def made_up(root, tables):
    """Each table's rows, given its columns. A name with no type is a STRING."""
    lines = (
        f"{table},{column}{'' if ',' in column else ',STRING'}\n"
        for table in tables
        for column in tables[table].split()
    )
    write(root / "columns.csv", "table_name,column_name,data_type\n" + "".join(lines))
    dbt_add(root, "source", "crm", "--from", "columns.csv")
    dbt_add(root, "samples", "crm")
    return [rows(root, table) for table in tables]


def test_a_row_exists_before_the_rows_that_refer_to_it(root):
    write(root / "samples/crm/stores.csv", "id,updated_at,deleted\n1,2025/6/30 23:00,\n2,2025-01-01,true\n")
    times = "id,INT64 created_at,TIMESTAMP ordered_at,TIMESTAMP updated_at,TIMESTAMP"
    tables = {"customers": f"{times} _fivetran_deleted,BOOL", "orders": f"{times} customer_id,INT64"}
    tables |= {
        "stores": "id,INT64 updated_at,TIMESTAMP deleted,BOOL",
        "items": f"{times} order_id,INT64 store_id,INT64",
    }
    customers, orders, _, items = made_up(root, tables)

    for parents, children in [(customers, orders), (orders, items)]:
        assert max(row["updated_at"] for row in parents) < min(row["created_at"] for row in children)
    assert all("2025-07-01" < row["created_at"] < row["ordered_at"] < row["updated_at"] for row in items)
    assert {row["store_id"] for row in items} == {"1"} and "10" not in {row["customer_id"] for row in orders}


def test_text_holds_what_its_name_says(root):
    write(root / SOURCES_FILE, "sources: [{name: crm, tables: [{name: events, identifier: events_*}]}]")
    edit(root / ".copier-answers.yml", "language: en", "language: ja")
    people = "name name_kana last_name last_name_kana prefecture city street address"
    sales = "sold_date sold_at amount tax_rate,NUMERIC mobile_brand_name mobile_number email_status"
    tables = {"users": people, "sales": sales, "events_20240101": "event_date event_timestamp,INT64"}
    users, sales, events = ([row for row in table if all(row.values())] for table in made_up(root, tables))

    assert users and sales and events
    for row in users:
        assert row["address"] == row["prefecture"] + row["city"] + row["street"]
        assert row["name"].startswith(row["last_name"]) and row["name_kana"].startswith(row["last_name_kana"])
        assert (row["last_name"], row["last_name_kana"]) in {pair[:2] for pair in Provider.last_name_pairs}
    for row in sales:
        assert date.fromisoformat(row["sold_date"]).year == datetime.fromisoformat(row["sold_at"]).year == 2024
        assert row["amount"].isdigit() and row["tax_rate"] in ("0.08", "0.1")
        assert "-" in row["mobile_number"] and "-" not in row["mobile_brand_name"] and "@" not in row["email_status"]
    for row in events:
        assert f"{datetime.fromtimestamp(int(row['event_timestamp']) / 1e6, UTC):%Y%m%d}" == row["event_date"]


def test_names_are_in_the_projects_language(root):
    declare(root)
    edit(root / ".copier-answers.yml", "language: en", "language: ja")
    dbt_add(root, "samples", "crm.customers", "--rows=3")
    assert not any(row["name"].isascii() for row in rows(root, "customers"))


@pytest.mark.parametrize("count", [1, 2, 400])
def test_every_type_loads_and_is_unique_where_it_must_be(root, count):
    kinds = [
        "int64",
        "float64",
        "numeric(4)",
        "bignumeric",
        "string(3)",
        "bytes",
        "date",
        "datetime",
        "timestamp",
        "time",
    ]
    more = ["bool", "json", "geography", "interval", "range<date>", "array<bool>", "struct<a json, b bytes>", "???"]
    columns = [{"name": f"u{at}", "data_type": kind, "data_tests": ["unique"]} for at, kind in enumerate(kinds)]
    columns += [{"name": f"c{at}", "data_type": kind} for at, kind in enumerate([*kinds, *more, None])]
    write(root / SOURCES_FILE, yaml.dump({"sources": [{"name": "crm", "tables": [{"name": "t", "columns": columns}]}]}))
    dbt_add(root, "samples", "crm", "--rows", count)
    [table] = (table for table in source_tables(Project(root)) if table.source == "crm")
    loaded = list(zip(*read_sample(table, root / "samples/crm/t.csv", print)[1], strict=True))
    assert [len({*column} - {None}) for column in loaded[: len(kinds)]] == [count] * len(kinds)
    assert all(column[0] is not None for column in loaded)


def test_what_it_cannot_do_is_said_and_any_name_stays_inside_samples(root):
    typed = [{"name": "id", "data_type": "int64"}]
    tables = [
        {"name": "stub"},
        {"name": "cloud", "columns": typed, "config": {"tags": ["bigquery_only"]}},
        {"name": "odd", "columns": [typed[0] | {"data_tests": ["ours.is_even"]}]},
        {"name": "events", "identifier": "events_*", "columns": typed},
        *({"name": name, "columns": typed} for name in ["../../up", "con", "x" * 300]),
    ]
    write(root / SOURCES_FILE, yaml.dump({"sources": [{"name": "crm", "tables": tables}]}))
    shutil.rmtree(root / "samples")

    said = dbt_add(root, "samples", "crm", exit_code=1)

    assert sorted(contents(root / "samples")) == [
        f"crm/{n}.csv" for n in ("______up", "con_", "events_20240101", "odd")
    ]
    for words in [
        "dbt-add source crm",
        "cloud: is not used locally",
        "may fail the tests ours.is_even on id",
        "plainer",
    ]:
        assert words in said
    assert "Did you mean: crm.odd" in dbt_add(root, "samples", "crm.od", exit_code=2)
    assert "1<=x<=10000" in dbt_add(root, "samples", "crm", "--rows=10001", exit_code=2)
