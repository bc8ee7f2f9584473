"""An export of twenty varied tables goes through both commands, and the result runs with no hand edit."""

import csv
import io
import json
import os
from unittest import mock

import pytest
import yaml

from support.commands import dbt_add, findings
from support.repository import contents, edit, run
from support.snapshots import pick

pytestmark = pytest.mark.xdist_group("twenty_tables")

DATED = {"id": "INT64", "updated_at": "TIMESTAMP"}
NESTED = {"tags": "ARRAY<STRING>", "address": "STRUCT<city STRING, zip INT64>", "extra": "JSON"}
TABLES = {
    "customers": DATED | {"name": "STRING"},
    "orders": {"order_id": "STRING", "updated_at": "TIMESTAMP", "total": "NUMERIC"},
    "shipment": {"Shipment_ID": "INT64", "Updated_At": "TIMESTAMP"},
    "order_lines": {"order": "INT64", "line #": "INT64", "updated_at": "TIMESTAMP"},
    "visits": {"url": "STRING", "seen_at": "TIMESTAMP"},
    "countries": {"id": "STRING", "name": "STRING"},
    "stores": {"id": "INT64", "updated_at": "DATETIME"},
    "members": DATED | {"deleted_at": "TIMESTAMP"},
    "prices": DATED | {"valid_from": "DATE", "snapshot_valid_to": "DATE"},
    "profiles": DATED | NESTED,
    "settings": {"id": "INT64", "select": "STRING"} | NESTED,
    "顧客": {"顧客_id": "INT64", "名前": "STRING", "updated_at": "TIMESTAMP"},
    "受注": {"番号": "INT64", "更新日時": "DATETIME"},
    "group": DATED | {"from": "STRING", "limit": "INT64"},
    "no": {"id": "INT64", "on": "BOOL", "2024_01": "FLOAT64"},
    "price-list": DATED,
    "price list": DATED,
    "audited": DATED | {"dbt_updated_at": "TIMESTAMP", "dbt_valid_from": "TIMESTAMP"},
    "daily": {"id": "INT64", "updated_at": "DATE", "photo": "BYTES", "opens": "TIME"},
    "places": DATED | {"area": "GEOGRAPHY", "big": "BIGNUMERIC", "rate": "NUMERIC(5, 2)", "stay": "RANGE<DATE>"},
}
DESCRIPTION = 'it\'s {{ x }} {% endraw %} {# "y" #}: no # \\ 説明\nsecond line'
SAMPLES = {
    "stores": "id,updated_at\n1,2024-01-01 09:00\n",
    "settings": 'id,select,tags,address,extra\n1,a,"[""x""]","{""city"": ""津""}",{}\n2,b,,,\n',
    "受注": "番号,更新日時\n1,2024/1/5 9:00\n",
    "order_lines": "order,line #,updated_at\n1,1,2024-01-01\n1,2,2024-01-01\n",
    "audited": "id,updated_at,dbt_updated_at,dbt_valid_from\n1,2024-01-01,2020-01-01,\n",
}


def export(tables, description=""):
    rows = [(table, *column, description) for table, columns in tables.items() for column in columns.items()]
    csv.writer(text := io.StringIO()).writerows([("table_name", "column_name", "data_type", "description"), *rows])
    return text.getvalue()


@pytest.fixture(scope="module")
def shop(start_project):
    project = start_project()
    project.write("columns.csv", export(TABLES, DESCRIPTION))
    dbt_add(project.root, "source", "raw", "--from", "columns.csv")
    project.first_report = dbt_add(project.root, "snapshot", "raw", exit_code=1)
    dbt_add(project.root, "snapshot", "raw.order_lines", "--key", "order, LINE #")
    dbt_add(project.root, "snapshot", "raw.visits", "--key", "url", "--updated-at", "seen_at")
    zone = ["--source-time-zone", "Asia/Tokyo"]
    dbt_add(project.root, "snapshot", "raw.stores", *zone)
    dbt_add(project.root, "snapshot", "raw.受注", "--key", "番号", "--updated-at", "更新日時", *zone)
    for table, text in SAMPLES.items():
        project.write(f"samples/raw/{table}.csv", text)
    project.made = dbt_add(project.root, "samples", "raw")
    project.load_samples()
    project.build = project.dbt("build", "--warn-error")
    edit(project.root / "samples/raw/settings.csv", "津", "堺")
    edit(project.root / "samples/raw/受注.csv", "9:00", "9:30")
    project.load_samples()
    project.later = project.dbt("snapshot", "--warn-error")
    return project


