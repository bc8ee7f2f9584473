"""Jinja as dbt speaks it."""

import re
from pathlib import Path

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
    try:
        # JINJA.parse would walk the tree once more, to tie it to the environment. Only rendering needs that.
        return nodes.Template(Parser(JINJA, text.removeprefix("\ufeff")).subparse())
    except TemplateSyntaxError as error:
        raise FileError(path, f"has a Jinja syntax error: {error.message} Mend it here.", error.lineno) from error


def as_string(text: str, quote: str = "'") -> str:
    """A Jinja string whose value is this text."""
    return quote + text.replace("\\", "\\\\").replace(quote, "\\" + quote) + quote


def as_output(text: str) -> str:
    """A template that renders as this text."""
    return re.sub(r"\{(?=[{%#])", '{{ "{" }}', text)
