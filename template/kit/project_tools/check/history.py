"""The rule about changes that would cost a snapshot its history."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from project_tools.check.change import Step
from project_tools.check.findings import Finding, line_of
from project_tools.check.identity import ASPECTS, identity, is_break
from project_tools.check.placing import Move, Placing, Spot, edited
from project_tools.check.scope import Scope
from project_tools.errors import FileError, ToolError
from project_tools.names import as_typed
from project_tools.project.configs import ConfigReader, Node
from project_tools.project.files import Project
from project_tools.project.naming import Naming
from project_tools.project.sources import source_tables
from project_tools.project.sql_file import read_or_none

WAIVER = "add the comment `dbt-check: allow history-break` to this file"
_STOPS = "the snapshot is deleted or disabled, so its history stops"
_SAME_TABLES = f"Check that it reads the same tables. If it does, {WAIVER}."
# A file, the words that lead to a line in it, and what is wrong there.
_Break = tuple[Path, tuple[str, ...], str]


def check_history(scope: Scope, before: Sequence[Node], now: Sequence[Node]) -> Iterator[Finding]:
    assert scope.change
    project, change = scope.project, scope.change.whole
    by_name, old_names = {snapshot.name: snapshot for snapshot in now}, {snapshot.name for snapshot in before}
    added = [snapshot for snapshot in now if snapshot.name not in old_names]
    if not before and not now:
        return
    if (placing := Placing(scope)).problem:
        yield _not_compared(project, placing.problem, "the macros that may place the snapshots")
    try:
        places = [_source_places(side) if before else {} for side in (scope.before, project)]
    except ToolError as error:
        places = [{}, {}]
        yield _not_compared(project, error, "where the snapshots' sources lie")
    # One edit to a default may break hundreds of snapshots, and is one finding.
    broken: dict[_Break, list[str]] = {}
    for old in before:
        new = by_name.get(old.name) or _successor(old, added)
        faults = list(_losses(scope, old, new, change))
        if new:
            move, named = placing.move(old, new), _named_tables(scope, old, new)
            was, is_now = (
                identity(node, place, {*tables, *(at.get(parts, ".".join(parts)) for parts in node.rendering.inputs)})
                for node, place, tables, at in zip((old, new), move[:2], named or ((), ()), places, strict=True)
            )
            faults += _changes(old, new, was, is_now, move, change)
            if named is None and old.is_enabled and not faults:
                message = f"The SQL of {new.name} changed, and cannot be parsed without dbt. {_SAME_TABLES}"
                line, is_advice = line_of(project.text(new.path), new.name), bool(old.rendering.inputs)
                yield Finding(new.path, line, "not-checked" if is_advice else "history-break", message, is_advice)
        for fault in faults:
            broken.setdefault(fault, []).append(old.name)
    for place, name in _rivals(project, placing.naming, [*before, *now], change):
        broken[place] = [name]
    for (path, words, cause), names in broken.items():
        listed = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
        message = f"{listed}: {cause}. Undo that, or if the stored history is taken care of, {WAIVER}."
        yield Finding(path, line_of(project.text(path), *words), "history-break", message)
    for path, name in placing.edited_macros.items() if any(snapshot.is_enabled for snapshot in before) else ():
        message = (
            f"{name} changed, and it places every snapshot. "
            f"If `dbt ls --target prod --output json` shows them where they were, {WAIVER}."
        )
        yield Finding(path, line_of(project.text(path), name), "history-break", message)


def _not_compared(project: Project, error: ToolError, what: str) -> Finding:
    message = f"Could not compare {what}, here or at the base. {error.message}"
    return Finding(project.root / "dbt_project.yml", 1, "not-checked", message, is_advice=True)


def _source_places(project: Project) -> dict[tuple[str, ...], str]:
    context = project.context("prod", environment={})
    return {
        (table.source, table.name): ".".join(map(str, context.value(list(table.place(context)))))
        for table in source_tables(project)
    }


def _named_tables(scope: Scope, old: Node, new: Node) -> tuple[set[str], set[str]] | None:
    """The tables that the SQL names by itself, before and now, if it changed. None if it cannot be parsed."""
    if old.rendering.problem or new.rendering.problem:
        return (set(), set()) if _is_same_code(scope, old, new) else None
    if old.rendering.sql.split() == new.rendering.sql.split():
        return set(), set()
    from project_tools.project.named_tables import named_tables  # sqlglot is slow to import.

    was, now = named_tables(old.rendering), named_tables(new.rendering)
    return None if was is None or now is None else (was, now)


def _losses(scope: Scope, old: Node, new: Node | None, change: Step) -> Iterator[_Break]:
    root = scope.project.root
    if not old.is_enabled:
        return
    if new is None and scope.project.has(old.path) and change.after.get(root / ".dbtignore"):
        yield root / ".dbtignore", (), "the snapshot is hidden or deleted, so its history stops"
    elif new is None:
        yield root / "dbt_project.yml", ("snapshots",), _STOPS
    elif not new.is_enabled:
        yield *(_blamed(old, new, ["enabled"], change) or (new.path, (new.name,))), _STOPS
    elif problem := new.problem or old.problem:
        has_same_vars = scope.before.vars == scope.project.vars
        if not (new.problem and old.problem and has_same_vars and _is_same_code(scope, old, new)):
            yield new.path, (new.name,), f"it changed, and its config cannot be worked out without dbt ({problem})"


def _is_same_code(scope: Scope, old: Node, new: Node) -> bool:
    """Whether its file means the same, and so do the project's macros that it calls."""
    sides = [(old, scope.before), (new, scope.project)]
    was, now = (read_or_none(node.path, side.content(node.path)) for node, side in sides)
    if not (was and now and was.meaning == now.meaning):
        return False
    try:
        return not edited(scope.before.macros_reached(was.called), scope.project.macros_reached(now.called))
    except FileError:  # What cannot be read counts as changed.
        return False


