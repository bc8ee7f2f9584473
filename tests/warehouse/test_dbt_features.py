"""What dbt itself asks of the local warehouse, beyond models."""

from datetime import date, datetime

from support.snapshots import pick

SEED = "id,rate,name,is_new,day,seen_at\n1,1.5,髙橋,true,2024-01-05,2024-01-05 09:00:00\n2,,,,,\n"
COPIED = """{{ config(materialized='incremental', incremental_strategy='insert_overwrite',
    partition_by={'field': 'day', 'data_type': 'date', 'copy_partitions': true}) }}
select id, day from {{ ref('Every_Type') }}"""
FRESH = (
    "sources: [{name: own, schema: shop_local, tables: [{name: Every_Type}], "
    "config: {freshness: {error_after: {count: 1, period: day}}}}]"
)


def test_seeds_clones_freshness_and_a_null_partition(project):
    project.write("seeds/Every_Type.csv", SEED)
    project.write("models/copied.sql", COPIED)
    project.write("models/sources.yml", FRESH)

    project.dbt("build", "--exclude-resource-type", "test", "--write-json", "--target-path", "state")

    assert [tuple(row.values()) for row in project.rows("shop_local.Every_Type")] == [
        (1, 1.5, "髙橋", True, date(2024, 1, 5), datetime(2024, 1, 5, 9)),
        (2, *[None] * 5),
    ]
    assert project.tables("shop_local") == ["Every_Type", "copied"]
    assert [result.status for result in project.dbt("source", "freshness").result.results] == ["pass"]
    assert "null" in project.dbt("run", check=False).errors["copied"].lower()
    assert pick(project.rows("shop_local.copied"), "id") == [(1,), (2,)]

    project.write("models/copied.sql", COPIED.replace("config(", "config(schema='other', "))
    project.dbt("clone", "--state", "state", "--select", "copied")
    assert project.rows("shop_local_other.copied") == project.rows("shop_local.copied")
