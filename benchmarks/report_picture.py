"""Makes docs/report.png: plays six weeks on a local warehouse, and takes a picture of the report. Needs chromium."""

import os
import random
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from measure import ROOT, run
from project_tools.local.warehouse import Warehouse

sys.path.append(str(ROOT / "tests"))
from support.browser import browser, opened  # noqa: E402
from support.dbt_project import DbtProject  # noqa: E402
from support.repository import clone_working_tree, render  # noqa: E402
from support.snapshots import Snapshots  # noqa: E402

_NAME = "crm__customers_snapshot"
_FIRST_NIGHT = datetime(2025, 2, 28, 20, 17, tzinfo=UTC)
_NIGHTS, _MISSED, _DOUBLED = 42, (17, 18), (8, 41)


def play(project: Any) -> None:
    snapshots, chance = Snapshots(project), random.Random(1)
    snapshots.add(_NAME, [])
    rows: dict[int, tuple[int, str, datetime]] = {}
    for night in range(_NIGHTS):
        now = _FIRST_NIGHT + timedelta(night)
        if night > 5:
            for key in chance.sample(sorted(rows), chance.randrange(3)):
                del rows[key]
        changed = chance.sample(sorted(rows), chance.randint(0, len(rows) // 3))
        for key in [*changed, *range(night * 10, night * 10 + chance.randint(1, 6))]:
            rows[key] = (key, f"name {night}", now - timedelta(hours=3))
        if night not in _MISSED:
            doubled = [(min(rows), "twice", now)] if night in _DOUBLED else []
            snapshots.set_rows(_NAME, [*rows.values(), *doubled])
            project.set_clock(now)
            snapshots.run(check=not doubled)


def main() -> None:
    os.environ["DO_NOT_TRACK"] = "1"
    with TemporaryDirectory() as folder, Warehouse(Path(folder, "warehouse")) as warehouse:
        root = render(clone_working_tree(Path(folder, "template")), Path(folder, "shop"), examples=False)
        project = DbtProject(root, warehouse)
        play(project)
        run(["dbt-history", "report", "--days", str(_NIGHTS), "--no-open"], root, project.environment)
        with browser() as chromium:
            tab = opened(chromium, root / "target/history.html", 760)
            tab.locator("html").screenshot(path=ROOT / "docs/report.png")


if __name__ == "__main__":
    main()
