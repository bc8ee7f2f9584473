"""A team's own pins, with the real uv."""

import os
import tomllib

from support.adopting import adopt
from support.repository import ROOT, commit_all, edit, render, run

# The tools need a later version of each.
PINNED = {
    "dbt_project.yml": "name: metrics\nprofile: default\n",
    "models/visits.sql": "select 1 as id\n",
    "profiles.yml": "default: {outputs: {prod: {type: bigquery, method: oauth, project: acme-data, dataset: metrics}}}",
    "pyproject.toml": """[project]
name = "metrics"
version = "1"
dependencies = ["pyarrow==19.0.0"]

[dependency-groups]
dev = ["faker==30.0.0"]
warehouse = ["dbt-bigquery==1.8.2"]

[tool.uv]
override-dependencies = ["duckdb==1.1.3"]
""",
    "requirements.txt": "dbt-core==1.12.8\nfilelock==3.13.1\n",
}
VERSIONS = "from importlib.metadata import version; print(*map(version, ['pyarrow', 'faker', 'filelock']))"


def locked(root):
    packages = tomllib.loads((root / "uv.lock").read_text(encoding="utf-8"))["package"]
    return {package["name"]: package["version"] for package in packages}


def test_a_project_with_pins_that_the_tools_rule_out_adopts_builds_and_updates(existing, upstream):
    root = existing(PINNED)

    adopt(root, upstream)

    commit_all(root)
    # An update whose tools need other packages, and say something new.
    edit(upstream / "template/kit/pyproject.toml", '"faker>=', '"faker>=38", "faker>=')
    edit(upstream / "template/kit/project_tools/check/cli.py", '"Models: ', '"Updated. Models: ')
    commit_all(upstream)
    # As in the pipelines.
    frozen = os.environ | {"UV_FROZEN": "1"}
    assert "PASS=" in run("uv", "run", "dbt-local", "run", cwd=root, env=frozen).stdout
    seen = run("uv", "run", "dbt-local", "exec", "python", "-c", VERSIONS, cwd=root).stdout
    assert seen.split() == ["19.0.0", "30.0.0", "3.13.1"]

    run("copier", "update", "--defaults", cwd=root)

    assert "Updated. Models: 1" in run("uv", "run", "dbt-check", cwd=root / "models").stderr
    offline = os.environ | {"UV_OFFLINE": "1", "UV_NO_CACHE": "1", "UV_NO_SYNC": "1"}
    refused = run("uv", "run", "dbt-check", "--base", "nowhere", cwd=root, env=offline, check=False)
    assert refused.returncode == 2 and "nowhere" in refused.stderr
    assert locked(root)["pyarrow"] == "19.0.0"
    assert "kit" not in run("ruff", "check", "--show-files", cwd=root).stdout.replace(str(root), "")


def test_a_generated_project_whose_pin_an_update_rules_out_moves_the_tools_apart(upstream, tmp_path):
    root = render(upstream, tmp_path / "shop", examples=False, ci="none")
    edit(root / "pyproject.toml", '    "dbt-core', '    "faker==37.0.0",\n    "dbt-core')
    commit_all(root)
    edit(upstream / "template/kit/pyproject.toml", '"faker>=', '"faker>=38", "faker>=')
    commit_all(upstream)

    run("copier", "update", "--defaults", "--data", "separate_tools=true", cwd=root)

    run("uv", "lock", cwd=root)
    assert locked(root)["faker"] == "37.0.0" and "project-commands" in locked(root)


def test_the_thin_commands_are_the_tools_commands_and_allow_the_same_dbt():
    [thin], real = (ROOT / "template/kit").glob("*commands*/pyproject.toml"), ROOT / "template/kit/pyproject.toml"
    commands, tools = (tomllib.loads(path.read_text(encoding="utf-8"))["project"] for path in (thin, real))
    assert commands["scripts"].keys() == tools["scripts"].keys()
    assert commands["dependencies"] == [line for line in tools["dependencies"] if line.startswith("dbt")]
