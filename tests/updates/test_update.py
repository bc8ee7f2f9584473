"""`copier update`, without trust, through Copier's own command."""

import json
import os
import shlex
import shutil
import sys

import pytest
import yaml

from project_tools.local.warehouse import Warehouse
from support.dbt_project import DbtProject, run_dbt
from support.releases import RELEASES, new_project, release_the_working_tree, released_template, update
from support.repository import commit_all, edit, git, render, run, write
from support.snapshots import pick

TEAM_PATHS = ("README.md", "models/", "snapshots/", "samples/", "scenarios/")
OWN_HOOK = '  - "create or replace table {{ target.schema }}.hook as select {{ ours() }} as ran"\n'
LOG_HOOK = '  - "{{ log_snapshot_runs(results) }}"\n'
IN_OLD_FOLDERS = {
    "macros/snapshots/ours.sql": "{% macro ours() %}true{% endmacro %}\n",
    "tests/macros/ours_too.sql": "select 1 from unnest([1]) where not {{ ours() }}\n",
}


def files(root, of_team):
    names = git(root, "ls-files", "--cached", "--others", "--exclude-standard").splitlines()
    chosen = [name for name in names if name.startswith(TEAM_PATHS) == of_team and (root / name).exists()]
    return {name: (root / name).read_bytes() for name in chosen}


def test_fixes_arrive_and_the_teams_work_stands(template, tmp_path, monkeypatch):
    monkeypatch.delenv("TESTS_FASTER_COPIER")  # Copier just as users have it.
    upstream = tmp_path / "upstream"
    git(tmp_path, "clone", template, upstream)
    git(upstream, "tag", "v1.0.0")
    root = new_project(upstream, tmp_path / "shop")
    edit(root / "samples/example/customers.csv", "32,2024-09-11 09:00:00", "33,2024-09-12 09:00:00")
    edit(root / "dbt_project.yml", "vars:\n", "vars:\n  ours: 1\n")
    write(root / "README.md", "Ours\n")
    write(root / "macros/ours.sql", "{% macro ours() %}1{% endmacro %}\n")
    git(root, "rm", "-r", "models/marts", "models/staging/raw")
    commit_all(root)
    teams_files = files(root, of_team=True)

    fixed = [
        "kit/macros/audit/dbt_audit.sql",
        "kit/macros/snapshots/staging.sql",
        "kit/macros/history/history_view.sql",
    ]
    for name in fixed:
        write(upstream / "template" / name, (upstream / "template" / name).read_text(encoding="utf-8") + "{# fix #}\n")
    edit(upstream / "template/dbt_project.yml.jinja", "+hard_deletes: invalidate", "+hard_deletes: invalidate  # fix")
    for path in (upstream / "template/models").rglob("*_latest.sql*"):
        path.unlink()
    for path in (upstream / "template/snapshots").rglob("*.sql*"):
        write(path, "changed upstream")
    edit(upstream / "template/profiles.yml.jinja", "threads: 8", "threads: 9")
    write(upstream / "template/models/added.sql", "select 1")
    commit_all(upstream)
    git(upstream, "tag", "v1.0.1")
    assert "Copier deleted" not in update(root).stderr

    assert sorted(git(root, "status", "--porcelain").split()[1::2]) == sorted(
        [".copier-answers.yml", "dbt_project.yml", "profiles.yml", *fixed]
    )
    assert all("fix" in (root / name).read_text(encoding="utf-8").splitlines()[-1] for name in fixed)
    assert yaml.safe_load((root / "dbt_project.yml").read_bytes())["vars"]["ours"] == 1
    assert files(root, of_team=True) == teams_files


