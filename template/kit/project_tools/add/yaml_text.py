"""Adds to a YAML file by inserting text, so that every line that the team wrote stays as it is."""

import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

import yaml

from project_tools.errors import FileError


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: object) -> bool:
        return True

    def choose_scalar_style(self) -> str:
        # Escapes keep a value on one line, whatever it holds.
        return super().choose_scalar_style() if getattr(self.event, "value", "").isprintable() else '"'


def dump(content: object, *, flow: bool = False) -> str:
    return yaml.dump(content, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=2**30, default_flow_style=flow)


def unshared(content: Any) -> Any:
    """A copy in which no part is an alias of another."""
    if isinstance(content, dict):
        return {key: unshared(value) for key, value in content.items()}
    return list(map(unshared, content)) if isinstance(content, list) else content


def extended(path: Path, text: str, old: dict[str, Any], new: dict[str, Any]) -> str:
    """`text`, which holds `old`, made to hold `new`: the same with keys and entries added, and empty values filled."""
    body = text.removeprefix("\ufeff")
    line_end = "\r\n" if "\r\n" in body else "\n"
    if body and not body.endswith("\n"):
        body += line_end
    edits = _Editor(body).edits(yaml.compose(body, yaml.CSafeLoader), old, new) if old else [(len(body), 0, dump(new))]
    pieces, done = ["\ufeff" if text.startswith("\ufeff") else ""], 0
    for start, removed, inserted in sorted(edits, key=lambda edit: edit[0]):
        pieces += [body[done:start], inserted.replace("\n", line_end)]
        done = start + removed
    result = "".join(pieces) + body[done:]
    try:
        if yaml.load(result, yaml.CSafeLoader) == new:
            return result
    except yaml.YAMLError:
        pass
    raise FileError(
        path, "cannot be added to safely. Write out the lists that it shares through & and *, and try again."
    )


class _Editor:
    """An edit is a position, the number of characters that it removes, and the text that it inserts."""

    def __init__(self, text: str) -> None:
        self._lines = re.findall("[^\r\n\x85\u2028\u2029]*(?:\r\n|[\r\n\x85\u2028\u2029]|$)", text)
        self._line_starts = [0, *accumulate(map(len, self._lines))]

    def edits(self, node: Any, old: Any, new: Any) -> Iterator[tuple[int, int, str]]:
        added: Any
        if isinstance(old, list):
            for child, was, now in zip(node.value, old, new, strict=False):
                if was != now:
                    yield from self.edits(child, was, now)
            added = new[len(old) :]
        else:
            for key, child in node.value:
                if (was := old.get(key.value)) != (now := new.get(key.value)):
                    yield from self.edits(child, was, now) if was else self._fill(node, key, child, now)
            added = {key: value for key, value in new.items() if key not in old}
        if added and node.flow_style:
            last = node.value[-1] if isinstance(old, list) else node.value[-1][1]
            yield self._at(last.end_mark), 0, ", " + dump(added, flow=True).strip()[1:-1]
        elif added:
            first = node if isinstance(old, list) else node.value[0][0]
            yield self._after(node), 0, _indented(dump(added), first.start_mark.column)

    def _fill(self, parent: Any, key: Any, empty: Any, value: Any) -> Iterator[tuple[int, int, str]]:
        start = self._at(key.end_mark)
        removed = self._at(empty.end_mark) - start
        if isinstance(value, list) and not parent.flow_style:
            yield start, removed, ":"
            yield self._after(empty), 0, _indented(dump(value), key.start_mark.column + 2)
        else:
            yield start, removed, ": " + dump([value], flow=True).strip()[1:-1]

    def _at(self, mark: Any) -> int:
        return int(self._line_starts[mark.line] + mark.column)

    def _after(self, node: Any) -> int:
        """The start of the line after a node's last, and so before any comment on what follows."""
        line = self._last_line(node)
        while not self._lines[line].strip():
            line -= 1
        return int(self._line_starts[line + 1])

    def _last_line(self, node: Any) -> int:
        if isinstance(node, yaml.ScalarNode) or node.flow_style:
            return int(node.end_mark.line - (node.end_mark.column == 0))
        last = node.value[-1]
        return max(map(self._last_line, last if isinstance(last, tuple) else [last]))


def _indented(text: str, columns: int) -> str:
    return re.sub("(?m)^(?=.)", " " * columns, text)
