"""`dbt-local watch`, through the mishaps of a day's work. One process serves most tests."""

import json
import os
import shutil
import signal
import sys

import psutil
import pytest

from project_tools.local.warehouse import Warehouse
from support.dbt_project import DbtProject
from support.repository import commit_all, edit, git, run, write
from support.snapshots import pick
from support.watching import IDLE, Watching, rows_in

pytestmark = pytest.mark.xdist_group("watch")

SNAPSHOT = "{% snapshot kept %} select id, name, updated_at from {{ source('raw', 'people') }} {% endsnapshot %}"
LOG = "{{ config(materialized='incremental') }} select id from {{ source('raw', 'people') }}"
FILES = {
    "models/staging/raw/sources.yml": """
sources:
  - name: raw
    tables:
      - name: people
        columns:
          - {name: id, data_type: int64}
          - {name: name, data_type: string}
          - {name: updated_at, data_type: timestamp}
      - name: orders
        columns: [{name: id, data_type: int64}]
""",
    "samples/raw/people.csv": "id,name,updated_at\n1,山田,2024-01-01\n",
    "samples/raw/orders.csv": "id\n7\n",
    "macros/ours.sql": "{% macro rate() %}{{ base_rate() }}{% endmacro %} {% macro base_rate() %}2{% endmacro %}",
    "models/sales/parent.sql": "select id from {{ source('raw', 'orders') }}",
    "models/sales/child.sql": "select id * {% if execute %}{{ rate() }}{% endif %} as n from {{ ref('parent') }}",
    "models/sales/child.yml": "models: [{name: child, columns: [{name: n, data_tests: [not_null]}]}]",
    "models/alone.sql": "select {{ var('answer', 1) }} as n",
    "models/log.sql": LOG,
    "snapshots/kept.sql": SNAPSHOT,
}


def small_project(rendered, folder):
    root = rendered(folder / "分析 shop", examples=False)
    shutil.rmtree(root / "kit/tests/macros")
    shutil.rmtree(root / "models/staging")
    for name, text in FILES.items():
        write(root / name, text)
    commit_all(root)
    return root


@pytest.fixture(scope="module")
def watch(rendered, tmp_path_factory):
    with Watching(small_project(rendered, tmp_path_factory.mktemp("watch"))) as watching:
        assert "5 built, 1 test passed." in watching.built()
        yield watching


def dbt_of(watch):
    [dbt] = [child for child in psutil.Process(watch.process.pid).children() if "spawn_main" in str(child.cmdline())]
    return dbt


def save(watch, name, text):
    with watch.paused():
        write(watch.root / name, text)
    return watch.built(name)


def test_a_save_builds_and_tests_what_depends_on_it_and_shows_its_rows(watch):
    printed = save(watch, "models/sales/parent.sql", "select id from unnest(generate_array(1, 11)) as id")
    assert "2 built, 1 test passed." in printed and "parent, first 10 rows" in printed
    assert len(rows_in(printed, "parent")) == 11

    printed = save(watch, "models/sales/parent.sql", "select cast(null as int64) as id")
    assert "models/sales/child.yml: not_null_child_n failed" in printed and "2 built, 1 failed." in printed
    assert "2 built, 1 test passed." in save(watch, "models/sales/parent.sql", FILES["models/sales/parent.sql"])


def test_it_follows_macros_samples_yaml_and_the_project_file(watch):
    printed = save(watch, "macros/ours.sql", FILES["macros/ours.sql"].replace("2", "3"))
    assert rows_in(printed, "child") == [["n"], ["21"]] and "1 built, 1 test passed." in printed
    assert rows_in(save(watch, "samples/raw/orders.csv", "id\n10\n"), "child") == [["n"], ["30"]]
    printed = save(
        watch, "models/sales/child.yml", FILES["models/sales/child.yml"].replace("not_null", "not_null, unique")
    )
    assert "0 built, 1 test passed." in printed

    save(watch, "models/alone.sql", FILES["models/alone.sql"])
    with watch.paused():
        edit(watch.root / "dbt_project.yml", "vars:\n", "vars:\n  answer: 42\n")
    assert rows_in(watch.built("dbt_project.yml"), "alone") == [["n"], ["42"]]


@pytest.mark.skipif(sys.platform == "win32", reason="makes a link")
def test_it_follows_a_macro_in_a_local_package(watch):
    write(watch.root / "../common/dbt_project.yml", "name: common")
    write(macro := watch.root / "../common/macros/tax.sql", "{% macro tax() %}8{% endmacro %}")
    with watch.paused():
        write(watch.root / "packages.yml", "packages: [{local: ../common}]")
        (watch.root / "dbt_packages").mkdir()
        (watch.root / "dbt_packages/common").symlink_to(watch.root / "../common")
    save(watch, "models/taxed.sql", "select {{ common.tax() }} as n")

    with watch.paused():
        edit(macro, "8", "10")

    assert rows_in(watch.built("tax.sql"), "taxed") == [["n"], ["10"]]


