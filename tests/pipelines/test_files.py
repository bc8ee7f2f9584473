"""The pipeline files, checked by the services' schemas and by linters."""

import json
import re
import shutil

import pytest
import yaml
from google.auth import identity_pool

from support.pipelines import (
    assert_green,
    github_job,
    github_steps,
    gitlab_documents,
    gitlab_file,
    gitlab_job,
    gitlab_settings,
    run_steps,
)
from support.repository import ROOT, git, render, run, write

pytestmark = pytest.mark.xdist_group("pipeline_files")


@pytest.fixture(scope="module")
def github(template, tmp_path_factory):
    return render(template, tmp_path_factory.mktemp("github"), time_zone="America/New_York")


@pytest.fixture(scope="module")
def gitlab(template, tmp_path_factory):
    return render(template, tmp_path_factory.mktemp("gitlab"), ci="gitlab", gcp_project_prod="acme-prod")


def workflows(github):
    found = [*github.glob(".github/workflows/*"), *ROOT.glob(".github/workflows/*")]
    assert len(found) == 8
    return found


def actions(github):
    found = list(github.glob("kit/ci/*/action.yml"))
    assert len(found) == 8
    return found


def test_they_pass_their_schemas_and_zizmor(github, gitlab, tmp_path):
    run("check-jsonschema", "--builtin-schema", "vendor.github-workflows", *workflows(github), cwd=github)
    run("check-jsonschema", "--builtin-schema", "vendor.github-actions", *actions(github), cwd=github)
    # The checker reads one YAML document at a time.
    for document in gitlab_documents(gitlab / ".gitlab-ci.yml") + gitlab_documents(gitlab / "kit/ci/gitlab.yml"):
        write(tmp_path / "part.json", json.dumps(document))
        run("check-jsonschema", "--builtin-schema", "vendor.gitlab-ci", "part.json", cwd=tmp_path)
    # With `./`, an action and the scripts that it calls come from one checkout. zizmor prefers `$/`.
    write(tmp_path / "zizmor.yml", "rules: {self-repository: {disable: true}}")
    options = ["--offline", "--strict-collection", "--config", tmp_path / "zizmor.yml"]
    run("zizmor", *options, *workflows(github), *actions(github), cwd=github)


@pytest.mark.skipif(not shutil.which("actionlint"), reason=".ci/run installs actionlint, given micromamba")
def test_they_pass_actionlint_and_shellcheck(github):
    git(github, "init")
    run("actionlint", *workflows(github), cwd=github)
    # actionlint does not read an action's steps.
    steps = [step for path in actions(github) for step in yaml.safe_load(path.read_bytes())["runs"]["steps"]]
    for script in (step["run"] for step in steps if "run" in step):
        run("shellcheck", "--shell=bash", "--exclude=SC2153", "-", cwd=github, input=script)


def test_in_a_subfolder_each_step_of_the_kit_is_found_from_the_root_and_runs_in_that_folder(template, tmp_path):
    root = render(template, tmp_path / "data/分析 dbt", project_folder="data/分析 dbt")
    jobs = [
        job for path in root.glob(".github/workflows/*") for job in yaml.safe_load(path.read_bytes())["jobs"].values()
    ]
    steps = [step for job in jobs for step in github_steps(tmp_path, job["steps"]) if "shell" in step]
    assert {step["working-directory"] for step in steps} == {"data/分析 dbt"}

    root = render(template, tmp_path / "other", project_folder="other", ci="gitlab")
    assert gitlab_file(tmp_path, "other/.gitlab-ci.yml")[".install"].startswith("cd other\n")


def test_no_branch_name_or_title_reaches_a_shell(github, gitlab):
    for path in workflows(github):
        for job in yaml.safe_load(path.read_bytes())["jobs"].values():
            scripts = [step.get("run", "") for step in github_steps(github, job["steps"])]
            assert not [script for script in scripts if re.search(r"\$\{\{|_REF(?!RESH)", script)]
    for job in ("check", "bigquery", "clean-up", "production", "status", "repair"):
        assert not re.search("_NAME|_TITLE|_BRANCH(?!_SHA)|_MESSAGE", str(gitlab_job(gitlab, job)))


@pytest.mark.parametrize(
    ("workflow", "job", "twin", "target"),
    [
        ("check", "check", "check", None),
        ("bigquery", "build", "bigquery", "ci"),
        ("bigquery", "clean-up", "clean-up", "ci"),
        ("production", "production", "production", "prod"),
        ("production", "status", "status-after-failure", "prod"),
        ("status", "status", "status", "prod"),
        ("repair", "repair", "repair", "prod"),
    ],
)
def test_both_services_run_the_same_commands_on_the_same_target(github, gitlab, workflow, job, twin, target):
    def commands(variables, scripts):
        lines = "\n".join(scripts).replace(" --format github", "").splitlines()
        assert ("UV_NO_DEV" in variables) == ("DBT_TARGET" in variables)
        return variables.get("DBT_TARGET"), [line for line in lines if "uv run" in line]

    assert commands(*github_job(github, workflow, job)) == commands(*gitlab_job(gitlab, twin))
    assert commands(*gitlab_job(gitlab, twin))[0] == target


def test_the_default_branch_fills_the_cache_that_a_request_reads(github, tmp_path):
    def cache_of(name):
        workflow = yaml.safe_load((github / f".github/workflows/{name}.yml").read_bytes())
        [cache] = [step for step in github_steps(github, workflow["jobs"][name]["steps"]) if step.get("id") == "cache"]
        return cache

    assert cache_of("cache") == cache_of("check")
    for pattern in re.findall("'(kit/.*?)'", cache_of("cache")["with"]["key"]):
        assert list(github.glob(pattern)), pattern
    assert_green(run_steps(github, github_job(github, "cache", "cache"), tmp_path))


