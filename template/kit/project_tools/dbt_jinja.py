"""Jinja as dbt speaks it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from jinja2 import TemplateSyntaxError, nodes
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.sandbox import SandboxedEnvironment

from project_tools.errors import FileError


class _SnapshotTag(Extension):
    tags = {"snapshot"}

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        name = parser.stream.expect("name").value
        return nodes.Block(name, parser.parse_statements(("name:endsnapshot",), True), False, False, lineno=line)


JINJA = SandboxedEnvironment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols", _SnapshotTag])
JINJA.filters.update(dict.fromkeys(["as_bool", "as_native", "as_number", "as_text"], lambda value: value))


def parse(path: Path, text: str) -> nodes.Template:
    if "<<<<<<< " in text and (marker := re.search(r"(?ms)^<{7} .*^>{7} ", text)):
        raise FileError(
            path, "has git's conflict markers. Resolve the conflict.", text.count("\n", 0, marker.start()) + 1
        )
    try:
        # JINJA.parse would walk the tree once more, to tie it to the environment. Only rendering needs that.
        return nodes.Template(Parser(JINJA, text.removeprefix("\ufeff")).subparse())
    except TemplateSyntaxError as error:
        raise _unreadable(path, error) from error


def _unreadable(path: Path, error: TemplateSyntaxError) -> FileError:
    return FileError(path, f"has a Jinja syntax error: {error.message} Fix it on this line.", error.lineno)


class Token(NamedTuple):
    line: int
    kind: str
    text: str
    start: int


def tokens(text: str) -> Iterator[Token]:
    # Jinja's lexer shortens CRLF, and gives no positions. A space in place of the CR keeps them all.
    padded = re.sub("\r\n?", lambda end: "\n".rjust(len(end[0])), text)
    position = 0
    for line, kind, value in JINJA.lex(padded):
        position = padded.index(value, position)
        if kind != "whitespace":
            yield Token(line, kind, value, position)
        position += len(value)


@dataclass
class Macro:
    """`text` is its definition, which starts at `start` in its file."""

    path: Path
    start: int
    text: str

    @cached_property
    def tree(self) -> nodes.Macro:
        return next(parse(self.path, self.text).find_all(nodes.Macro))


def macros_in(path: Path, text: str) -> dict[str, Macro]:
    """A file's macros. The file may also hold blocks that only dbt can parse."""
    try:
        words = list(tokens(text))
    except TemplateSyntaxError as error:
        raise _unreadable(path, error) from error
    macros, opened = {}, list[tuple[str, int]]()
    for begin, keyword, after in zip(words, words[1:], words[2:], strict=False):
        if (begin.kind, keyword.text) == ("block_begin", "macro"):
            opened.append((after.text, begin.start))
        elif (begin.kind, keyword.text) == ("block_begin", "endmacro") and opened:
            name, start = opened.pop()
            if not opened:
                macros[name] = Macro(path, start, text[start : after.start + len(after.text.rstrip())])
    return macros


def called(tree: nodes.Node) -> set[str]:
    """The macros that a piece of Jinja calls, without their packages."""
    callees = (call.node for call in tree.find_all(nodes.Call))
    return {getattr(callee, "attr", None) or getattr(callee, "name", "") for callee in callees}


def as_string(text: str, quote: str = "'") -> str:
    """A Jinja string whose value is this text."""
    return quote + text.replace("\\", "\\\\").replace(quote, "\\" + quote) + quote


def as_output(text: str) -> str:
    """A template that renders as this text."""
    return re.sub(r"\{(?=[{%#])", '{{ "{" }}', text)
