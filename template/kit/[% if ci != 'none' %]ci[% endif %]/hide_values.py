"""Prints dbt's JSON output as text, without those of BigQuery's error messages that can quote a row's value.

Usage: dbt --log-format json ... | hide_values.py
"""

import json
import os
import re
import sys

_DATABASE_ERROR = re.compile(r"(Database Error.*|failed, error:)\n\s*((?s:.*))")
_ABOUT_THE_JOB = (
    "Access Denied",
    "Exceeded rate limits",
    "Not found",
    "Query exceeded limit",
    "Quota exceeded",
    "Resources exceeded",
    "Unable to generate access token",
)
# These come before any row is read, and quote only the SQL.
_ABOUT_THE_SQL = ("Column name", "Function not found", "Name ", "No matching", "Syntax error", "Unrecognized name")
_HIDDEN = "BigQuery's message is hidden, because it can hold a value. Read it in BigQuery's job history."


def without_values(message: str, shown: tuple[str, ...]) -> str:
    error = _DATABASE_ERROR.search(message)
    if not error or error[2].startswith(shown):
        return message
    return message[: error.start(2)] + _HIDDEN


def main() -> None:
    # A repair's SQL holds its arguments.
    shown = _ABOUT_THE_JOB if os.environ.get("REPAIR") else _ABOUT_THE_JOB + _ABOUT_THE_SQL
    for line in sys.stdin:
        try:
            message = json.loads(line)["info"]["msg"]
        except (ValueError, LookupError, TypeError):
            message = line.rstrip()
        print(without_values(message, shown), flush=True)


if __name__ == "__main__":
    main()
