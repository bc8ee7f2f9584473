"""Projects whose update to kit/ conflicts, resolved by the changelog's own lines."""

import os
import re
import shlex
import sys
import tomllib

import pytest
import yaml

from project_tools.local.warehouse import Warehouse
from support.dbt_project import DbtProject, run_dbt
from support.existing_projects import WAREHOUSE
from support.markdown import code_blocks
from support.pipelines import github_job
from support.releases import new_project, release_the_working_tree, released_template, update
from support.repository import ROOT, commit_all, edit, git, run, write

BEFORE_KIT = "371f0d8"
CHANGELOG = ROOT / "CHANGELOG.md"
# The proof changes no file, and would install dbt.
ADOPT = """
from copier_dbt_bigquery import cli
from copier_dbt_bigquery.adopt import adoption
adoption.prove = lambda *_: 0
cli.main()
"""


def run_from_changelog(root, start, name):
    [command] = re.findall(rf"`({start} -- FILE)`", CHANGELOG.read_text(encoding="utf-8"))
    run(*shlex.split(command.replace("FILE", name)), cwd=root)


def resolve(root, name):
    run_from_changelog(root, "git checkout HEAD", name)
    [edits] = [text for _, text in code_blocks(CHANGELOG, "diff") if "# dbt_project.yml" in text]
    part = re.search(rf"(?m)^# {name}\n(([-+].*\n)+)", edits)[1]
    old, new = ("".join(line[1:] for line in part.splitlines(True) if line[0] == sign) for sign in "-+")
    text = (root / name).read_text(encoding="utf-8")
    if name == "dbt_project.yml":
        settings, was = yaml.safe_load(text), yaml.safe_load(old)
        for key, folders in yaml.safe_load(new).items():
            settings[key] = folders + [own for own in settings.get(key, []) if own not in folders + was.get(key, [])]
        write(root / name, yaml.dump(settings))
    elif old:
        in_any_spacing = r"\s*".join(map(re.escape, old.split()))
        write(root / name, re.sub(in_any_spacing, new.strip(), text))
    else:
        write(root / name, text + new)


@pytest.mark.parametrize("folder", ["", "data/dbt"])
def test_an_adopted_project_keeps_its_settings_and_its_history(tmp_path, folder):
    upstream, top = released_template(tmp_path / "upstream", BEFORE_KIT), tmp_path / "repository"
    root = top / folder
    for name, text in WAREHOUSE.items():
        write(root / name, text)
    commit_all(top)
    released = {"PYTHONPATH": os.pathsep.join([str(upstream / "hooks"), str(upstream / "template/tools")])}
    options = ["--adopt", "--defaults", "--template", upstream]
    run(sys.executable, "-c", ADOPT, root, *options, cwd=top, env=os.environ | released)
    edit(root / "snapshots/old.sql", "unique_key='id'", "unique_key='id', pre_hook='{{ snapshot_guard() }}'")
    commit_all(top)
    release_the_working_tree(upstream)
    conflicts = [".sqlfluffignore", "dbt_project.yml", "pyproject.toml"]

    with Warehouse(tmp_path / "warehouse") as warehouse:
        project = DbtProject(root, warehouse)
        project.dbt("build", "--select", "+old")
        [stored] = project.rows("history.old")

        update(root, conflicts=conflicts)
        for name in conflicts:
            resolve(root, name)

        assert "snapshot_guard: old: 0 new" in project.dbt("build", "--select", "+old").text
        assert project.rows("history.old") == [stored]
        project.dbt("run-operation", "snapshot_status")
    tools = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["tool"]
    assert tools["uv"]["sources"]["project-tools"]["path"] == "kit" and "black" in tools
    run("dbt-check", "--base", "HEAD", cwd=root)


def test_a_teams_own_folders_and_step_come_through(tmp_path):
    upstream = released_template(tmp_path / "upstream", BEFORE_KIT)
    root = new_project(upstream, tmp_path / "shop", examples=False)
    workflow, own_step = ".github/workflows/check.yml", "      - run: echo ours\n"
    write(root / workflow, (root / workflow).read_text(encoding="utf-8") + own_step)
    edit(root / "dbt_project.yml", "[macros, ", "[macros, jinja, ")
    edit(root / "dbt_project.yml", "\nmodels:", "\ntest-paths: [tests, checks]\n\nmodels:")
    write(root / "jinja/ours.sql", "{% macro ours() %}1{% endmacro %}")
    write(root / "checks/positive.sql", "select {{ ours() }} limit 0")
    commit_all(root)
    release_the_working_tree(upstream)

    update(root, conflicts=[workflow, "dbt_project.yml"])
    resolve(root, "dbt_project.yml")
    run_from_changelog(root, "git checkout --theirs", workflow)
    write(root / workflow, (root / workflow).read_text(encoding="utf-8") + own_step)

    manifest = run_dbt(root, "parse", target="prod").result
    assert manifest.nodes["test.shop.positive"].depends_on.macros == ["macro.shop.ours"]
    *_, last_of_kit, own = github_job(root, "check", "check")[1]
    assert "kit/ci/differences.py" in last_of_kit and own == "echo ours"


def test_a_teams_macro_beside_the_local_ones_still_loads_after_two_updates(tmp_path):
    upstream = released_template(tmp_path / "upstream", BEFORE_KIT)
    root = new_project(upstream, tmp_path / "shop", examples=False, ci="none")
    write(root / "tools/local_macros/ours.sql", "{% macro ours() %}1{% endmacro %}")
    # So near to the template's change that Copier has to merge the file.
    edit(root / "dbt_project.yml", "flags:\n", "flags:  # ours\n")
    commit_all(root)
    release_the_working_tree(upstream)

    update(root)
    commit_all(root)
    update(root)

    assert git(root, "status", "--porcelain") == ""
    assert "macro.shop.ours" in run_dbt(root, "parse", env={"DBT_LOCAL_ENDPOINT": ""}).result.macros
