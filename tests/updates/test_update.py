"""`copier update`, without trust, through Copier's own command."""

import shlex
import shutil

import pytest
import yaml

from project_tools.local.warehouse import Warehouse
from support.dbt_project import DbtProject, run_dbt
from support.repository import ROOT, clone_working_tree, commit_all, edit, git, render, run, write
from support.snapshots import pick

TEAM_PATHS = ("README.md", "models/", "snapshots/", "samples/")
SNAPSHOT = "shop_local_snapshots.example__customers_snapshot"


def update(root, *options):
    done = run("copier", "update", "--defaults", *options, cwd=root)
    assert "Warning" not in done.stderr
    assert git(root, "diff", "--name-only", "--diff-filter=U") == ""
    return done


def files(root, of_team):
    names = git(root, "ls-files", "--cached", "--others", "--exclude-standard").splitlines()
    chosen = [name for name in names if name.startswith(TEAM_PATHS) == of_team and (root / name).exists()]
    return {name: (root / name).read_bytes() for name in chosen}


def new_project(template, root, **answers):
    commit_all(render(template, root, **answers))
    return root


def test_fixes_arrive_and_the_teams_work_and_local_data_stand(template, tmp_path):
    upstream = tmp_path / "upstream"
    git(tmp_path, "clone", template, upstream)
    git(upstream, "tag", "v1.0.0")
    root = new_project(upstream, tmp_path / "shop")
    with Warehouse(root / ".dbt-local/data") as warehouse:
        project = DbtProject(root, warehouse)
        project.load_samples()
        project.dbt("snapshot")
        history = project.rows(SNAPSHOT)
    edit(root / "samples/example/customers.csv", "32,2024-09-11 09:00:00", "33,2024-09-12 09:00:00")
    edit(root / "dbt_project.yml", "vars:\n", "vars:\n  ours: 1\n")
    write(root / "README.md", "Ours\n")
    write(root / "macros/ours.sql", "{% macro ours() %}1{% endmacro %}\n")
    git(root, "rm", "-r", "models/marts", "models/staging/raw")
    commit_all(root)
    teams_files = files(root, of_team=True)

    fixed = ["macros/audit/dbt_audit.sql", "macros/snapshots/staging.sql", "macros/history/history_view.sql"]
    for name in fixed:
        write(upstream / "template" / name, (upstream / "template" / name).read_text(encoding="utf-8") + "{# fix #}\n")
    edit(upstream / "template/dbt_project.yml.jinja", "+hard_deletes: invalidate", "+hard_deletes: invalidate  # fix")
    for path in (upstream / "template/models").rglob("*_latest.sql*"):
        path.unlink()
    for path in (upstream / "template/snapshots").rglob("*.sql*"):
        write(path, "changed upstream")
    write(upstream / "template/models/added.sql", "select 1")
    commit_all(upstream)
    git(upstream, "tag", "v1.0.1")
    update(root)

    assert sorted(git(root, "status", "--porcelain").split()[1::2]) == sorted(
        [".copier-answers.yml", "dbt_project.yml", *fixed]
    )
    assert all("fix" in (root / name).read_text(encoding="utf-8").splitlines()[-1] for name in fixed)
    assert yaml.safe_load((root / "dbt_project.yml").read_bytes())["vars"]["ours"] == 1
    assert files(root, of_team=True) == teams_files
    run("dbt-local", "build", cwd=root)
    with Warehouse(root / ".dbt-local/data") as warehouse:
        rows = DbtProject(root, warehouse).rows(SNAPSHOT, "id, dbt_valid_from")
    assert rows[:4] == history[:4]
    assert pick(rows[4:], "age") == [(32,), (33,)]


def earlier_commits():
    """Every release, and the first commit that could be rendered."""
    if not (ROOT / ".git").exists() or git(ROOT, "rev-parse", "--is-shallow-repository") == "true":
        return []
    first = git(ROOT, "log", "--diff-filter=A", "--format=%h", "--", "tests/conftest.py").split()
    return [*first[-1:], *git(ROOT, "tag", "--list", "v*", "--merged").split()]


@pytest.mark.parametrize("commit", earlier_commits())
def test_a_project_from_an_earlier_commit_becomes_a_fresh_one_and_keeps_its_history(tmp_path, commit):
    upstream = tmp_path / "upstream"
    git(tmp_path, "clone", "--no-tags", ROOT, upstream)
    git(upstream, "reset", "--hard", git(ROOT, "rev-parse", f"{commit}^{{commit}}"))
    root = new_project(upstream, tmp_path / "shop")
    git(upstream, "rm", "-r", "--quiet", ".")
    clone_working_tree(upstream)

    with Warehouse(tmp_path / "warehouse") as warehouse:
        project = DbtProject(root, warehouse)
        project.load_samples()
        project.dbt("build")
        stored = project.rows(SNAPSHOT), project.rows("shop_local.user_name_history_incremental")
        update(root)
        project.dbt("build")
        assert (project.rows(SNAPSHOT), project.rows("shop_local.user_name_history_incremental")) == stored

    assert files(root, of_team=False) == files(new_project(upstream, tmp_path / "fresh"), of_team=False)


def test_changed_answers_reach_the_settings_and_swap_the_ci_files(template, tmp_path):
    root = new_project(template, tmp_path / "shop", source_tables="orders")
    teams_files = files(root, of_team=True)
    changed = {"gcp_project": "acme-data", "time_zone": "Europe/Paris", "ci": "gitlab", "language": "ja"}

    update(root, *(f"--data={name}={value}" for name, value in changed.items()))

    fresh = new_project(template, tmp_path / "fresh", source_tables="orders", **changed)
    assert files(root, of_team=False) == files(fresh, of_team=False)
    assert files(root, of_team=True) == teams_files
    assert not (root / ".github").exists()
    [source] = run_dbt(root, "parse", "--warn-error", target="prod").result.sources.values()
    assert source.relation_name == "`acme-data`.`raw`.`orders`"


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