@pytest.mark.parametrize("commit", RELEASES)
def test_a_project_from_a_release_becomes_a_fresh_one_and_finds_every_stored_row_whole(tmp_path, commit):
    upstream = released_template(tmp_path / "upstream", commit)
    root = new_project(upstream, tmp_path / "shop")

    def old_command(name, *arguments):
        start = f"from project_tools.{name}.cli import main; main()"
        return run(
            sys.executable, "-c", start, *arguments, cwd=root, env=os.environ | {"PYTHONPATH": str(root / "tools")}
        )

    # 0.1.0 compared nested columns through a hash column.
    write(
        root / "columns.csv", "table_name,column_name,data_type\nt,id,INT64\nt,tags,ARRAY<STRING>\nt,big,BIGNUMERIC\n"
    )
    write(root / "samples/raw/t.csv", 'id,tags,big\n1,"[""a""]",1.5\n')
    old_command("add", "source", "raw", "--from", "columns.csv")
    old_command("add", "snapshot", "raw")
    old_command("local", "build", "--exclude-resource-type", "test")
    edit(root / "samples/example/customers.csv", "32,2024-09-11 09:00:00", "33,2024-09-12 09:00:00")
    edit(root / "samples/example/customers.csv", "4,山田優子,28,2024-08-10 08:15:00\n", "")
    old_command("local", "snapshot")
    shown = [
        "--quiet",
        "--output=json",
        "--limit=9",
        "--inline",
        "select * from {{ ref('example__customers_snapshot') }}",
    ]
    hashes = pick(json.loads(old_command("local", "show", *shown).stdout)["show"], "dbt_scd_id")
    settings = root / "dbt_project.yml"
    has_log_hook = LOG_HOOK in settings.read_text(encoding="utf-8")
    if has_log_hook:
        edit(settings, LOG_HOOK, LOG_HOOK + OWN_HOOK)
    else:
        write(settings, settings.read_text(encoding="utf-8") + "\non-run-end:\n" + OWN_HOOK)
    for name, text in IN_OLD_FOLDERS.items():
        write(root / name, text)
    commit_all(root)
    release_the_working_tree(upstream)

    [check] = [line for line in update(root).stderr.splitlines() if "dbt-check" in line]

    run(*check.split()[2:], cwd=root)
    with Warehouse(root / ".dbt-local/data") as warehouse:
        project = DbtProject(root, warehouse)
        names = ["_snapshots.example__customers_snapshot", "_snapshots.raw__t_snapshot", ".example__customers_history"]
        names.append(".user_name_history_incremental")
        stored = [project.rows(f"shop_local{name}", "1, 2, 3" if "customers" in name else "1") for name in names]
        assert sorted(pick(stored[0], "dbt_scd_id")) == sorted(hashes) and len(hashes) == 6
        assert pick(stored[2][3:], "id", "age", "is_current") == [(4, 28, False), (5, 32, False), (5, 33, True)]
        project.load_samples()
        build = project.dbt("build")
        assert build.warnings == [] and build.nodes["ours_too"].status == "pass"
        assert project.dbt("run-operation", "snapshot_status").warnings == []
        after = [project.rows(f"shop_local{name}", "1, 2, 3" if "customers" in name else "1") for name in names]
        for row in after[0] + after[1]:
            if "dbt_recorded_at" in row:
                assert row.pop("dbt_first_recorded_at") > row["dbt_recorded_at"]
        assert after == stored
        if commit == "371f0d8":
            assert (
                "dbt_recorded_at" in stored[0][0] and build.nodes["user_name_history_incremental"].status == "success"
            )
        assert project.rows("shop_local.hook") == [{"ran": True}]
    edit(settings, OWN_HOOK if has_log_hook else "\non-run-end:\n" + OWN_HOOK, "")
    for name in ["columns.csv", *IN_OLD_FOLDERS]:
        (root / name).unlink()
    fresh = new_project(upstream, tmp_path / "fresh", has_own_run_end=not has_log_hook)
    assert files(root, of_team=False) == files(fresh, of_team=False)


def test_a_teams_own_run_end_stays_the_only_one_before_and_after_they_add_the_log_to_it(tmp_path):
    upstream = released_template(tmp_path / "upstream", "718e8df")
    root = new_project(upstream, tmp_path / "shop")
    settings = root / "dbt_project.yml"
    edit(settings, "\nvars:\n", "\non-run-end:\n" + OWN_HOOK + "\nvars:\n")
    release_the_working_tree(upstream)

    for number, has_added_it in enumerate([False, True]):
        if has_added_it:
            edit(settings, "on-run-end:\n", "on-run-end:\n" + LOG_HOOK)
        commit_all(root)
        hooks = yaml.safe_load(settings.read_bytes())["on-run-end"]
        edit(upstream / "template/dbt_project.yml.jinja", "_stats: false", f"_stats: false  # fix {number}")
        commit_all(upstream)
        git(upstream, "tag", f"v3.0.{number}")

        update(root)

        text = settings.read_text(encoding="utf-8")
        assert f"# fix {number}" in text and text.count("on-run-end:") == 1
        assert yaml.safe_load(text)["on-run-end"] == hooks


