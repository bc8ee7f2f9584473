"""The dbt-local command, run as a process."""

import json
import os
import re
import signal
import socket
import sys
import time
from datetime import UTC, date, datetime
from unittest import mock
from urllib.parse import urlparse
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest

from project_tools.local.arguments import for_local
from project_tools.local.locks import sole_use
from project_tools.local.warehouse import Warehouse
from project_tools.project.files import Project
from support.commands import audited_model
from support.dbt_local import in_process, started
from support.dbt_project import DbtProject, run_dbt
from support.repository import edit, run, write
from support.snapshots import pick

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
SHOW_ENDPOINT_AND_WAIT = "import os, time; print(os.environ['DBT_LOCAL_ENDPOINT'], flush=True); time.sleep(120)"
LATEST = ["show", "--quiet", "--output", "json", "--inline", "select * from {{ ref('example__customers_latest') }}"]


def test_an_empty_project_builds_with_only_dbts_notes_and_tests_the_macros_only_when_they_change(rendered, tmp_path):
    root = rendered(tmp_path / "shop", examples=False)

    def build():
        done = run("dbt-local", "build", cwd=root, check=False, env={**os.environ, "DBT_LOG_FORMAT": "json"})
        events = [json.loads(line)["info"] for line in done.stdout.splitlines()]
        assert {e["name"] for e in events if e["level"] == "warn"} <= {"UnusedResourceConfigPath", "NothingToDo"}
        return done.returncode, any(e["name"] == "LogTestResult" for e in events)

    assert [build(), build()] == [(0, True), (0, False)]
    edit(root / "kit/macros/snapshots/staging.sql", "copies > 1", "copies > 2")
    assert build() == (1, True)


def test_data_lasts_through_a_move_under_any_proxy_until_it_is_reset(root, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        proxy = f"http://127.0.0.1:{unused.getsockname()[1]}"
    unfriendly = {**os.environ, "http_proxy": proxy}
    run("dbt-local", "build", "--select", "+example__customers_latest", cwd=root / "models", env=unfriendly)
    moved = root.rename(tmp_path / "O'Brien の 移動先")

    shown = json.loads(run("dbt-local", *LATEST, cwd=moved).stdout)["show"]

    assert ("田中太郎", "2024-01-01T09:00:00") in pick(shown, "name", "updated_at")
    run("dbt-local", "reset", cwd=moved)
    with Warehouse(moved / ".dbt-local/data") as warehouse:
        assert list(DbtProject(moved, warehouse).client.list_datasets()) == []


def test_a_refused_construct_is_explained_and_the_tag_leaves_it_out_with_its_children(root):
    write(root / "models/hashed.sql", "{{ config(materialized='table') }} select st_geogpoint(1, 2) as h")
    write(root / "models/child.sql", "select * from {{ ref('hashed') }}")
    write(root / "models/other.sql", "select 1 as id")
    write(root / "selectors.yml", "selectors: [{name: ours, definition: {union: [hashed, child, other]}}]")

    refused = run("dbt-local", "run", "--selector", "ours", cwd=root, check=False)
    assert refused.returncode == 1
    assert "a limit of the local warehouse" in refused.stderr and "bigquery_only" in refused.stderr

    edit(root / "models/hashed.sql", "config(", "config(tags='bigquery_only', ")
    run("dbt-local", "run", "--selector=ours", "--warn-error", cwd=root)
    results = json.loads((root / "target/run_results.json").read_bytes())["results"]
    assert pick(results, "unique_id") == [("model.shop.other",), ("operation.shop.shop-on-run-end-0",)]
    for untouched in (["parse"], ["debug"], ["run-operation", "test"], ["docs", "serve"]):
        assert for_local(untouched, Project(root)) == untouched


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["build", "--target", "prod"], "the local target only"),
        (["build", "--target=dev"], "the local target only"),
        (["build", "-tci"], "the local target only"),
        (["--now", "yesterday", "build"], "is not a time"),
        (["exec"], "takes a command"),
        (["exec", "no-such-program"], "no command 'no-such-program'"),
        (["watch", "--selct", "a"], "No such option"),
        (["--now", "2025-04-01", "scenario"], "Leave out --now"),
        (["scenario", "--keep"], "the name of one scenario"),
        (["serve", "--port", "70000"], "not in the range"),
    ],
)
def test_a_bad_command_line_is_refused(root, arguments, words):
    # Were the refusal to fail, dbt would find no target but the local one.
    edit(root / "profiles.yml", "method: oauth\n", "method: not-a-method\n")
    done = in_process(root, *arguments)
    assert (done.exit_code, done.stdout) == (2, "") and words in done.stderr


