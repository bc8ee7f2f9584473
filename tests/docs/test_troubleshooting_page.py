"""Each repair in "When something goes wrong" runs as written, on a history that needs it."""

import shlex
from datetime import UTC, datetime

import yaml

from support.markdown import code_blocks
from support.repository import edit, write
from support.snapshots import pick

TABLE = "shop_local_snapshots.example__customers_snapshot"
SOURCE = "example.customers"
OLDER = """{{ config(unique_key='id') }}
with log as (select 1 as id, '旧姓' as full_name, '20' as age, timestamp '2020-01-01' as updated_at)
select * from ({{ versions_from_log('log', 'updated_at') }})"""


def test_every_command_does_what_its_section_says(start_project):
    project = start_project(examples=True)
    project.write("models/history/older_customers.sql", OLDER)
    project.load_samples()
    project.dbt("build", "--select", "example__customers_snapshot", "older_customers", "--indirect-selection=empty")
    project.query(f"insert into {TABLE} select * from {TABLE} where id = 2")
    project.query(f"update {TABLE} set dbt_valid_to = '2024-09-13 12:00:00' where id = 4")
    page, snapshot = (
        project.root / "docs/troubleshooting.md",
        project.root / "snapshots/example/example__customers_snapshot.sql",
    )
    status, report, *repairs, restore = (
        shlex.split(text)[3:] for _, text in code_blocks(page, "sh") if "uv run" in text
    )

    def apply(*command, arguments):
        project.dbt(*command, arguments if "apply" in arguments else arguments[:-1] + ", apply: true}")

    assert "example__customers_snapshot: ok at" in project.dbt(*status).text
    assert "remove" in project.dbt(*report).text and len(project.rows(TABLE)) == 6
    for *command, arguments in repairs:
        if "snapshot_backfill" in command:
            _, person = code_blocks(page, "sql")[0]
            edit(snapshot, "select *", f"{person} select id, name as full_name, cast(age as string) as age, updated_at")
            [(_, settings)] = code_blocks(page, "yaml")
            properties = yaml.safe_load(snapshot.with_suffix(".yml").read_bytes())
            properties["snapshots"][0] |= yaml.safe_load(settings)
            write(snapshot.with_suffix(".yml"), yaml.dump(properties))
            project.dbt("snapshot", "--select", "example__customers_snapshot")
            project.query(f"delete from {SOURCE} where id in (2, 3)")
        apply(*command, arguments=arguments)

    rows = project.rows(TABLE, "id, dbt_valid_from")
    assert pick(rows, "id", "dbt_valid_to") == [
        (1, datetime(2024, 1, 1, tzinfo=UTC)),
        (1, None),
        (2, None),
        (4, None),
        (5, None),
    ]
    assert pick([rows[0], rows[2], rows[-1]], "full_name", "age") == [("旧姓", "20"), (None, "25"), ("伊藤健太", "32")]
    project.query(f"drop table {TABLE}")
    apply(*restore[:-1], arguments=restore[-1])
    # The newest backup is from before the backfill.
    assert pick(project.rows(TABLE, "id"), "id", "full_name")[:3] == [(1, "田中太郎"), (2, None), (4, "山田優子")]
    assert "0 new, 0 changed, 1 deleted, 0 restored" in project.dbt("snapshot").text
