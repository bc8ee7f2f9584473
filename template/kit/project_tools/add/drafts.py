"""The changes that a command wants to make to the team's YAML files."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from project_tools.errors import FileError
from project_tools.project.files import Project
from project_tools.yaml_text import spliced, unshared, without_entries

Entry = dict[str, Any]
_REMOVED = "\0removed"
_DOC_CALL = re.compile(r"""\s*\{\{\s*doc\(\s*['"](\w+)['"]\s*\)\s*\}\}\s*""")


class CannotEdit(FileError):
    """A change that was not made, because it would also change something else."""


def place(path: Path, line: int) -> str:
    return f"{os.path.relpath(path)}:{line}"


def doc_name(description: object) -> str | None:
    """The block's name, if the description is only a call of doc()."""
    return found[1] if (found := _DOC_CALL.fullmatch(str(description))) else None


def remove(column: Entry) -> None:
    """Marks a column's entry to leave its list. One that holds the team's words or tests becomes a comment."""
    column[_REMOVED] = True


def is_removed(column: Entry) -> bool:
    return _REMOVED in column


class Drafts:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._files: dict[Path, _Draft] = {}

    def content(self, path: Path) -> Entry:
        """A file's mapping, to be changed in place. Its lists may only grow at their ends."""
        if path not in self._files:
            is_there = self._project.has(path)
            self._files[path] = (
                _Draft(self._project.text(path), self._project.yaml(path)) if is_there else _Draft("", {})
            )
        return self._files[path].new

    @contextmanager
    def editing(self, path: Path, entry: Entry) -> Iterator[None]:
        """Raises CannotEdit, with the entry as it was, if the change does not fit the way that the file is written."""
        before = unshared(entry)
        yield
        if entry != before and (obstacle := self._files[path].obstacle(entry)):
            entry.clear()
            entry.update(before)
            self._files[path].forget_places()
            node, problem = obstacle
            raise CannotEdit(path, f"{place(path, node.start_mark.line + 1)} {problem}", node.start_mark.line + 1)

    def place_of(self, path: Path, entry: Entry) -> str:
        return place(path, self._files[path].line(entry))

    def changed_files(self) -> dict[Path, str]:
        return {path: draft.text(path) for path, draft in self._files.items() if draft.old != draft.new}


class _Draft:
    def __init__(self, text: str, old: Entry) -> None:
        self._text, self.old = text, old
        self.new: Entry = unshared(old)
        self._places: dict[int, tuple[Any, Entry, Any]] = {}

    def text(self, path: Path) -> str:
        removed: list[tuple[tuple[str | int, ...], bool]] = []
        text = spliced(path, self._text, self.old, _unmarked(self.new, (), removed))
        return without_entries(text, removed) if removed else text

    def line(self, entry: Entry) -> int:
        found = self._place(entry)
        return found[0].start_mark.line + 1 if found else 1

    def obstacle(self, entry: Entry) -> tuple[Any, str] | None:
        if not (found := self._place(entry)):
            return None
        node, old, shared_parent = found
        return (shared_parent, _SHARED) if shared_parent else self._obstacle(node, old, entry)

    def forget_places(self) -> None:
        self._places = {}

    def _obstacle(self, node: Any, old: Any, new: Any) -> tuple[Any, str] | None:
        if old == new:
            return None
        if id(node) in self._shared:
            return node, _SHARED
        inner: list[tuple[Any, Any, Any]] = []
        if isinstance(old, dict) and isinstance(new, dict):
            children = {key.value: child for key, child in node.value}
            changed = [key for key in old if old[key] != new.get(key)]
            if any(key not in children for key in changed):  # The key comes from `<<`.
                return node, _SHARED
            inner = [(children[key], old[key], new.get(key)) for key in changed]
        elif old and isinstance(old, list) and isinstance(new, list):
            if len(new) > len(old) and id(node.value[-1]) in self._shared:
                return node, _SHARED
            if node.flow_style and any(isinstance(item, dict) and is_removed(item) for item in new):
                return node, "is a list in [ ]. Write it with one entry below the other, or make the change by hand."
            inner = list(zip(node.value, old, new, strict=False))
        return next(filter(None, (self._obstacle(*child) for child in inner)), None)

    def _place(self, entry: Entry) -> tuple[Any, Entry, Any] | None:
        """The entry's node, its old content, and any shared node around it. None for an entry that is new."""
        if self.old and not self._places:
            self._note_places(self._root, self.old, self.new, None)
        return self._places.get(id(entry))

    def _note_places(self, node: Any, old: Entry, new: Entry, shared_parent: Any) -> None:
        self._places[id(new)] = node, old, shared_parent
        for key, child in node.value:
            if key.value in ("sources", "tables", "models", "snapshots") and isinstance(old[key.value], list):
                shared = shared_parent or next((n for n in (node, child) if id(n) in self._shared), None)
                for item in zip(child.value, old[key.value], new[key.value], strict=False):
                    self._note_places(*item, shared)

    @cached_property
    def _root(self) -> Any:
        return yaml.compose(self._text.removeprefix("\ufeff"), yaml.CSafeLoader)

    @cached_property
    def _shared(self) -> set[int]:
        """The nodes that stand in more than one place."""
        counts, waiting = Counter[int](), [self._root] if "&" in self._text else []
        while waiting:
            counts[id(node := waiting.pop())] += 1
            if counts[id(node)] == 1 and not isinstance(node, yaml.ScalarNode):
                waiting += [item[1] if isinstance(item, tuple) else item for item in node.value]
        return {node_id for node_id, count in counts.items() if count > 1}


_SHARED = "is shared through & and *. Write it out in each place, or make the change by hand."


def _unmarked(content: Any, keys: tuple[str | int, ...], removed: list[tuple[tuple[str | int, ...], bool]]) -> Any:
    """A copy without the marks. `removed` gathers the keys that lead to each, and whether it stays as a comment."""
    if isinstance(content, list):
        return [_unmarked(item, (*keys, at), removed) for at, item in enumerate(content)]
    if not isinstance(content, dict):
        return content
    if is_removed(content):
        own = content.keys() - {_REMOVED, "name", "data_type", "quote"}
        removed.append((keys, bool(own - {"description"} if doc_name(content.get("description")) else own)))
    return {key: _unmarked(value, (*keys, key), removed) for key, value in content.items() if key != _REMOVED}
