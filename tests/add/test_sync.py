"""dbt-add staging and dbt-add sync: from a table list to a tested project, which then follows its source."""

import os
import shutil
from pathlib import Path
from unittest import mock

import pytest
import yaml

from project_tools.add.sync.select_list import SelectList
from support.commands import dbt_add, findings
from support.dbt_project import run_dbt
from support.repository import contents, edit, run, write

pytestmark = pytest.mark.xdist_group("sync")

TAG = "projects/p/locations/us/taxonomies/1/policyTags/2"
COLUMNS = f"""\
table_name,column_name,data_type,description,policy_tags
customers,id,INT64,,
customers,mail,STRING,Where we write to,{TAG}
customers,source,STRING,,
customers,updated_at,TIMESTAMP,,
customers,_fivetran_deleted,BOOL,,
orders,id,INT64,,
orders,customer_id,INT64,,
orders,qty,INT64,How many,
orders,price,INT64,In yen,
orders,updated_at,TIMESTAMP,,
明細,order,INT64,{{{{ x }}}} {{% enddocs %}},
明細,行,INT64,,
明細,order_id,INT64,,
"""
CHANGED = (
    COLUMNS.replace("qty", "quantity").replace("price,INT64,In yen", "price,NUMERIC,With tax")
    + f"orders,note,STRING,Free text,{TAG}\n"
)
RENAME = ("--rename", "orders.qty=quantity")
SOURCES = "models/staging/raw/sources.yml"
STAGING = "models/staging/raw/stg_raw__orders"
SNAPSHOT = "snapshots/raw/raw__orders_snapshot"
BLOCKS = "models/staging/raw/raw__descriptions.md"


@pytest.fixture(scope="module")
def shop(start_project):
    project = start_project()
    project.write("columns.csv", COLUMNS)
    dbt_add(project.root, "source", "raw", "--from", "columns.csv")
    dbt_add(project.root, "snapshot", "raw.明細", "--key", "order,行")
    for command in ("staging", "snapshot", "samples"):
        dbt_add(project.root, command, "raw")
    return project


@pytest.fixture
def root(shop, tmp_path):
    return copy(shop.root, tmp_path / "shop")


def copy(root, destination):
    return shutil.copytree(root, destination, ignore=shutil.ignore_patterns("target", "logs"))


def sync(root, export, *options, exit_code=0):
    write(root / "columns.csv", export)
    return dbt_add(root, "sync", "raw", "--from", "columns.csv", *options, exit_code=exit_code)


def text(root, name):
    return (root / name).read_text(encoding="utf-8")


def meta(root):
    return yaml.safe_load(text(root, f"{SNAPSHOT}.yml"))["snapshots"][0]["config"]["meta"]


def project_files(root):
    folders = ("models", "snapshots", "samples")
    return {(folder, name): content for folder in folders for name, content in contents(root / folder).items()}


def test_four_commands_give_a_tested_and_described_project(shop):
    shop.load_samples()
    built = shop.dbt("build", "--warn-error", "--exclude", "path:kit").nodes

    tests = [result.node.test_metadata.name for result in built.values() if result.status == "pass"]
    assert [tests.count(name) for name in ("unique", "not_null", "relationships")] == [3, 4, 2]
    customers = shop.rows("shop_local.stg_raw__customers")
    assert len(customers) == 9 and list(customers[0]) == ["id", "mail", "source", "updated_at"]
    assert isinstance(customers[0]["source"], str)
    for name in (".stg_raw__{}", "_snapshots.raw__{}_snapshot", ".raw__{}_history", ".raw__{}_latest"):
        for table, column, words in [("orders", "qty", "How many"), ("明細", "order", "{{ x }} {% enddocs %}")]:
            assert {f.name: f.description for f in shop.table(f"shop_local{name.format(table)}").schema}[
                column
            ] == words
    assert sum(content.count(b"How many") for content in project_files(shop.root).values()) == 1
    assert findings(shop.root) == []
    run("sqlfluff", "lint", "models/staging", cwd=shop.root, env=os.environ | shop.environment | {"PYTHONUTF8": "1"})


def test_running_again_changes_nothing(root):
    assert "Files written: 0" in dbt_add(root, "staging", "raw")
    assert "Files to change: 0" in sync(root, COLUMNS, "--check")


