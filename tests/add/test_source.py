"""dbt-add source, on files that a team has written in."""

import json
import random
import re
from unittest.mock import ANY

import pytest
import yaml

from project_tools.data_types import field_type, parse_type
from project_tools.yaml_text import spliced
from support.commands import dbt_add
from support.repository import contents, write

SOURCES = "models/staging/raw/sources.yml"
HEADER = "table_name,column_name,data_type"
EXPORT = f"{HEADER},description\norders,id,INT64,番号\norders,total,NUMERIC,\nitems,sku,STRING,\n"
ROWS = [dict(zip(EXPORT.split()[0].split(","), line.split(","), strict=True)) for line in EXPORT.split()[1:]]
TABLES = [
    {"name": "items", "columns": [{"name": "sku", "data_type": "string"}]},
    {
        "name": "orders",
        "columns": [
            {"name": "id", "data_type": "int64", "description": "番号"},
            {"name": "total", "data_type": "numeric"},
        ],
        "config": {"meta": {"description_hashes": ANY}},
    },
]
SPELLINGS = {
    "clean.csv": EXPORT.encode(),
    "bom.csv": EXPORT.replace("\n", "\r\n").encode("utf-8-sig"),
    "sjis.csv": EXPORT.encode("cp932"),
    "unicode.txt": EXPORT.replace(",", "\t").encode("utf-16"),
    "semicolons.CSV": ("sep=;\n" + EXPORT.replace(",", ";")).encode(),
    "titled.csv": ("列の一覧, 2024,,\n\n" + EXPORT.replace(HEADER, HEADER.upper()).replace("\n", "\n,,,\n")).encode(),
    "typed.csv": EXPORT.replace(",", ", ").replace("INT64", "integer").encode(),
    "shuffled.csv": "data_type,ordinal_position,is_hidden,column_name,table_name,table_schema,description\n"
    "NUMERIC,10,NO,total,orders,raw,\nINT64,９,NO,id,orders,raw,番号\nDATE,,YES,_PARTITIONDATE,orders,raw,\n"
    "STRING,1,NO,sku,items,raw,\nSTRING,1,NO,x,items,other,\n".encode(),
    "joined.csv": (f"{HEADER},description,ordinal_position\n".upper() * 2).encode()
    + "orders,total,NUMERIC,,2\norders,id,INT64,番号,1\nitems,sku,STRING,,1\n".encode(),
    "array.json": json.dumps(ROWS, indent=2).encode("utf-8-sig"),
    "lines.json": "\r\n".join(json.dumps({k.upper(): v or None for k, v in row.items()}) for row in ROWS).encode(),
}


def add(root, export=EXPORT, *options, exit_code=0):
    write(root / "columns.csv", export)
    return dbt_add(root, "source", "raw", "--from", "columns.csv", *options, exit_code=exit_code)


def sources(root, name=SOURCES):
    return yaml.safe_load((root / name).read_bytes())["sources"]


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_of_an_export_gives_the_same_tables(root, name):
    (root / name).write_bytes(SPELLINGS[name])
    dbt_add(root, "source", "raw", "--from", name)
    assert sources(root)[0]["tables"] == TABLES