@pytest.mark.parametrize(
    ("name", "broken", "words"),
    [
        ("models/alone.sql", "{{ config(tags='a') }}\n\nselect 1\nfrom from t", "models/alone.sql:4: alone failed"),
        ("models/alone.sql", "select\n  1,\n  {{ var('a', 'nope') }} as b", "models/alone.sql:3: alone failed"),
        ("models/alone.sql", "select 1\n{% if %}", "line 2"),
        ("models/alone.sql", "select 1 / 0 as n", "the rows of alone cannot be read"),
        ("models/sales/child.yml", "models: [", "child.yml"),
        ("samples/raw/orders.csv", "id\nseven\n", "orders.csv: row 2, column id"),
        ("dbt_project.yml", "name: [", "dbt_project.yml: is not valid YAML"),
    ],
)
def test_a_mistake_is_shown_with_its_place_and_no_rows(watch, name, broken, words):
    sound = (watch.root / name).read_text(encoding="utf-8")
    printed = save(watch, name, broken)
    after = save(watch, name, sound)

    assert words in printed and "\n| " not in printed and "Traceback" not in printed
    assert "failed" not in after and "Nothing was built" not in after


def test_a_deleted_file_and_a_renamed_one(watch):
    models = watch.root / "models/sales"
    (models / "parent.sql").rename(models / "mother.sql")
    assert "depends on a node named 'parent' which was not found" in watch.built("mother.sql")
    (models / "mother.sql").rename(models / "parent.sql")
    assert "parent, 1 row" in watch.built("parent.sql")

    save(watch, "models/passing.sql", "select 1 as id")
    (watch.root / "models/passing.sql").unlink()
    assert "Nothing to build." in watch.built("passing.sql")


def test_an_editor_that_saves_by_renaming(watch):
    for number in "56":
        write(draft := watch.root / "models/.alone.sql.swp", f"select {number} as n")
        draft.replace(watch.root / "models/alone.sql")
        assert rows_in(watch.built("alone.sql"), "alone") == [["n"], [number]]


def test_a_switch_of_branch_that_removes_a_whole_folder(watch):
    commit_all(watch.root)
    git(watch.root, "switch", "--create", "seeds")
    assert rows_in(save(watch, "seeds/codes.csv", "code\n1\n"), "codes") == [["code"], ["1"]]
    save(watch, "models/alone.sql", "select code as n from {{ ref('codes') }}")
    commit_all(watch.root)

    with watch.paused():
        git(watch.root, "switch", "main")
    assert not (watch.root / "seeds").exists()
    assert "failed" not in watch.until("alone, 1 row", IDLE)
    with watch.paused():
        git(watch.root, "switch", "seeds")
    assert rows_in(watch.until("...", "alone, 1 row", IDLE), "alone") == [["n"], ["1"]]
    assert rows_in(save(watch, "seeds/codes.csv", "code\n2\n"), "codes") == [["code"], ["2"]]


def test_a_save_during_a_build_is_built_and_the_older_rows_are_never_shown(watch):
    # Paused, dbt cannot end the build before the second save.
    (dbt := dbt_of(watch)).suspend()
    with watch.paused():
        write(watch.root / "models/sales/parent.sql", "select 111 as id")
    watch.until("parent.sql")
    write(watch.root / "samples/raw/orders.csv", "id\n222\n")
    write(watch.root / "models/sales/parent.sql", FILES["models/sales/parent.sql"])
    dbt.resume()

    outdated, _, latest = watch.until(IDLE).partition("A file has changed since.")
    assert "\n| " not in outdated and rows_in(latest, "parent") == [["id"], ["222"]]


def test_the_rows_are_shown_after_a_second_save_that_changed_nothing(watch):
    macro = FILES["macros/ours.sql"].replace("2", "5")
    (dbt := dbt_of(watch)).suspend()
    with watch.paused():
        write(watch.root / "macros/ours.sql", macro)
    watch.until("ours.sql")
    write(watch.root / "macros/ours.sql", macro)
    dbt.resume()

    assert rows_in(watch.until("A file has changed since.", IDLE), "child") == [["n"], ["1110"]]


def test_it_starts_dbt_again_if_that_is_killed(watch):
    dbt_of(watch).kill()
    # It may find that out only in the next build.
    save(watch, "models/alone.sql", "select 7 as n")
    assert rows_in(save(watch, "models/alone.sql", "select 8 as n"), "alone") == [["n"], ["8"]]


def test_an_ephemeral_model_shows_its_rows_and_an_empty_source_is_named(watch):
    printed = save(
        watch, "models/inline.sql", "{{ config(materialized='ephemeral') }} select * from {{ ref('parent') }}"
    )
    assert len(rows_in(printed, "inline")) == 2 and "no rows" not in printed
    assert "dbt-add samples raw.orders" in save(watch, "samples/raw/orders.csv", "id\n")
    save(watch, "samples/raw/orders.csv", FILES["samples/raw/orders.csv"])


