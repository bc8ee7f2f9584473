"""Files in samples/, loaded into the local warehouse and read back through BigQuery's client."""

import shutil
from datetime import UTC, date, datetime, time
from decimal import Decimal
from unittest import mock

import duckdb
import pytest
import yaml

from project_tools.errors import ToolError
from project_tools.local.samples import MOST_ROWS

pytestmark = pytest.mark.xdist_group("samples")

COLUMNS = {"id": "INT64", "code": "string", "名前": "string", "at": "timestamp"}
CLEAN = "id,code,名前,at\n1,007,髙橋 ｿ,2024-01-05 09:00:00\n2,,表,\n"
NINE = datetime(2024, 1, 5, 9, tzinfo=UTC)
ROWS = [{"id": 1, "code": "007", "名前": "髙橋 ｿ", "at": NINE}, {"id": 2, "code": None, "名前": "表", "at": None}]
SPELLINGS = {
    "clean": CLEAN.encode(),
    "BOM and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "Shift_JIS": CLEAN.encode("cp932"),
    "UTF-16 and tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons": CLEAN.replace(",", ";").encode(),
    "title and blank rows": ('"Orders, 2024",,,\n\n' + CLEAN.replace("\n", "\n,,,\n \n")).encode(),
    "empty columns": ("," + CLEAN.replace("\n", ",,\n,")).encode(),
    "typed with spaces": CLEAN.replace(",", ", ").replace("007", '"007"').encode(),
    "header case and order": "AT,名前,Code ,ＩＤ\n2024/1/5 9:00,髙橋 ｿ,007,1\n,表,,2".encode(),
}
VALUES = [
    *(("timestamp", text, NINE) for text in ["2024-01-05T18:00:00+09:00", "2024-01-05 09:00:00.000000 UTC"]),
    *(("timestamp", text, NINE) for text in ["2024-01-05t09:00z", "2024/1/5 6:00 PM JST", "2024-01-05 04:00:00-0500"]),
    ("datetime", "2024年1月5日 0:00:01.5", datetime(2024, 1, 5, 0, 0, 1, 500000)),
    ("datetime", "2024.1.5 12:30 AM", datetime(2024, 1, 5, 0, 30)),
    *(("date", text, date(2024, 1, 5)) for text in ["20240105", "2024/1/5 0:00"]),
    ("time", "9:05", time(9, 5)),
    *(("int64", text, 1234) for text in ["1,234", " +1234.0", "１２３４"]),
    ("int64", "−５", -5),
    ("int64", "NULL", None),
    ("string", "NULL", "NULL"),
    ("string", ' a "b",\nc\\ ', ' a "b",\nc\\ '),
    ("numeric", "12,345,678,901,234,567.891", Decimal("12345678901234567.891")),
    ("float64", "1e-3", 0.001),
    *(("boolean", text, True) for text in ["TRUE", "yes", "1"]),
    ("bytes", "AP9c", b"\0\xff\\"),
    ("json", '{"a": [1.5, "あ"]}', {"a": [1.5, "あ"]}),
    ("array<struct<day date, n numeric>>", '[{"Day": "2024/1/5"}]', [{"day": date(2024, 1, 5), "n": None}]),
    ("bignumeric(40, 2)", "1.5", Decimal("1.5")),
    ("geography", "POINT(1 2)", "POINT(1 2)"),
]
MISFITS = [
    *(("int64", text) for text in ["1.5", "1.23E+12", "1.000", "9223372036854775808", "1_000", "12,34"]),
    *(("numeric", text) for text in ["1,5", "0.1234567891", "NaN", "¥100", "1.23457E+12"]),
    *(("date", text) for text in ["01/02/2024", "24-01-05", "2023-02-29", "45296", "2024-01-05 09:00"]),
    *(("timestamp", text) for text in ["2024-01-05 09:00 EST", "2024-01-05 25:00", "2024-01-05 09:00:00.1234567"]),
    ("datetime", "2024-01-05T09:00:00+09:00"),
    ("bool", "2"),
    ("bytes", "?"),
    ("json", "{a}"),
    ("array<int64>", "[1.5]"),
    ("struct<a int64>", '{"b": 1}'),
]


