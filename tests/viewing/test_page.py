"""The report's page in a real browser. test_dbt_history.py checks the facts that it is made from."""

from datetime import date, timedelta

import pytest
import yaml

from project_tools.history.page import page
from support import browser as browsers
from support.repository import ROOT, write

pytestmark = [
    pytest.mark.skipif(not browsers.CHROMIUM, reason="There is no chromium on the PATH. Install it to test the page."),
    pytest.mark.xdist_group("browser"),
]
TODAY, MARKUP = date(2025, 4, 10), '<b>"x"</b>'
PHONE, DESK = 360, 1100


@pytest.fixture(scope="module")
def browser():
    with browsers.browser() as started:
        yield started


def time(days_ago):
    return f"{TODAY - timedelta(days_ago)} 05:17"


def row(name, days_ago, **changed):
    counts = {"new_rows": days_ago % 7, "changed_rows": 1000, "deleted_rows": None, "restored_rows": 0}
    run = {"action": "snapshot", "status": "ok", "findings": None, "run_by": MARKUP, "bytes_billed": 2**20}
    return {"snapshot": name, "run_at": time(days_ago), "place": -days_ago} | counts | run | changed


def snapshot(name, **changed):
    return {"name": name, "problem": None, "has_warned": False, "findings": None, "gaps": [], "backups": []} | changed


def written(folder, snapshots, log, days, language="en"):
    words = yaml.safe_load((ROOT / "locales" / language / "report_words.yml").read_bytes())
    facts = {"project": MARKUP, "target": "prod", "zone": "Asia/Tokyo", "now": time(0), "has_log": True}
    write(folder / "page.html", page(facts | {"snapshots": snapshots, "log": log}, days, words))
    return folder / "page.html"


def is_too_wide(tab):
    return tab.evaluate("document.documentElement.scrollWidth > innerWidth")


@pytest.mark.parametrize(("language", "heading"), [("en", "Needs attention"), ("ja", "要確認")])
def test_on_a_phone_the_failure_comes_first_each_state_has_a_mark_and_markup_stays_text(
    browser, tmp_path, language, heading
):
    name = MARKUP + "_long" * 20
    gap = {"began_at": time(4), "ended_at": time(1), "hours": 72, "max_age_hours": 26}
    backup = {"name": name, "made_at": time(4)}
    failing = snapshot(name, problem="failed", findings=MARKUP, gaps=[gap], backups=[backup])
    log = [row(name, 4), row(name, 1, status="warned", findings=MARKUP), row(name, 0, status="failed")]
    log += [row(name, 1, action="snapshot_forget"), row("calm", 0)]
    path = written(tmp_path, [snapshot("calm"), failing], log, 45, language)

    tab = browsers.opened(browser, path, PHONE)
    tab.screenshot(path=tmp_path / "phone.png", full_page=True)

    assert tab.get_attribute("html", "lang") == language
    assert tab.locator("h2").all_text_contents() == [heading, name, "calm"]
    assert tab.locator("#snapshot-1 [title]").all_text_contents()[-5:] == ["6", "?", "?", "!", "×"]
    assert tab.locator("b").count() == 0 and tab.locator(".month .warned").get_attribute("title").endswith(MARKUP)
    assert not is_too_wide(tab) and tab.requests == [path.as_uri()]


def test_a_weekly_snapshot_misses_no_night_before_its_run_is_due(browser, tmp_path):
    gap = {"began_at": time(9), "ended_at": None, "hours": 216, "max_age_hours": 170.0}
    path = written(tmp_path, [snapshot("weekly", problem="overdue", gaps=[gap])], [row("weekly", 9)], 10)
    assert "".join(browsers.opened(browser, path, DESK).locator("[title]").all_text_contents()) == "1234567???"


def test_of_200_snapshots_over_400_nights_the_one_with_a_loss_is_on_the_first_screen(browser, tmp_path):
    names = [f"s{number:03}" for number in range(200)]
    snapshots = [snapshot(name, problem="loss" if name == "s150" else None) for name in names]
    path = written(tmp_path, snapshots, [row(name, back) for name in names for back in range(400)], 400)

    tab = browsers.opened(browser, path, DESK)
    tab.screenshot(path=tmp_path / "desk.png")

    assert tab.inner_text("#attention li") == "s150: History is lost."
    assert tab.locator("#snapshot-1 h2").text_content() == "s150"
    assert tab.evaluate("document.querySelectorAll('.month .ok').length") == 200 * 400
    assert not is_too_wide(tab) and path.stat().st_size < 8 * 2**20
