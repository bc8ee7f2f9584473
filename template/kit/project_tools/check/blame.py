"""Finds the line that caused a history break. dbt's manifest says what changed, but not where."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from project_tools.check.identity import Identity
from project_tools.check.scope import Scope
from project_tools.errors import FileError
from project_tools.names import on_disk
from project_tools.project.configs import Node
from project_tools.project.sql_file import SqlFile

_NAMING_MACROS = [
    f"{prefix}generate_{part}_name"
    for prefix in ("", "bigquery__", "default__")
    for part in ("database", "schema", "alias")
]


class Spot(NamedTuple):
    """A file, and the words that lead to a line in it."""

    path: Path
    words: tuple[str, ...] = ()


class Blame:
    def __init__(self, scope: Scope) -> None:
        assert scope.change
        self._scope, self._changed = scope, scope.change.whole.after
        self._all_snapshots = Spot(scope.project.root / "dbt_project.yml", ("snapshots",))

    def own_file(self, snapshot: Identity) -> Spot:
        if not snapshot.path:
            return self._all_snapshots
        return Spot(self._scope.project.root / on_disk(snapshot.path), (snapshot.name,))

    def removal(self, snapshot: Identity) -> Spot:
        ignore_file = self._scope.project.root / ".dbtignore"
        is_hidden = self._changed.get(ignore_file) and self.own_file(snapshot).path.exists()
        return Spot(ignore_file) if is_hidden else self._all_snapshots

    def setting(self, old: Node | None, new: Node | None, keys: Iterable[str]) -> Spot | None:
        """The edited file that has the last word on one of these settings, if that changed."""
        if not old or not new:
            return None
        changed = [key for key in keys if old.value(key) != new.value(key)]
        settings = [snapshot.settings[key] for snapshot in (new, old) for key in changed if key in snapshot.settings]
        setting = max(settings, key=lambda setting: setting.rank, default=None)
        return Spot(setting.path, setting.words) if setting and self._changed.get(setting.path) else None

    @cached_property
    def naming(self) -> Spot | None:
        """An edit to the team's generate_schema_name or a relative of it, or else to a var that those may read."""
        before, project = self._scope.before, self._scope.project
        # The break is reported either way. Without this, it is reported in the snapshot's own file.
        with suppress(FileError):
            for name in edited_macros(self._scope, _NAMING_MACROS):
                macro = project.macro(name)
                return Spot(macro.path, (f"macro {name}",)) if macro else self._all_snapshots
            changed_vars = [name for name, value in project.vars.items() if before.vars.get(name) != value]
            if changed_vars and any(map(project.macro, _NAMING_MACROS)):
                return Spot(project.vars_path, ("vars", changed_vars[0]))
        return None


def edited_macros(scope: Scope, names: Iterable[str]) -> list[str]:
    """Of these macros and those that they call, the ones that differ in more than comments and layout."""
    was, now = (
        {(name, SqlFile(macro.path, macro.text).meaning) for name, macro in side.macros_reached(names).items()}
        for side in (scope.before, scope.project)
    )
    return sorted({name for name, _ in was ^ now})
