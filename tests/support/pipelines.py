"""Runs the shell steps of a rendered pipeline, as its service would."""

import os
import re
import sys
from contextlib import contextmanager

import yaml

from project_tools.local.warehouse import Warehouse
from support.dbt_project import DbtProject
from support.repository import edit, render, run, write


def github_steps(root, steps):
    """The steps, with those of each local action in its place."""
    for step in steps:
        if step.get("uses", "").startswith("./"):
            action = yaml.safe_load((root / step["uses"] / "action.yml").read_bytes())
            assert step.get("with", {}).keys() <= action.get("inputs", {}).keys()
            yield from action["runs"]["steps"]
        else:
            yield step


def github_job(root, workflow, job, **context):
    """(variables, scripts). The context gives `${{ a.b }}` its value as `a_b`."""
    content = yaml.safe_load((root / f".github/workflows/{workflow}.yml").read_bytes())
    steps = [step for step in github_steps(root, content["jobs"][job]["steps"]) if "run" in step]
    variables = {k: v for part in (content, content["jobs"][job], *steps) for k, v in part.get("env", {}).items()}
    scripts = [("set -o pipefail\n" if step.get("shell") == "bash" else "") + step["run"] for step in steps]
    return _filled(variables, r"\$\{\{ (.*) \}\}", context), scripts


def gitlab_documents(path):
    """(header, content)"""
    return tuple(yaml.safe_load_all(path.read_bytes()))


def gitlab_file(root, name=".gitlab-ci.yml", **inputs):
    """Its content with the inputs filled in, and with what it includes."""
    header, content = gitlab_documents(root / name)
    declared = header["spec"]["inputs"]
    assert all(value in declared[key].get("options", [value]) for key, value in inputs.items())
    values = {key: entry["default"] for key, entry in declared.items()} | inputs
    content = _filled(content, r"\$\[\[ inputs\.(\w+) \]\]", values)
    for include in content.pop("include", []):
        content = gitlab_file(root, include["local"], **include["inputs"]) | content
    return content


def gitlab_settings(content, job):
    """With what it extends."""
    own = content[job]
    parent = gitlab_settings(content, own["extends"]) if "extends" in own else {"variables": content["variables"]}
    return parent | own | {"variables": parent["variables"] | own.get("variables", {})}


def gitlab_job(root, job, **inputs):
    """(variables, scripts). A GitLab job is one shell."""
    settings = gitlab_settings(gitlab_file(root, **inputs), job)
    variables = {name: v["value"] if isinstance(v, dict) else v for name, v in settings["variables"].items()}
    return variables, ["\n".join(settings.get("before_script", []) + settings["script"])]


def _filled(content, placeholder, values):
    if isinstance(content, dict):
        return {key: _filled(part, placeholder, values) for key, part in content.items()}
    if isinstance(content, list):
        return [_filled(part, placeholder, values) for part in content]
    if isinstance(content, str):
        return re.sub(placeholder, lambda match: values.get(match[1].replace(".", "_"), ""), content)
    return content


def run_steps(root, job, scratch, stand_ins=(), **variables):
    """The results of the steps up to the first that fails. `gh`, `pip` and `stand_ins` only record their calls."""
    job_variables, scripts = job
    for name in ("gh", "pip", *stand_ins):
        record = f'#!/bin/sh\necho "{name} $*" >> "$RUNNER_TEMP/calls"\n(echo "${{STAND_INS_SAY:-0}}") || true\n'
        write(scratch / "bin" / name, record)
        (scratch / "bin" / name).chmod(0o755)
    environment = {
        # The tests may be running on one of these services.
        **{name: value for name, value in os.environ.items() if not name.startswith(("GITHUB_", "CI_"))},
        **{name: re.sub(r"^\$(\w+)$", lambda m: variables.get(m[1], ""), v) for name, v in job_variables.items()},
        "PATH": f"{scratch / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "RUNNER_TEMP": str(scratch),
        "TMPDIR": str(scratch),
        "GITHUB_STEP_SUMMARY": str(scratch / "summary"),
        # `uv run` uses the tests' environment. The tests of the command cover a real install.
        "UV_NO_SYNC": "1",
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", ""),
        "UV_PROJECT_ENVIRONMENT": sys.prefix,
        "TESTS_FASTER_DBT": "1",
        **variables,
    }
    assert environment.get("DBT_TARGET", "local") == "local", "that would look for Google credentials"
    results = []
    for script in scripts:
        results.append(run("bash", "-e", "-c", script, cwd=root, env=environment, check=False))
        if results[-1].returncode:
            break
    return results


@contextmanager
def stand_in_for_bigquery(template, scratch):
    """A project whose local target plays prod, or ci with STAND_IN as its dataset. `job` runs a GitLab job."""
    root = render(template, scratch / "shop", ci="gitlab", examples=False)
    edit(root / "profiles.yml", "local-project", "my-gcp-project")
    edit(root / "profiles.yml", '"shop_local"', "\"{{ env_var('STAND_IN', 'shop') }}\"")
    edit(root / "kit/macros/runs/loss.sql", "target.name in ('dev', 'ci')", "_cdb_is_request_target()")
    with Warehouse(scratch / "warehouse") as warehouse:
        project = DbtProject(root, warehouse)
        project.client.project = "my-gcp-project"

        def job(name, inputs=(), **variables):
            local = {"DBT_TARGET": "local", **project.environment}
            return run_steps(root, gitlab_job(root, name, **dict(inputs)), scratch, **local, **variables)

        project.job, project.scratch = job, scratch
        yield project


def assert_green(results):
    assert results[-1].returncode == 0, results[-1].stdout + results[-1].stderr
    return "".join(result.stdout for result in results)
