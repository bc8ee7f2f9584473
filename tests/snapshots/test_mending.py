"""The SQL in the docs mends the damage that stock dbt does."""

from datetime import UTC, datetime

from support.markdown import code_blocks
from support.repository import ROOT
from support.snapshots import Snapshots, day, pick

TABLE = "shop_local_snapshots.orders_snapshot"
FUTURE = datetime(2099, 1, 1, tzinfo=UTC)


def test_a_damaged_table_is_sound_again_and_follows_its_source(project):
    snapshots = Snapshots(project)
    sound = (1, "sound", day(1))
    doomed = [(2, "restored", day(5)), (3, "future", FUTURE)]
    faulty = [(4, "twice", day(1)), (4, "twice", day(1)), (5, "undated", None), (None, "keyless", day(1))]
    snapshots.add("orders_snapshot", [sound, *doomed, *faulty], "meta={'stock_snapshot': true}")
    snapshots.run()
    source = [sound, (4, "twice", day(1)), (5, "undated", day(1))]
    for rows in (source, [*source, (2, "restored", day(3))]):
        snapshots.set_rows("orders_snapshot", rows)
        snapshots.run()
    damaged = snapshots.table("orders_snapshot")
    assert project.dbt("test", "--select", "orders_snapshot", check=False).errors

    [mending] = [sql for _, sql in code_blocks(ROOT / "docs/macros.md", "sql") if "_backup" in sql]
    for statement in mending.replace("shop_snapshots", "shop_local_snapshots").split(";")[:-1]:
        project.query(statement)
    snapshots.define("orders_snapshot")
    project.dbt("build", "--select", "orders_snapshot")

    current = project.rows(f"{TABLE} where dbt_valid_to is null")
    assert pick(current, "id", "name") == [(1, "sound"), (2, "restored"), (4, "twice"), (5, "undated")]
    assert current[0] in damaged
    assert snapshots.table("orders_snapshot_backup") == damaged
