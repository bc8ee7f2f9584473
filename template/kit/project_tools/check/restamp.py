"""Rewrites the two stamp arguments of a model, and no other character."""

from collections.abc import Iterator, Mapping, Sequence

from project_tools.dbt_jinja import Token, as_string, tokens
from project_tools.project.sql_file import AUDIT_ARGUMENTS, SqlFile


def restamped(model: SqlFile, text: str, stamp: Mapping[str, str]) -> str:
    live_lines = {call.lineno for call in model.audit_calls}
    words = list(tokens(text))
    edits = []
    for at, (name, opening) in enumerate(zip(words, words[1:], strict=False)):
        if (name.kind, name.text, opening.text) == ("name", "dbt_audit", "(") and opening.line in live_lines:
            for argument, value in _arguments(words[at + 2 :]):
                if argument in stamp and value and all(token.kind == "string" for token in value):
                    end = value[-1].start + len(value[-1].text)
                    edits.append((value[0].start, end, as_string(stamp[argument], quote=value[0].text[0])))
    for start, end, replacement in reversed(edits):
        text = text[:start] + replacement + text[end:]
    return text


def _arguments(words: Sequence[Token]) -> Iterator[tuple[str, list[Token]]]:
    """Each argument's name and value, from the tokens after a call's opening parenthesis."""
    positional = iter(AUDIT_ARGUMENTS)
    depth, argument = 0, list[Token]()
    for token in words:
        if depth == 0 and token.text in (",", ")"):
            is_keyword = len(argument) > 2 and argument[1].text == "="
            yield (argument[0].text, argument[2:]) if is_keyword else (next(positional, ""), argument)
            if token.text == ")":
                return
            argument = []
        else:
            depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
            argument.append(token)
