"""copier-dbt-bigquery --adopt."""

import os
import tomllib
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest
import yaml
from click.testing import CliRunner

from copier_dbt_bigquery.cli import main
from project_tools.local.warehouse import Warehouse
from support.adopting import adopt
from support.commands import dbt_add, findings
from support.dbt_project import DbtProject
from support.existing_projects import MONOREPO, SECRET, SHOP, WAREHOUSE
from support.repository import commit_all, contents, edit, git, run, write

pytestmark = pytest.mark.filterwarnings("error::copier.errors.MissingFileWarning")

FIXED = "kit/macros/audit/audit_now.sql"


@contextmanager
def local(root):
    with Warehouse(root / ".dbt-local/data") as warehouse:
        project = DbtProject(root, warehouse)
        project.load_samples()
        yield project


def assert_checks_and_takes_a_fix(root, top, upstream):
    assert findings(root) == []
    commit_all(top)
    assert SECRET not in git(top, "log", "--patch")
    edit(upstream / "template" / FIXED, "{% macro audit_now", "{# fix #}\n{% macro audit_now")
    commit_all(upstream)
    run("copier", "update", "--defaults", cwd=root)
    assert git(root, "diff", "--name-only", "--relative").split() == [".copier-answers.yml", FIXED]


def tree(folder):
    files = {name: content for name, content in contents(folder).items() if not name.startswith(".git/")}
    return files, sorted(path for path in folder.rglob("*") if path.is_dir() and ".git" not in path.parts)


def test_a_shop_with_seeds_as_sources_a_package_its_own_paths_and_an_ignored_profile(existing, upstream, quick_dbt):
    root = existing(SHOP)

    said = adopt(root, upstream)

    assert git(root, "rev-list", "--count", "HEAD") == "1" and "uv run dbt-local seed" in said
    answers = yaml.safe_load((root / ".copier-answers.yml").read_bytes())
    assert [answers[key] for key in ("gcp_project", "gcp_project_prod", "dataset", "location")] == [
        "bakery-dev",
        "bakery-prod",
        "dwh",
        "EU",
    ]
    assert (root / ".profiles/profiles.yml").read_text(encoding="utf-8") == SHOP["profiles.yml"]
    settings = yaml.safe_load((root / "dbt_project.yml").read_bytes())
    assert settings["macro-paths"] == ["jinja", "kit/macros", "kit/{{ target.name }}_macros"]
    assert settings["test-paths"] == ["data-tests", "kit/tests"]
    assert not (root / "macros").exists() and not (root / "tests").exists()
    assert (root / "README.md").read_text(encoding="utf-8") == "Ours\n"
    assert (root / "requirements.txt").read_text(encoding="utf-8") == "dbt-bigquery>=1.12.1,<1.13  # pinned\nrequests\n"
    with local(root) as project:
        project.dbt("deps")
        assert not project.dbt("run", check=False).success
        assert ["dbt-local seed" in advice for advice in project.warehouse.advice] == [True]
        project.dbt("seed")
        assert {"positive", "dbt_audit_stamps_rows"} < project.dbt("build").nodes.keys()
        assert project.rows("dwh_local.orders") == [{"id": 1, "total": 2.5}, {"id": 2, "total": 1.0}]
        run("sqlfluff", "lint", cwd=root, env=os.environ | project.environment)
    assert_checks_and_takes_a_fix(root, root, upstream)
    assert {"profiles.yml", "kit/project_tools/local/cli.py"} < set(git(root, "ls-files").split())

    write(root / "transform/marts/new.sql", "select 1 as id")
    assert findings(root) == [("transform/marts/new.sql", 1, "missing-audit")]


def test_a_project_from_windows_with_a_pyproject_the_same_macro_and_older_snapshots(existing, upstream, quick_dbt):
    root = existing(WAREHOUSE)

    said = adopt(root, upstream)

    assert "now guarded: old." in said and "old: runs on dev and ci now stop" in said
    assert "History views show times in UTC, the default for the location US." in said
    for name in (".gitignore", "pyproject.toml", "dbt_project.yml", "profiles.yml"):
        text = (root / name).read_bytes().decode()
        lines = iter(text.splitlines())
        assert all(line in lines for line in WAREHOUSE[name].splitlines() if "requires-python" not in line), text
        assert text.count("\n") == text.count("\r\n")
    assert yaml.safe_load((root / "dbt_project.yml").read_bytes())["on-run-end"] == ["{{ log_snapshot_runs(results) }}"]
    exempt = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["dbt-check"]["exempt"]
    assert exempt == ["models/staging", "models/history", "models/people.sql", "snapshots/old.sql"]

    assert "uv run dbt-add samples crm\n" in said
    dbt_add(root, "snapshot", "crm.leads")
    dbt_add(root, "samples", "crm")
    with local(root) as project:
        guarded = [line.split(": ")[1] for line in project.dbt("build").said if line.startswith("snapshot_guard: ")]
        assert sorted(guarded) == ["crm__leads_snapshot", "old"]
        assert project.tables("dwh_local_snapshots") == ["crm__leads_snapshot", "snapshot_runs"]
        assert project.tables("history") == ["old"]
        assert project.rows("dwh_local.audited")[0]["created_by"] == "@a"
    assert_checks_and_takes_a_fix(root, root, upstream)


