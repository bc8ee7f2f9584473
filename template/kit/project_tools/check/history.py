"""The rule about changes that would cost a snapshot its history."""

from collections.abc import Iterator, Sequence
from functools import partial

from project_tools.check.blame import Blame, Spot, edited_macros
from project_tools.check.findings import Finding, line_of
from project_tools.check.identity import ASPECTS, PLACE, Identity, identities, is_break
from project_tools.check.manifests import PACKAGE_FILES, manifest_at_base, manifest_now, may_move_a_snapshot
from project_tools.check.scope import Scope
from project_tools.errors import FileError, ToolError
from project_tools.project.configs import Node
from project_tools.project.snapshots import read_snapshots
from project_tools.project.sql_file import read_or_none
from project_tools.terminal import listed, with_progress

_WAIVER = "add the comment `dbt-check: allow history-break` to this file"
_STOPS = "the snapshot is deleted or disabled, so its history stops"


def check_history(scope: Scope, snapshots: Sequence[Node]) -> Iterator[Finding]:
    project = scope.project
    try:
        if not may_move_a_snapshot(scope):
            return
        old_snapshots, unreadable = read_snapshots(scope.before)
    except FileError as error:
        yield _not_compared(scope, "The project cannot be read, here or at the base", error)
        return
    had_packages = any(scope.before.has(project.root / name) for name in PACKAGE_FILES)
    if not (old_snapshots or unreadable or had_packages):
        return

    sides = []
    for when, manifest in (("as it is now", manifest_now), ("as it was at the base", manifest_at_base)):
        try:
            sides.append(identities(with_progress(f"Parsing the project {when}", partial(manifest, scope))))
        except ToolError as error:
            problem = f"`dbt parse --target prod` fails on the project {when}"
            yield _not_compared(scope, problem, error, may_be_waived=manifest is manifest_at_base)
            return
    now, before = sides
    yield from _Comparison(scope, old_snapshots, snapshots).findings(before, now)


def _not_compared(scope: Scope, problem: str, error: ToolError, *, may_be_waived: bool = True) -> Finding:
    fix = f"If you cannot fix that, and they are as they were, {_WAIVER}."
    if not may_be_waived:
        fix = "Fix that first, because production would fail in the same way."
    message = f"{problem}, so its snapshots cannot be compared: {error.message.rstrip('.')}. {fix}"
    return Finding(scope.project.root / "dbt_project.yml", 1, "history-break", message)


class _Comparison:
    """dbt's manifests decide. The snapshots as read from the files give their SQL, and the lines to report."""

    def __init__(self, scope: Scope, written_before: Sequence[Node], written_now: Sequence[Node]) -> None:
        self._scope, self._blame = scope, Blame(scope)
        self._written_before = {snapshot.name: snapshot for snapshot in written_before}
        self._written_now = {snapshot.name: snapshot for snapshot in written_now}

    def findings(self, before: Sequence[Identity], now: Sequence[Identity]) -> Iterator[Finding]:
        by_name, old_names = {new.name: new for new in now}, {old.name for old in before}
        added = [new for new in now if new.name not in old_names]
        # One edit to a default may break hundreds of snapshots, and is one finding.
        broken: dict[tuple[Spot, str], list[str]] = {}
        for old in before:
            new = by_name.get(old.name) or _successor(old, added)
            if new is None:
                breaks = [(self._blame.removal(old), _STOPS)] if old.is_enabled else []
            else:
                tables = _named_tables(self._scope, self._written_before.get(old.name), self._written_now.get(new.name))
                breaks = list(self._breaks(old, new, tables or (set(), set())))
                if tables is None and old.is_enabled and not breaks:
                    yield self._unparsed(old, new)
            for found in breaks:
                broken.setdefault(found, []).append(old.name)
        for (spot, cause), names in broken.items():
            message = f"{listed(names)}: {cause}. Undo that, or if the stored history is taken care of, {_WAIVER}."
            yield Finding(spot.path, self._line(spot), "history-break", message)

    def _breaks(self, old: Identity, new: Identity, tables: tuple[set[str], set[str]]) -> Iterator[tuple[Spot, str]]:
        written = self._written_before.get(old.name), self._written_now.get(new.name)
        own_file = self._blame.own_file(new)
        if old.is_enabled and not new.is_enabled:
            yield self._blame.setting(*written, ["enabled"]) or own_file, _STOPS
            return
        was, now = old.with_input(tables[0]), new.with_input(tables[1])
        if was["input"].replace(was["project"], now["project"]) == now["input"]:
            # The inputs moved with the project, which is a finding already.
            was["input"] = now["input"]
        for aspect, (keys, effect) in ASPECTS.items():
            if not is_break(aspect, was[aspect], now[aspect]):
                continue
            spot = self._blame.setting(*written, keys)
            if aspect in PLACE:
                spot = spot or self._blame.naming
            # Most disabled snapshots never ran in production, so only a change of their own settings counts.
            moves_all = spot is not None and (spot == self._blame.naming or spot.path.name == "profiles.yml")
            if old.is_enabled or not (moves_all or aspect in ("guard", "input")):
                yield spot or own_file, f"the {aspect} changes from {was[aspect]!r} to {now[aspect]!r}, so {effect}"

    def _unparsed(self, old: Identity, new: Identity) -> Finding:
        """Only advice if the snapshot reads through ref() or source(), since those were compared."""
        spot = self._blame.own_file(new)
        message = (
            f"The SQL of {new.name} changed, and cannot be parsed without a warehouse. "
            f"Check that it reads the same tables. If it does, {_WAIVER}."
        )
        if old.inputs:
            return Finding(spot.path, self._line(spot), "not-checked", message, is_advice=True)
        return Finding(spot.path, self._line(spot), "history-break", message)

    def _line(self, spot: Spot) -> int:
        return line_of(self._scope.project.text(spot.path), *spot.words)


def _successor(old: Identity, added: Sequence[Identity]) -> Identity | None:
    """The new snapshot that is the old one under another name."""
    same_table = [new for new in added if new.aspects["table"] == old.aspects["table"]]
    same_file = [new for new in added if old.path and new.path == old.path]
    same_inputs = [new for new in added if old.inputs and new.inputs == old.inputs]
    return next(iter(same_table + same_file + same_inputs), None)


def _named_tables(scope: Scope, old: Node | None, new: Node | None) -> tuple[set[str], set[str]] | None:
    """The tables that the SQL names by itself, before and now, if it changed. None if it cannot be parsed."""
    if not old or not new:
        return set(), set()
    if old.rendering.problem or new.rendering.problem:
        return (set(), set()) if _is_same_code(scope, old, new) else None
    if old.rendering.sql.split() == new.rendering.sql.split():
        return set(), set()
    from project_tools.project.named_tables import named_tables  # sqlglot is slow to import.

    was, now = named_tables(old.rendering), named_tables(new.rendering)
    return None if was is None or now is None else (was, now)


def _is_same_code(scope: Scope, old: Node, new: Node) -> bool:
    """Whether its file means the same, and so do the project's macros that it calls."""
    was = read_or_none(old.path, scope.before.content(old.path))
    now = read_or_none(new.path, scope.project.content(new.path))
    if not was or not now or was.meaning != now.meaning:
        return False
    try:
        return not edited_macros(scope, now.called)
    except FileError:  # What cannot be read counts as changed.
        return False
