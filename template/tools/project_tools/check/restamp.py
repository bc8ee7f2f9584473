"""Rewrites the two stamp arguments of a model, and no other character."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from project_tools.check.sql import AUDIT_ARGUMENTS, SqlFile
from project_tools.dbt_jinja import JINJA, as_string


class _Token(NamedTuple):
    line: int
    kind: str
    text: str
    start: int


def restamped(model: SqlFile, text: str, stamp: Mapping[str, str]) -> str:
    live_lines = {call.lineno for call in model.audit_calls}
    tokens = list(_tokens(text))
    edits = []
    for at, (name, opening) in enumerate(zip(tokens, tokens[1:], strict=False)):
        if (name.kind, name.text, opening.text) == ("name", "dbt_audit", "(") and opening.line in live_lines:
            for argument, value in _arguments(tokens[at + 2 :]):
                if argument in stamp and value and all(token.kind == "string" for token in value):
                    end = value[-1].start + len(value[-1].text)
                    edits.append((value[0].start, end, as_string(stamp[argument], quote=value[0].text[0])))
    for start, end, replacement in reversed(edits):
        text = text[:start] + replacement + text[end:]
    return text


def _tokens(text: str) -> Iterator[_Token]:
    # Jinja's lexer shortens CRLF, and gives no positions. A space in place of the CR keeps them all.
    padded = re.sub("\r\n?", lambda end: "\n".rjust(len(end[0])), text)
    position = 0
    for line, kind, value in JINJA.lex(padded):
        position = padded.index(value, position)
        if kind != "whitespace":
            yield _Token(line, kind, value, position)
        position += len(value)


def _arguments(tokens: Sequence[_Token]) -> Iterator[tuple[str, list[_Token]]]:
    """Each argument's name and value, from the tokens after a call's opening parenthesis."""
    positional = iter(AUDIT_ARGUMENTS)
    depth, argument = 0, list[_Token]()
    for token in tokens:
        if depth == 0 and token.text in (",", ")"):
            is_keyword = len(argument) > 2 and argument[1].text == "="
            yield (argument[0].text, argument[2:]) if is_keyword else (next(positional, ""), argument)
            if token.text == ")":
                return
            argument = []
        else:
            depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
            argument.append(token)