def test_each_table_is_written_or_skipped_with_the_flag_that_settles_it(shop):
    *lines, moved, _ = shop.first_report.splitlines()
    assert "raw__descriptions.md" in moved
    said = dict(line.removeprefix("raw.").split(": ", 1) for line in lines)
    skipped = {table: line for table, line in said.items() if "SKIPPED" in line}
    assert said.keys() == TABLES.keys() and len(TABLES) == 20
    assert skipped.keys() == {"order_lines", "visits", "stores", "受注"}
    assert "--key" in skipped["visits"] and "--source-time-zone" in skipped["stores"]
    assert said["orders"] == "key order_id; strategy timestamp; dated by updated_at"
    assert said["daily"] == "key id; strategy check"
    assert said["settings"] == "key id; strategy check"


def test_it_builds_runs_again_and_is_clean(shop):
    kinds = [result.node.resource_type for result in shop.build.nodes.values() if result.status in ("success", "pass")]
    assert (kinds.count("snapshot"), kinds.count("model"), kinds.count("test")) == (20, 40, 25)
    assert [result.status for result in shop.later.nodes.values()] == ["success"] * 20
    assert findings(shop.root) == []
    local = {"DBT_LOCAL_ENDPOINT": shop.warehouse.endpoint, "PYTHONUTF8": "1"}
    assert "WARNING" not in run("sqlfluff", "lint", cwd=shop.root, env=os.environ | local).stdout


def test_the_views_hold_the_right_history(shop):
    def rows(view, *names):
        found = pick(shop.rows(f"shop_local.`raw__{view}`"), *names)
        return sorted(tuple(map(str, row)) for row in found)

    assert rows("stores_history", "updated_at", "valid_from") == [("2024-01-01 09:00:00",) * 2]
    assert rows("受注_history", "valid_from", "is_current") == [
        ("2024-01-05 09:00:00", "False"),
        ("2024-01-05 09:30:00", "True"),
    ]
    assert rows("settings_history", "id", "version_number", "address") == [
        ("1", "1", "{'city': '津', 'zip': None}"),
        ("1", "2", "{'city': '堺', 'zip': None}"),
        ("2", "1", "None"),
    ]
    assert rows("order_lines_latest", "order", "line #") == [("1", "1"), ("1", "2")]
    [deleted] = shop.query(
        "select datetime(deleted_at, 'Asia/Tokyo') as day from `my-gcp-project.raw.members` where id = 10"
    )
    assert rows("members_latest", "deleted_at", "snapshot_deleted_at") == [
        (str(deleted["day"]), "None"),
        *[("None", "None")] * 9,
    ]
    assert rows("audited_latest", "source_dbt_updated_at") == [("2020-01-01 09:00:00",)]
    assert "raw__顧客_snapshot" in shop.tables("shop_local_snapshots")


def test_every_history_view_has_rows_with_no_sample_written_by_hand(shop):
    assert shop.first_report.endswith("uv run dbt-add samples raw\n")
    assert shop.made.count(": 10 made-up rows") == 15 and shop.made.count("already has a sample") == len(SAMPLES)
    views = [name for name in shop.tables("shop_local") if name.endswith("_history")]
    by_hand = [f"raw__{name}_history" for name in SAMPLES]
    assert [len(shop.rows(f"shop_local.`{name}`")) for name in views if name not in by_hand] == [10] * 15


def test_names_and_descriptions_reach_dbt_as_text(shop):
    sources = shop.dbt("parse").result.sources.values()
    assert {table.name: list(table.columns) for table in sources} == {k: list(v) for k, v in TABLES.items()}
    assert {column.description for table in sources for column in table.columns.values()} == {DESCRIPTION}


def test_running_again_changes_nothing(shop):
    before = contents(shop.root)
    assert "Nothing to add" in dbt_add(shop.root, "source", "raw", "--from", "columns.csv")
    assert "Files written: 0" in dbt_add(shop.root, "snapshot", "raw", "--strategy", "check")
    assert "Files written: 0" in dbt_add(shop.root, "samples", "raw", "--rows", "3")
    assert contents(shop.root) == before


def test_the_warehouse_gives_the_same_yaml_as_an_export(shop, rendered, tmp_path):
    read, exported = (rendered(tmp_path / name, examples=False) for name in ("read", "exported"))
    (exported / "columns.json").write_text(json.dumps(list(csv.DictReader(io.StringIO(export(TABLES))))), "utf-8")

    dbt_add(exported, "source", "raw", "--from", "columns.json")
    with mock.patch.dict(os.environ, DBT_LOCAL_ENDPOINT=shop.warehouse.endpoint):
        assert "Reading 20 tables" in dbt_add(read, "source", "raw", "--target", "local")
        assert "Nothing to add" in dbt_add(read, "source", "raw", "--target", "local")
        assert "Cannot read my-gcp-project.nowhere" in dbt_add(read, "source", "nowhere", "--target=local", exit_code=2)

    assert contents(read / "models") == contents(exported / "models")
    assert len(yaml.safe_load((read / "models/staging/raw/sources.yml").read_bytes())["sources"][0]["tables"]) == 20
