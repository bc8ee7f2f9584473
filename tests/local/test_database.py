"""The local data as a database: `sql`, `serve` and `scenario --keep`."""

import json
import os
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from datetime import UTC, date, datetime
from decimal import Decimal
from http.client import HTTPConnection
from unittest import mock

import pytest
from click.testing import CliRunner
from google.api_core.client_info import ClientInfo
from google.api_core.exceptions import BadRequest, Forbidden, NotFound
from google.auth.credentials import AnonymousCredentials
from google.cloud import bigquery
from google.cloud.bigquery import ArrayQueryParameter, QueryJobConfig, ScalarQueryParameter, StructQueryParameter

from project_tools.errors import ToolError
from project_tools.local.cli import _command as dbt_local
from project_tools.local.scenario.keeping import keep
from project_tools.local.warehouse import Warehouse
from project_tools.project.files import Project
from support.dbt_local import in_process, started
from support.dbt_project import DbtProject, run_dbt
from support.repository import contents, edit, write
from support.snapshots import pick

pytestmark = pytest.mark.xdist_group("database")
HISTORY = "shop_local.example__customers_history"


@pytest.fixture(scope="module")
def built(rendered, tmp_path_factory):
    root = rendered(tmp_path_factory.mktemp("database") / "分析 shop")
    # The model `customers` shares its name with a source table, and its own table has another.
    write(root / "models/customers.sql", "{{ config(alias='people') }} select 'model' as origin")
    write(root / "models/unbuilt.sql", "select 1 as id")
    write(root / "models/inline.sql", "{{ config(materialized='ephemeral') }} select 1 as id")
    write(root / "seeds/ranks.csv", "label\ngold\n")
    with Warehouse(root / ".dbt-local/data") as warehouse:
        project = DbtProject(root, warehouse)
        project.load_samples()
        project.dbt("run", "--select", "customers", "--write-json")
        project.dbt("build", "--select", "+example__customers_history", "ranks", "--indirect-selection", "empty")
    return root


@pytest.fixture
def copied(built, tmp_path):
    return shutil.copytree(built, tmp_path / "shop")


@pytest.fixture(scope="module")
def served(built, tmp_path_factory):
    root = shutil.copytree(built, tmp_path_factory.mktemp("served") / "shop")
    with started(root, "serve", "--port", "0") as server:
        endpoint = next(line for line in server.stdout if "is at" in line).split()[-1]
        yield root, endpoint
        server.send_signal(signal.SIGINT)
        assert server.wait(timeout=60) == 130


@pytest.fixture
def client(served):
    return bigquery.Client("local-project", AnonymousCredentials(), client_options={"api_endpoint": served[1]})


needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


def rows(root, *sql):
    done = in_process(root, "sql", "--format", "json", *sql)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def test_sql_prints_whole_rows_of_bare_names_without_starting_dbt(built):
    sql = """-- A CTE hides the model only after its own definition.
        with customers as (select upper(origin) as origin from customers)
        select name, valid_from, valid_to, origin, label, repeat('x', 60) as long, id
        from example__customers_history, customers, ranks where id = 1"""
    with chdir(built), mock.patch("signal.signal"), mock.patch("project_tools.local.model_tables.DbtProcess", None):
        done = CliRunner().invoke(dbt_local, ["sql", "-"], input=sql.encode("utf-8-sig"), catch_exceptions=False)
    assert done.stdout.splitlines() == [
        f"| name     | valid_from          | valid_to | origin | label | {'long':60} | id |",
        f"| 田中太郎 | 2024-01-01 09:00:00 | null     | MODEL  | gold  | {'x' * 60} | 1  |",
    ]


def test_sql_finds_a_dataset_that_only_one_other_project_has(copied):
    def make_in(project):
        sql = f"create schema {project}.crm; create table {project}.crm.deals as select 1 as id"
        assert in_process(copied, "sql", sql).exit_code == 0

    make_in("east")
    assert rows(copied, "select id from crm.deals") == [{"id": 1}]
    make_in("west")
    assert "Not found" in in_process(copied, "sql", "select id from crm.deals").stderr


