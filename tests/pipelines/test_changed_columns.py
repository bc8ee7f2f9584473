"""A source changes in four ways. The local target stands in for prod and ci, with their dataset names."""

from decimal import Decimal

from project_tools.data_types import parse_type
from support.commands import dbt_add
from support.pipelines import assert_green, stand_in_for_bigquery
from support.repository import commit_all
from support.snapshots import day, pick

BEFORE = {"id": "INT64", "qty": "INT64", "price": "INT64", "updated_at": "TIMESTAMP"}
AFTER = {"id": "INT64", "quantity": "INT64", "price": "NUMERIC", "updated_at": "TIMESTAMP", "note": "STRING"}
SNAPSHOT = "raw__orders_snapshot"


def change_source(shop, columns, price_description, rows):
    lines = [f"orders,{name},{kind},{price_description if name == 'price' else ''}" for name, kind in columns.items()]
    shop.write("columns.csv", "\n".join(["table_name,column_name,data_type,description", *lines, ""]))
    shop.replace_table("raw.orders", {name: parse_type(kind) for name, kind in columns.items()}, rows)


def test_one_command_and_one_request_carry_the_history_through_four_changes(template, tmp_path):
    with stand_in_for_bigquery(template, tmp_path) as shop:
        root = shop.root
        change_source(shop, BEFORE, "In yen", [["1", "5", "100", "2024-01-01"], ["2", "6", "200", "2024-01-01"]])
        dbt_add(root, "source", "raw", "--from", "columns.csv")
        for command in ("staging", "snapshot"):
            dbt_add(root, command, "raw")
        shop.dbt("snapshot")
        base, stored = commit_all(root), shop.rows(f"shop_snapshots.{SNAPSHOT}")
        rows = [["1", "5", "100", "2024-01-01", None], ["2", "7", "220.5", "2024-01-02", "Gift"]]
        change_source(shop, AFTER, "With tax", rows)

        dbt_add(root, "sync", "raw", "--from", "columns.csv", "--rename", "orders.qty=quantity")
        commit_all(root)
        request = {"CI_MERGE_REQUEST_IID": "1", "STAND_IN": "shop_ci_1", "CI_MERGE_REQUEST_DIFF_BASE_SHA": base}
        assert_green(shop.job("bigquery", **request))
        assert shop.rows(f"shop_snapshots.{SNAPSHOT}") == stored
        assert_green(shop.job("production"))

        backups = [dataset.dataset_id for dataset in shop.client.list_datasets() if "backups" in dataset.dataset_id]
        assert backups == ["shop_snapshot_backups"]
        for dataset in ("shop_ci_1", "shop"):
            history = shop.rows(f"{dataset}_snapshots.{SNAPSHOT}", "id, dbt_valid_from")
            assert pick(history, "id", "quantity", "price", "note", "dbt_valid_from", "dbt_valid_to") == [
                (1, 5, 100, None, day(1), None),
                (2, 6, 200, None, day(1), day(2)),
                (2, 7, Decimal("220.5"), "Gift", day(2), None),
            ]
            view = shop.rows(f"{dataset}.raw__orders_history", "id, version_number")
            assert pick(view, "quantity") == [(5,), (6,), (7,)] and "qty" not in view[0]
            described = {
                field.name: field.description for field in shop.table(f"{dataset}_snapshots.{SNAPSHOT}").schema
            }
            assert described["price"] == "With tax"