def test_four_changes_take_one_command(root):
    before = project_files(root)
    assert "--rename orders.qty=quantity  or  --rename orders.qty=note  or  --drop orders.qty" in sync(
        root, CHANGED, exit_code=1
    )
    assert "raw.orders: price was int64, and is now numeric" in sync(root, CHANGED, *RENAME, "--check", exit_code=1)
    assert project_files(root) == before
    old_sample = text(root, "samples/raw/orders.csv").splitlines()

    sync(root, CHANGED, *RENAME)

    nodes = {node.name: node for node in run_dbt(root, "parse", "--warn-error", target="prod").result.nodes.values()}
    snapshot = nodes["raw__orders_snapshot"]
    assert snapshot.config.meta == {
        "recorded_at": True,
        "renamed": {"qty": "quantity"},
        "retyped": {"price": "NUMERIC"},
    }
    assert snapshot.columns["note"].to_dict()["policy_tags"] == [TAG]
    for name in ("stg_raw__orders", "raw__orders_snapshot", "raw__orders_history", "raw__orders_latest"):
        described = {column.name: column.description for column in nodes[name].columns.values()}
        assert described.items() >= {"quantity": "How many", "price": "With tax", "note": "Free text"}.items()
        assert "qty" not in described
    assert "select id, customer_id, quantity, price, updated_at, note from" in " ".join(
        text(root, f"{STAGING}.sql").split()
    )
    header, *rows = text(root, "samples/raw/orders.csv").splitlines()
    assert header == "id,customer_id,quantity,price,updated_at,note"
    assert [row.rpartition(",")[0] for row in rows] == old_sample[1:] and not rows[0].endswith(",")
    assert "Files written: 0" in sync(root, CHANGED, *RENAME)


def test_a_run_that_is_cut_short_at_any_file_is_finished_by_the_next(root, tmp_path):
    whole = copy(root, tmp_path / "whole")
    count = sync(whole, CHANGED, *RENAME).count("\n  ")
    replace = Path.replace
    for done in range(1, count):
        cut, steps = copy(root, tmp_path / str(done)), iter(range(done))

        def replace_some(draft, path, steps=steps):
            if next(steps, None) is None:
                raise OSError("cut short")
            replace(draft, path)

        with mock.patch.object(Path, "replace", replace_some):
            sync(cut, CHANGED, *RENAME, exit_code=2)
        sync(cut, CHANGED, *RENAME)
        assert project_files(cut) == project_files(whole), done
    assert count == 7


def test_later_renames_lead_to_todays_name_and_an_old_name_is_not_reused(root):
    sync(root, CHANGED, *RENAME)
    assert "delete it from `renamed`" in sync(root, CHANGED + "orders,qty,INT64,,\n", exit_code=1)
    again = CHANGED.replace("quantity", "units").replace("price", "cost")
    sync(root, again, "--rename", "orders.quantity＝units", "--rename=orders.PRICE=cost")
    assert meta(root) == {
        "renamed": {"qty": "units", "quantity": "units", "price": "cost"},
        "retyped": {"cost": "NUMERIC"},
    }
    sync(root, again.replace("units", "qty"), "--rename", "orders.units=qty")
    assert meta(root)["renamed"] == {"quantity": "qty", "price": "cost", "units": "qty"}


def test_the_teams_words_stay_and_what_reads_a_lost_column_is_named(root):
    edit(root / BLOCKS, "In yen", "Ours")
    edit(root / SOURCES, "- name: customer_id\n", "- name: customer_id  # ask sales\n")
    edit(root / f"{STAGING}.sql", "qty,", "qty * 2 as doubled,  -- pairs")
    write(root / "models/marts/a.sql", "select\n  customer_id\nfrom {{ ref('stg_raw__orders') }}")
    write(root / "models/marts/b.sql", "select customer_id, 'qty' as x from {{ ref('raw__orders_latest') }} -- qty")
    write(root / "models/marts/c.sql", "select qty from {{ ref('raw__orders_latest') }}")
    write(root / "models/marts/d.sql", "select qty from {{ ref('stg_raw__customers') }}")
    export = CHANGED.replace("orders,customer_id,INT64,,\n", "").replace("orders,updated_at", "orders,changed_at")
    flags = [*RENAME, "--drop", "orders.customer_id", "--rename", "orders.updated_at=changed_at"]

    said = sync(root, export, *flags, exit_code=1)

    assert said.splitlines()[-4:-1] == [
        "models/marts/c.sql:1: reads orders.qty, which is now quantity.",
        f"{SNAPSHOT}.sql:1: the updated_at of raw__orders_snapshot names orders.updated_at, which is now changed_at.",
        "models/marts/a.sql:2: reads orders.customer_id, which is gone.",
    ]
    assert "your description of price is kept. The source's is now 'With tax'" in said and "Ours" in text(root, BLOCKS)
    assert "# - name: customer_id  # ask sales" in text(root, SOURCES)
    assert "relationships" in text(root, f"{STAGING}.yml")
    assert "customer_id" not in str(yaml.safe_load(text(root, f"{STAGING}.yml")))
    assert "id,\n        quantity * 2 as doubled,  -- pairs\n" in text(root, f"{STAGING}.sql")
    assert "Files to change: 0" in sync(root, export, "--check")


