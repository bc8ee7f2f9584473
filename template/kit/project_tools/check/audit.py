"""The rules about a model's dbt_audit call."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from jinja2 import nodes

from project_tools.check.findings import Finding
from project_tools.project.sql_file import AUDIT_ARGUMENTS, SqlFile, audit_arguments, is_author, literal


def parse_date(text: str | None) -> date | None:
    """A date as the macro reads it."""
    if parts := re.fullmatch("([1-9][0-9]{3})[-/]([0-9]{1,2})[-/]([0-9]{1,2})", text or ""):
        with suppress(ValueError):
            return date(*map(int, parts.groups()))
    return None


def check_audit(model: SqlFile, today: date) -> Iterator[Finding]:
    if not model.audit_calls and not model.is_history:
        call = ", ".join(f'{name}="..."' for name in AUDIT_ARGUMENTS)
        fix = f"End it with {{{{ dbt_audit({call}) }}}}, or list its folder under exempt in pyproject.toml."
        yield Finding(model.path, 1, "missing-audit", f"No dbt_audit call reaches this model's SQL. {fix}")
    for audit_call in model.audit_calls:
        for rule, faults in [
            ("bad-argument", _argument_faults(audit_call)),
            ("bad-date", _date_faults(audit_arguments(audit_call), today)),
            ("unknown-cte", _cte_faults(audit_arguments(audit_call), model)),
        ]:
            yield from (Finding(model.path, node.lineno, rule, message) for node, message in faults)


def _argument_faults(call: nodes.Call) -> Iterator[tuple[nodes.Node, str]]:
    expected = ", ".join(AUDIT_ARGUMENTS)
    arguments = audit_arguments(call)
    if call.dyn_args or call.dyn_kwargs:
        yield call, f"Arguments passed with * or ** cannot be checked. Write each in quotes: {expected}."
    elif missing := [name for name in AUDIT_ARGUMENTS if name not in arguments]:
        yield call, f"dbt_audit lacks {', '.join(missing)}. Pass all of: {expected}."
    if len(arguments) < len(call.args) + len(call.kwargs):
        yield call, f"dbt_audit has an argument too many, or one twice. Pass each of these once: {expected}."
    for name, value in arguments.items():
        if name not in AUDIT_ARGUMENTS:
            yield value, f"dbt_audit has no argument {name}. It takes: {expected}."
        elif literal(value) is None:
            yield value, f'{name} is not plain text. Write its value in quotes: {name}="..."'
        elif name.endswith("_by") and not is_author(literal(value)):
            yield value, f"{name} is {literal(value)!r}, which names nobody. Name a person or a team."


def _date_faults(arguments: dict[str, nodes.Expr], today: date) -> Iterator[tuple[nodes.Node, str]]:
    days = {}
    for name in ("created_date", "updated_date"):
        if (text := literal(arguments.get(name))) is None:
            continue
        if (day := parse_date(text)) is None:
            yield arguments[name], f"{name} {text!r} is not a date. Write year, month and day, such as {today}."
        elif day > today:
            yield arguments[name], f"{name} {text!r} is in the future. Use {today} or earlier."
        else:
            days[name] = day
    if len(days) == 2 and days["updated_date"] < days["created_date"]:
        message = "updated_date {updated_date} is before created_date {created_date}. Correct the one that is wrong."
        yield arguments["updated_date"], message.format_map(days)


def _cte_faults(arguments: dict[str, nodes.Expr], model: SqlFile) -> Iterator[tuple[nodes.Node, str]]:
    cte_ref = literal(arguments.get("cte_ref"))
    if cte_ref is None or model.cte_names is None:
        return
    # An alias may follow the name.
    name = re.match(r"\s*(`[^`]*`|\S*)", cte_ref)
    if name and name[1].strip("`").lower() not in model.cte_names:
        fix = f"Use one of: {', '.join(sorted(model.cte_names))}." if model.cte_names else "Put the select in a CTE."
        yield arguments["cte_ref"], f"cte_ref {cte_ref!r} is no CTE of this model. {fix}"
