"""The pipeline files, checked by the services' schemas and by linters."""

import re
import shutil

import pytest
import yaml
from google.auth import identity_pool

from support.pipelines import assert_green, github_job, gitlab_job, run_steps
from support.repository import ROOT, render, run

pytestmark = pytest.mark.xdist_group("pipeline_files")


@pytest.fixture(scope="module")
def github(template, tmp_path_factory):
    return render(template, tmp_path_factory.mktemp("github"), time_zone="America/New_York")


@pytest.fixture(scope="module")
def gitlab(template, tmp_path_factory):
    return render(template, tmp_path_factory.mktemp("gitlab"), ci="gitlab", gcp_project_prod="acme-prod")


def workflows(github):
    found = [*github.glob(".github/workflows/*"), *ROOT.glob(".github/workflows/*")]
    assert len(found) == 6
    return found


def test_they_pass_their_schemas_and_zizmor(github, gitlab):
    run("check-jsonschema", "--builtin-schema", "vendor.github-workflows", *workflows(github), cwd=github)
    run("check-jsonschema", "--builtin-schema", "vendor.gitlab-ci", ".gitlab-ci.yml", cwd=gitlab)
    run("zizmor", "--offline", "--strict-collection", *workflows(github), cwd=github)


@pytest.mark.skipif(not shutil.which("actionlint"), reason=".ci/run installs actionlint, given micromamba")
def test_they_pass_actionlint(github):
    run("actionlint", *workflows(github), cwd=github)


def test_no_branch_name_or_title_reaches_a_shell(github, gitlab):
    for path in workflows(github):
        for job in yaml.safe_load(path.read_bytes())["jobs"].values():
            assert not [step for step in job["steps"] if re.search(r"\$\{\{|_REF", step.get("run", ""))]
    for job in ("check", "bigquery", "clean-up", "production", "repair"):
        assert not re.search("_NAME|_TITLE|_BRANCH(?!_SHA)|_MESSAGE", str(gitlab_job(gitlab, job)))


@pytest.mark.parametrize(
    ("workflow", "job", "twin", "target"),
    [
        ("check", "check", "check", None),
        ("bigquery", "build", "bigquery", "ci"),
        ("bigquery", "clean-up", "clean-up", "ci"),
        ("production", "production", "production", "prod"),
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


def test_production_runs_daily_in_local_time_and_one_at_a_time(github, gitlab):
    workflow = yaml.safe_load((github / ".github/workflows/production.yml").read_bytes())
    # YAML reads the key `on` as true.
    assert workflow[True]["schedule"] == [{"cron": "17 5 * * *", "timezone": "America/New_York"}]
    for name in ("production", "repair"):
        job = yaml.safe_load((github / f".github/workflows/{name}.yml").read_bytes())["jobs"][name]
        assert job["concurrency"] == {"group": "production", "cancel-in-progress": False}
        job = yaml.safe_load((gitlab / ".gitlab-ci.yml").read_bytes())[name]
        assert (job["resource_group"], job["interruptible"]) == ("production", False)


def test_only_a_job_with_an_environment_reads_a_secret(github):
    jobs = [job for path in workflows(github) for job in yaml.safe_load(path.read_bytes())["jobs"].values()]
    assert [job.get("environment") for job in jobs if "secrets." in str(job)] == ["template-update"]


def test_googles_client_accepts_the_gitlab_sign_in_file(gitlab, tmp_path):
    script = yaml.safe_load((gitlab / ".gitlab-ci.yml").read_bytes())[".sign-in"]
    provider = "projects/1/locations/global/workloadIdentityPools/p/providers/gitlab"
    given = {"GCP_ID_TOKEN": "a.b.c", "GCP_WORKLOAD_IDENTITY_PROVIDER": provider, "SERVICE_ACCOUNT": "ci@example.com"}

    path = assert_green(run_steps(gitlab, ({}, [script + "echo $GOOGLE_APPLICATION_CREDENTIALS"]), tmp_path, **given))

    credentials = identity_pool.Credentials.from_file(path.strip())
    assert (credentials.retrieve_subject_token(None), credentials.service_account_email) == ("a.b.c", "ci@example.com")
