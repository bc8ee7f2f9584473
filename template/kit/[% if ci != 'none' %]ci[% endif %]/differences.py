"""Adds a table to the summary: how each model differs, in names and counts only.

Usage: differences.py samples FILE, for the output of `dbt-local diff --format json`
       differences.py production LOG_FOLDER, for the log of kit/macros/ci/compare_with_production.sql
"""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from reporting import Event, add_to_summary, events_in, text_of

# By model, in the form of `dbt-local diff --format json`.
Differences = dict[str, dict[str, Any]]

_HEADINGS = {
    "samples": "## Differences from the base, on the samples\n\nTo see the rows, run `uv run dbt-local diff`.\n",
    "production": "## Differences from production\n\n"
    "Rows also differ when the sources have changed since production's last run.\n",
}
_STATUSES = {"new": "New model", "deleted": "Deleted model", "failed": "**Could not be compared.** The log says why."}


def logged_differences(events: Iterable[Event]) -> Differences | None:
    found: Differences = {}
    is_complete = False
    for event in events:
        name, text = event["info"]["name"], text_of(event)
        model = (event["data"].get("node_info") or {}).get("unique_id", "").split(".", 2)[-1]
        if name == "JinjaLogInfo" and text.startswith("differences: "):
            found[model] = json.loads(text.removeprefix("differences: "))
        elif name == "NodeFinished":
            found.setdefault(model, {"status": "failed"})
        elif name == "CommandCompleted":
            is_complete = bool(found or event["data"].get("success"))
    return {model: entry for model, entry in found.items() if any(entry.values())} if is_complete else None


def table(differences: Differences | None) -> Iterator[str]:
    if differences is None:
        yield "**The comparison could not run.** The log says why."
        return
    if not differences:
        yield "No model differs."
        return
    yield "| Model | Rows added | Rows removed | Rows changed | Details |\n|---|--:|--:|--:|---|"
    for model, entry in sorted(differences.items()):
        if "status" in entry:
            yield f"| `{model}` | | | | {_STATUSES[entry['status']]} |"
            continue
        details = [f"`{name}` changed in {count:,}" for name, count in entry["columns_changed"].items()]
        details += [f"`{name}` {how}" for how in ("added", "removed", "retyped") for name in entry[f"columns_{how}"]]
        changed = "no key" if entry["rows_changed"] is None else f"{entry['rows_changed']:,}"
        yield f"| `{model}` | {entry['rows_added']:,} | {entry['rows_removed']:,} | {changed} | {', '.join(details)} |"


def main(against: str, path: Path) -> None:
    if against == "production":
        differences = logged_differences(events_in(path))
    else:
        differences = json.loads(path.read_bytes() or "null")
    add_to_summary("\n".join([_HEADINGS[against], *table(differences)]))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