def test_a_snapshot_gets_only_the_changes_that_its_select_shows(root):
    edit(root / f"{SNAPSHOT}.sql", "select *", "select * except (qty) replace (cast(price as string) as price)")
    write(root / "snapshots/ours.sql", "{% snapshot ours %}select * from {{ ref('stg_raw__orders') }}{% endsnapshot %}")

    assert f"{SNAPSHOT}.sql:5: reads orders.qty" in sync(root, CHANGED, *RENAME, exit_code=1)

    assert "config" not in yaml.safe_load(text(root, f"{SNAPSHOT}.yml"))["snapshots"][0]
    [ours] = yaml.safe_load(text(root, "snapshots/ours.yml"))["snapshots"]
    assert ours["config"]["meta"] == {"renamed": {"qty": "quantity"}, "retyped": {"price": "NUMERIC"}}


def test_protection_is_changed_but_never_removed_and_no_table_is_deleted(root):
    other = TAG.replace("Tags/2", "Tags/3")
    sync(root, COLUMNS.replace(TAG, other))
    assert not any(TAG.encode() in content for content in project_files(root).values())
    before = project_files(root)
    said = sync(root, COLUMNS.replace(TAG, "").partition("明細")[0], exit_code=1)
    assert f"raw.明細: SKIPPED, because the table was not found. If it is gone, delete {SOURCES}:" in said
    assert project_files(root) == before


def test_a_sample_from_excel_keeps_its_title_and_its_cells(root):
    (root / "samples/raw/orders.csv").write_bytes('受注\r\n\r\nID;QTY;price\r\n1;"2";"津;堺"\r\n'.encode("cp932"))
    sync(root, COLUMNS.replace("qty", "quantity"), *RENAME)
    assert (root / "samples/raw/orders.csv").read_bytes() == '受注\r\nid;quantity;price\r\n1;2;"津;堺"\r\n'.encode(
        "utf-8-sig"
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--rename", "qty=quantity"], "Write it as TABLE.OLD=NEW"),
        (["--rename", "order.qty=quantity"], "has no table 'order'"),
        (["--rename", "orders.price=note"], "still has price"),
        (["--rename", "orders.qty=qantity"], "Its new columns: quantity, note"),
        (["--rename", "orders.qyt=quantity"], "Gone: qty"),
        (["--rename", "orders.qty=price"], "New: quantity, note"),
        ([*RENAME, "--drop", "orders.qty"], "each once"),
    ],
)
def test_a_bad_decision_is_refused(root, options, words):
    before = project_files(root)
    assert words in sync(root, CHANGED, *options, exit_code=2)
    assert project_files(root) == before


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("select a, gone, b from S", "select `from`, b, added from S"),
        (
            "select s.gone, s.a.x, 'a' as a from S as s where a",
            "select s.`from`.x, 'a' as a, added from S as s where `from`",
        ),
        (
            "\ufeff{# a #}\r\nselect\r\n    b,\r\n    gone -- why\r\n\r\nfrom S",
            "\ufeff{# a #}\r\nselect\r\n    b,\r\n    -- why\r\n    added\r\n\r\nfrom S",
        ),
        ("with t as (select * from S) select * from t", "with t as (select * from S) select * from t"),
        ("select a from S join u using (a)", None),
        ("select a from S union all select 1", None),
        ("select {% if x %}a{% endif %} from S", None),
    ],
)
def test_a_select_list_is_edited_only_where_that_is_safe(old, new):
    source = "{{ source('raw', 't') }}"
    select = SelectList(old.replace("S", source))
    assert select.is_understood == bool(new)
    if new:
        select.rename("a", "from")
        select.add("added")
        select.drop("gone")
        assert select.text == new.replace("S", source)
