"""The statements that put a source table's row access policies on its snapshot."""

import json
from collections.abc import Mapping
from typing import Any

from project_tools.project.context import Context
from project_tools.project.entries import as_list
from project_tools.project.sources import SourceTable

_DBTS_OWN = {
    "name": "dbt_reads_all",
    "filter": "true",
    "grantees": ["serviceAccount:PROD_ACCOUNT", "serviceAccount:CI_ACCOUNT"],
}


def steps(context: Context, table: SourceTable, snapshot: str, table_name: str) -> str:
    """Words in capitals stand for what the project's files do not show."""
    policies = table.row_access_policies
    if all(policy["name"] != _DBTS_OWN["name"] for policy in policies):
        policies = [_DBTS_OWN, *policies]
    statements = (_statement(context, policy, f"PROJECT.SNAPSHOTS_DATASET.{table_name}") for policy in policies)
    return "\n".join(
        [
            "Before its first run in production, create the table empty, so that no row is ever open:",
            f"  uv run dbt snapshot --empty --select {snapshot} --target prod",
            "Then fill in the words in capitals, and run this in BigQuery. dbt's accounts must see every row.",
            *statements,
        ]
    )


def _statement(context: Context, policy: Mapping[str, Any], table: str) -> str:
    grantees = [
        json.dumps(context.text(name), ensure_ascii=False) for name in as_list(policy.get("grantees", "GRANTEES"))
    ]
    lines = [f"create or replace row access policy `{context.text(policy['name'])}` on `{table}`"]
    if grantees:
        lines.append(f"grant to ({', '.join(grantees)})")
    # The bracket has a line of its own, because a filter may end with a comment.
    lines += ["filter using (", f"  {context.text(policy.get('filter', 'FILTER'))}", ");"]
    return "\n".join(f"  {line}" for line in lines)
