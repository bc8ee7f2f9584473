"""Puts a model's text into a CTE, with dbt_audit after it."""

import re
from collections.abc import Mapping

from project_tools.dbt_jinja import as_string, tokens
from project_tools.project.sql_file import WRAPPER_CTE

AUDIT_COLUMNS = {
    "created_by": "string",
    "updated_by": "string",
    "model_created_date": "date",
    "model_updated_date": "date",
    "dbt_updated_at": "timestamp",
    "dbt_created_at": "timestamp",
}
_COMMENTS_BEFORE_CONFIG = re.compile(r"(?:\s|--.*\n|/\*(?s:.*?)\*/|\{#(?s:.*?)#\})*+(?=\{\{-?\s*config\s*\()")
# `except` fails on a column that is absent, and a parent's table gains them only when it is next built.
_WITHOUT_PARENTS_AUTHORS = f""",

{WRAPPER_CTE}_unsigned as (
    -- `select *` brings the authors of an audited parent. The joined row lets `except` work without them too.
    select * except (created_by, updated_by)
    from {WRAPPER_CTE}
    cross join (
        select
            null as created_by,
            null as updated_by
    )
)"""


def wrapped(text: str, stamp: Mapping[str, str], *, has_audited_parent: bool) -> str:
    head, body = text[: (at := _end_of_config(text))], text[at:].strip("\r\n")
    last = f"{WRAPPER_CTE}_unsigned" if has_audited_parent else WRAPPER_CTE
    quote = '"'
    arguments = ",\n".join(
        f"    {name}={as_string(value, quote)}" for name, value in {"cte_ref": last, **stamp}.items()
    )
    # The model's lines are not indented, since that would change a string of several lines.
    before = f"with {WRAPPER_CTE} as (  -- noqa: disable=layout.indent\n\n"
    if head.strip("\ufeff"):
        before = "\n\n" + before
    second_cte = _WITHOUT_PARENTS_AUTHORS if has_audited_parent else ""
    after = f"\n\n){second_cte}\n\n{{{{ dbt_audit(\n{arguments}\n) }}}}\n"
    line_end = "\r\n" if "\r\n" in text else "\n"
    return head + before.replace("\n", line_end) + body + after.replace("\n", line_end)


def _end_of_config(text: str) -> int:
    """Where the model's opening config() ends, if only comments come before it."""
    start = len(text) - len(text.removeprefix("\ufeff"))
    if comments := _COMMENTS_BEFORE_CONFIG.match(text, start):
        for token in tokens(text):
            if token.kind == "variable_end" and token.start > comments.end():
                return token.start + len(token.text.rstrip())
    return start
