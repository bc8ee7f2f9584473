"""What the pipelines' scripts share. They need only Python, because production does not install the project's tools."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Event = dict[str, Any]


def events_in(log_folder: Path) -> Iterator[Event]:
    """The events in dbt's JSON log. There is none if dbt did not start."""
    if (path := log_folder / "dbt.log").exists():
        with path.open(encoding="utf-8") as log:
            yield from map(json.loads, log)


def text_of(event: Event) -> str:
    """Its message, without colours."""
    return re.sub(r"\x1b\[[\d;]*m", "", event["info"]["msg"])


def add_to_summary(markdown: str) -> None:
    print(markdown)
    Path("logs").mkdir(exist_ok=True)
    with Path(os.environ.get("GITHUB_STEP_SUMMARY") or "logs/summary.md").open("a", encoding="utf-8") as page:
        page.write(markdown + "\n\n")