def ignore_the_profile(root):
    edit(root / ".gitignore", ".env\n", ".env\nprofiles.yml\n")
    git(root, "rm", "--cached", "profiles.yml")


@pytest.mark.parametrize(("is_ignored", "has_deleted_a_file"), [(True, False), (True, True), (False, True)])
def test_an_edited_profile_stays_whether_or_not_git_ignores_it(template, tmp_path, is_ignored, has_deleted_a_file):
    git(tmp_path, "clone", template, "upstream")
    root = new_project(tmp_path / "upstream", tmp_path / "shop")
    edit(root / "profiles.yml", "threads: 8", "threads: 16  # ours")
    edited = (root / "profiles.yml").read_bytes()
    if is_ignored:
        ignore_the_profile(root)
    # Copier then settles what to skip before it knows the answers.
    if has_deleted_a_file:
        git(root, "rm", ".editorconfig")
    commit_all(root)
    write(tmp_path / "upstream/template/kit/macros/audit/fix.sql", "")
    commit_all(tmp_path / "upstream")

    assert "profiles.yml" not in update(root).stderr

    assert (root / "profiles.yml").read_bytes() == edited
    assert (root / "kit/macros/audit/fix.sql").exists() and not (root / "logs").exists()


@pytest.mark.parametrize(("commit", "is_kept"), [("718e8df", False), ("371f0d8", True)])
def test_an_ignored_profile_of_a_release_is_kept_or_else_its_settings_are_saved(tmp_path, commit, is_kept):
    upstream = released_template(tmp_path / "upstream", commit)
    root = new_project(upstream, tmp_path / "shop")
    edit(root / "profiles.yml", "threads: 8", "threads: 16")
    theirs = (root / "profiles.yml").read_bytes()
    ignore_the_profile(root)
    commit_all(root)
    release_the_working_tree(upstream)

    said = update(root).stderr

    if is_kept:
        assert (root / "profiles.yml").read_bytes() == theirs
    else:
        assert (root / "profiles.yml").read_bytes() == (
            render(upstream, tmp_path / "new") / "profiles.yml"
        ).read_bytes()
        assert "logs/profiles-before-update.yml" in said
        assert yaml.safe_load((root / "logs/profiles-before-update.yml").read_bytes()) == yaml.safe_load(theirs)


def test_changed_answers_reach_the_settings_and_swap_the_ci_files(template, tmp_path):
    root = new_project(template, tmp_path / "shop", source_tables="orders")
    teams_files = files(root, of_team=True)
    changed = {"gcp_project": "acme-data", "time_zone": "Europe/Paris", "ci": "gitlab", "language": "ja"}

    said = update(root, *(f"--data={name}={value}" for name, value in changed.items())).stderr

    fresh = new_project(template, tmp_path / "fresh", source_tables="orders", **changed)
    assert files(root, of_team=False) == files(fresh, of_team=False)
    assert files(root, of_team=True) == teams_files
    assert not (root / ".github").exists()
    [source] = run_dbt(root, "parse", "--warn-error", target="prod").result.sources.values()
    assert source.relation_name == "`acme-data`.`raw`.`orders`"
    [way_back] = [line.split(":")[1] for line in said.splitlines() if "To get it back" in line]
    run(*shlex.split(way_back), cwd=root)
    assert (root / ".github/workflows/check.yml").exists()


def test_turning_the_examples_on_adds_them_and_off_says_how_to_remove_them(template, tmp_path):
    root = new_project(template, tmp_path / "shop", examples=False)
    write(root / "samples/example/customers.csv", "ours")
    shutil.rmtree(root / "models/staging/raw")
    commit_all(root)
    before = files(root, of_team=True)

    update(root, "--data", "examples=true")

    fresh = files(new_project(template, tmp_path / "fresh"), of_team=True)
    examples = {name: text for name, text in fresh.items() if "example" in name or "user_name" in name}
    assert files(root, of_team=True) == examples | before
    commit_all(root)

    message = update(root, "--data", "examples=false").stderr

    assert files(root, of_team=True) == examples | before
    [removal] = [line for line in message.splitlines() if "git rm" in line]
    run(*shlex.split(removal), cwd=root)
    assert files(root, of_team=True).keys() == before.keys() - examples.keys()
