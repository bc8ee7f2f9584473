"""Turns the run log into the report's page."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from importlib import resources
from itertools import groupby
from typing import Any, NamedTuple

from jinja2 import Environment, StrictUndefined

from project_tools.history.asking import Answer

_MEASURES = ("new_rows", "changed_rows", "deleted_rows", "bytes_billed")
# The worst comes first.
_CONCERNS = ("loss", "failed", "overdue", "backup", "max_age", "warned", "gap", "unwatched")


class _Night(NamedTuple):
    """`state` is ok, warned, failed or missing, or empty if no run was due."""

    day: date
    state: str
    runs: list[Answer]


def page(answer: Answer, day_count: int, words: Mapping[str, Any]) -> str:
    today = _day(answer["now"])
    days = [today - timedelta(back) for back in reversed(range(day_count))]
    logs = defaultdict(list)
    for row in sorted(answer["log"], key=lambda row: row["place"]):
        if _day(row["run_at"]) >= days[0]:
            logs[row["snapshot"]].append(row)
    snapshots = [_described(snapshot, logs[snapshot["name"]], days) for snapshot in answer["snapshots"]]
    snapshots.sort(key=lambda snapshot: (*_CONCERNS, None).index(snapshot["concern"]))

    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    template = jinja.from_string(resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    return template.render(answer, snapshots=snapshots, days=days, words=words)


def _described(snapshot: Answer, log: Sequence[Answer], days: Sequence[date]) -> Answer:
    runs = [row for row in log if row["action"] == "snapshot" and row["status"] != "skipped"]
    gaps = [gap for gap in snapshot["gaps"] if not gap["ended_at"] or _day(gap["ended_at"]) >= days[0]]
    nights = _nights(runs, gaps, days)
    concern = snapshot["problem"]
    if not concern and snapshot["has_warned"]:
        concern = "warned"
    elif not concern and gaps:
        concern = "gap"
    return snapshot | {
        "concern": concern,
        "gaps": gaps,
        "last_run": runs[-1] if runs else None,
        "months": [list(month) for _, month in groupby(nights, key=lambda night: night.day.month)],
        "charts": {name: [sum(run[name] or 0 for run in night.runs) for night in nights] for name in _MEASURES},
        "operations": [row for row in reversed(log) if row["action"] != "snapshot"],
    }


def _nights(runs: Sequence[Answer], gaps: Sequence[Answer], days: Sequence[date]) -> list[_Night]:
    """A night has the state of its last run. One with no run is missing from when a gap's run was due."""
    by_day = defaultdict(list)
    for run in runs:
        by_day[_day(run["run_at"])].append(run)
    missed = set[date]()
    for gap in gaps:
        due = _day(gap["began_at"]) + timedelta(max(1, gap["max_age_hours"] // 24))
        end = _day(gap["ended_at"]) if gap["ended_at"] else days[-1]
        missed.update(day for day in days if due <= day <= end)

    nights = []
    for day in days:
        state = "missing" if day in missed else ""
        if by_day[day]:
            state = by_day[day][-1]["status"]
        nights.append(_Night(day, state, by_day[day]))
    return nights


def _day(time: str) -> date:
    return date.fromisoformat(time[:10])
