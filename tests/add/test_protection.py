"""Protected columns and rows, from a stand-in that answers as Google's reference for the REST API says."""

import csv
import io
import json
import os
import re
from unittest import mock

import pytest
import sqlglot
import yaml

from support.commands import dbt_add
from support.relay import Relay
from support.repository import edit, write

TAG = "projects/p/locations/us/taxonomies/1/policyTags/2"
POLICY = "projects/p/locations/us/dataPolicies/hashed"
FIELDS = [
    {"name": "id", "type": "INTEGER"},
    {"name": "mail", "type": "STRING", "policyTags": {"names": [TAG]}, "dataPolicies": [{"name": POLICY}]},
    {
        "name": "home",
        "type": "RECORD",
        "fields": [
            {"name": "zip", "type": "STRING", "dataGovernanceTagsInfo": {"dataGovernanceTags": {"p/pii": "no"}}}
        ],
    },
]
PROTECTED = [
    {"name": "mail", "policy_tags": [TAG], "config": {"meta": {"data_policies": [POLICY]}}},
    {"name": "home.zip", "config": {"meta": {"data_governance_tags": {"p/pii": "no"}}}},
]
EXPORT = [
    {"table_name": "people", "column_name": "id", "data_type": "INT64", "data_policies": []},
    {"column_name": "mail", "data_type": "STRING", "policy_tags": [TAG], "data_policies": [{"name": POLICY}]},
    {"column_name": "home", "data_type": "STRUCT<zip STRING>"},
    {"column_name": "home", "field_path": "home.zip", "data_governance_tags": [{"key": "p/pii", "value": "no"}]},
    {"column_name": "_PARTITIONTIME", "data_type": "TIMESTAMP", "is_hidden": "YES", "is_partitioning_column": "YES"},
]
FILTER = "mail != '{{ x }}' -- ours"


def protected_columns(root):
    [entry] = yaml.safe_load((root / "snapshots/raw/raw__people_snapshot.yml").read_bytes())["snapshots"]
    return [column for column in entry["columns"] if column.keys() - {"name", "description"}]


@pytest.mark.parametrize("name", ["columns.csv", "columns.json"])
def test_an_export_carries_each_kind_and_says_what_it_cannot_show(root, name):
    rows = [{"table_name": "people"} | row for row in EXPORT]
    writer = csv.DictWriter(text := io.StringIO(), sorted({key for row in rows for key in row}))
    writer.writeheader()
    writer.writerows({k: v if isinstance(v, str) else json.dumps(v) for k, v in row.items()} for row in rows)
    write(root / name, text.getvalue() if name.endswith("csv") else json.dumps(rows))

    assert "cannot show row access policies" in dbt_add(root, "source", "raw", "--from", name)
    said = dbt_add(root, "snapshot", "raw")

    assert "keeps the protection of mail, home.zip; reads every partition of _PARTITIONTIME" in said
    assert protected_columns(root) == PROTECTED


@pytest.mark.parametrize("kind", ["policy_tags", "data_policies", "data_governance_tags"])
@pytest.mark.parametrize("text", ["yes", "[a", "[a]", "a: b"])
def test_protection_that_cannot_be_read_is_refused(root, kind, text):
    write(root / "columns.csv", f"table_name,column_name,data_type,{kind}\nt,a,STRING,{text}\n")
    assert f"row 2, column {kind}: {text!r}" in dbt_add(root, "source", "raw", "--from", "columns.csv", exit_code=2)


def test_a_table_with_row_policies_waits_for_a_decision(project):
    root = project.root
    edit(root / "dbt_project.yml", "my-gcp-project", project.client.project)
    project.query("create schema raw")
    for name in ("people", "closed", "plain"):
        project.query(f"create table raw.{name} as select 1 as id, 'a' as mail, struct('b' as zip) as home")
    people = project.table("raw.people").to_api_repr() | {"schema": {"fields": FIELDS}}
    listed = [{"rowAccessPolicyReference": {"policyId": name}, "filterPredicate": FILTER} for name in ("east", "west")]
    pages = iter([{"rowAccessPolicies": listed[:1], "nextPageToken": "2"}, {"rowAccessPolicies": listed[1:]}])
    members = ["group:east@example.com", "domain:example.com"]
    answers = {
        "people": lambda: people,
        "people/rowAccessPolicies": lambda: next(pages),
        "people/rowAccessPolicies/east:getIamPolicy": lambda: {"bindings": [{"members": members}]},
        "people/rowAccessPolicies/west:getIamPolicy": lambda: 403,
        "closed/rowAccessPolicies": lambda: 403,
    }

    def answer(request):
        return answers.get(request.path.partition("/tables/")[2], lambda: None)()

    with (
        Relay(project.warehouse.endpoint, answer) as relay,
        mock.patch.dict(os.environ, DBT_LOCAL_ENDPOINT=relay.endpoint),
    ):
        assert "row access policies on closed: " in dbt_add(root, "source", "raw", "--target", "local")

    assert re.findall(r"(\S+): SKIPPED.*--row-access", dbt_add(root, "snapshot", "raw", exit_code=1)) == ["raw.people"]
    said = dbt_add(root, "snapshot", "raw.people", "--row-access", "same")
    assert protected_columns(root) == PROTECTED
    statements = re.findall(r"(?s)create or replace row.*?;", said)
    start = "create or replace row access policy `{}` on `PROJECT.SNAPSHOTS_DATASET.raw__people_snapshot` grant to"
    assert [" ".join(statement.split()) for statement in statements[1:]] == [
        f'{start.format("east")} ("{members[0]}", "{members[1]}") filter using ( {FILTER} );',
        f'{start.format("west")} ("GRANTEES") filter using ( {FILTER} );',
    ]
    assert "PROD_ACCOUNT" in statements[0] and sqlglot.parse_one(statements[1].partition("using")[2], "bigquery")
    assert statements[1] in dbt_add(root, "snapshot", "raw.people", "--row-access", "same")

    project.dbt(*re.search("uv run dbt (.*) --target prod", said)[1].split())
    assert project.rows("shop_local_snapshots.raw__people_snapshot") == []
    project.dbt("snapshot", "--select", "raw__people_snapshot")
    assert len(project.rows("shop_local_snapshots.raw__people_snapshot")) == 1