@pytest.fixture(scope="module")
def shop(start_project):
    project = start_project()
    project.said = ""
    return project


def load(shop, content, columns=COLUMNS, name="raw/orders.csv", **table):
    declared = [{"name": column, "data_type": kind} for column, kind in columns.items()]
    source = {"name": "raw", "tables": [{"name": "orders", "columns": declared, **table}]}
    shop.write("models/staging/raw/sources.yml", yaml.dump({"sources": [source]}))
    shutil.rmtree(shop.root / "samples")
    shop.write(f"samples/{name}", "")
    (shop.root / "samples" / name).write_bytes(content.encode() if isinstance(content, str) else content)
    shop.said += shop.load_samples()
    return shop.query("select * from raw.orders")


def one_cell(text):
    return 'v\n"' + text.replace('"', '""') + '"\n'


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_of_a_file_gives_the_same_rows(shop, spelling):
    assert load(shop, SPELLINGS[spelling]) == ROWS


@pytest.mark.parametrize(("kind", "text", "value"), VALUES)
def test_a_value_is_read_as_its_type(shop, kind, text, value):
    assert load(shop, one_cell(text), {"v": kind}) == [{"v": value}]


@pytest.mark.parametrize(("kind", "text"), MISFITS)
def test_a_value_that_does_not_fit_is_named_by_file_row_and_column(shop, kind, text):
    with pytest.raises(ToolError) as refusal:
        load(shop, "Title\n\n" + one_cell(text), {"v": kind})
    assert f"orders.csv: row 4, column v: {text!r} is no " in refusal.value.message


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN + "x,,,\n", "row 4, column id"),
        (CLEAN + "Total,3\n", "row 4 does not line up"),
        (CLEAN + "3,a,b,c,2024-01-01\n", "row 4 does not line up"),
        (CLEAN + '3,"a,b,\n4,c,d,\n', "not valid CSV after row 3"),
        (CLEAN.replace(",at", ",att"), "has att, which sources.yml does not declare, and lacks at"),
        (CLEAN.replace(",at", ",ID"), "has the column 'id' twice"),
        (CLEAN.split("\n", 1)[1], "no header row"),
        ("id;code\n1,234;a\n", "'1,234' is no INT64"),
        ("id,code\n1,José\n".encode("cp1252"), "CSV UTF-8"),
        ("id,code\n1,山".encode()[:-2], "or was cut short"),
        (b"PK\x03\x04\x14\x00\x06\x00", "CSV UTF-8"),
        pytest.param("id\n" + "x\n" * (MOST_ROWS + 1), "limit of 100,000 rows", id="too many rows"),
    ],
)
def test_a_bad_file_is_refused_and_the_table_stays_as_it_was(shop, content, words):
    load(shop, CLEAN)
    with pytest.raises(ToolError, match=words):
        load(shop, content)
    assert shop.rows("raw.orders") == ROWS


