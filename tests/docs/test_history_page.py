"""Each example in the reference's "Asking history" gives the rows that the page shows."""

import os
import re
from datetime import UTC, datetime

from support.histories import Version, store
from support.markdown import code_blocks
from support.repository import run

EXAMPLE = re.compile(r"(?m)^```sql\n([^`]*)^```\n\n((?:\|[^\n]*\n)+)")
SUBSCRIPTIONS = """create or replace table raw.subscriptions as
select id, timestamp '2024-12-01' as updated_at, if(id = 2, cast({} as timestamp), null) as cancelled_at
from unnest([1, 2]) as id"""
MODELS = {
    "orders": "select 1 as order_id, 1 as product_id, timestamp '2025-03-31' as ordered_at "
    "union all select 2, 1, timestamp '2025-04-02' union all select 3, 1, timestamp '2025-04-03'",
    "price_log": "select 1 as id, price, timestamp(date(2025, 4, at_day + 1)) as logged_at "
    "from unnest([100, 100, 120]) as price with offset as at_day",
}


def april(day, hour=0):
    return datetime(2025, 4, day, hour, tzinfo=UTC)


def shown(value):
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M %Z}".strip()
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def cancel_a_subscription_between_two_runs(project, snapshot):
    project.write("snapshots/subscriptions.sql", snapshot)
    project.write("models/billing.yml", "sources: [{name: billing, schema: raw, tables: [{name: subscriptions}]}]")
    project.client.create_dataset("raw", exists_ok=True)
    for now, cancelled_at in [("2025-01-31T06:00+09", "null"), ("2025-02-01T06:00+09", "'2025-01-31 15:00:00+09'")]:
        project.query(SUBSCRIPTIONS.format(cancelled_at))
        project.set_clock(datetime.fromisoformat(now))
        assert project.dbt("snapshot", "--select", "subscriptions").warnings == []


def test_every_example_gives_its_rows_and_passes_the_linter(project):
    def product(id, price, start, end):
        return Version({"id": id, "maker_id": 7, "price": price}, start, end)

    products = [
        [product(1, 100, april(1), april(3)), product(1, 120, april(3), None)],
        [product(2, 50, april(1), april(2))],
    ]
    makers = [
        Version({"id": 7, "name": "Aoki"}, april(1), april(2, 3)),
        Version({"id": 7, "name": "Aoki Ltd"}, april(2, 3), None),
    ]
    store(project, "products", dict.fromkeys(["id", "maker_id", "price"], "int64"), products, is_recorded=True)
    store(project, "makers", {"id": "int64", "name": "string"}, [makers])
    for name in ("products", "makers"):
        body = "{{ config(meta={'recorded_at': true}) }} select 1 as id"
        project.write(f"snapshots/{name}.sql", f"{{% snapshot {name} %}} {body} {{% endsnapshot %}}")
    for name, sql in MODELS.items():
        project.write(f"models/{name}.sql", sql)
    page, examples = project.root / "kit/docs/history.md", {}
    [snapshot] = [sql for _, sql in code_blocks(page, "sql") if sql.startswith("{% snapshot")]
    cancel_a_subscription_between_two_runs(project, snapshot)
    for number, (sql, table) in enumerate(EXAMPLE.findall(page.read_text(encoding="utf-8"))):
        model = named[1] if (named := re.match(r"-- models/(\w+)", sql)) else f"example_{number}"
        examples[model] = sql, table
        project.write(f"models/history/{model}.sql", sql)

    assert project.dbt("run").warnings == []

    assert len(examples) == len(code_blocks(page, "sql")) - 1 == 13
    for model, (sql, table) in examples.items():
        header, _, *rows = ([cell.strip() for cell in line[1:-1].split("|")] for line in table.splitlines())
        found = project.rows(f"shop_local.{model}")
        assert sorted([shown(row[name]) for name in header] for row in found) == sorted(rows), sql
    assert project.warehouse.backend.doubts == {}
    run("sqlfluff", "lint", "models/history", cwd=project.root, env=os.environ | project.environment)
