"""GitHub's Production, Status and Repair, on keys that are emails: the one issue, and that no value is shown."""

import json
import sys
from types import SimpleNamespace

import pytest

from support.issue_tracker import TOKEN, Issue, IssueTracker
from support.pipelines import assert_green, github_job, run_steps
from support.repository import run, write

pytestmark = pytest.mark.xdist_group("alarm")

TITLE = "dbt: production needs attention"
SOURCES = """\
sources:
  - name: raw
    tables:
      - name: people
        columns: [{name: id, data_type: string}, {name: updated_at, data_type: timestamp}]
"""
SNAPSHOT = "{{% snapshot {0} %}}{1}select {2} from {{{{ source('raw', 'people') }}}}{{% endsnapshot %}}"
PERSON = "{{ config(meta={'person': {'kind': 'customer', 'id': 'id'}, 'untimed_changes': 'warn'}) }}"
FILES = {
    "models/staging/raw/sources.yml": SOURCES,
    "samples/raw/people.csv": "id,updated_at\nito@example.com,2024-01-01\nabe@example.com,2204-01-01\n",
    "snapshots/warned.sql": SNAPSHOT.format("warned", PERSON, "*"),
    "snapshots/refused.sql": SNAPSHOT.format("refused", "", "'ito@example.com' as id, updated_at"),
    "models/miscast.sql": "{{ config(materialized='table') }} select cast(id as int64) as n from {{ ref('warned') }}",
    "models/mistyped.sql": "select nothing",
}


@pytest.fixture(scope="module")
def shop(start_project, tmp_path_factory):
    shop, scratch = start_project(), tmp_path_factory.mktemp("runner")

    def job(workflow, name, context=(), **variables):
        steps = github_job(shop.root, workflow, name, github_token=TOKEN, **dict(context))
        last = run_steps(shop.root, steps, scratch, DBT_TARGET="local", **shop.environment, **variables)[-1]
        return SimpleNamespace(returncode=last.returncode, stdout=last.stdout + last.stderr, stderr="")

    shop.job, shop.scratch = job, scratch
    return shop


@pytest.fixture(scope="module")
def night(shop):
    """The status before there is a snapshot, and after a bad night."""

    def status(*job):
        earlier = set(shop.scratch.glob("*/dbt.log"))
        result = shop.job(*job, **tracker.variables)
        [log] = set(shop.scratch.glob("*/dbt.log")) - earlier
        return result, log.parent, list(tracker.issues)

    with IssueTracker("github") as tracker:
        before = status("status", "status")
        for name, text in FILES.items():
            shop.write(name, text)
        shop.load_samples()
        production = shop.job("production", "production", GITHUB_EVENT_NAME="schedule")
        after = status("production", "status", {"needs_production_result": "failure"})
    return SimpleNamespace(before=before, production=production, after=after)


def test_a_project_with_no_snapshot_is_green_and_has_no_issue(night):
    result, _, issues = night.before
    assert (result.returncode, issues) == (0, [])


def test_a_bad_night_opens_an_issue_that_names_what_is_wrong(night):
    result, _, [issue] = night.after
    assert (night.production.returncode, result.returncode, issue.title) == (1, 1, TITLE)
    assert [line for line in issue.text.splitlines() if line.startswith("- ")] == [
        "- The last production run failed.",
        "- A snapshot is overdue, has failed, or has lost history.",
    ]
    assert "refused" in issue.text and "warned" in issue.text and "/actions/runs/5" in issue.text


def test_a_warning_alone_opens_the_issue(shop, night):
    (shop.root / "snapshots/refused.sql").unlink()
    with IssueTracker("github") as tracker:
        shop.job("production", "status", {"needs_production_result": "success"}, **tracker.variables)
    shop.write("snapshots/refused.sql", FILES["snapshots/refused.sql"])

    [issue] = tracker.issues
    assert issue.text.startswith("- A snapshot's last run gave a warning.\n\n") and "@example" not in issue.text