def _changes(
    old: Node, new: Node, was: dict[str, str], now: dict[str, str], move: Move, change: Step
) -> Iterator[_Break]:
    own_spot = new.path, (new.name,)
    if move.changed and not move.is_known and old.is_enabled:
        cause = f"its {move.changed[0]} changes, and only dbt can work out where the naming macros then put its table"
        yield *(move.spot or own_spot), cause
    for aspect, (keys, effect) in ASPECTS.items():
        is_place = aspect in ("project", "dataset", "table")
        path, words = _blamed(old, new, keys, change) or (is_place and move.spot) or own_spot
        is_for_all = path.name == "profiles.yml" or (path, words) == move.spot
        has_no_table = not old.is_enabled and (is_for_all or aspect in ("guard", "input"))
        is_unknown = (old.problem or new.problem) and path == new.path
        follows_the_project = (
            aspect == "input"
            and was["project"] != now["project"]
            and was[aspect].replace(was["project"], now["project"]) == now[aspect]
        )
        if is_break(aspect, was[aspect], now[aspect]) and not (has_no_table or is_unknown or follows_the_project):
            yield path, words, f"the {aspect} changes from {was[aspect]!r} to {now[aspect]!r}, so {effect}"


def _rivals(project: Project, naming: Naming, snapshots: Sequence[Node], change: Step) -> Iterator[tuple[_Break, str]]:
    """Models that would be built into a snapshot's table."""

    def place_of(node: Node) -> tuple[str, str, str]:
        return naming.place(node) or node.place

    tables = {place_of(snapshot): snapshot for snapshot in snapshots if snapshot.is_enabled}
    names = {place[2] for place in tables}
    properties = [
        p for p in project.files("model", ".yml", ".yaml") if re.search(rb"alias|schema|dataset", project.content(p))
    ]
    mentioned = b"".join(
        text for path in [*properties, project.root / "dbt_project.yml"] if b"alias" in (text := project.content(path))
    )
    # A macro may give any changed model its alias. Running every other model's Jinja would be slow.
    candidates = [
        path
        for path in (project.files("model", ".sql") if tables else [])
        if as_typed(path.stem) in names
        or path in change.after
        or b"alias" in project.content(path)
        or as_typed(path.stem).encode() in mentioned
    ]
    for model in ConfigReader(project, project.context("prod", environment={})).models(candidates, properties):
        if not model.is_enabled or not (snapshot := tables.get(place_of(model))):
            continue
        if not {model.path, snapshot.path, *(s.path for s in model.settings.values())}.isdisjoint(change.after):
            cause = f"the model {model.name} is built into its table, and would replace its history"
            yield (model.path, ("alias",), cause), snapshot.name


def _successor(old: Node, added: Sequence[Node]) -> Node | None:
    """The new snapshot that is the old one under another name."""
    same_table = (new for new in added if new.place[2] == old.place[2])
    alike = (new for new in added if new.path == old.path or new.rendering.inputs == old.rendering.inputs != [])
    return next(same_table, None) or next(alike, None)


def _blamed(old: Node, new: Node, keys: Sequence[str], change: Step) -> Spot | None:
    """The edited file that has the last word on a changed setting."""
    changed = [key for key in keys if old.value(key) != new.value(key)]
    settings = [snapshot.settings[key] for snapshot in (new, old) for key in changed if key in snapshot.settings]
    setting = max(settings, key=lambda setting: setting.rank, default=None)
    return (setting.path, setting.words) if setting and change.after.get(setting.path) else None
