"""Six nights of two snapshots, as dbt-history and snapshot_status show them."""

import re
import sys
from datetime import timedelta
from importlib.metadata import packages_distributions, requires
from unittest import mock

import pytest
from bs4 import BeautifulSoup
from packaging.requirements import Requirement

from project_tools.history.cli import command
from support.commands import invoke
from support.dbt_project import run_dbt
from support.repository import ROOT, run
from support.snapshots import Snapshots, day

PAIRS = {"shop": "string", "番号": "int64", "tags": "array<string>", "updated_at": "timestamp"}
SHOP = "it's {{ 😀 }}"


def night(number):
    """05:00 on the next day, in Tokyo."""
    return day(number) + timedelta(hours=20)


@pytest.fixture(scope="module")
def shop(start_project):
    project = start_project()
    project.environment["DBT_RUN_BY"] = "<b>ana</b>"
    snapshots = Snapshots(project)
    snapshots.add("people", [], "meta={'recorded_at': true}")
    snapshots.add("pairs", [], "unique_key=['shop', '番号']", PAIRS)
    abe, kudo, pair = (2, "Abe", day(1)), (3, "Kudo", day(1)), (SHOP, 1, ["a"], day(1))
    nights = {
        1: ([(1, "伊藤", day(1)), abe, kudo], [pair]),
        2: ([(1, None, day(2)), abe, kudo], [pair]),
        3: ([abe, kudo], [pair]),
        # Abe's change and the pair's are dated before the night that came before.
        6: ([(1, "Ito\n", day(2)), (2, "Ono", day(2)), kudo], [(SHOP, 1, ["b"], day(2))]),
    }
    for number, (people, pairs) in nights.items():
        project.set_clock(night(number))
        snapshots.set_rows("people", people)
        snapshots.set_rows("pairs", pairs)
        snapshots.run()
    project.set_clock(night(6) + timedelta(hours=1))
    return project


def history(shop, *arguments, exit_code=0):
    """dbt runs in this process, which saves its start. The guide's test and the pipelines' start the real one."""

    def in_process(words, **_):
        done = run_dbt(shop.root, *words[1:], check=False, env=shop.environment)
        return mock.Mock(returncode=int(not done.success), stdout=done.text, stderr="")

    with mock.patch("project_tools.history.asking.subprocess", run=in_process):
        result = invoke(command, shop.root, *arguments)
    assert result.exit_code == exit_code, result.output
    return result.output


def cells(text):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line.startswith("|")]


def test_show_marks_what_changed_and_has_the_delete_and_the_return(shop):
    assert cells(history(shop, "show", "people", "1")) == [
        ["from", "event", "id", "name", "updated_at"],
        ["2024-01-01 09:00:00", "new", "1", "伊藤", "2024-01-01 09:00:00"],
        ["2024-01-02 09:00:00", "changed", "1", "*null", "*2024-01-02 09:00:00"],
        ["2024-01-04 05:00:00", "deleted", "", "", ""],
        ["2024-01-07 05:00:00", "restored", "1", '*"Ito\\n"', "2024-01-02 09:00:00"],
    ]
    assert [row[4] for row in cells(history(shop, "show", "pairs", SHOP, "1"))] == ["tags", '["a"]', '*["b"]']


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        (["show", "peple", "1"], 2, "There is no snapshot peple. The project has: pairs, people"),
        (["show", "pairs", "1"], 2, "Give one value for each column of the key of pairs: `shop`, `番号`"),
        (["show", "people", "9"], 1, "people has no version with the key 9 on local."),
        (["changes", "--since", "2024-02-30"], 2, "--since '2024-02-30' is not a time."),
    ],
)
def test_a_wrong_argument_is_named(shop, arguments, exit_code, message):
    assert history(shop, *arguments, exit_code=exit_code).startswith(f"Error: {message}")


def test_changes_has_the_last_runs_late_row_or_says_that_it_is_missing(shop):
    pairs, people, _ = history(shop, "changes").split("\n\n")

    assert people.splitlines()[:2] == [
        "people, in its run of 2024-01-07 05:00: 0 new, 1 changed, 0 deleted, 1 restored.",
        "By column: name 2, updated_at 1",
    ]
    assert [row[0] for row in cells(people)] == ["key", "1", "2"] and "name: Abe -> Ono" in people
    assert "0 changed" in pairs and "The run log counts 1 in all. These go by each row's own date" in pairs


def test_changes_since_a_day_starts_at_its_local_midnight(shop):
    said = history(shop, "changes", "people", "--since", "2024/01/04")
    assert said.startswith("people, since 2024-01-04 00:00:00: 0 new, 1 changed, 1 deleted, 1 restored.")


def test_the_status_stays_green_and_lists_a_gap_for_35_days(shop):
    gap = "people has a gap. No run stored all its rows for 72 hours, from 2024-01-04 05:00 to 2024-01-07 05:00."
    said = shop.dbt("run-operation", "snapshot_status", "--warn-error").text
    assert gap in said and said.count("has a gap") == 2

    with mock.patch.object(shop.warehouse.backend, "now", night(6) + timedelta(35)):
        said = shop.operation("snapshot_status", check=False).text
    assert "is overdue" in said and "has a gap" not in said


def test_the_report_has_the_nights_an_erasure_and_a_loss_and_reads_no_row(shop, tmp_path):
    shop.operation("snapshot_backup", snapshot="people")
    shop.query("delete from raw.people where id = 3")
    shop.operation("snapshot_forget", snapshot="people", where="id = 3", apply=True)
    shop.query("delete from shop_local_snapshots.pairs where dbt_valid_to is not null")

    with shop.relay() as relay:
        history(shop, "report", "--days", "7", "--no-open", "--output", tmp_path / "page.html")
    page = BeautifulSoup((tmp_path / "page.html").read_text(encoding="utf-8"), "html.parser")
    people = page.select(".snapshot")[1]

    assert [item.text.strip() for item in page.select("#attention li")] == [
        "pairs: History is lost.",
        "people: It has a gap between runs.",
    ]
    states = ["".join(cell["class"]) for cell in people.select(".month [title]")]
    assert states == ["", "ok", "ok", "ok", "missing", "missing", "ok"]
    assert [total.text for total in people.select(".charts strong")][:3] == ["3", "2", "1"]
    assert [cell.text.strip() for cell in people.select("td")][::2] == ["2024-01-07 06:00", "<b>ana</b>"]
    assert "people__backup_" in people.text and not re.search("Abe|Kudo|伊藤|id = 3", str(page))
    assert relay.statements and not re.search("`(people|pairs)`", str(relay.statements))


def test_it_imports_only_what_dbt_installs_since_production_has_nothing_else():
    script = (
        "import sys; before = set(sys.modules); import project_tools.history.cli; print(*set(sys.modules) - before)"
    )
    imported = {name.split(".")[0] for name in run(sys.executable, "-c", script, cwd=ROOT).stdout.split()}
    owners = packages_distributions()
    needed = {owner.lower() for name in imported - {"project_tools"} for owner in owners.get(name, [])}
    of_dbt = {Requirement(line).name.lower() for name in ("dbt-core", "jinja2") for line in requires(name)}
    assert "click" in needed and needed <= of_dbt
