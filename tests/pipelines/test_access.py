"""The pipelines' dbt commands, as the accounts of the setup script, on a warehouse that demands Google's permissions.

The local target stands in for prod and ci, with their projects and datasets.
"""

import os
import runpy
from contextlib import chdir, redirect_stdout
from io import StringIO
from unittest import mock

import pytest

from project_tools.local.warehouse import Warehouse
from support.cloud import ADMIN, Cloud, setup_script
from support.dbt_project import DbtProject, run_dbt
from support.governed import Governed
from support.pipelines import github_job
from support.repository import commit_all, edit, render
from support.shell import Failed, play
from support.snapshots import pick, put_tag_on, tags_of

pytestmark = pytest.mark.xdist_group("access")

CI = "serviceAccount:ci-012@acme-dev.iam.gserviceaccount.com"
PROD = "serviceAccount:prod-012@acme-prod.iam.gserviceaccount.com"
SNAPSHOTS, BACKUPS = "acme-prod:shop_snapshots", "acme-prod:shop_snapshot_backups"
VIEWERS, EDITORS, OWNERS = (f"project{group}:acme-prod" for group in ("Viewer", "Editor", "Owner"))
TAG, SOURCE_TAG = (f"projects/acme-crm/locations/us/taxonomies/1/policyTags/{number}" for number in (2, 3))
FILES = {
    "models/staging/raw/sources.yml": f"""\
sources:
  - name: raw
    database: acme-prod
    config: {{loaded_at_field: updated_at, freshness: {{warn_after: {{count: 1, period: day}}}}}}
    tables: [{{name: people}}]
  - name: crm
    database: acme-crm
    tables:
      - name: calls
        columns:
          - {{name: id, config: {{meta: {{policy_tags: [{SOURCE_TAG}]}}}}}}
          - {{name: phone, config: {{meta: {{data_policies: [acme-crm.region-us.mask]}}}}}}
          - {{name: fax, meta: {{data_policies: projects/acme-keys/locations/us/dataPolicies/mask}}}}
          - {{name: city, config: {{meta: {{data_governance_tags: {{acme-crm/class: personal}}}}}}}}
""",
    "snapshots/people.sql": "{% snapshot people %}select * from {{ source('raw', 'people') }}{% endsnapshot %}",
    "snapshots/people.yml": f"snapshots: [{{name: people, columns: [{{name: email, policy_tags: [{TAG}]}}]}}]",
    "models/calls.sql": "select id from {{ source('crm', 'calls') }}",
    "models/called.sql": "{{ config(materialized='incremental', schema='marts') }}"
    "select id from {{ ref('people') }} join {{ ref('calls') }} using (id)",
}
ON_PRODUCTION = {"STAND_IN": "acme-prod.shop", "BACKUP_DAYS": "7"}
ON_REQUEST = {"STAND_IN": "acme-dev.shop_ci_1", "DBT_CI_ID": "1"}


@pytest.fixture(scope="module")
def shop(template, tmp_path_factory):
    """After the setup script, and a night of production."""
    scratch = tmp_path_factory.mktemp("access")
    root = render(template, scratch / "shop", examples=False, gcp_project="acme-dev", gcp_project_prod="acme-prod")
    place = "\"{{{{ env_var('STAND_IN', 'acme-prod.shop').split('.')[{}] }}}}\""
    edit(root / "profiles.yml", "local-project", place.format(0))
    edit(root / "profiles.yml", '"shop_local"', place.format(1))
    edit(
        root / "dbt_project.yml",
        "vars:\n",
        "vars:\n  snapshot_backup_every_days: \"{{ env_var('BACKUP_DAYS', 'none') }}\"\n",
    )
    edit(root / "kit/macros/runs/loss.sql", "target.name in ('dev', 'ci')", "_cdb_is_request_target()")
    with Warehouse(scratch / "warehouse") as warehouse:
        shop = DbtProject(root, warehouse)
        for name, text in FILES.items():
            shop.write(name, text)
        with chdir(root), mock.patch.dict(os.environ, shop.environment), redirect_stdout(StringIO()) as printed:
            runpy.run_path("kit/ci/setup_lists.py", run_name="__main__")
        shop.lists, shop.scratch = printed.getvalue(), scratch

        shop.cloud = Cloud("acme-prod:raw", "acme-crm:crm")
        done = shop.cloud.set_up(setup_script(root, shop.lists), scratch)
        assert done.returncode == 0, done.stdout
        shop.query("".join(f"create schema `{name.replace(':', '.')}`;" for name in shop.cloud.datasets))
        shop.query(
            "create table `acme-prod`.raw.people as select 1 as id, 'a' as email, 7 as age,"
            " timestamp '2024-01-01' as updated_at;"
            "create table `acme-crm`.crm.calls as select 1 as id"
        )
        shop.governed = Governed(shop, shop.cloud)
        run_job(shop, "production", "production", PROD, **ON_PRODUCTION)
        yield shop


