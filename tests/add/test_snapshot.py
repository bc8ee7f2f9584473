"""dbt-add snapshot: what it picks, and what it leaves alone."""

import shutil

import pytest
import yaml

from project_tools.add.choices import Flags, NeedsDecision, choose
from support.commands import dbt_add
from support.dbt_project import run_dbt
from support.repository import contents, edit, render, write

DATED = {"id": "int64", "updated_at": "timestamp"}


def declare(root, *names):
    rows = "".join(f'"{name}",{column},{kind}\n' for name in names for column, kind in DATED.items())
    write(root / "columns.csv", "table_name,column_name,data_type\n" + rows)
    dbt_add(root, "source", "raw", "--from", "columns.csv")


@pytest.mark.parametrize("language", ["en", "ja"])
def test_the_shipped_example_is_what_it_writes(template, tmp_path, language):
    root = render(template, tmp_path / "shop", language=language)
    shipped = contents(root)
    shutil.rmtree(root / "snapshots/example")
    shutil.rmtree(root / "models/history/example")
    dbt_add(root, "snapshot", "example.customers")
    assert contents(root) == shipped


@pytest.mark.parametrize(
    ("columns", "flags", "expected"),
    [
        ({"category_id": "int64", "ID": "int64"}, Flags(), "key ID; strategy check"),
        ({"category_id": "int64", "updated_at": "string"}, Flags(), "key category_id; strategy check"),
        (DATED, Flags(strategy="check"), "key id; strategy check"),
        (DATED, Flags(strategy="check", updated_at="updated_at"), "key id; strategy check; dated by updated_at"),
        (DATED, Flags(source_time_zone="UTC"), "key id; strategy timestamp; dated by updated_at"),
        (DATED, Flags(exclude_columns=["UPDATED_AT"]), "key id; strategy check; leaves out updated_at"),
        (
            {"id": "int64", "_fivetran_synced": "timestamp"},
            Flags(updated_at="_fivetran_synced"),
            "key id; strategy timestamp; dated by _fivetran_synced",
        ),
    ],
)
def test_it_picks_from_the_declared_columns(columns, flags, expected):
    assert str(choose("categories", columns, flags)) == expected


@pytest.mark.parametrize(
    ("columns", "flags", "words"),
    [
        ({}, Flags(), "dbt-add source"),
        (DATED, Flags(exclude_columns=["id"]), "Take it out of --exclude-columns"),
        (DATED, Flags(deleted_when="gone.at is not null"), "no column 'gone'"),
        (DATED | {"datastream_metadata": "struct<change_type string>"}, Flags(), "versions_from_log"),
        ({"id": "json"}, Flags(), "JSON, which cannot be a key"),
        (DATED, Flags(key=["id", "nope"]), "no column 'nope'"),
        (DATED, Flags(updated_at="id"), "--updated-at"),
        ({"id": "int64"}, Flags(strategy="timestamp"), "--updated-at"),
        ({"id": "int64", "updated_at": None}, Flags(), "no data_type"),
        ({"id": "int64", "a` from b --": "int64"}, Flags(), "allows no column"),
    ],
)
def test_it_does_not_guess(columns, flags, words):
    with pytest.raises(NeedsDecision, match=words):
        choose("categories", columns, flags)


def test_any_table_name_stays_text_and_inside_its_folder(root):
    names = ["../../escape", "{{ 1 + 1 }}", "it's #1", "a/b", "a_b", "A_B", "C:\\x", "x" * 300, "表", "顧客"]
    declare(root, *names)
    before = contents(root.parent)

    dbt_add(root, "snapshot", "raw")

    added = contents(root.parent).keys() - before.keys()
    assert {name.split("/", 1)[1].rsplit("/", 1)[0] for name in added} == {"snapshots/raw", "models/history/raw"}
    assert len({name.lower() for name in added}) == 5 * len(names)
    manifest = run_dbt(root, "parse", "--warn-error", target="prod").result
    assert sorted(node.sources[0][1] for node in manifest.nodes.values() if node.sources) == sorted(names)
    assert "Files written: 0" in dbt_add(root, "snapshot", "raw")


def test_it_writes_only_what_the_folders_defaults_lack(root):
    declare(root, "a", "b", "c")
    dbt_add(root, "snapshot", "raw.a")
    edit(root / "dbt_project.yml", "+unique_key: id", "+unique_key: code")
    dbt_add(root, "snapshot", "raw.b")
    project = yaml.safe_load((root / "dbt_project.yml").read_bytes())
    write(root / "dbt_project.yml", yaml.dump(project | {"snapshots": None}))
    shutil.rmtree(root / "snapshots/example")
    dbt_add(root, "snapshot", "raw.c")

    a, b = ((root / f"snapshots/raw/raw__{name}_snapshot.sql").read_text(encoding="utf-8") for name in "ab")
    assert "config(tags='raw', meta" in a and "config(unique_key='id',tags='raw',meta" in "".join(b.split())
    for folder in ("snapshots/raw", "models/history/raw"):
        for path in (root / folder).glob("raw__[ab]*"):
            path.unlink()
    config = run_dbt(root, "parse", target="prod").result.nodes["snapshot.shop.raw__c_snapshot"].config
    assert (config.schema, config.strategy, config.unique_key, config.updated_at) == ("snapshots", "timestamp", *DATED)
    assert config.meta == {"recorded_at": True}
    assert (config["hard_deletes"], config.pre_hook[0].sql) == ("invalidate", "{{ snapshot_guard() }}")


def test_the_teams_snapshots_and_views_are_left_alone(root):
    declare(root, "a", "b")
    since = "{% set since = modules.datetime.date.today() %}{% if graph.nodes %}{% endif %}"
    write(
        root / "snapshots/ours.sql",
        "{% snapshot ours %}" + since + 'select * from {{ source("raw", "a") }}{% endsnapshot %}',
    )
    write(root / "models/history/raw/raw__b_latest.sql", "ours")
    before = contents(root)

    said = dbt_add(root, "snapshot", "raw")

    assert "raw.a: already has ours" in said and "raw__b_latest.sql exists" in said
    assert before.items() <= contents(root).items()
    assert len(contents(root)) == len(before) + 4


def test_nothing_is_written_if_any_name_or_file_is_bad(root):
    declare(root, "orders")
    write(root / "models/history/raw", "a file in place of the folder")
    before = contents(root)

    assert "Did you mean: raw.orders" in dbt_add(root, "snapshot", "raw", "raw.order", exit_code=2)
    assert "'JST', which is no time zone" in dbt_add(root, "snapshot", "raw", "--source-time-zone=JST", exit_code=2)
    assert "none of these tables has" in dbt_add(root, "snapshot", "raw", "--exclude-columns=mial", exit_code=2)
    for condition in ["id = 1; drop table x", "id) or (id", "{{ 1 }} ="]:
        assert "not a SQL condition" in dbt_add(root, "snapshot", "raw", "--deleted-when", condition, exit_code=2)
    assert "Cannot write" in dbt_add(root, "snapshot", "raw", exit_code=2)
    assert contents(root) == before
