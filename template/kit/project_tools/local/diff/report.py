"""Prints a diff for people, or as JSON. The JSON holds names and counts only."""

import json
from collections.abc import Iterator
from textwrap import indent

from project_tools.local.diff.building import Outcome
from project_tools.local.diff.comparing import Difference
from project_tools.local.rows import Row, in_order, laid_out

_EXAMPLES = 3


def as_json(outcome: Outcome) -> str:
    entries: dict[str, object] = {name: {"status": "failed"} for name in outcome.failures}
    for name, found in outcome.differences.items():
        entries[name] = {
            "rows_added": len(found.added),
            "rows_removed": len(found.removed),
            "rows_changed": None if found.changed is None else len(found.changed),
            "columns_changed": found.columns_changed,
            "columns_added": found.columns_added,
            "columns_removed": found.columns_removed,
            "columns_retyped": list(found.columns_retyped),
        } | ({"status": found.status} if found.status else {})
    return json.dumps(dict(sorted(entries.items())), ensure_ascii=False)


def failures_text(outcome: Outcome) -> list[str]:
    """Each cause once, with all the models that it stopped."""
    stopped: dict[str, list[str]] = {}
    for name, cause in outcome.failures.items():
        stopped.setdefault(cause, []).append(name)
    return [f"{', '.join(names)}: not compared\n{indent(cause, '  ')}" for cause, names in stopped.items()]


def as_text(outcome: Outcome) -> str:
    if not outcome.compared:
        return f"No model is affected by the change since {outcome.base}."
    parts = []
    for name, found in outcome.differences.items():
        details = [indent(detail, "  ") for detail in _details(found)]
        parts.append("\n".join([f"{name}: {_headline(found)}", *details]))
    same = outcome.compared - len(outcome.differences) - len(outcome.failures)
    counts = f"{len(parts)} different, {same} the same"
    if outcome.failures:
        counts += f", {len(outcome.failures)} not compared"
    total = f"Models that the change since {outcome.base} can affect: {counts}."
    return "\n\n".join([*parts, *failures_text(outcome), total])


def _headline(found: Difference) -> str:
    if found.status:
        return f"{found.status} model. Rows: {len(found.added + found.removed)}"
    counts = f"{len(found.added)} added, {len(found.removed)} removed"
    if found.changed is None:
        return f"{counts} (no unique key, so a changed row counts as both)"
    return f"{counts}, {len(found.changed)} changed (by {', '.join(found.key)})"


def _details(found: Difference) -> Iterator[str]:
    columns = {
        "Columns added": [] if found.status else found.columns_added,
        "Columns removed": [] if found.status else found.columns_removed,
        "Columns retyped": [f"{name} ({was} to {now})" for name, (was, now) in found.columns_retyped.items()],
        "Rows changed in": [f"{name} ({count})" for name, count in found.columns_changed.items()],
    }
    yield from (f"{what}: {', '.join(names)}" for what, names in columns.items() if names)
    examples: list[Row] = [("added", *row) for row in in_order(found.added)[:_EXAMPLES]]
    examples += [("removed", *row) for row in in_order(found.removed)[:_EXAMPLES]]
    for old, new in (found.changed or [])[:_EXAMPLES]:
        examples += [("before", *old), ("after", *new)]
    if examples:
        yield laid_out(["", *found.compared], examples, is_cut=True)
