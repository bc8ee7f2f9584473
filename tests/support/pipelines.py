"""Runs the shell steps of a rendered pipeline, as its service would."""

import os
import re
import sys

import yaml

from support.repository import run, write


def github_job(root, workflow, job):
    """(variables, scripts)"""
    content = yaml.safe_load((root / f".github/workflows/{workflow}.yml").read_bytes())
    scripts = [step["run"] for step in content["jobs"][job]["steps"] if "run" in step]
    return content.get("env", {}) | content["jobs"][job].get("env", {}), scripts


def gitlab_job(root, job):
    """(variables, scripts). A GitLab job is one shell."""
    content = yaml.safe_load((root / ".gitlab-ci.yml").read_bytes())
    parent = content.get(content[job].get("extends"), {})
    return parent.get("variables", {}) | content[job].get("variables", {}), ["\n".join(content[job]["script"])]


def run_steps(root, job, scratch, stand_ins=(), **variables):
    """The results of the steps up to the first that fails. `gh`, `pip` and `stand_ins` only record their calls."""
    job_variables, scripts = job
    for name in ("gh", "pip", *stand_ins):
        record = f'#!/bin/sh\necho "{name} $*" >> "$RUNNER_TEMP/calls"\necho "${{OPEN_REQUESTS:-0}}"\n'
        write(scratch / "bin" / name, record)
        (scratch / "bin" / name).chmod(0o755)
    environment = {
        **os.environ,
        **{name: re.sub(r"^\$(\w+)$", lambda m: variables.get(m[1], ""), v) for name, v in job_variables.items()},
        "PATH": f"{scratch / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "RUNNER_TEMP": str(scratch),
        "TMPDIR": str(scratch),
        "GITHUB_STEP_SUMMARY": str(scratch / "summary"),
        # `uv run` uses the tests' environment. The tests of the command cover a real install.
        "UV_NO_SYNC": "1",
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", ""),
        "UV_PROJECT_ENVIRONMENT": sys.prefix,
        **variables,
    }
    assert environment.get("DBT_TARGET", "local") == "local", "that would look for Google credentials"
    results = []
    for script in scripts:
        results.append(run("bash", "-e", "-o", "pipefail", "-c", script, cwd=root, env=environment, check=False))
        if results[-1].returncode:
            break
    return results


def assert_green(results):
    assert results[-1].returncode == 0, results[-1].stdout + results[-1].stderr
    return "".join(result.stdout for result in results)