@pytest.mark.parametrize(
    ("export", "words"),
    [
        ("table_name,column_name\na,b\n", "has no column data_type"),
        ("a,b,INT64\n", "has no header row"),
        (f"{HEADER}\n", "has no table"),
        (f"{HEADER},table_schema\na,b,INT64,crm\n", "It has: crm"),
        (f"{HEADER}\na,b,NUMERIC(10,2)\n", "row 2 does not line up"),
        (f"{HEADER},ordinal_position\na,b,INT64,n/a\n", "row 2, column ordinal_position: 'n/a'"),
        (f"{HEADER}\na,,INT64\n", "row 2 has no column_name"),
        (f"{HEADER}\na,b,ARRAY<INT64\n", "row 2, column data_type: 'ARRAY<INT64'"),
        (f"{HEADER}\na,b,INT64\na,B,STRING\n", "row 3 gives a.B a second type"),
    ],
)
def test_a_bad_export_is_named_and_nothing_is_written(root, export, words):
    before = contents(root / "models")
    assert words in add(root, export, exit_code=2).split("columns.csv: ")[1]
    assert contents(root / "models") == before


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_the_teams_lines_stay_as_they_are_and_differences_are_reported(root, start, end):
    # Lines that start with + are what the command adds.
    lines = """\
 # Ours
 version: 2
 sources:
 -   name: 'shop'   # renamed
     schema: raw
     tables:
     - name: sales
       identifier: orders
       columns:
       - name: TOTAL
         data_type: FLOAT
         description: |
           Ours. 😀
       - {name: gone, data_type: string}
       - name: total.part
+      - name: id
+        data_type: int64
+        description: 番号
+      config:
+        meta:
+          description_hashes: 58785a

     # About items
     - name: items  # a stub
+      columns:
+        - name: sku
+          data_type: string
     - name: vanished
+    - name: new
+      columns:
+        - name: 'no'
+          data_type: bool

 models: []""".splitlines()
    write(root / SOURCES, start + end.join(line[1:] for line in lines if not line.startswith("+")))

    said = add(root, EXPORT + "orders,total,NUMERIC,Theirs\nnew,no,BOOL,\n")

    assert (root / SOURCES).read_bytes().decode() == start + "".join(line[1:] + end for line in lines)
    assert said.splitlines()[:3] == [
        "sales.total: the type is now numeric, but is declared as FLOAT. That is kept.",
        "sales.gone: this column was not found. Its entry is kept.",
        "vanished: this table was not found. Its entry is kept.",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# Nothing yet",
        "sources:\n",
        "sources:\n  - name: raw\n    tables:  # none\n    description: x\n",
        "sources: [{name: raw, tables: [{name: items}, ]}]",
        "sources:\n- name: raw\n  tables:\n  - {name: items, columns: []}\n  - name: orders\n    columns:\n"
        "    - name: id\n      description: ''\n      data_type: ~\n",
    ],
)
def test_any_layout_of_stubs_is_filled(root, text):
    write(root / SOURCES, text)
    add(root)
    assert sources(root)[0]["tables"] == TABLES


def test_a_source_in_two_files_is_extended_in_each(root):
    write(root / "models/more.yml", "sources:\n- name: raw\n  tables:\n  - name: orders\n")
    add(root)
    assert sources(root, "models/more.yml")[0]["tables"] == TABLES[::-1]
    assert sources(root)[0]["tables"] == []


@pytest.mark.parametrize(
    ("source", "table"),
    [("config: {freshness: null}", ""), ("", "config: {loaded_at_query: x}"), ("loaded_at_field: x", "")],
)
def test_a_teams_choice_about_freshness_is_kept(root, source, table):
    write(root / SOURCES, f"sources:\n- name: raw\n  {source}\n  tables:\n  - name: t\n    {table}\n")
    add(root, f"{HEADER}\nt,_fivetran_synced,TIMESTAMP\n")
    assert "warn_after" not in (root / SOURCES).read_text(encoding="utf-8")


def test_freshness_needs_a_timestamp_and_passes_a_required_partition_filter(root):
    add(root, f"{HEADER},is_partitioning_column\na,_airbyte_extracted_at,TIMESTAMP,YES\nb,_fivetran_synced,DATE,NO\n")
    a, b = sources(root)[0]["tables"]
    assert (
        a["config"]["freshness"]["filter"] == "(`_airbyte_extracted_at` is null or `_airbyte_extracted_at` is not null)"
    )
    assert "config" not in b


def test_a_wildcard_table_takes_the_columns_of_its_newest_shard(root):
    tables = "[{name: events, identifier: events_*}, {name: today, identifier: events_intraday_*}]"
    write(root / SOURCES, f"sources: [{{name: raw, tables: {tables}}}]")
    add(root, f"{HEADER}\nevents_20240102,new,DATE\nevents_20240101,old,DATE\nevents_intraday_20240103,now,DATE\n")
    assert [[column["name"] for column in t["columns"]] for t in sources(root)[0]["tables"]] == [["new"], ["now"]]


@pytest.mark.parametrize(
    "shared",
    [
        "  - name: a\n    columns: &c\n    - name: id\n  - name: b\n    columns: *c\n",
        "  - name: a\n    columns: [&c {name: id}]\n  - name: b\n    columns:\n    - *c\n",
        "  - &a {name: a, columns: [{name: id}]}\n  - <<: *a\n    name: b\n",
    ],
)
def test_only_the_tables_that_share_through_an_anchor_are_skipped(root, shared):
    start = "sources:\n- name: raw\n  tables:\n" + shared
    write(root / SOURCES, start + "  - name: items\n")
    said = add(root, EXPORT + "a,id,INT64,\nb,id,STRING,\n", exit_code=1)
    assert re.findall(rf"(\w+): SKIPPED, because {SOURCES}:\d+ is shared", said) == ["a", "b"]
    assert (root / SOURCES).read_text(encoding="utf-8").startswith(start) and sources(root)[0]["tables"][2:] == TABLES


