"""Notices saved files. An event is only a reason to look, so it does not matter how an editor or git writes."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import watchfiles

from project_tools.project.files import Project

_KINDS = ("function", "macro", "model", "seed", "snapshot", "test")
_SUFFIXES = (".csv", ".jinja", ".js", ".md", ".py", ".sql", ".tsv", ".txt", ".yaml", ".yml")
_SETTINGS = (".dbtignore", "dbt_project.yml", "profiles.yml", "selectors.yml", "vars.yml")
Marks = dict[Path, tuple[int, ...]]


class Saves:
    def __init__(self, root: Path) -> None:
        self._root, self._folders, self._seen = root, list[Path](), Marks()
        self._settings = [root / name for name in _SETTINGS]

    def follow(self, project: Project) -> None:
        """dbt_project.yml says which folders matter."""
        # The folder of a `local:` package is a link. It may hold this project, so only the package's own paths count.
        linked = [Project(package.root.resolve()) for package in project.packages if package.root.is_symlink()]
        named = {folder for each in [project, *linked] for kind in _KINDS for folder in each.folders(kind)}
        folders = sorted(named | {self._root / "samples", self._root / "dbt_packages"})
        settings = [self._root / name for name in _SETTINGS] + [each.root / "dbt_project.yml" for each in linked]
        new = [*_files(set(folders) - set(self._folders)), *set(settings) - set(self._settings)]
        self._folders, self._settings, self._seen = folders, settings, self._seen | _marks(new)

    def take(self) -> set[Path]:
        """The files that were saved, added or removed since the last call."""
        before, self._seen = self._seen, self._look()
        return {path for path, _ in before.items() ^ self._seen.items()}

    def has_more(self) -> bool:
        return self._look() != self._seen

    def ticks(self) -> Iterator[bool]:
        """Yields several times a second: True if it is worth looking."""
        while True:
            # The root is polled. Watching it would take in .venv, and a folder that git replaces needs a new watch.
            outline = self._outline()
            folders = [folder for folder in self._folders if folder in outline] or [self._root / "dbt_project.yml"]
            events = watchfiles.watch(*folders, watch_filter=None, step=20, rust_timeout=100, yield_on_timeout=True)
            try:
                with closing(events):
                    for count, changes in enumerate(events):
                        yield bool(changes) or count == 0
                        if self._outline() != outline:
                            break
            except FileNotFoundError:  # It went before the watch began. The next one leaves it out.
                time.sleep(0.1)
            yield True

    def _outline(self) -> Marks:
        return _marks([*self._folders, *self._settings])

    def _look(self) -> Marks:
        return _marks([*_files(self._folders), *self._settings])


def _files(folders: Iterable[Path]) -> Iterator[Path]:
    for top, _, names in (step for folder in folders for step in os.walk(folder)):
        yield from (Path(top, name) for name in names if name.lower().endswith(_SUFFIXES) and name[0] not in ".#~")


def _marks(paths: Iterable[Path]) -> Marks:
    marks = Marks()
    for path in paths:
        try:
            status = path.stat()
        except (FileNotFoundError, PermissionError):  # On Windows, a file that is being deleted gives the second.
            continue
        marks[path] = status.st_mtime_ns, status.st_size, status.st_ino
    return marks