def test_no_log_summary_annotation_or_issue_shows_a_key(shop, night):
    said, [issue] = night.production.stdout, night.after[2]
    written = [(shop.scratch / "summary"), shop.root / "logs/warnings.json"]
    assert "::warning file=snapshots/warned.sql" in said and "refused held back some keys" in said
    assert "BigQuery's message is hidden" in said and "Unrecognized name: nothing" in said
    for text in [said, night.after[0].stdout, issue.text, *(path.read_text(encoding="utf-8") for path in written)]:
        assert "warned" in text and "@example" not in text
    # At a terminal, both the guard and BigQuery name them.
    errors = shop.dbt("build", "--select", "refused", "miscast", check=False).errors
    assert ["@example.com" in errors[name] for name in ("refused", "miscast")] == [True, True]


def repair(shop, macro, arguments, attempt="1"):
    write(shop.scratch / "event.json", json.dumps({"inputs": {"repair": macro, "arguments": arguments}}))
    context = {"inputs_repair": macro, "needs_approve_outputs_attempt": "1", "github_triggering_actor": "sato"}
    context["inputs_arguments"] = arguments
    assert arguments not in str(github_job(shop.root, "repair", "repair", **context)), "GitHub would print it"
    given = {"GITHUB_EVENT_PATH": str(shop.scratch / "event.json"), "GITHUB_RUN_ATTEMPT": attempt}
    result = shop.job("repair", "repair", context, **given)
    assert "@example" not in result.stdout
    return result


@pytest.mark.parametrize(
    ("arguments", "attempt", "words"),
    [
        ("{kind: customer, id: 'ito@example.com}", "1", "cannot be read"),
        ("{kind: customer, id: abe@example.com, ito@example.com}", "1", "cannot be read"),
        ("ito@example.com", "1", "cannot be read"),
        ("{kind: customer, id: ito@example.com, apply: true}", "2", "Re-run all jobs"),
    ],
)
def test_a_repair_that_is_mistyped_or_not_approved_is_refused(shop, arguments, attempt, words):
    result = repair(shop, "snapshot_forget_person", arguments, attempt)
    assert result.returncode == 1 and words in result.stdout


def test_a_repair_hides_its_arguments_in_an_error_and_in_a_report_and_is_on_record(shop, night):
    wrong = repair(shop, "snapshot_forget", """{snapshot: warned, where: "id 'ito@example.com'"}""")
    assert wrong.returncode == 1 and "message is hidden" in wrong.stdout

    shop.query("delete from raw.people where id = 'ito@example.com'")
    assert_green([repair(shop, "snapshot_forget_person", "{kind: customer, id: ito@example.com, apply: true}")])

    assert [row["id"] for row in shop.rows("shop_local_snapshots.warned")] == ["abe@example.com"]
    assert {"schedule", "sato"} <= {row["run_by"] for row in shop.rows("shop_local_snapshots.snapshot_runs")}


@pytest.mark.parametrize("service", ["github", "gitlab"])
def test_one_issue_opens_follows_what_is_wrong_and_closes(shop, night, service):
    well, unwell, unchecked = night.before[1], night.after[1], "nowhere"

    def alarm(log, production="", token=TOKEN):
        variables = tracker.variables | {"PRODUCTION_RESULT": production, "STATUS_TOKEN": token}
        return run(sys.executable, "kit/ci/alarm.py", log, cwd=shop.root, env=variables, check=False)

    with IssueTracker(service) as tracker:
        tracker.issues += [Issue(TITLE, "A stranger's", is_own=False), *(Issue("Other", "") for _ in range(100))]
        assert (alarm(well, "success").returncode, alarm(unwell, token="").returncode) == (0, 1)
        assert "401" in alarm(well, token="expired").stdout and len(tracker.issues) == 101

        alarm(unchecked)
        issue = tracker.issues[-1]
        assert "could not be checked" in issue.text
        alarm(unwell, "cancelled")
        alarm(unwell)
        assert "overdue" in issue.text and len(issue.comments) == 1
        # Only a production run can clear a failed one.
        assert alarm(well).returncode == 1 and issue.is_open and "overdue" not in issue.text
        assert alarm(well, "success").returncode == 0 and not issue.is_open

        alarm(unwell, "success")
        assert alarm(well).returncode == 0
        assert [(issue.is_open, len(issue.comments)) for issue in tracker.issues[101:]] == [(False, 3), (False, 1)]
        assert tracker.issues[0] == Issue(TITLE, "A stranger's", is_own=False)
