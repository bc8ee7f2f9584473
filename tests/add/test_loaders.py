"""Tables as loaders and governed datasets have them: dbt-add reads them from the warehouse, and they load twice."""

import os
import re
from unittest import mock

import pytest
from google.cloud import bigquery

from support.commands import advice, dbt_add, findings
from support.repository import edit, run
from support.snapshots import pick

pytestmark = pytest.mark.xdist_group("loaders")

TAG = "projects/p/locations/us/taxonomies/1/policyTags/2"
# Each loader's columns, given the number of the sync and whether the row is deleted.
LOADED = {
    "fivetran": "timestamp_seconds(sync) as _fivetran_synced, gone as _fivetran_deleted",
    "fivetran_dated": "timestamp '2024-01-01' as updated_at, sync as _fivetran_index, gone as _fivetran_deleted",
    "datastream": "struct(sync as source_timestamp, nullif(gone, false) as is_deleted) as datastream_metadata",
    "airbyte": "timestamp_seconds(sync) as _airbyte_extracted_at, to_json(sync) as _airbyte_meta, "
    "sync as _ab_cdc_lsn, if(gone, 'now', null) as _ab_cdc_deleted_at",
    "flagged": "if(gone, '{{ gone }}', null) as state, sync as `order`",
}


@pytest.fixture(scope="module")
def shop(start_project):
    project = start_project()

    def load(sync):
        for name, columns in LOADED.items():
            rows = f"select id, {sync} as sync, id = 2 and {sync} = 2 as gone from unnest([1, 2]) as id"
            project.query(f"create or replace table raw.{name} as select id, {columns} from ({rows})")

    edit(project.root / "dbt_project.yml", "my-gcp-project", project.client.project)
    project.query("create schema raw")
    load(1)
    project.query(
        "create table raw.governed partition by day options (require_partition_filter = true) as select id, "
        "if(id = 1, null, date '2000-01-01') as day, 'a' as mail, 'b' as card, struct('c' as zip) as home "
        "from unnest([1, 2]) as id"
    )
    table = project.table("raw.governed")
    fields = [field.to_api_repr() for field in table.schema]
    for field in (fields[2], fields[3], fields[4]["fields"][0]):
        field["policyTags"] = {"names": [TAG]}
    table.schema = list(map(bigquery.SchemaField.from_api_repr, fields))
    project.client.update_table(table, ["schema"])

    with mock.patch.dict(os.environ, project.environment):
        dbt_add(project.root, "source", "raw", "--target", "local")
    flags = ["--deleted-when", "state = '{{ gone }}' -- as the app writes it", "--exclude-columns", "ORDER"]
    project.said = dbt_add(project.root, "snapshot", "raw.flagged", *flags)
    project.said += dbt_add(project.root, "snapshot", "raw", "--exclude-columns", "card")
    project.dbt("snapshot", "--warn-error")
    load(2)
    project.dbt(
        "build", "--warn-error", "--select", "resource_type:snapshot", "*_history", "--indirect-selection=empty"
    )
    return project


@pytest.mark.parametrize("name", LOADED)
def test_a_sync_starts_no_version_and_a_soft_delete_is_a_delete(shop, name):
    rows = shop.rows(f"shop_local.raw__{name}_history")
    assert [(row["id"], row["is_current"], bool(row["deleted_at"])) for row in rows] == [
        (1, True, False),
        (2, False, True),
    ]
    assert "order" not in rows[0]


def test_it_says_what_it_picked(shop):
    assert (
        "raw.fivetran: key id; strategy check; ignores changes to _fivetran_synced, _fivetran_deleted; "
        "deleted when _fivetran_deleted\n"
    ) in shop.said
    assert "leaves out card; keeps the protection of mail, home.zip; reads every partition of day\n" in shop.said


def test_it_suggests_a_person_that_dbt_check_accepts(shop):
    [person] = re.findall(r"raw.governed: .* meta: ('person': .*)", shop.said)
    assert person == "'person': {'kind': 'governed', 'id': 'id', 'columns': ['mail', 'home.zip']}"
    assert advice(shop.root) == ["no-person"]
    edit(shop.root / "snapshots/raw/raw__governed_snapshot.sql", "meta={", f"meta={{{person}, ")
    assert (findings(shop.root), advice(shop.root)) == ([], [])


def test_freshness_is_measured_where_a_loader_dates_its_rows(shop):
    results = shop.dbt("source", "freshness").nodes
    assert {name: (result.status, result.max_loaded_at.timestamp()) for name, result in results.items()} == {
        "fivetran": ("warn", 2),
        "airbyte": ("warn", 2),
    }


def test_a_governed_table_keeps_every_row_and_its_tags(shop):
    assert pick(shop.rows("shop_local.raw__governed_history"), "id", "is_current") == [(1, True), (2, True)]
    _, _, mail, home, *_ = shop.table("shop_local_snapshots.raw__governed_snapshot").schema
    assert [(field.name, field.policy_tags.names) for field in (mail, *home.fields)] == [
        ("mail", (TAG,)),
        ("zip", (TAG,)),
    ]


def test_what_it_wrote_is_clean(shop):
    assert findings(shop.root) == []
    run("sqlfluff", "lint", "snapshots", cwd=shop.root, env=os.environ | shop.environment)
