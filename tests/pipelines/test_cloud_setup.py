"""The setup script in docs/ci.md, against stand-ins for gcloud and bq: who can sign in, read and write afterwards."""

import re
import shutil

import celpy
import jinja2
import pytest

from support.cloud import Cloud, setup_script
from support.releases import RELEASES
from support.repository import ROOT, git, render, run

pytestmark = pytest.mark.xdist_group("cloud_setup")

CI = "serviceAccount:ci-012@my-gcp-project.iam.gserviceaccount.com"
PROD = "serviceAccount:prod-012@acme-prod.iam.gserviceaccount.com"
SOURCES = {"acme-prod:raw", "acme-crm:contacts"}
DATASETS = {"acme-prod:shop", "acme-prod:shop_snapshots", "acme-prod:shop_marts", "acme-reports:finance"}
BACKUPS, UNRELATED = "acme-prod:shop_snapshot_backups", "acme-prod:payroll"
TAG, GOVERNANCE_TAG = "projects/acme-crm/locations/us/taxonomies/1/policyTags/2", "acme-crm/pii/email"
LISTS = f"""
SOURCES='{" ".join(SOURCES)}'
DATASETS='acme-prod:shop_marts acme-prod:shop acme-reports:finance'
POLICY_TAGS={TAG} GOVERNANCE_TAGS={GOVERNANCE_TAG} DATA_POLICY_PROJECTS=acme-crm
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
def roots(template, tmp_path_factory):
    return {ci: render(template, tmp_path_factory.mktemp(ci), ci=ci, gcp_project_prod="acme-prod") for ci in RUNS}


@pytest.fixture
def script(roots):
    return setup_script(roots["github"], LISTS)


@pytest.fixture
def cloud():
    return Cloud(*SOURCES, UNRELATED)


def set_up(cloud, script, folder):
    done = cloud.set_up(script, folder)
    assert done.returncode == 0, done.stdout
    return [f"serviceAccount:{name}" for name in re.findall(r"ACCOUNT (\S+)", done.stdout)]


def assert_access_is_narrow(cloud, ci, production):
    assert cloud.datasets_where(ci, "tables.getData") == SOURCES | DATASETS
    assert cloud.datasets_where(production, "tables.getData") == SOURCES | DATASETS | {BACKUPS}
    for change in ("tables.create", "tables.updateData", "tables.update", "tables.delete", "datasets.update"):
        assert cloud.datasets_where(ci, change) == set()
        assert cloud.datasets_where(production, change) == DATASETS | {BACKUPS}
    for group in ("projectViewer:acme-prod", "projectEditor:acme-prod"):
        assert BACKUPS not in cloud.datasets_where(group, "tables.getData") >= {"acme-prod:raw", "acme-prod:shop"}
    assert BACKUPS in cloud.datasets_where("projectOwner:acme-prod", "tables.getData")


@pytest.mark.parametrize("ci", RUNS)
def test_only_a_run_of_the_default_branch_may_be_production_and_a_fork_is_nobody(roots, cloud, tmp_path, ci):
    assert set_up(cloud, setup_script(roots[ci], LISTS), tmp_path) == [CI, PROD]
    rules = dict(rule.split("=", 1) for rule in cloud.provider["attribute-mapping"].split(","))

    def evaluated(rule, claims):
        cel = celpy.Environment()
        return cel.program(cel.compile(rule)).evaluate({"assertion": celpy.json_to_cel(claims)})

    for claims, stage in RUNS[ci]:
        assert evaluated(rules["google.subject"], claims)
        is_accepted = evaluated(cloud.provider["attribute-condition"], claims)
        assert (evaluated(rules["attribute.stage"], claims) if is_accepted else None) == stage, claims
    for account, stage in [(CI, "ci"), (PROD, "prod")]:
        users = f"principalSet://iam.googleapis.com/dbt-12/attribute.stage/{stage}"
        assert cloud.policies[account.split(":")[1]] == {("roles/iam.workloadIdentityUser", users)}
    # Without --condition, gcloud may stop to ask for one. Data Catalog's commands do not have that flag.
    assert cloud.says_condition >= {("policy-tags", False), ("taxonomies", False)}
    assert cloud.says_condition.isdisjoint({("projects", False), ("service-accounts", False)})


@pytest.mark.parametrize("ci_project", ["my-gcp-project", "acme-prod"])
def test_sources_are_read_only_and_the_backups_are_productions_alone(script, cloud, tmp_path, ci_project):
    accounts = set_up(cloud, script.replace("CI_PROJECT=my-gcp-project", f"CI_PROJECT={ci_project}"), tmp_path)
    assert_access_is_narrow(cloud, *accounts)


def test_both_accounts_read_protected_columns_in_the_clear_and_can_protect_their_copies(script, cloud, tmp_path):
    set_up(cloud, script, tmp_path)
    cloud.create_dataset("my-gcp-project:shop_ci_1", CI)

    for account, datasets in [(PROD, DATASETS | {BACKUPS}), (CI, {"my-gcp-project:shop_ci_1"})]:
        assert cloud.allows(account, "datacatalog.categories.fineGrainedGet", TAG)
        assert not cloud.allows(account, "datacatalog.categories.fineGrainedGet", TAG.replace("Tags/2", "Tags/3"))
        assert cloud.allows(account, "datacatalog.taxonomies.get", TAG)
        assert cloud.allows(account, "resourcemanager.tagValueBindings.create", GOVERNANCE_TAG)
        assert cloud.allows(account, "bigquery.dataPolicies.getRawData", "acme-crm")
        assert cloud.allows(account, "bigquery.dataPolicies.attach", "acme-crm")
        for permission in ("tables.setCategory", "tables.setColumnDataPolicy", "rowAccessPolicies.setIamPolicy"):
            assert cloud.datasets_where(account, permission) == datasets
        assert cloud.datasets_where(account, "rowAccessPolicies.getIamPolicy") == DATASETS | datasets


@pytest.mark.parametrize("release", RELEASES[:3])
def test_on_a_setup_with_roles_on_the_whole_project_it_takes_only_those_away(script, cloud, tmp_path, release):
    jinja = jinja2.Environment("[%", "%]", "[[", "]]", "[#", "#]", trim_blocks=True)
    answers = {"gcp_project": "my-gcp-project", "gcp_project_prod": "acme-prod", "dataset": "shop", "location": "US"}
    old = jinja.from_string(git(ROOT, "show", f"{release}:partials/cloud_setup.jinja")).render(answers, ci="github")
    ci, production = set_up(cloud, old.split("```")[1].removeprefix("sh"), tmp_path)
    assert UNRELATED in cloud.datasets_where(ci, "tables.getData") & cloud.datasets_where(production, "tables.delete")
    cloud.create_dataset(BACKUPS, ci)
    cloud.policies["acme-prod"].add(by_hand := ("roles/bigquery.dataViewer", "user:analyst@example.com"))

    assert set_up(cloud, script.replace("REPOSITORY_ID=12", "REPOSITORY_ID=123456789"), tmp_path) == [ci, production]

    assert_access_is_narrow(cloud, ci, production)
    assert by_hand in cloud.policies["acme-prod"]


@pytest.mark.parametrize(
    "failing", ["services enable", "create-oidc", "create prod-", "roles create", "get-iam-policy"]
)
def test_it_stops_at_an_error_with_no_values_and_can_be_run_again(script, cloud, tmp_path, failing):
    cloud.fail_once = failing
    failed = cloud.set_up(script, tmp_path)
    assert failed.returncode and "GCP_" not in failed.stdout
    for _ in range(2):
        assert_access_is_narrow(cloud, *set_up(cloud, script, tmp_path))


@pytest.mark.parametrize(
    ("lists", "said"),
    [("", "Put the lines"), (LISTS.replace(":raw", ":rwa"), "Not found: Dataset acme-prod:rwa")],
)
def test_it_changes_no_access_without_the_lists_or_with_a_misspelt_source(roots, cloud, tmp_path, lists, said):
    done = cloud.set_up(setup_script(roots["github"], lists), tmp_path)
    assert done.returncode and said in done.stdout
    assert cloud.policies == Cloud(*SOURCES, UNRELATED).policies


@pytest.mark.parametrize("failing", ["add-iam-policy-binding", "on schema"])
def test_it_waits_for_a_new_account_whose_name_is_valid_for_a_short_id(script, cloud, tmp_path, failing):
    cloud.fail_once = failing
    assert set_up(cloud, script, tmp_path) == [CI, PROD]


@pytest.mark.skipif(not shutil.which("shellcheck"), reason=".ci/run installs shellcheck, given micromamba")
@pytest.mark.parametrize("ci", RUNS)
def test_it_passes_shellcheck(roots, tmp_path, ci):
    run("shellcheck", "--shell=bash", "-", input=setup_script(roots[ci], LISTS), cwd=tmp_path)
