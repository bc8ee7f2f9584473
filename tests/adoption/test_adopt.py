"""copier-dbt-bigquery --adopt."""

import os
import tomllib
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest
import yaml
from click.testing import CliRunner

from copier_dbt_bigquery.adopt import proof
from copier_dbt_bigquery.cli import main
from project_tools.local.warehouse import Warehouse
from support.commands import dbt_add, findings
from support.dbt_project import DbtProject, run_dbt
from support.existing_projects import MONOREPO, SECRET, SHOP, WAREHOUSE
from support.repository import commit_all, contents, edit, git, run, write

pytestmark = pytest.mark.filterwarnings("error::copier.errors.MissingFileWarning")

FIXED = "kit/macros/audit/audit_now.sql"


@pytest.fixture
def upstream(template, tmp_path):
    git(tmp_path, "clone", template, "upstream")
    return tmp_path / "upstream"


@pytest.fixture
def existing(tmp_path):
    def make(files):
        for name, text in files.items():
            write(tmp_path / ("home" + name[1:] if name.startswith("~") else f"repository/{name}"), text)
        commit_all(tmp_path / "repository")
        return tmp_path / "repository"

    with mock.patch.object(Path, "home", return_value=tmp_path / "home"):
        yield make


@pytest.fixture
def quick_dbt():
    """The proof's `dbt ls` runs in this process. One test installs dbt as the command does."""

    def listed(label, command, _):
        if "ls" not in command:
            return ""
        at = command.index("--target")
        return "\n".join(run_dbt(Path(command[-1]), *command[1:at], target=command[at + 1]).result)

    with mock.patch.object(proof, "_run", listed):
        yield


def adopt(folder, upstream, *options, exit_code=0):
    arguments = [folder, "--adopt", "--defaults", "--template", upstream, *options]
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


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


def test_a_project_from_windows_with_a_pyproject_the_same_macro_and_older_snapshots(existing, upstream):
    root = existing(WAREHOUSE)

    said = adopt(root, upstream)

    assert "behaviour: old." in said and 'pre_hook="{{ snapshot_guard() }}"' in said
    for name in (".gitignore", "pyproject.toml", "dbt_project.yml", "profiles.yml"):
        text = (root / name).read_bytes().decode()
        lines = iter(text.splitlines())
        assert all(line in lines for line in WAREHOUSE[name].splitlines() if "requires-python" not in line), text
        assert text.count("\n") == text.count("\r\n")
    assert yaml.safe_load((root / "dbt_project.yml").read_bytes())["on-run-end"] == ["{{ log_snapshot_runs(results) }}"]
    assert "project-tools" in (root / "uv.lock").read_text(encoding="utf-8")
    exempt = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["dbt-check"]["exempt"]
    assert exempt == ["models/staging", "models/history", "models/people.sql", "snapshots/old.sql"]

    assert "uv run dbt-add samples crm\n" in said
    dbt_add(root, "snapshot", "crm.leads")
    dbt_add(root, "samples", "crm")
    with local(root) as project:
        guarded = [line.split(": ")[1] for line in project.dbt("build").said if line.startswith("snapshot_guard: ")]
        assert guarded == ["crm__leads_snapshot"]
        assert project.tables("dwh_local_snapshots") == [*guarded, "snapshot_runs"]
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
    assert "tags ['none'] would become ['Asia/Tokyo']" in adopt(top, upstream, "--prod-target=live", exit_code=1)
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
