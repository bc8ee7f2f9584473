"""--base and --fix, on real git histories."""

import os
import subprocess
import sys
from unittest import mock

import pytest

from support.commands import audited_model, day, dbt_check, findings, rules
from support.dbt_project import run_dbt
from support.repository import commit_all, edit, git, run, write

MODEL = "models/marts/売上.sql"
SQL = "{{ config(tags='a') }}\n" + audited_model("select id, 'x  y' as note from {{ this }}")


@pytest.fixture
def branch(root):
    """On a branch off main, which holds MODEL with a stamp from 2024."""
    write(root / MODEL, SQL)
    commit_all(root)
    git(root, "switch", "--create", "work")
    git(root, "config", "user.name", "Cho")
    return root


def commit_on(root, time):
    with mock.patch.dict(os.environ, GIT_AUTHOR_DATE=time):
        commit_all(root)


@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("select id", "select id + 1", ["stale-stamp"]),
        ("'x  y'", "'x y'", ["stale-stamp"]),
        ("'x  y'", "'X  y'", ["stale-stamp"]),
        ("tags='a'", "tags='b'", ["stale-stamp"]),
        ("select id,", "select {% if a %}id,{% endif %}", ["stale-stamp"]),
        ("select id", "SELECT\n\t-- why\n /* so */ {# note #} id ", []),
        ("{{ config(tags='a') }}", '{{- config(\n tags = "a",\n) -}}', []),
        ("\n", "\r\n", []),
        ("@ben", "@cho", []),
        ("2024-01-05", "2024/1/5", []),
        ("@ana", "@cho", ["changed-origin"]),
        ("2024-01-05", "2024-01-06", ["changed-origin"]),
        ("select id", "-- dbt-check: allow stale-stamp\nselect 2", []),
    ],
)
def test_only_a_change_of_meaning_needs_a_stamp(branch, old, new, expected, is_committed):
    edit(branch / MODEL, old, new)
    if is_committed:
        commit_all(branch)
    assert rules(branch, "--base", "main") == expected
    assert rules(branch) == []


def test_fix_reports_a_file_with_conflict_markers_and_leaves_it_alone(branch):
    write(branch / MODEL, conflicted := f"<<<<<<< ours\n{SQL}=======\n{SQL.replace('id', 'code')}>>>>>>> theirs\n")
    assert findings(branch, "--fix") == [(MODEL, 1, "unreadable")]
    assert (branch / MODEL).read_text(encoding="utf-8") == conflicted


def test_a_stamp_is_judged_by_the_day_of_the_change_not_of_the_check(branch):
    edit(branch / MODEL, "2024-02-05", "2024-03-01")
    for number, time in enumerate(["2024-03-01T09:00+09:00", "2024-03-01T23:59+09:00", "2024-03-01T20:00-08:00"]):
        edit(branch / MODEL, "select id", f"select id, {number}")
        commit_on(branch, time)
    git(branch, "mv", MODEL, "models/marts/renamed.sql")
    commit_on(branch, "2024-03-08T09:00+09:00")
    edit(branch / "models/marts/renamed.sql", "select", "-- why\nselect")
    assert rules(branch, "--base", "main") == []

    edit(branch / "models/marts/renamed.sql", "select id", "select -id")
    commit_on(branch, "2024-03-02T00:01+09:00")
    assert findings(branch, "--base", "main") == [("models/marts/renamed.sql", 9, "stale-stamp")]
    assert "changed on 2024-03-02, but updated_date is 2024-03-01" in dbt_check(branch, "--base", "main").stdout


@pytest.mark.parametrize("place", ["models/marts/other.sql", "models/sales/売上.sql"])
def test_a_moved_model_is_the_same_model_and_a_copied_one_is_new(branch, place):
    write(branch / place, SQL)
    assert findings(branch, "--base", "main") == [(place, 8, "stale-stamp")]
    (branch / MODEL).unlink()
    assert rules(branch, "--base", "main") == []
    edit(branch / place, "@ana", "@cho")
    assert rules(branch, "--base", "main") == ["changed-origin"]


def test_what_main_did_meanwhile_is_not_this_branchs_change(branch):
    write(branch / "README.md", "ours")
    commit_all(branch)
    git(branch, "switch", "main")
    edit(branch / MODEL, "select id", "select 2")
    commit_all(branch)
    git(branch, "switch", "work")
    assert rules(branch, "--base", "main") == []

    git(branch, "merge", "--no-commit", "main")
    for options in (["--fix"], ["--fix", "--base", "main"]):
        assert "during a merge" in dbt_check(branch, *options).stderr
    assert git(branch, "diff") == ""
    commit_all(branch)
    assert rules(branch, "--base", "main") == []


def test_a_waiver_covers_only_the_change_that_adds_it(branch):
    edit(branch / MODEL, "with", "-- dbt-check: allow changed-origin (a typo)\nwith")
    edit(branch / MODEL, "@ana", "@anna")
    assert rules(branch, "--base", "main") == []
    commit_all(branch)
    edit(branch / MODEL, "@anna", "@hanna")
    assert rules(branch, "--base", "HEAD") == ["changed-origin"]
    edit(branch / MODEL, "a typo", "another typo")
    assert rules(branch, "--base", "HEAD") == []


def test_mending_a_bad_origin_or_an_unreadable_model_is_no_finding(branch):
    write(branch / MODEL, audited_model(created_by="'TODO'", created_date="'202-01-01'"))
    write(branch / "models/marts/b.sql", "{% if")
    commit_all(branch)
    write(branch / MODEL, audited_model())
    write(branch / "models/marts/b.sql", audited_model(updated_date=repr(day())))
    assert rules(branch, "--base", "HEAD") == []


