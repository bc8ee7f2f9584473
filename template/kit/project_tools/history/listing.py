"""Lays out the answers of `show` and `changes`."""

import json

from project_tools.history.asking import Answer
from project_tools.terminal import table

_KINDS = {"insert": "new", "update": "changed", "delete": "deleted", "restore": "restored"}


def versions_text(answer: Answer) -> str:
    lines = [["from", "event", *answer["columns"]]]
    # A version may be deleted at the moment when it starts.
    for event in sorted(answer["events"], key=lambda event: (event["changed_at"], event["change_type"] == "delete")):
        cells = [
            ("*" if name in event["changed"] else "") + _shown(cell)
            for name, cell in zip(answer["columns"], event["cells"], strict=True)
        ]
        if event["change_type"] == "delete":
            cells = [""] * len(cells)
        lines.append([event["changed_at"], _KINDS[event["change_type"]], *cells])
    return f"{table(lines)}\nTimes are in {answer['zone']}. A * marks a value that changed."


def changes_text(answer: Answer, since: str | None) -> str:
    parts = ["\n".join(_lines_of(snapshot, since)) for snapshot in answer["snapshots"]]
    return "\n\n".join([*parts, f"Times are in {answer['zone']}."]) if parts else "This project has no snapshot."


def _lines_of(snapshot: Answer, since: str | None) -> list[str]:
    name, runs = snapshot["name"], snapshot["runs"] or {}
    if not snapshot["has_table"]:
        return [f"{name} has no table."]
    if not (since or runs):
        return [f"{name} has no run in the log. Give --since."]

    totals = {kind["name"]: kind["total"] for kind in snapshot.get("kinds", [])}
    counts = ", ".join(f"{totals.get(kind, 0)} {word}" for kind, word in _KINDS.items())
    period = f"since {since}" if since else f"in its run of {runs['last_at']}"
    lines = [f"{name}, {period}: {counts}."]
    if runs.get("has_failed"):
        lines.append("Its last run failed.")
    if runs.get("total") not in (None, sum(totals.values())):
        cause = "An erasure removes rows, and a repair or a first run with recorded_at dates them all anew."
        if not snapshot["is_recorded"]:
            cause = "These go by each row's own date, so a late row is missing. Set recorded_at: true in its meta."
        lines.append(f"The run log counts {runs['total']} in all. {cause}")
    if columns := sorted(snapshot.get("columns", []), key=lambda column: (-column["total"], column["name"])):
        lines.append("By column: " + ", ".join(f"{column['name']} {column['total']}" for column in columns))
    if totals:
        lines.append(table([["key", "from", "event", "changes"], *map(_row, snapshot["newest"])]))
    if more := sum(totals.values()) - len(snapshot.get("newest", [])):
        lines.append(f"... and {more} more")
    return lines


def _row(event: Answer) -> list[str]:
    changes = [f"{c['column_name']}: {_shown(c['old_value'])} -> {_shown(c['new_value'])}" for c in event["changes"]]
    return [_shown(event["key"]), event["changed_at"], _KINDS[event["change_type"]], ", ".join(changes)]


def _shown(cell: str | None) -> str:
    """Text that could be taken for something else, or would break the table, is in quotes."""
    if cell is None:
        return "null"
    is_plain = cell not in ("", "null") and cell == cell.strip() and cell[0] != "*" and min(cell) >= " "
    return cell if is_plain else json.dumps(cell, ensure_ascii=False)