def run_job(shop, workflow, job, account, **variables):
    """Every dbt command of the job must pass, and be denied nothing. The scripts in kit/ci/ do not call BigQuery."""
    failures = []

    def dbt(arguments, environment):
        target = arguments[arguments.index("--target") + 1] if "--target" in arguments else "local"
        done = run_dbt(shop.root, *arguments, "--write-json", target=target, check=False, env=environment)
        if not done.success:
            failures.append(done.text)
            raise Failed

    job_variables, scripts = github_job(shop.root, workflow, job)
    stand_ins = """
        uv() { case "$2 $3" in dbt*) "${@:2}" ;; *accepted_vars.py) echo '{}' ;; esac; }
        python3() { true; }
        jq() { echo "$ARGUMENTS"; }
    """
    shop.governed.denied.clear()
    with shop.governed.signed_in(account):
        environment = {"PATH": os.environ["PATH"], "TMPDIR": str(shop.scratch), **job_variables, **shop.environment}
        for script in scripts:
            done = play(stand_ins + script, {"dbt": dbt}, shop.root, environment | {"DBT_TARGET": "local"} | variables)
            assert (shop.governed.denied, failures, done.returncode) == ([], [], 0), "\n".join(failures) or done.stdout


def operation(shop, account, macro, variables=ON_PRODUCTION, **arguments):
    with shop.governed.signed_in(account), mock.patch.dict(shop.environment, variables):
        return shop.operation(macro, check=False, **arguments)


def drop(shop, dataset):
    shop.query(f"drop schema `{dataset.replace(':', '.')}` cascade")
    shop.cloud.drop_dataset(dataset)
    shop.governed.readers.pop(dataset)


def test_the_lists_name_every_dataset_and_protection(shop):
    assert shop.lists.splitlines() == [
        "SOURCES='acme-crm:crm acme-prod:raw'",
        "DATASETS='acme-prod:shop acme-prod:shop_marts acme-prod:shop_snapshots'",
        f"POLICY_TAGS='{TAG} {SOURCE_TAG}'",
        "GOVERNANCE_TAGS=acme-crm/class/personal",
        "DATA_POLICY_PROJECTS='acme-crm acme-keys'",
    ]


def test_production_status_and_a_repair_have_every_permission_that_they_need(shop):
    shop.query("update `acme-prod`.raw.people set email = 'b', updated_at = '2024-01-02' where true")
    run_job(shop, "production", "production", PROD, PRODUCTION_SELECT="people", **ON_PRODUCTION)
    run_job(shop, "status", "status", PROD, **ON_PRODUCTION)
    arguments = "{snapshot: people, retype: {age: NUMERIC}, apply: true}"
    run_job(shop, "repair", "repair", PROD, REPAIR="snapshot_repair", ARGUMENTS=arguments, **ON_PRODUCTION)
    source = "`acme-prod`.raw.people"
    shop.query(f"create or replace table {source} as select * replace (cast(age as numeric) as age) from {source}")

    assert [row["email"] for row in shop.rows("`acme-prod`.shop_snapshots.people", "updated_at")] == ["a", "b"]
    assert shop.governed.needed >= {
        (PROD, "bigquery.rowAccessPolicies.create", BACKUPS),
        (PROD, "bigquery.tables.setCategory", SNAPSHOTS),
        (PROD, "datacatalog.categories.fineGrainedGet", TAG),
        (PROD, "bigquery.tables.getData", "acme-crm:crm"),
    }
    assert shop.governed.readers[BACKUPS] == {PROD, OWNERS, ADMIN}