def test_sql_lists_the_tables_and_prints_each_type_as_json(built):
    assert {("ranks", "table", 1), ("people", "view", None)} < set(pick(rows(built), "table", "type", "rows"))
    sql = """-- Not an option.
        select 0.1 + 0.2 f, cast('nan' as float64) nan, numeric '1.10' n, true b, b'a' y, json '{"a": [1]}' j,
        timestamp '2024-01-01 09:00:00+09' t, [struct(date '2024-01-02' as Day, null as gone)] s"""
    expected = {"f": 0.1 + 0.2, "nan": "nan", "n": "1.1", "b": True, "y": "YQ==", "j": {"a": [1]}}
    assert rows(built, sql) == [
        expected | {"t": "2024-01-01T00:00:00+00:00", "s": [{"Day": "2024-01-02", "gone": None}]}
    ]


@pytest.mark.parametrize(
    ("sql", "exit_code", "words"),
    [
        ("select * from custmers", 2, "Did you mean customers?"),
        ("select * from unbuilt", 2, "dbt-local build --select +unbuilt"),
        ("select * from inline", 2, "is ephemeral"),
        ("select nope from ranks", 1, "Unrecognized name: nope"),
        ("select * from {{ ref('ranks') }}", 1, "reads no Jinja"),
        ("create view shop_local.later as select * from ranks", 1, "must be qualified"),
    ],
)
def test_sql_that_cannot_run_says_why(built, sql, exit_code, words):
    done = in_process(built, "sql", sql)
    assert (done.exit_code, done.stdout) == (exit_code, "") and words in done.stderr


def test_a_bare_name_follows_an_edit_and_not_the_manifest_of_another_target(copied):
    run_dbt(copied, "parse", target="prod", env={"DBT_LOCAL_ENDPOINT": ""})
    assert rows(copied, "select * from customers") == [{"origin": "model"}]
    edit(copied / "models/customers.sql", "people", "persons")
    assert "not built yet" in in_process(copied, "sql", "select * from customers").stderr


@needs_signals
def test_pandas_gets_the_rows_and_a_parameter_stays_a_value(client):
    values = {
        "STRING": "it's \"@p1\" \\ ? \n 😀'; drop table x; --",
        "INT64": -(2**63),
        "FLOAT64": 0.1,
        "NUMERIC": Decimal("1.25"),
        "BOOL": False,
        "BYTES": b"\0\xff",
        "DATE": date(2024, 1, 2),
        "DATETIME": datetime(2024, 1, 2, 3, 4, 5, 6),
        "TIMESTAMP": datetime(2024, 1, 2, 3, tzinfo=UTC),
    }
    pairs = [*values.items(), ("DATE", None)]
    positional = QueryJobConfig(query_parameters=[ScalarQueryParameter(None, *pair) for pair in pairs])
    [row] = client.query_and_wait(f"select {'?, ' * len(pairs)} '?'", job_config=positional)
    assert row.values() == (*values.values(), None, "?")

    named = QueryJobConfig(
        query_parameters=[
            ArrayQueryParameter("ids", "INT64", [1, 2, 3]),
            StructQueryParameter("s", ScalarQueryParameter("least", "INT64", 1)),
            ScalarQueryParameter("since", "STRING", "2020-01-01"),
            ScalarQueryParameter("Most", "INT64", 2),
        ]
    )
    where = "id in unnest(@ids) and id >= @s.least and valid_from > @since"
    job = client.query(f"select name from {HISTORY} where {where} order by id limit @most", named)
    assert list(job.to_dataframe(create_bqstorage_client=False)["name"]) == ["田中太郎", "佐藤花子"]
    with pytest.raises(BadRequest, match="'@absent' not found"):
        client.query("select @absent", named).result()


@needs_signals
@pytest.mark.parametrize("api", ["INSERT", "QUERY"])
def test_a_dry_run_checks_and_changes_nothing(client, api):
    def dry(sql):
        config = QueryJobConfig(dry_run=True, query_parameters=[ScalarQueryParameter("n", "INT64", 1)])
        return client.query(sql, config, api_method=api)

    job = dry(f"select name, @n as n from {HISTORY}")
    assert job.total_bytes_processed == 0
    assert [(field.name, field.field_type) for field in job.schema] == [("name", "STRING"), ("n", "INTEGER")]
    dry("delete from shop_local.ranks where true")
    with pytest.raises(BadRequest, match="Unrecognized name: nope"):
        dry("update shop_local.ranks set label = nope where true")
    with pytest.raises(BadRequest, match="a dry run of anything but"):
        dry("drop table shop_local.ranks")
    with pytest.raises(NotFound):
        dry("select * from shop_local.absent")
    assert client.get_table("shop_local.ranks").num_rows == 1