def test_a_new_snapshot_starts_afresh_with_each_edit(watch):
    for column in ("1 as added", "'a' as added"):
        printed = save(watch, "snapshots/fresh.sql", SNAPSHOT.replace("kept", "fresh").replace("name", column))
        assert "fresh: 1 new" in printed and "warns" not in printed


def test_another_terminal_works_meanwhile(watch):
    save(watch, "models/alone.sql", "select 9 as n")
    shown = run(
        "dbt-local", "show", "-q", "--output=json", "--inline", "select * from shop_local.alone", cwd=watch.root
    )
    assert json.loads(shown.stdout)["show"] == [{"n": 9}]
    assert "already running" in run("dbt-local", "watch", cwd=watch.root, check=False).stderr

    run("dbt-local", "reset", cwd=watch.root)
    printed = save(watch, "models/sales/child.sql", FILES["models/sales/child.sql"])
    assert len(rows_in(printed, "child")) == 2 and "failed" not in printed


@pytest.mark.skipif(sys.platform == "win32", reason="sends Ctrl-C as a POSIX signal")
def test_half_finished_edits_stay_in_no_table_and_ctrl_c_leaves_no_process(rendered, tmp_path):
    with Watching(small_project(rendered, tmp_path), "--select", "kept", "-s", "log") as watch:
        assert "2 built." in watch.built()
        assert "1 changed" in save(watch, "samples/raw/people.csv", "id,name,updated_at\n1,佐藤,2024-02-01\n")

        assert (
            "nme" in rows_in(save(watch, "snapshots/kept.sql", SNAPSHOT.replace("name", "name, 1 as nme")), "kept")[0]
        )
        # The guard would refuse to turn that INT64 into a STRING.
        header, *rows = rows_in(save(watch, "snapshots/kept.sql", SNAPSHOT.replace("name", "name, 'a' as nme")), "kept")
        # The new column's value starts one version, and the first try's is gone.
        assert sorted(row[header.index("name")] for row in rows) == ["佐藤", "佐藤", "山田"]
        assert "kept failed" in save(watch, "snapshots/kept.sql", SNAPSHOT.replace("name", "nme"))
        assert "nme" not in rows_in(save(watch, "snapshots/kept.sql", SNAPSHOT), "kept")[0]

        assert rows_in(save(watch, "models/log.sql", LOG.replace("id", "[id] as id")), "log") == [["id"], ["[1]"]]
        assert rows_in(save(watch, "models/log.sql", LOG.replace("id", "-id as id")), "log") == [["id"], ["-1"]]
        save(watch, "snapshots/kept.sql", SNAPSHOT.replace("name", "name, 1 as nme"))
        write(watch.root / "models/log.sql", LOG.replace("id", "name"))
        watch.until("log.sql")
        family = psutil.Process(watch.process.pid).children(recursive=True)

        farewell = watch.interrupt()

    assert watch.process.returncode == 130 and "Traceback" not in farewell and "Warning" not in farewell
    assert "as they were before your edits in `watch`: kept, log" in farewell
    assert family and [p for p in psutil.wait_procs(family, timeout=5)[1] if p.status() != psutil.STATUS_ZOMBIE] == []
    with Warehouse(watch.root / ".dbt-local/data") as warehouse:
        project = DbtProject(watch.root, warehouse)
        assert project.rows("shop_local.log") == [{"id": 1}, {"id": 1}]
        versions = project.rows("shop_local_snapshots.kept", "dbt_valid_from")
        assert pick(versions, "name") == [("山田",), ("佐藤",)] and "nme" not in versions[0]
        assert project.tables("dbt_local_watch") == []


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_after_watch_is_killed_the_next_command_puts_the_tables_back(rendered, tmp_path):
    with Watching(small_project(rendered, tmp_path), "--select", "kept", "-s", "log") as watch:
        watch.built()
        save(watch, "models/log.sql", LOG.replace("id", "-id as id"))
        second_key = SNAPSHOT.replace("{% end", "union all select 2, 'trial', timestamp '2024-01-01' {% end")
        assert "1 new" in save(watch, "snapshots/kept.sql", second_key)
        os.killpg(watch.process.pid, signal.SIGKILL)
        watch.process.wait()
    git(watch.root, "restore", ".")

    done = run("dbt-local", "snapshot", cwd=watch.root)

    assert "before your edits in `watch`: kept, log" in done.stderr
    with Warehouse(watch.root / ".dbt-local/data") as warehouse:
        project = DbtProject(watch.root, warehouse)
        assert project.rows("shop_local.log") == [{"id": 1}]
        assert pick(project.rows("shop_local_snapshots.kept"), "id", "dbt_valid_to") == [(1, None)]
        assert pick(project.rows("shop_local_snapshots.snapshot_runs"), "status") == [("ok",), ("ok",)]