def test_a_request_has_every_permission_that_it_needs_and_its_copies_are_closed(shop):
    base = commit_all(shop.root)
    edit(shop.root / "snapshots/people.sql", "{% end", " where true{% end")
    commit_all(shop.root)
    # No YAML and no source has this tag, so only the clone can carry it.
    put_tag_on(shop, "acme-prod.shop_snapshots.people", "age", tag=TAG)

    run_job(shop, "bigquery", "build", CI, BASE=base, **ON_REQUEST)

    assert tags_of(shop, "acme-dev.shop_ci_1_snapshots.people") == {"email": TAG, "age": TAG}
    assert len(shop.rows("`acme-dev`.shop_ci_1_snapshots.people")) == len(
        shop.rows("`acme-prod`.shop_snapshots.people")
    )
    assert (CI, "bigquery.rowAccessPolicies.getIamPolicy", SNAPSHOTS) in shop.governed.needed
    for dataset in ("acme-dev:shop_ci_1_snapshots", "acme-dev:shop_ci_1_marts"):
        assert shop.governed.readers[dataset] == {CI, "projectOwner:acme-dev"}

    run_job(shop, "bigquery", "clean-up", CI, **ON_REQUEST)
    assert not [dataset for dataset in shop.cloud.datasets if dataset.startswith("acme-dev:")]


def test_a_dataset_that_dbt_makes_for_a_request_is_closed_or_else_dropped(shop):
    dataset = "acme-dev:shop_ci_1"
    with shop.governed.signed_in(CI), mock.patch.dict(shop.environment, ON_REQUEST):
        with mock.patch.object(shop.governed, "ignores_revoke", True):
            assert "could not be closed" in shop.dbt("run", "--select", "calls", check=False).text
        assert dataset not in shop.cloud.datasets
        shop.dbt("run", "--select", "calls")
    assert shop.governed.readers[dataset] == {CI, "projectOwner:acme-dev"}


def test_a_dropped_dataset_is_made_again_no_more_open_than_the_backups(shop):
    history = shop.rows("`acme-prod`.shop_snapshots.people", "updated_at")
    assert operation(shop, PROD, "snapshot_backup").success
    drop(shop, SNAPSHOTS)
    with shop.governed.signed_in(PROD), mock.patch.dict(shop.environment, ON_PRODUCTION):
        assert "snapshot_restore" in shop.dbt("snapshot", check=False).errors["people"]

    arguments = "{snapshot: people, apply: true}"
    run_job(shop, "repair", "repair", PROD, REPAIR="snapshot_restore", ARGUMENTS=arguments, **ON_PRODUCTION)

    assert pick(shop.rows("`acme-prod`.shop_snapshots.people", "updated_at"), "email") == pick(history, "email")
    assert shop.governed.readers[SNAPSHOTS] == {PROD, OWNERS}


def test_backups_are_open_only_to_the_groups_that_the_snapshots_are_open_to(shop):
    """With no setup script, as under Airflow."""
    drop(shop, BACKUPS)
    shop.cloud.policies[SNAPSHOTS].add(editors := ("roles/bigquery.dataEditor", EDITORS))
    assert operation(shop, PROD, "snapshot_backup", snapshot="people").success
    assert shop.governed.readers.pop(BACKUPS) == {PROD, OWNERS, EDITORS}

    # The snapshots are closed later, and the account may not close the backups.
    shop.cloud.policies[SNAPSHOTS].remove(editors)
    shop.cloud.policies[BACKUPS] ^= {("roles/bigquery.dataOwner", PROD), ("roles/bigquery.dataEditor", PROD)}
    refused = operation(shop, PROD, "snapshot_backup", snapshot="people")
    assert not refused.success and BACKUPS not in shop.governed.readers
    with shop.governed.signed_in(OWNERS):
        fix = refused.result.results[0].message.split("run in BigQuery:")[1].split(";")[0]
        shop.query(fix)

    assert {member for _, member in shop.cloud.policies[BACKUPS]} == {PROD, OWNERS}
