"""Changes a YAML file by splicing its text, so that the team's comments and layout stay as they are."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from project_tools.errors import FileError
from project_tools.project.entries import section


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


def spliced(path: Path, text: str, old: dict[str, Any], new: dict[str, Any]) -> str:
    """`text`, which holds `old`, made to hold `new`.

    Keys may be added and values replaced. A list may gain entries at its start or end, or lose some.
    """
    body = text.removeprefix("\ufeff")
    line_end = "\r\n" if "\r\n" in body else "\n"
    if body and not body.endswith("\n"):
        body += line_end
    if old:
        edits = list(_Editor(body).mapping(yaml.compose(body, yaml.CSafeLoader), old, new))
    else:
        edits = [_Edit(len(body), len(body), dump(new))]
    pieces, done = ["\ufeff" if text.startswith("\ufeff") else ""], 0
    for edit in sorted(edits, key=lambda edit: edit.start):
        pieces += [body[done : edit.start], edit.text.replace("\n", line_end)]
        done = edit.end
    result = "".join(pieces) + body[done:]
    try:
        if yaml.load(result, yaml.CSafeLoader) == new:
            return result
    except yaml.YAMLError:
        pass
    raise FileError(
        path, "cannot be changed safely. Write out the lists that it shares through & and *, and try again."
    )


def without_entries(text: str, entries: Iterable[tuple[Sequence[str | int], bool]]) -> str:
    """`text` without some entries of its block lists. Each is given by its keys, and whether it stays as a comment."""
    body = text.removeprefix("\ufeff")
    root, editor = yaml.compose(body, yaml.CSafeLoader), _Editor(body)
    edits = []
    for keys, stays in entries:
        node: Any = root
        for key in keys:
            node = node.value[key] if isinstance(key, int) else next(v for k, v in node.value if k.value == key)
        edits.append(editor.removed(node, as_comment=stays))
    result = body
    for edit in sorted(edits, reverse=True):
        result = result[: edit.start] + edit.text + result[edit.end :]
    return text.removesuffix(body) + result


class _Edit(NamedTuple):
    """The characters from `start` up to `end` become `text`."""

    start: int
    end: int
    text: str


class _Editor:
    """Each method that takes a node of PyYAML's yields the edits that turn its `old` value into `new`."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._lines = re.findall("[^\r\n\x85\u2028\u2029]*(?:\r\n|[\r\n\x85\u2028\u2029]|$)", text)
        self._line_starts = [0, *accumulate(map(len, self._lines))]

    def mapping(self, node: Any, old: dict[str, Any], new: dict[str, Any]) -> Iterator[_Edit]:
        for key, child in node.value:
            was, now = old.get(key.value), new.get(key.value)
            if was == now:
                continue
            if was and isinstance(was, dict) and was.keys() <= section(now).keys():
                yield from self.mapping(child, was, section(now))
            elif was and isinstance(was, list) and now and _can_keep_entries(child, was, now):
                yield from self._list(child, was, now)
            else:
                yield from self._replaced(node, key, child, now)
        if added := {key: value for key, value in new.items() if key not in old}:
            yield self._appended(node, added, first=node.value[0][0], last=node.value[-1][1])

    def removed(self, node: Any, *, as_comment: bool) -> _Edit:
        """An entry that holds a comment always stays as one."""
        line = node.start_mark.line
        while not self._lines[line].lstrip().startswith("-"):
            line -= 1
        start, end = self._line_starts[line], self._after(node)
        lines = self._text[start:end]
        if not as_comment and "#" not in lines:
            return _Edit(start, end, "")
        return _Edit(start, end, re.sub(rf"(?m)^ {{0,{lines.index('-')}}}+(?=[^\r\n])", r"\g<0># ", lines))

    def _list(self, node: Any, old: list[Any], new: list[Any]) -> Iterator[_Edit]:
        if len(new) < len(old):
            for child, was in zip(node.value, old, strict=True):
                if was not in new:
                    yield _Edit(self._line_starts[child.start_mark.line], self._after(child), "")
        elif new[: len(old)] != old and new[-len(old) :] == old:
            yield self._prepended(node, new[: -len(old)])
        else:
            for child, was, now in zip(node.value, old, new, strict=False):
                if was != now:
                    yield from self.mapping(child, was, now)
            if added := new[len(old) :]:
                yield self._appended(node, added, first=node, last=node.value[-1])

    def _appended(self, node: Any, added: object, first: Any, last: Any) -> _Edit:
        if node.flow_style:
            at = self._at(last.end_mark)
            return _Edit(at, at, f", {_without_brackets(added)}")
        return _Edit(self._after(node), self._after(node), _indented(dump(added), first.start_mark.column))

    def _prepended(self, node: Any, added: list[Any]) -> _Edit:
        if node.flow_style:
            at = self._at(node.value[0].start_mark)
            return _Edit(at, at, f"{_without_brackets(added)}, ")
        at = self._line_starts[node.start_mark.line]
        return _Edit(at, at, _indented(dump(added), node.start_mark.column))

    def _replaced(self, parent: Any, key: Any, node: Any, value: Any) -> Iterator[_Edit]:
        is_block = not isinstance(node, yaml.ScalarNode) and not node.flow_style
        end = len(self._text[: self._after(node) if is_block else self._at(node.end_mark)].rstrip("\r\n"))
        if value and isinstance(value, list) and not parent.flow_style:
            # The list goes below, so that a comment beside the key or the old value stays.
            yield _Edit(len(self._text[: self._at(node.start_mark)].rstrip(" ")), end, "")
            yield _Edit(self._after(node), self._after(node), _indented(dump(value), key.start_mark.column + 2))
        else:
            yield _Edit(self._at(key.end_mark), end, f": {_without_brackets([value])}")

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


def _can_keep_entries(node: Any, old: list[Any], new: list[Any]) -> bool:
    if len(new) < len(old):
        return not node.flow_style and all(entry in old for entry in new)
    return new[-len(old) :] == old or all(
        was == now or isinstance(was, dict) for was, now in zip(old, new, strict=False)
    )


def _without_brackets(entries: object) -> str:
    """A list or a mapping on one line, ready to stand inside another."""
    return dump(entries, flow=True).strip()[1:-1]


def _indented(text: str, columns: int) -> str:
    return re.sub("(?m)^(?=.)", " " * columns, text)
