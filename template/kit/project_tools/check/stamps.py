"""The rules about a model that changed: its stamp must follow, and its origin must not."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, tzinfo
from pathlib import Path

from project_tools.check.audit import parse_date
from project_tools.check.change import Change, Step
from project_tools.check.findings import Finding
from project_tools.project.sql_file import SqlFile, audit_arguments, is_author, literal, read_or_none


@dataclass(frozen=True)
class ModelChange:
    """`was` is where the model stood at the base, and `sql_changed_on` is None if its SQL means the same."""

    was: Path
    origin: dict[str, str | None]
    sql_changed_on: date | None


def model_changes(change: Change, zone: tzinfo, is_model: Callable[[Path], bool]) -> dict[Path, ModelChange]:
    def day_of(step: Step) -> date:
        # An author west of the project's zone may stamp the day on their own clock.
        return min(step.time.date(), step.time.astimezone(zone).date())

    days: dict[Path, date] = {}
    for step in change.steps:
        for old, new in _pairs(step, is_model):
            if old is None or old.meaning != new.meaning:
                days[new.path] = max(day_of(step), days.get(new.path, date.min))
            elif old.path in days:
                days[new.path] = days[old.path]

    # The last step is the uncommitted work. It stands in if there is no commit.
    last_commit = change.steps[-2] if len(change.steps) > 1 else change.steps[-1]
    changes = {}
    for old, new in _pairs(change.whole, is_model):
        arguments = audit_arguments(old.audit_calls[0]) if old and old.audit_calls else {}
        origin = {name: literal(arguments.get(name)) for name in ("created_by", "created_date")}
        # A change that no commit of its own made came with a merge, after the last of them.
        day = days.get(new.path, day_of(last_commit))
        is_same = old and old.meaning in (new.meaning, new.meaning_before_audit)
        changes[new.path] = ModelChange((old or new).path, origin, None if is_same else day)
    return changes


def check_stamp(model: SqlFile, change: ModelChange) -> Iterator[Finding]:
    for call in model.audit_calls:
        arguments = audit_arguments(call)
        stamped = parse_date(literal(arguments.get("updated_date")))
        if stamped and change.sql_changed_on and stamped < change.sql_changed_on:
            message = (
                f"The SQL changed on {change.sql_changed_on}, but updated_date is {stamped}. "
                "Stamp it with `uv run dbt-check --fix`, adding --base if the change is committed."
            )
            yield Finding(model.path, arguments["updated_date"].lineno, "stale-stamp", message)

    # Correcting a value that was itself a finding is no change of origin.
    arguments = audit_arguments(model.audit_calls[0]) if model.audit_calls else {}
    readers: dict[str, Callable[[str | None], object]] = {
        "created_by": lambda text: is_author(text) and text,
        "created_date": parse_date,
    }
    for name, read in readers.items():
        old, new = change.origin[name], literal(arguments.get(name))
        if read(old) and read(new) and read(old) != read(new):
            message = (
                f"{name} changed from {old!r} to {new!r}. Put it back, "
                "or if it was wrong, add the comment `dbt-check: allow changed-origin`."
            )
            yield Finding(model.path, arguments[name].lineno, "changed-origin", message)


def _pairs(step: Step, is_model: Callable[[Path], bool]) -> Iterator[tuple[SqlFile | None, SqlFile]]:
    """Each model after the step, with what it was before: the same file, or a deleted one of its name or meaning."""
    paths = list(filter(is_model, step.after))
    deleted = [old for path in paths if step.after[path] is None and (old := read_or_none(path, step.before[path]))]
    by_name = {old.path.stem: old for old in deleted}
    by_meaning: dict[str, list[SqlFile]] = {}
    for old in deleted:
        by_meaning.setdefault(old.meaning, []).append(old)
    for path in paths:
        if new := read_or_none(path, step.after[path]):
            earlier = read_or_none(path, step.before[path]) or by_name.get(path.stem)
            alike = by_meaning.get(new.meaning)
            yield earlier or (alike.pop(0) if alike else None), new
