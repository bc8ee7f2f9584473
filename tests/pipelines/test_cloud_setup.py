"""The gcloud commands in docs/ci.md, against a stand-in, and the rules that they give to Google."""

import os
import re
import shutil

import celpy
import pytest

from support.markdown import code_blocks
from support.repository import render, run, write

pytestmark = pytest.mark.xdist_group("cloud_setup")

# It remembers what was created, refuses to create it twice, and fails the first call that holds $FAIL_ONCE.
GCLOUD = r"""#!/bin/bash
(IFS=$'\t'; echo "$*") >> calls
if [[ -n $FAIL_ONCE && $* == *"$FAIL_ONCE"* && ! -e failed ]]; then touch failed; exit 1; fi
[[ $* =~ ([a-z-]+)\ (create|describe)(-oidc)?\ ([a-z0-9-]+) ]] || exit 0
made=${BASH_REMATCH[1]}.${BASH_REMATCH[4]}
if [[ ${BASH_REMATCH[2]} == create ]]; then mkdir "$made"; else [[ -d $made ]] && echo POOL; fi
"""
GITHUB = {"repository_id": "12", "run_id": "1", "ref": "refs/heads/trunk"}
GITLAB = {"project_id": "12", "job_id": "1", "ref_path": "refs/heads/trunk"}
RUNS = {
    "github": [
        (GITHUB | {"event_name": "push"}, "prod"),
        (GITHUB | {"event_name": "schedule"}, "prod"),
        (GITHUB | {"event_name": "workflow_dispatch"}, "prod"),
        (GITHUB | {"event_name": "pull_request", "ref": "refs/pull/3/merge"}, "ci"),
        (GITHUB | {"event_name": "pull_request"}, "ci"),
        (GITHUB | {"event_name": "pull_request_target"}, "ci"),
        (GITHUB | {"event_name": "push", "ref": "refs/heads/main"}, "ci"),
        (GITHUB | {"event_name": "push", "ref": "refs/tags/trunk"}, "ci"),
        (GITHUB | {"event_name": "push", "repository_id": "13"}, None),
    ],
    "gitlab": [
        (GITLAB | {"pipeline_source": "push"}, "prod"),
        (GITLAB | {"pipeline_source": "schedule"}, "prod"),
        (GITLAB | {"pipeline_source": "web"}, "prod"),
        (GITLAB | {"pipeline_source": "merge_request_event"}, "ci"),
        (GITLAB | {"pipeline_source": "webide"}, "ci"),
        (GITLAB | {"pipeline_source": "push", "ref_path": "refs/heads/main"}, "ci"),
        (GITLAB | {"pipeline_source": "push", "ref_path": "refs/tags/trunk"}, "ci"),
        (GITLAB | {"pipeline_source": "merge_request_event", "project_id": "13"}, None),
    ],
}


@pytest.fixture(scope="module")
def scripts(template, tmp_path_factory):
    def script(ci):
        root = render(template, tmp_path_factory.mktemp(ci), ci=ci, gcp_project_prod="acme-prod")
        return code_blocks(root / "docs/ci.md", "sh")[0][1].replace("=123456789", "=12").replace("=main", "=trunk")

    return {ci: script(ci) for ci in RUNS}


def set_up(folder, script, fail_once=""):
    for name, text in {"gcloud": GCLOUD, "bq": "#!/bin/sh\n", "sleep": "#!/bin/sh\n"}.items():
        write(folder / "bin" / name, text)
        (folder / "bin" / name).chmod(0o755)
    environment = os.environ | {"PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}", "FAIL_ONCE": fail_once}
    done = run("bash", "-c", script, cwd=folder, env=environment, check=False)
    return done, (folder / "calls").read_text(encoding="utf-8")


@pytest.mark.parametrize("ci", RUNS)
def test_only_a_run_of_the_default_branch_may_be_production_and_a_fork_is_nobody(scripts, tmp_path, ci):
    _, calls = set_up(tmp_path, scripts[ci])
    condition, mapping = re.search(r"--attribute-condition=(.*)\t--attribute-mapping=(.*)", calls).groups()
    rules = dict(rule.split("=", 1) for rule in mapping.split(","))

    def evaluated(rule, claims):
        cel = celpy.Environment()
        return cel.program(cel.compile(rule)).evaluate({"assertion": celpy.json_to_cel(claims)})

    for claims, stage in RUNS[ci]:
        assert evaluated(rules["google.subject"], claims)
        assert (evaluated(rules["attribute.stage"], claims) if evaluated(condition, claims) else None) == stage, claims
    assert re.findall(r"binding\t(\w+)-\S+@.*attribute.stage/(\w+)", calls) == [("ci", "ci"), ("prod", "prod")]
    assert sorted(
        re.findall(r"binding\t(\S+)\t--member=serviceAccount:(\w+)-\S+\t--role=roles/bigquery.(\w+)", calls)
    ) == [
        ("acme-prod", "ci", "dataViewer"),
        ("acme-prod", "prod", "dataEditor"),
        ("acme-prod", "prod", "jobUser"),
        ("my-gcp-project", "ci", "user"),
    ]
    assert all(line.endswith("--condition=None") for line in calls.splitlines() if "binding" in line)


@pytest.mark.parametrize("failing", ["services enable", "pools create", "create-oidc", "create prod-"])
def test_it_stops_at_an_error_with_no_values_and_can_be_run_again(scripts, tmp_path, failing):
    failed, _ = set_up(tmp_path, scripts["github"], failing)
    assert failed.returncode and "GCP_" not in failed.stdout
    for _ in range(2):
        done, _ = set_up(tmp_path, scripts["github"])
        assert (done.returncode, done.stdout.count("GCP_")) == (0, 3)


def test_it_waits_for_a_new_account_whose_name_is_valid_for_a_short_id(scripts, tmp_path):
    done, _ = set_up(tmp_path, scripts["gitlab"], "add-iam-policy-binding")
    assert re.findall(r"ACCOUNT ([a-z][a-z0-9-]{5,29})@", done.stdout) == ["ci-012", "prod-012"]


@pytest.mark.skipif(not shutil.which("shellcheck"), reason=".ci/run installs shellcheck, given micromamba")
@pytest.mark.parametrize("ci", RUNS)
def test_it_passes_shellcheck(scripts, tmp_path, ci):
    run("shellcheck", "--shell=bash", "-", input=scripts[ci], cwd=tmp_path)