@needs_signals
def test_no_warehouse_answers_a_web_page(served, tmp_path):
    def status(endpoint, **headers):
        connection = HTTPConnection(endpoint.removeprefix("http://"))
        connection.request("GET", "/bigquery/v2/projects/local-project/datasets", headers=headers)
        return connection.getresponse().status

    pages = [{"Origin": "null"}, {"Host": "localhost.example.test:80"}, {"Sec-Fetch-Site": "cross-site"}]
    with Warehouse(tmp_path) as other:
        for endpoint in (served[1], other.endpoint):
            assert [status(endpoint, **headers) for headers in [*pages, {"Host": "localhost:1"}]] == [403] * 3 + [200]


@needs_signals
def test_other_commands_work_while_it_serves_and_its_clients_see_what_they_did(served, client):
    root, endpoint = served
    earlier = client.query("select 7")
    assert "1 row changed" in in_process(root, "sql", "insert shop_local.ranks values ('tin')").stderr
    assert [row[0] for row in earlier.result()] == [7]
    assert client.get_table("shop_local.ranks").num_rows == 2
    client.query_and_wait("delete shop_local.ranks where label = 'tin'")

    taken = in_process(root, "serve", "--port", endpoint.rpartition(":")[2])
    assert taken.exit_code == 2 and "choose another port" in taken.stderr

    rows(root)
    edit(root / "samples/example/customers.csv", "田中太郎,", "田中太郎,x")
    with pytest.raises(Forbidden, match="customers.csv"):
        client.query_and_wait("select 1")
    edit(root / "samples/example/customers.csv", "田中太郎,x", "田中太郎,")
    assert [row[0] for row in client.query_and_wait("select 1")] == [1]


@needs_signals
def test_a_command_does_not_cut_into_a_run_of_plain_dbt(served):
    root, endpoint = served
    options = {"api_endpoint": endpoint}
    info = ClientInfo(user_agent="dbt-bigquery-1")
    dbt = bigquery.Client("local-project", AnonymousCredentials(), client_info=info, client_options=options)
    dbt.query_and_wait("create table shop_local.halfway as select 1 as id")
    with ThreadPoolExecutor() as pool:
        listing = pool.submit(rows, root)
        time.sleep(2)
        dbt.query_and_wait("drop table shop_local.halfway")
        assert ("halfway",) not in pick(listing.result(), "table")


def test_keep_makes_the_steps_rows_the_local_data_and_sets_the_earlier_data_aside(copied):
    names = "select name from {{ source('example', 'customers') }}"
    write(copied / "models/piled.sql", "{{ config(materialized='incremental') }} " + names)
    step = "{now: 2025-04-0%d, given: {example.customers: [{id: 1, name: %s}]}, expect: {piled: [%s]}}"
    steps = step % (1, "Ito", "{name: Ito}"), step % (2, "Abe", "{name: Ito}, {name: Abe}")
    write(copied / "scenarios/two.yml", f"select: [piled]\nsteps: [{', '.join(steps)}]")

    done = in_process(copied, "scenario", "two", "--keep")

    assert done.exit_code == 1 and "its own full refresh" in done.stdout
    tables = rows(copied)
    assert sorted(pick(tables, "table", "rows")) == [("customers", 1), ("piled", 2), ("user_name_history", 4)]
    [earlier] = copied.glob(".dbt-local/replaced-*/data")
    assert str(earlier) in done.stderr
    in_process(copied, "reset")
    earlier.rename(copied / ".dbt-local/data")
    assert rows(copied, f"select name from {HISTORY} where id = 1") == [{"name": "田中太郎"}]


def test_keep_that_cannot_copy_leaves_the_local_data_whole(copied, tmp_path):
    write(tmp_path / "played/warehouse.duckdb", "")
    before = contents(copied / ".dbt-local/data")
    full = OSError(28, os.strerror(28))
    with mock.patch("shutil.copyfile", side_effect=full), pytest.raises(ToolError, match="local data is unchanged"):
        keep(Project(copied), tmp_path / "played")
    assert contents(copied / ".dbt-local/data") == before
    assert [path.name for path in (copied / ".dbt-local").iterdir() if path.is_dir()] == ["data"]