@pytest.mark.parametrize("command", ["build", "reset"])
def test_only_one_command_builds_at_a_time(root, command):
    with sole_use(root):
        second = in_process(root, command)
    assert second.exit_code == 2 and "Another dbt-local is running" in second.stderr


def test_a_default_selector_still_applies_beside_the_tag(root):
    write(root / "models/hashed.sql", "{{ config(tags='bigquery_only') }} select 1 as id")
    write(root / "models/other.sql", "select 1 as id")
    write(root / "selectors.yml", "selectors: [{name: ours, default: true, definition: {union: [hashed, other]}}]")
    assert run_dbt(root, *for_local(["ls"], Project(root)), env={"DBT_LOCAL_ENDPOINT": ""}).result == ["shop.other"]


def test_now_sets_the_clock_and_one_notice_names_what_the_emulator_answered(root):
    table = "{{ config(materialized='table') }} "
    write(root / "models/timed.sql", table + "select current_timestamp() as now, current_date('Asia/Tokyo') as day")
    write(root / "models/folded.sql", table + "select normalize('ｶﾞ', nfkc) as text, current_timestamp() as now")
    write(root / "models/audited.sql", audited_model())
    selected = ["timed", "folded", "audited", "dbt_audit_stamps_rows"]

    done = run("dbt-local", "--now", "2024/4/1 0:30 JST", "build", "--select", *selected, cwd=root)

    assert re.findall(r"(?m)^  (\S+): ", done.stderr.split("may differ")[1]) == ["folded"]
    now = datetime(2024, 3, 31, 15, 30, tzinfo=UTC)
    with Warehouse(root / ".dbt-local/data") as warehouse:
        project = DbtProject(root, warehouse)
        assert project.rows("shop_local.timed") == [{"now": now, "day": date(2024, 4, 1)}]
        assert project.rows("shop_local.folded") == [{"text": "ガ", "now": now}]
        assert pick(project.rows("shop_local.audited"), "dbt_updated_at") == [(now,)]


def test_a_run_ends_by_naming_the_sources_that_it_read_with_no_rows(root):
    tables = ", ".join(f"{{name: {name}, columns: [{{name: id, data_type: int64}}]}}" for name in "abcd")
    write(root / "models/lab.yml", f"sources: [{{name: lab, tables: [{tables}]}}]")
    write(root / "samples/lab/b.csv", "id\n")
    write(root / "samples/lab/c.csv", "id\n1\n")
    write(root / "models/inline.sql", "{{ config(materialized='ephemeral') }} select id from {{ source('lab', 'a') }}")
    joined = "{{ ref('inline') }}, {{ source('lab', 'b') }}, {{ source('lab', 'c') }}"
    write(root / "models/joined.sql", f"select 1 as n from {joined}")
    write(root / "models/not_run.sql", "select id from {{ source('lab', 'd') }}")

    *_, names, command = run("dbt-local", "run", "--select", "joined", cwd=root).stderr.splitlines()

    assert names.endswith("not really tested: lab.a, lab.b") and command.endswith("dbt-add samples lab.a lab.b")


def test_lax_runs_what_googles_analyzer_rejects(root):
    query = (
        "import os; from google.auth.credentials import AnonymousCredentials as A; from google.cloud import bigquery;"
        "client = bigquery.Client('p', A(), client_options={'api_endpoint': os.environ['DBT_LOCAL_ENDPOINT']});"
        "print(list(client.query(\"select 1 = '1'\", retry=None, job_retry=None))[0][0])"
    )
    strict = in_process(root, "exec", "python", "-c", query)
    assert strict.exit_code == 1 and "--lax" in strict.stderr
    assert in_process(root, "--lax", "exec", "python", "-c", query).exit_code == 0


def test_exec_passes_on_arguments_and_the_exit_code(root):
    done = run(
        "dbt-local",
        "exec",
        "python",
        "-c",
        "import sys; print(sys.argv[1]); sys.exit(7)",
        "--help",
        cwd=root,
        check=False,
    )
    assert (done.returncode, done.stdout) == (7, "--help\n")


@posix_only
@pytest.mark.parametrize("text", ["echo hello\n", "#!/no/such/shell\n"])
def test_exec_of_a_script_that_cannot_start_names_its_first_line(root, text):
    write(root / "script", text)
    (root / "script").chmod(0o755)
    done = in_process(root, "exec", "./script")
    assert done.exit_code == 2 and "./script cannot be started" in done.stderr and "#!/bin/sh" in done.stderr