def test_a_project_in_a_subfolder_and_a_base_from_before_it(root, tmp_path):
    git(tmp_path, "init", "--initial-branch=main")
    git(tmp_path, "commit", "--allow-empty", "--message", "Empty")
    write(root / MODEL, SQL)
    commit_all(tmp_path)
    edit(root / MODEL, "select id", "select 2")
    assert findings(root, "--base", "HEAD") == [(MODEL, 8, "stale-stamp")]
    assert findings(root, "--base", "HEAD~1") == []


def test_base_says_what_to_do_when_it_cannot_compare(root, tmp_path):
    def refusal(folder, base):
        result = dbt_check(folder, "--base", base)
        assert (result.exit_code, result.stdout) == (2, "")
        return result.stderr

    assert "git init" in refusal(root, "main")
    commit_all(root)
    commit_all(root)
    for unknown in ("mian", "--output=x"):
        assert f"no commit {unknown!r}" in refusal(root, unknown)
    assert "origin/main" in refusal(root, "")
    git(tmp_path, "clone", "--depth=1", root.as_uri(), "shallow")
    assert "git fetch --unshallow" in refusal(tmp_path / "shallow", "origin/main")
    git(root, "checkout", "--orphan", "other")
    commit_all(root, "Unrelated")
    assert "shares history" in refusal(root, "main")


def test_base_starts_as_many_processes_for_many_files_and_commits_as_for_one(branch):
    def processes():
        with mock.patch("subprocess.Popen", wraps=subprocess.Popen) as popen:
            return len(rules(branch, "--base", "main")), popen.call_count

    edit(branch / MODEL, "select id", "select 2")
    _, for_one = processes()
    for number in range(5):
        write(branch / f"models/marts/m{number}.sql", SQL)
        commit_all(branch)
    assert processes() == (6, for_one)


def test_a_large_project_gives_the_same_findings_from_processes_started_as_on_windows(branch):
    edit(branch / MODEL, "select id", "select 2")
    write(branch / "models/marts/bare.sql", "select 1")
    write(branch / "models/marts/broken.sql", "{% if %}")
    few = dbt_check(branch, "--base", "main").stdout
    for number in range(600):
        write(branch / f"models/staging/m{number}.sql", "select 1")
    spawning = "import multiprocessing as m, project_tools.check.cli as c; m.set_start_method('spawn'); c.main()"

    many = run(sys.executable, "-c", spawning, "--base", "main", cwd=branch, check=False)

    assert (many.returncode, many.stdout, len(few.splitlines())) == (1, few, 3)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "call",
    [
        "{{ dbt_audit(\n cte_ref='final',\n created_by='@ben',\n updated_by = 'BY' ,\n created_date=\"2024-01-05\",\n"
        ' updated_date="DAY"\n) }}',
        "\n\n {{- dbt_audit('final', '@ben', \"BY\", '2024-01-05', 'DAY',) -}} \n\n",
        "{{ dbt_audit('final', 'a,)', updated_date='DAY', created_date='2024-01-05', updated_by=\"BY\") }}\nlimit 1\n",
    ],
)
def test_fix_changes_the_two_values_and_no_other_byte(branch, call, end):
    decoys = "\ufeff-- {{ dbt_audit('a', 'b', 'c', 'd', 'e') }} updated_by='@ben' 日本語\n{# dbt_audit( #}\t\n"

    def text(by, on):
        return f"{decoys}with final as (select 1){call}".replace("BY", by).replace("DAY", on).replace("\n", end)

    write(branch / "models/marts/new.sql", text("@ben", "2024-02-05"))
    edit(branch / MODEL, "select", "-- only a comment\nselect")
    untouched = (branch / MODEL).read_bytes()

    for _ in range(2):
        assert rules(branch, "--fix") == []
        assert (branch / "models/marts/new.sql").read_bytes() == text("Cho", day()).encode()
    assert (branch / MODEL).read_bytes() == untouched
    assert "Stamped" not in dbt_check(branch, "--fix").stderr


def test_fix_reaches_committed_changes_with_base_and_signs_with_any_name(branch):
    name = 'CORP\\taro O\'Brien "{{ x }}" 山田'
    git(branch, "config", "dbt.author", name)
    edit(branch / MODEL, "select id", "select 2")
    commit_all(branch)
    assert dbt_check(branch, "--fix").exit_code == 0 and git(branch, "diff") == ""

    assert rules(branch, "--fix", "--base", "main") == []

    edit(branch / MODEL, "dbt_audit(", "config(meta=dict(")
    edit(branch / MODEL, "\n) }}", ")) }}")
    manifest = run_dbt(branch, "parse", target="prod").result
    stamp = manifest.nodes["model.shop.売上"].config.meta
    assert (stamp["created_by"], stamp["updated_by"], stamp["updated_date"]) == ("@ana", name, day())


def test_fix_needs_an_author_only_when_there_is_something_to_sign(root):
    git(root, "init")
    assert run("dbt-check", "--fix", cwd=root).stderr.startswith("Nothing is stamped before the first commit")
    commit_all(root)
    assert dbt_check(root, "--fix").exit_code == 0
    write(root / MODEL, SQL)
    result = dbt_check(root, "--fix")
    assert (result.exit_code, "git config dbt.author" in result.stderr) == (2, True)
    assert (root / MODEL).read_text(encoding="utf-8") == SQL
