"""What the local warehouse lacks still works there, with each model's config as it is for BigQuery."""

from support.snapshots import COLUMNS, Snapshots, day, pick

OVERWRITE = "materialized='incremental', incremental_strategy='insert_overwrite', partition_by="
PARTITIONS = {
    "by_day": "{'field': 'day', 'data_type': 'date'}",
    "by_hour": "{'field': 'updated_at', 'data_type': 'timestamp', 'granularity': 'hour', 'copy_partitions': true}",
    "by_month": "{'field': 'wall', 'data_type': 'datetime', 'granularity': 'month'}",
    "by_number": "{'field': 'number', 'data_type': 'int64', 'range': {'start': 0, 'end': 40, 'interval': 1}}",
}
SELECT = """
select id, name, updated_at, date(updated_at) as day, datetime(updated_at) as wall,
    extract(day from date(updated_at)) as number
from raw.people
"""


def test_insert_overwrite_replaces_whole_partitions_and_columns_are_synced(project):
    source = Snapshots(project)
    source.set_rows("people", [(1, "a", day(1)), (2, "b", day(2)), (3, "c", day(2))], COLUMNS)
    for name, partition in PARTITIONS.items():
        project.write(f"models/{name}.sql", f"{{{{ config({OVERWRITE}{partition}) }}}} {SELECT}")
    newest = "{% if is_incremental() %} where date(updated_at) >= _dbt_max_partition {% endif %}"
    project.write("models/newest.sql", f"{{{{ config({OVERWRITE}{PARTITIONS['by_day']}) }}}} {SELECT} {newest}")
    synced = f"{{{{ config({OVERWRITE}{PARTITIONS['by_day']}, on_schema_change='sync_all_columns', "
    synced += "grants={'roles/bigquery.dataViewer': ['group:team@example.com']}) }}"
    project.write("models/synced.sql", f"{synced} select id, name, day from ({SELECT})")
    project.dbt("run")

    source.set_rows("people", [(4, "d", day(2))])
    project.write("models/synced.sql", f"{synced} select id, day, number from ({SELECT})")
    project.dbt("run")

    for name in (*PARTITIONS, "newest"):
        assert pick(project.rows(f"shop_local.{name}"), "id") == ([(4,)] if name == "by_month" else [(1,), (4,)])
    assert project.rows("shop_local.synced") == [
        {"id": 1, "day": day(1).date(), "number": None},
        {"id": 4, "day": day(2).date(), "number": 2},
    ]
    assert project.client.get_table("shop_local.synced").time_partitioning.field == "day"
    assert project.tables("shop_local") == sorted([*PARTITIONS, "newest", "synced"])