def test_damaged_or_missing_local_data_is_named_with_the_way_out(root):
    assert in_process(root, "exec", "python", "--version").exit_code == 0
    for damage in (lambda file: write(file, "not a database"), lambda file: file.unlink()):
        damage(root / ".dbt-local/data/warehouse.duckdb")
        done = in_process(root, "exec", "python", "--version")
        assert done.exit_code == 2 and "dbt-local reset" in done.stderr
    assert in_process(root, "reset").exit_code == in_process(root, "exec", "python", "--version").exit_code == 0


def test_a_folder_that_cannot_be_written_is_named(root):
    # The tests may run as root, whom no permission stops.
    with mock.patch("filelock.FileLock.acquire", side_effect=PermissionError(13, "Permission denied", ".dbt-local")):
        done = in_process(root, "build")
    assert done.exit_code == 2 and "Cannot use .dbt-local: Permission denied" in done.stderr


@posix_only
@pytest.mark.parametrize("stop", [lambda pid: os.killpg(pid, signal.SIGINT), lambda pid: os.kill(pid, signal.SIGTERM)])
def test_the_warehouse_is_on_loopback_lets_other_commands_run_and_stops_with_its_command(root, stop):
    with started(root, "exec", "python", "-c", SHOW_ENDPOINT_AND_WAIT) as first:
        port = urlparse(first.stdout.readline().strip()).port
        parent = psutil.Process(first.pid)
        children = parent.children()
        [child] = [process for process in children if SHOW_ENDPOINT_AND_WAIT in process.cmdline()]
        assert [tuple(c.laddr) for c in parent.net_connections() if c.status == "LISTEN"] == [("127.0.0.1", port)]
        assert in_process(root, "reset").exit_code == 0

        stop(first.pid)

        assert first.wait(timeout=60) == 130
        assert not child.is_running()
        assert psutil.wait_procs(children, timeout=60)[1] == []
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", port))


@posix_only
def test_killing_everything_mid_snapshot_leaves_a_table_that_the_next_run_completes(root):
    with Warehouse(root / ".dbt-local/data") as warehouse:
        project = DbtProject(root, warehouse)
        project.load_samples()
        project.dbt("snapshot")
    edit(root / "samples/example/customers.csv", "32,2024-09-11 09:00:00", "33,2024-09-12 09:00:00")
    edit(root / "samples/example/customers.csv", "4,山田優子,28,2024-08-10 08:15:00\n", "")

    for moment in ("dbt_found", "merge into"):
        with started(root, "snapshot", "--debug") as process:
            staged = False
            for line in process.stdout:
                staged = staged or "__dbt_tmp" in line
                if staged and moment in line:
                    os.killpg(process.pid, signal.SIGKILL)
                    break
            assert process.wait() == -signal.SIGKILL

    with Warehouse(root / ".dbt-local/data") as warehouse:
        project = DbtProject(root, warehouse)
        project.dbt("build", "--select", "example__customers_snapshot+")
        history = project.rows("shop_local.example__customers_history", "id, version_number")
    assert pick(history[3:], "id", "age", "is_current") == [(4, 28, False), (5, 32, False), (5, 33, True)]


@posix_only
def test_the_docs_site_shows_lineage_descriptions_and_column_types(root):
    with Warehouse(root / ".dbt-local/data") as warehouse:
        project = DbtProject(root, warehouse)
        project.load_samples()
        project.dbt("build", "--select", "+example__customers_latest")
    assert "WARNING" not in run("dbt-local", "docs", "generate", cwd=root).stdout
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def fetch(name):
        return json.load(build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/{name}.json"))

    with started(root, "docs", "serve", "--no-browser", "--port", str(port)) as server:
        while not any(c.status == "LISTEN" for p in psutil.Process(server.pid).children() for c in p.net_connections()):
            assert server.poll() is None
            time.sleep(0.2)
        manifest, catalog = fetch("manifest"), fetch("catalog")
        run("dbt-local", "exec", "python", "--version", cwd=root)

    view = "model.shop.example__customers_latest"
    assert manifest["parent_map"][view] == ["snapshot.shop.example__customers_snapshot"]
    assert manifest["nodes"][view]["description"].startswith("One row per key")
    assert catalog["nodes"][view]["columns"]["deleted_at"]["type"] == "DATETIME"
    assert list(catalog["sources"]["source.shop.example.customers"]["columns"]) == ["id", "name", "age", "updated_at"]
