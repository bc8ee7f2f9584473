"""The benchmarks' calculation of a bill, on a table whose sizes are easy to add up."""

import importlib

import pytest

from project_tools.local.warehouse import Warehouse
from support.dbt_project import client_of
from support.repository import ROOT

# One row in each of three partitions. `id` has 8 bytes, `name` 100, and `ended` 8 unless it is null.
TABLE = """
    create or replace table d.t partition by timestamp_trunc(ended, month) as
    select id, repeat('x', 98) as name, ended
    from unnest([timestamp '2026-01-10', '2026-02-10', null]) as ended with offset as id
"""
MERGE = (
    "merge d.t as t using (select 2 as id) as s on t.id = s.id and {} when matched then update set ended = '2026-02-20'"
)
BILLS = {
    "select * from d.t": 340,
    "select * from d.t limit 0": 0,
    "with a as (select * from d.t) select id from a": 24,
    "with a as (select distinct * from d.t) select id from a": 340,
    "select id from d.t where name != ''": 324,
    "select name from d.t where ended is null": 100,
    "select name from d.t where ended is null or ended > timestamp('2026-02-15')": 208,
    "select name from d.t where timestamp '2026-02-01' = ended and id > 0": 116,
    "select name from d.t where ended is null or id = 0": 340,
    "select name from d.t where nullif(ended, '9999-12-31') is null": 316,
    "select name from d.t where ended > (select timestamp '2026-02-15')": 316,
    "select (select max(name) from d.t where ended is null), (select max(id) from d.t)": 340,
    MERGE.format("t.ended is null"): 8 + 108 + 116,
    MERGE.format("coalesce(t.ended is null)"): 40 + 340,
}


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    with Warehouse(tmp_path_factory.mktemp("billing")) as warehouse:
        client_of(warehouse).query("create schema d").result()
        yield warehouse


@pytest.mark.xdist_group("billing")
@pytest.mark.parametrize("sql", BILLS)
def test_only_a_constant_condition_on_the_bare_column_skips_partitions(warehouse, monkeypatch, sql):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    client = client_of(warehouse)
    client.query(TABLE).result()
    with importlib.import_module("billing").charges(warehouse.backend) as charges:
        client.query(sql).result()
    assert sum(charge.bytes for charge in charges) == BILLS[sql]
