"""The rule about changes that would cost a snapshot its history."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from project_tools.check.findings import Finding, line_of
from project_tools.check.identity import ASPECTS, identity, is_break
from project_tools.check.scope import Scope
from project_tools.errors import ToolError
from project_tools.git import Step
from project_tools.names import as_typed
from project_tools.project.configs import ConfigReader, Node
from project_tools.project.files import Project
from project_tools.project.sources import source_tables
from project_tools.project.sql_file import read_or_none

WAIVER = "add the comment `dbt-check: allow history-break` to this file"
_NAMING_MACRO = re.compile(rb"macro\s+((?:\w+__)?generate_(?:database|schema|alias)_name)\s*\(")
# A file, the words that lead to a line in it, and what is wrong there.
_Break = tuple[Path, tuple[str, ...], str]


def check_history(scope: Scope, before: Sequence[Node], now: Sequence[Node]) -> Iterator[Finding]:
    assert scope.change
    project, change = scope.project, scope.change.whole
    by_name, old_names = {snapshot.name: snapshot for snapshot in now}, {snapshot.name for snapshot in before}
    added = [snapshot for snapshot in now if snapshot.name not in old_names]
    places = _source_places(scope.before, project) if before else ({}, {})
    # One edit to a default may break hundreds of snapshots, and is one finding.
    broken: dict[_Break, list[str]] = {}
    for old in before:
        new = by_name.get(old.name) or _successor(old, added)
        changes = _changes(old, new, identity(old, places[0]), identity(new, places[1]), change) if new else []
        for place in [*_losses(scope, old, new, change), *changes]:
            broken.setdefault(place, []).append(old.name)
    for place, name in _rivals(project, [*before, *now], change):
        broken[place] = [name]
    for (path, words, cause), names in broken.items():
        listed = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
        message = f"{listed}: {cause}. Undo that, or if the stored history is taken care of, {WAIVER}."
        yield Finding(path, line_of(project.text(path), *words), "history-break", message)
    if any(snapshot.is_enabled for snapshot in before):
        yield from _renaming_macros(project, change)


def _source_places(*projects: Project) -> Sequence[dict[tuple[str, ...], str]]:
    def places(project: Project) -> dict[tuple[str, ...], str]:
        context = project.context("prod", environment={})
        return {
            (t.source, t.name): ".".join(map(str, context.value(list(t.place(context)))))
            for t in source_tables(project)
        }

    try:
        return list(map(places, projects))
    except ToolError:  # An unreadable file is a finding of its own. Sources are then compared by their names.
        return [{} for _ in projects]


def _losses(scope: Scope, old: Node, new: Node | None, change: Step) -> Iterator[_Break]:
    root = scope.project.root
    if not old.is_enabled:
        return
    if new is None and scope.project.has(old.path) and change.after.get(root / ".dbtignore"):
        yield root / ".dbtignore", (), "the snapshot is hidden or deleted, so its history stops"
    elif new is None or not new.is_enabled:
        path, words = _blamed(old, new, ["enabled"], change) if new else (root / "dbt_project.yml", ("snapshots",))
        yield path, words, "the snapshot is deleted or disabled, so its history stops"
    elif problem := new.problem or old.problem:
        was, now = (
            read_or_none(node.path, side.content(node.path))
            for node, side in [(old, scope.before), (new, scope.project)]
        )
        if not (was and now and was.meaning == now.meaning and scope.before.vars == scope.project.vars) or not (
            new.problem and old.problem
        ):
            yield new.path, (new.name,), f"it changed, and its config cannot be worked out without dbt ({problem})"


def _changes(old: Node, new: Node, was: dict[str, str], now: dict[str, str], change: Step) -> Iterator[_Break]:
    for aspect, (keys, effect) in ASPECTS.items():
        path, words = _blamed(old, new, keys, change)
        has_no_table = not old.is_enabled and (path.name == "profiles.yml" or aspect in ("guard", "input"))
        is_unknown = (old.problem or new.problem) and path == new.path
        follows_the_project = (
            aspect == "input"
            and was["project"] != now["project"]
            and was[aspect].replace(was["project"], now["project"]) == now[aspect]
        )
        if is_break(aspect, was[aspect], now[aspect]) and not (has_no_table or is_unknown or follows_the_project):
            yield path, words, f"the {aspect} changes from {was[aspect]!r} to {now[aspect]!r}, so {effect}"


def _rivals(project: Project, snapshots: Sequence[Node], change: Step) -> Iterator[tuple[_Break, str]]:
    """Models that would be built into a snapshot's table."""
    tables = {snapshot.place: snapshot for snapshot in snapshots if snapshot.is_enabled}
    names = {place[2] for place in tables}
    properties = [
        p for p in project.files("model", ".yml", ".yaml") if re.search(rb"alias|schema|dataset", project.content(p))
    ]
    mentioned = b"".join(
        text for path in [*properties, project.root / "dbt_project.yml"] if b"alias" in (text := project.content(path))
    )
    candidates = [
        path
        for path in (project.files("model", ".sql") if tables else [])
        if as_typed(path.stem) in names
        or b"alias" in project.content(path)
        or as_typed(path.stem).encode() in mentioned
    ]
    for model in ConfigReader(project, project.context("prod", environment={})).models(candidates, properties):
        files = (
            {model.path, tables[model.place].path, *(s.path for s in model.settings.values())}
            if model.place in tables
            else set()
        )
        if model.is_enabled and not files.isdisjoint(change.after):
            cause = f"the model {model.name} is built into its table, and would replace its history"
            yield (model.path, ("alias",), cause), tables[model.place].name


def _successor(old: Node, added: Sequence[Node]) -> Node | None:
    """The new snapshot that is the old one under another name."""
    same_table = (new for new in added if new.place[2] == old.place[2])
    alike = (new for new in added if new.path == old.path or new.rendering.inputs == old.rendering.inputs != [])
    return next(same_table, None) or next(alike, None)


def _blamed(old: Node, new: Node, keys: Sequence[str], change: Step) -> tuple[Path, tuple[str, ...]]:
    """The edited file that has the last word on a changed setting, else the snapshot's own."""
    changed = [key for key in keys if old.value(key) != new.value(key)]
    settings = [snapshot.settings[key] for snapshot in (new, old) for key in changed if key in snapshot.settings]
    setting = max(settings, key=lambda setting: setting.rank, default=None)
    return (setting.path, setting.words) if setting and change.after.get(setting.path) else (new.path, (new.name,))


def _renaming_macros(project: Project, change: Step) -> Iterator[Finding]:
    def naming_macros(side: dict[Path, bytes | None]) -> dict[str, tuple[Path, str]]:
        found = (
            (path, _NAMING_MACRO.search(content or b"")) for path, content in side.items() if path.suffix == ".sql"
        )
        return {
            sql.meaning: (path, macro[1].decode())
            for path, macro in found
            if macro and (sql := read_or_none(path, side[path]))
        }

    before, after = naming_macros(change.before), naming_macros(change.after)
    for path, name in {(before | after)[meaning] for meaning in before.keys() ^ after.keys()}:
        place = path if project.has(path) else project.root / "dbt_project.yml"
        message = (
            f"{name} changed, and it places every snapshot. "
            f"If `dbt ls --target prod --output json` shows them where they were, {WAIVER}."
        )
        yield Finding(place, line_of(project.text(place), name), "history-break", message)
