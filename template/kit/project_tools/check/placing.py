"""What a change does to snapshots through the team's naming macros."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from project_tools.check.scope import Scope
from project_tools.dbt_jinja import Macro
from project_tools.project.configs import Node
from project_tools.project.naming import Naming
from project_tools.project.sql_file import SqlFile

Place = tuple[str, str, str]
# A file, and the words that lead to a line in it.
Spot = tuple[Path, tuple[str, ...]]


class Move(NamedTuple):
    """Where a snapshot was and is. `changed` names what the naming macros read that differs, and `spot` is where."""

    was: Place
    now: Place
    is_known: bool
    changed: list[str]
    spot: Spot | None


class Placing:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._before, self.naming = Naming(scope.before), Naming(scope.project)
        self.problem = self.naming.problem or self._before.problem
        self.edited_macros = {} if self.problem else dict(self._edited_macros())

    def move(self, old: Node, new: Node) -> Move:
        """Where the macros cannot be followed, dbt's own naming stands in, so that a changed setting still shows."""
        if self.problem or self.edited_macros or not self.naming.macros:
            return Move(old.place, new.place, True, [], None)
        read_before, read_now = self._before.inputs(old), self.naming.inputs(new)
        changed = sorted({key for key, _ in read_before.items() ^ read_now.items()})
        names = [key.removeprefix("var ") for key in changed if key.startswith("var ")]
        spot = (self._scope.project.vars_path, ("vars", names[0])) if names else None
        if (was := self._before.place(old)) and (now := self.naming.place(new)):
            return Move(was, now, True, changed, spot)
        return Move(old.place, new.place, False, changed, spot)

    def _edited_macros(self) -> Iterator[tuple[Path, str]]:
        """Each file in which one was changed. These also place the snapshots of packages, which are not read."""
        project = self._scope.project
        for name in edited(self._before.macros, self.naming.macros):
            path = (self.naming.macros.get(name) or self._before.macros[name]).path
            yield (path if project.has(path) else project.root / "dbt_project.yml"), name


def edited(before: Mapping[str, Macro], after: Mapping[str, Macro]) -> list[str]:
    """The macros that were added or removed, or differ in more than comments and layout."""
    was, now = ({(name, SqlFile(m.path, m.text).meaning) for name, m in side.items()} for side in (before, after))
    return sorted({name for name, _ in was ^ now})