@pytest.mark.parametrize("columns", [{}, dict.fromkeys(["id", "name", "tags"], "string")], ids=["bare", "declared"])
@pytest.mark.parametrize(
    ("name", "separator", "tags"),
    [("csv", ",", "red|green|blue|black"), ("csv", ",", "a;b;c;d"), ("tsv", "\t", "1-2, Chuo, Minato, Tokyo")],
)
def test_the_header_decides_the_separator_whatever_the_values_hold(shop, columns, name, separator, tags):
    rows = [["id", "name", "tags"], ["1", "Ann", tags], ["2", "Bo", tags]]
    loaded = load(shop, "\n".join(map(separator.join, rows)), columns, f"raw/orders.{name}")
    as_text = [{name: str(cell) for name, cell in row.items()} for row in loaded]
    assert as_text == [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def test_a_source_may_be_placed_by_the_target(shop):
    table = {"name": "placed", "columns": [{"name": "id", "data_type": "int64"}]}
    source = {"name": "raw", "schema": "{{ target.dataset }}_{{ target.type }}", "tables": [table]}
    shop.write("models/staging/raw/sources.yml", yaml.dump({"sources": [source]}))
    shop.load_samples()
    assert shop.tables("shop_local_bigquery") == ["placed"]


def test_a_full_disk_is_not_blamed_on_the_sample(shop):
    load(shop, CLEAN)
    full = duckdb.IOException("Could not write file: No space left on device")
    with (
        mock.patch("project_tools.local.warehouse.tables.Tables.write", side_effect=full),
        pytest.raises(ToolError) as refusal,
    ):
        load(shop, "id\n9\n")
    assert "disk" in refusal.value.message and "bigquery_only" not in refusal.value.message
    assert shop.rows("raw.orders") == ROWS


def test_a_sample_may_have_as_many_rows_as_the_limit(shop):
    load(shop, "id\n", {"id": "int64"})
    shop.write("samples/raw/orders.csv", "id\n" + "1\n" * MOST_ROWS)
    shop.load_samples()
    assert shop.query("select sum(id) as n from raw.orders") == [{"n": MOST_ROWS}]


def test_an_unchanged_sample_is_not_read_again_until_its_types_change(shop):
    load(shop, CLEAN)
    with mock.patch("project_tools.local.samples.read_table", side_effect=AssertionError):
        assert load(shop, CLEAN) == ROWS
    assert load(shop, CLEAN, COLUMNS | {"code": "int64"})[0]["code"] == 7


def test_the_ingestion_time_is_a_day_and_may_be_declared_for_a_table_with_no_rows(shop):
    assert load(shop, "", {"id": "int64", "_partitiontime": None}, name="raw/other.csv") == []
    assert shop.query("select _partitiondate from raw.orders") == []
    assert load(shop, "id,_PARTITIONDATE\n1,2024/1/5\n", {"id": "int64"}) == [{"id": 1}]
    assert shop.query("select string(_partitiontime) as t from raw.orders") == [{"t": "2024-01-05 00:00:00+00"}]
    with pytest.raises(ToolError, match="start of its partition"):
        load(shop, "id,_PARTITIONTIME\n1,2024-01-05 09:00\n", {"id": "int64"})


def test_whatever_is_assumed_is_said(shop):
    shop.said = ""
    assert load(shop, "id\n1\n", name="RAW/Orders.TSV") == [dict.fromkeys(COLUMNS) | {"id": 1}]
    assert load(shop, "id,more\n1,2\n", {"id": "array"}) == [{"id": "1", "more": 2}]
    assert load(shop, "Title\na,b\n1,2\n", {}) == [{"a": 1, "b": 2}]
    assert load(shop, CLEAN, name="raw/ordres.csv") == []
    for words in [
        "so they are null: code, 名前, at",
        "so their values decide: more int64",
        "in place of array",
        "ordres.csv: not",
    ]:
        assert words in shop.said


@pytest.mark.parametrize("config", [{"enabled": "{{ target.name == 'prod' }}"}, {"tags": ["bigquery_only"]}])
def test_a_table_that_is_not_local_is_not_loaded(shop, config):
    load(shop, CLEAN)
    assert load(shop, "not a sample", config=config) == ROWS


def test_a_source_that_names_a_table_that_dbt_built_does_not_empty_it(shop):
    load(shop, CLEAN)
    shop.query("create table raw.built as select 1 as id")
    load(shop, "", name="README.md", identifier="built")
    assert shop.rows("raw.built") == [{"id": 1}]


@pytest.mark.parametrize("content", [b"", b"\r\n", "".encode("utf-8-sig"), "".encode("utf-16")])
def test_an_empty_file_is_a_table_with_no_rows(shop, content):
    load(shop, CLEAN)
    assert load(shop, content) == []