def test_a_project_in_a_subfolder_with_its_profile_at_home_and_another_dbt_audit(existing, upstream, quick_dbt):
    top = existing(MONOREPO)
    root = top / "data/dbt"
    assert "--prod-target: mine, live" in adopt(top, upstream, exit_code=1)

    said = adopt(top, upstream, "--prod-target", "live")

    assert "legacy_dbt_audit" in said and "DBT_PROFILES_DIR" in said
    outputs = yaml.safe_load((root / "profiles.yml").read_bytes())["default"]["outputs"]
    assert list(outputs) == ["mine", "live", "prod", "ci", "local"] and outputs["prod"]["priority"] == "batch"
    with local(root) as project:
        project.dbt("run")
        assert project.rows("metrics_local_web.visits") == [{"id": 1, "loaded_by": "etl"}]
    workflows = sorted(top.glob(".github/workflows/dbt-*.yml"))
    assert (
        [yaml.safe_load(path.read_bytes())["defaults"] for path in workflows]
        == [{"run": {"working-directory": "data/dbt"}}] * len([*root.glob(".github/workflows/*")])
        != []
    )
    run("check-jsonschema", "--builtin-schema", "vendor.github-workflows", *workflows, cwd=top)
    assert_checks_and_takes_a_fix(root, top, upstream)
    assert yaml.safe_load((root / ".copier-answers.yml").read_bytes())["project_folder"] == "data/dbt"


def test_it_stops_if_production_would_differ(existing, upstream, quick_dbt):
    by_target = (
        "{{ config(alias='visits' if target.name == 'live' else 'trial', "
        "tags=var('local_time_zone', 'none')) }} select 1"
    )
    top = existing(MONOREPO | {"data/dbt/models/visits.sql": by_target})
    before = tree(top)
    assert "tags ['none'] would become ['UTC']" in adopt(top, upstream, "--prod-target=live", exit_code=1)
    assert tree(top) == before

    edit(top / "data/dbt/models/visits.sql", ", tags=var('local_time_zone', 'none')", "")
    commit_all(top)
    said = adopt(top, upstream, "--prod-target=live", exit_code=1)
    assert "alias 'visits' would become 'trial'" in said and "treat it as it does live" in said
    assert git(top, "status", "--porcelain", "--ignored") == ""


@pytest.mark.parametrize(
    ("files", "options", "words"),
    [
        ({}, ["-d", "time_zone=JST"], "not a time zone"),
        ({"kit/ours.txt": ""}, [], "Rename yours"),
        ({"pyproject.toml": "[project"}, [], "is not valid TOML"),
        ({"profiles.yml": SHOP["profiles.yml"].replace("    dev:", "    local:")}, [], "a name that the local"),
        ({"profiles.yml": "other: {}"}, [], "--profiles-dir"),
        ({"pyproject.toml": "[project]\nname = 'not a name'"}, [], 'the step "Installing dbt" failed'),
        ({"requirements.txt": "jinja2==2.11.3\n"}, [], "Loosen or delete that pin"),
    ],
)
def test_a_failed_step_leaves_every_byte(existing, template, files, options, words):
    root = existing(SHOP | files)
    before = tree(root)
    result = CliRunner().invoke(main, list(map(str, [root, "--adopt", "--defaults", "--template", template, *options])))
    assert isinstance(result.exception, SystemExit) and words in result.output
    assert tree(root) == before


@pytest.mark.parametrize("failure", [PermissionError(13, "Denied"), KeyboardInterrupt()], ids=repr)
def test_a_failure_while_it_writes_puts_every_file_back(existing, template, failure):
    root = existing(SHOP)
    before, replace = tree(root), Path.replace

    def fail_late(draft, place):
        if place == root / ".gitignore" or place.name == "pyproject.toml" and place.parent == root:
            raise failure
        return replace(draft, place)

    with mock.patch("copier_dbt_bigquery.adopt.adoption.prove"), mock.patch.object(Path, "replace", fail_late):
        result = CliRunner().invoke(main, list(map(str, [root, "--adopt", "--defaults", "--template", template])))
    assert result.exit_code and tree(root) == before


def test_it_needs_a_clean_tree(existing, template):
    write((root := existing(SHOP)) / "draft.sql", "")
    assert "draft.sql" in adopt(root, template, exit_code=1)