def test_a_packages_table_with_no_types_is_given_some(root):
    write(root / "dbt_packages/web/dbt_project.yml", "name: web\nvars: {web_schema: clicks}\n")
    source = {"name": "web", "database": "{{ var('source_project') }}", "schema": "{{ var('web_schema') }}"}
    tables = [{"name": "hits", "identifier": "hits_*", "description": "Theirs"}]
    write(root / "dbt_packages/web/models/web.yml", yaml.dump({"sources": [source | {"tables": tables}]}))
    write(root / "columns.csv", f"{HEADER}\nhits_20240101,url,STRING\nhits_20240102,url,STRING\n")
    assert "dbt-add source clicks" in dbt_add(root, "samples", "web", exit_code=1)

    dbt_add(root, "source", "clicks", "--from", "columns.csv")

    typed = [tables[0] | {"columns": [{"name": "url", "data_type": "string"}]}]
    assert sources(root, "models/staging/web/sources.yml") == [source | {"schema": "clicks", "tables": typed}]
    assert "web.hits: 10 made-up rows" in dbt_add(root, "samples", "web")
    assert "Nothing to add" in dbt_add(root, "source", "clicks", "--from", "columns.csv")


def test_a_new_source_gets_a_folder_and_its_project(root):
    write(root / "columns.csv", EXPORT)
    dbt_add(root, "source", "aux", "--from", "columns.csv", "--project", "acme-data")
    dbt_add(root, "source", "2024_01", "--from", "columns.csv")
    assert sources(root, "models/staging/aux_/sources.yml") == [
        {"name": "aux", "database": "acme-data", "tables": TABLES}
    ]
    assert sources(root, "models/staging/2024_01/sources.yml")[0]["name"] == "2024_01"
    assert "has a source 'raw' already" in add(root, EXPORT, "--project", "acme-data", exit_code=2)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["../raw", "--target=local"], "not a dataset name"),
        (["raw", "--target=local", "--project", "{{ x }}"], "not a project ID"),
        (["raw", "--target=nowhere"], "one of: dev, ci, prod, local"),
        (["raw", "--target=local"], "uv run dbt-local exec dbt-add source raw"),
    ],
)
def test_a_bad_command_line_is_refused(root, arguments, words):
    assert words in dbt_add(root, "source", *arguments, exit_code=2)


@pytest.mark.parametrize(
    ("field", "exported"),
    [
        ({"type": "NUMERIC", "precision": "5", "scale": "2"}, "NUMERIC(5, 2)"),
        ({"type": "STRING", "maxLength": "10", "mode": "REPEATED"}, "ARRAY<STRING(10)>"),
        ({"type": "RANGE", "rangeElementType": {"type": "DATE"}}, "RANGE<DATE>"),
        ({"type": "RECORD", "fields": [{"name": "a, b", "type": "FLOAT"}]}, "STRUCT<`a, b` FLOAT64 NOT NULL>"),
    ],
)
def test_types_that_the_local_warehouse_lacks_read_alike_from_the_api_and_an_export(field, exported):
    assert field_type(field) == parse_type(exported)


def test_any_text_is_inserted_into_any_style_of_yaml(tmp_path):
    chance = random.Random(7)
    pieces = [
        "no",
        "010",
        "#",
        ": ",
        "'",
        '"',
        "\\",
        "\n",
        " ",
        "- ",
        "[",
        "}",
        ",",
        "&a",
        "日本",
        "😀",
        "\x85",
        "\u2028",
    ]

    def text():
        return "".join(chance.choices(pieces, k=chance.randint(1, 5)))

    for _ in range(300):
        old = {"tables": [{"name": text(), "columns": [{"name": text()}]} for _ in range(2)]}
        written = yaml.dump(old, default_flow_style=chance.choice([True, False, None]), indent=chance.choice([2, 4]))
        new = yaml.safe_load(written)
        new["tables"][0]["columns"][0]["description"] = text()
        new["tables"][chance.randrange(2)]["columns"].append({"name": text()})
        new["tables"].append({"name": text()})
        assert yaml.safe_load(spliced(tmp_path, written, old, new)) == new
