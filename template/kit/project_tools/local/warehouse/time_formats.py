"""The C library in this build of the evaluator lacks some format elements. It gives a wrong value, and no error."""

import re
from collections.abc import Iterator

from project_tools.local.warehouse.errors import Unsupported
from project_tools.local.warehouse.syntax import Node, Span

PROBLEM = "the evaluator lacks an element of the time format"
_MISSING_ELEMENTS = {"format": "klP^#", "parse": "Fku"}
_TIME_FUNCTION = re.compile("(format|parse)_(date|datetime|time|timestamp)")
# The bodies of SQL functions, by name. Each returns its argument `pattern`, or fails if that has a missing element.
CHECKS = {
    f"dbt_local_{verb}_pattern": (
        f"if(regexp_contains(pattern, r'(^|[^%])(%%)*%[{elements}]'), error('{PROBLEM} ' || pattern), pattern)"
    )
    for verb, elements in _MISSING_ELEMENTS.items()
}


def checks_to_insert(statement: Node) -> dict[Span, str]:
    """Refuses a literal format with a missing element. Any other format is wrapped, to be checked on each row."""
    insertions = {}
    for verb, call in _calls(statement):
        pattern = call.arguments[0]
        if pattern.kind == "StringLiteral":
            for element in re.findall("%(.)", pattern.string_value):
                if element in _MISSING_ELEMENTS[verb]:
                    raise Unsupported(f"{call.function} with %{element}")
        elif pattern.kind != "NullLiteral":
            start, end = pattern.span
            insertions[start, start] = f"dbt_local_{verb}_pattern("
            insertions[end, end] = ")"
    return insertions


def _calls(statement: Node) -> Iterator[tuple[str, Node]]:
    for call in statement.find("FunctionCall"):
        if (found := _TIME_FUNCTION.fullmatch(call.function.parts[-1].lower())) and call.arguments:
            yield found[1], call