def test_production_runs_daily_in_local_time_and_one_at_a_time(github, gitlab):
    workflow = yaml.safe_load((github / ".github/workflows/production.yml").read_bytes())
    # YAML reads the key `on` as true.
    assert workflow[True]["schedule"] == [{"cron": "17 5 * * *", "timezone": "America/New_York"}]
    for name in ("production", "repair"):
        job = yaml.safe_load((github / f".github/workflows/{name}.yml").read_bytes())["jobs"][name]
        assert job["concurrency"] == {"group": "production", "cancel-in-progress": False, "queue": "max"}
        job = gitlab_file(gitlab)[name]
        assert (job["resource_group"], job["interruptible"]) == ("production", False)


def test_neither_an_approval_nor_the_status_holds_productions_lock(github, gitlab):
    files = {path.stem: yaml.safe_load(path.read_bytes()) for path in github.glob(".github/workflows/*")}
    jobs = {(file, name): job for file, content in files.items() for name, job in content["jobs"].items()}
    locking = {place for place, job in jobs.items() if job.get("concurrency", {}).get("group") == "production"}
    assert locking == {("production", "production"), ("repair", "repair")}
    assert not any("environment" in jobs[place] or "concurrency" in files[place[0]] for place in locking)
    assert jobs["repair", jobs["repair", "repair"]["needs"]]["environment"] == "repair"
    assert gitlab_settings(gitlab_file(gitlab), "status")["resource_group"] == "status"


def test_the_alarm_never_turns_a_production_run_red(github, gitlab):
    jobs = yaml.safe_load((github / ".github/workflows/production.yml").read_bytes())["jobs"]
    assert jobs["status"]["steps"][-1]["continue-on-error"]
    for job in ("status-after-success", "status-after-failure"):
        assert gitlab_settings(gitlab_file(gitlab), job)["allow_failure"]


@pytest.mark.parametrize(
    ("source", "inputs", "token", "expected"),
    [
        ("push", {}, "", ["production"]),
        ("schedule", {}, "t", ["production", "status-after-success", "status-after-failure"]),
        ("schedule", {"status_only": "true"}, "", ["status"]),
        ("schedule", {"status_only": "true"}, "t", ["status"]),
        ("web", {"select": "orders"}, "t", ["production", "status-after-failure"]),
        ("web", {"repair": "snapshot_restore"}, "t", ["repair"]),
    ],
)
def test_gitlabs_inputs_choose_the_jobs(gitlab, source, inputs, token, expected):
    content = gitlab_file(gitlab, **inputs)
    variables = gitlab_job(gitlab, "production", **inputs)[0] | {"CI_PIPELINE_SOURCE": source, "STATUS_TOKEN": token}
    variables |= {"REPAIR": "snapshot_forget"}  # Only the input starts a repair.
    variables |= dict.fromkeys(["CI_COMMIT_BRANCH", "CI_DEFAULT_BRANCH"], "main")
    variables |= dict.fromkeys(["GCP_WORKLOAD_IDENTITY_PROVIDER", "GCP_PROD_SERVICE_ACCOUNT"], "set")

    def holds(rule):
        python = re.sub(r"\$(\w+)", lambda name: repr(variables.get(name[1])), rule["if"])
        return eval(python.replace("&&", "and").replace("||", "or"))

    def runs(job):
        return next(filter(holds, gitlab_settings(content, job)["rules"]), {"when": "never"}).get("when") != "never"

    jobs = [name for name in content if name[0] != "." and name not in ("workflow", "default", "variables")]
    assert list(filter(runs, jobs)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "{source_project: other}",
        "{allow_mass_deletes: orders}",
        "{allow_mass_deletes: ['{{ run_query(1) }}']}",
        '"{accept_lost_history: [orders]}"',
        "{accept_lost_history: [orders]",
        "$(touch ran)",
    ],
)
def test_production_runs_nothing_with_vars_that_it_does_not_take(github, tmp_path, text):
    job = github_job(github, "production", "production", inputs_vars=text)
    last = run_steps(github, job, tmp_path, DBT_TARGET="local")[-1]
    assert (last.returncode, last.stdout) == (1, "") and not (github / "ran").exists()
    assert text in last.stderr and "{allow_mass_deletes: [NAME]}" in last.stderr


def test_only_a_job_with_an_environment_reads_a_secret(github):
    jobs = [job for path in workflows(github) for job in yaml.safe_load(path.read_bytes())["jobs"].values()]
    assert [job.get("environment") for job in jobs if "secrets." in str(job)] == ["template-update"]


def test_googles_client_accepts_the_gitlab_sign_in_file(gitlab, tmp_path):
    script = gitlab_file(gitlab)[".sign-in"]
    provider = "projects/1/locations/global/workloadIdentityPools/p/providers/gitlab"
    given = {"GCP_ID_TOKEN": "a.b.c", "GCP_WORKLOAD_IDENTITY_PROVIDER": provider, "SERVICE_ACCOUNT": "ci@example.com"}

    path = assert_green(run_steps(gitlab, ({}, [script + "echo $GOOGLE_APPLICATION_CREDENTIALS"]), tmp_path, **given))

    credentials = identity_pool.Credentials.from_file(path.strip())
    assert (credentials.retrieve_subject_token(None), credentials.service_account_email) == ("a.b.c", "ci@example.com")
