"""Reads a dataset's tables from the warehouse, signing in as dbt does. Only metadata is read, which is free."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import click
from dbt.adapters.bigquery.clients import create_bigquery_client
from dbt.adapters.bigquery.credentials import BigQueryCredentials
from dbt.config.renderer import ProfileRenderer
from dbt_common.context import set_invocation_context
from dbt_common.exceptions import DbtBaseException
from google.api_core.exceptions import Forbidden, GoogleAPIError
from google.api_core.page_iterator import HTTPIterator
from google.auth.exceptions import GoogleAuthError
from google.cloud import bigquery

from project_tools.add.export import Column, Table
from project_tools.data_types import field_type
from project_tools.errors import ToolError
from project_tools.project.entries import section
from project_tools.project.files import Project


def read_dataset(project: Project, target: str, gcp_project: str, dataset: str) -> tuple[dict[str, Table], list[str]]:
    """The tables, and remarks on what could not be seen."""
    if target == "local" and not os.environ.get("DBT_LOCAL_ENDPOINT"):
        raise ToolError(f"The local warehouse is not up. Run: uv run dbt-local exec dbt-add source {dataset}")
    try:
        set_invocation_context(os.environ)
        output = BigQueryCredentials.translate_aliases(ProfileRenderer({}).render_data(project.output(target)))
        client = create_bigquery_client(BigQueryCredentials.from_dict(output))
        listed = list(client.list_tables(bigquery.DatasetReference(gcp_project, dataset)))
        with (
            ThreadPoolExecutor(8) as threads,
            click.progressbar(
                threads.map(partial(_table, client), listed),
                len(listed),
                f"Reading {len(listed)} tables",
                file=sys.stderr,
            ) as read,
        ):
            tables = {item.table_id: table for table, item in zip(read, listed, strict=True)}
    except (DbtBaseException, GoogleAPIError, GoogleAuthError, LookupError, OSError, ValueError) as error:
        raise ToolError(
            f"Cannot read {gcp_project}.{dataset} on the target {target}: {error}\n"
            "Check its name, --project and your sign-in (gcloud auth application-default login), or use --from."
        ) from error
    unseen = [name for name, table in tables.items() if table.row_access_policies is None]
    if not unseen:
        return tables, []
    return tables, [
        f"Could not look for row access policies on {', '.join(unseen)}: that needs a table, not a view, and the "
        "permission bigquery.rowAccessPolicies.list. Check for them before you take a snapshot."
    ]


def _table(client: bigquery.Client, listed: bigquery.table.TableListItem) -> Table:
    table = client.get_table(listed)
    fields = [field.to_api_repr() for field in table.schema]
    columns = [Column(f["name"], field_type(f), (f.get("description") or "").strip()) for f in fields]
    partitioning = table.range_partitioning or table.time_partitioning
    filtered = (partitioning.field or "_PARTITIONTIME") if partitioning and table.require_partition_filter else None
    description = (table.description or "").strip()
    return Table(description, columns, dict(_protection(fields)), filtered, _row_access_policies(client, table))


def _protection(fields: Sequence[Mapping[str, Any]], parent: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    for field in fields:
        policies = field.get("dataPolicies") or section(field, "dataPolicyList").get("dataPolicies") or []
        kinds = {
            "policy_tags": list(section(field, "policyTags").get("names") or []),
            "data_policies": [policy["name"] for policy in policies],
            "data_governance_tags": section(field, "dataGovernanceTagsInfo", "dataGovernanceTags"),
        }
        if found := {kind: value for kind, value in kinds.items() if value}:
            yield parent + field["name"], found
        yield from _protection(field.get("fields") or [], f"{parent}{field['name']}.")


def _row_access_policies(client: bigquery.Client, table: bigquery.Table) -> list[dict[str, Any]] | None:
    """None if they cannot be seen. A policy has no `grantees` if only those cannot be seen."""
    if table.table_type in ("VIEW", "MATERIALIZED_VIEW"):
        return None
    # Google's client has no method for these two calls.
    request = partial(client._call_api, bigquery.DEFAULT_RETRY)
    path = f"{table.path}/rowAccessPolicies"
    try:
        listed = list(HTTPIterator(client, request, path, lambda _, item: item, "rowAccessPolicies"))  # type: ignore[no-untyped-call]
    except Forbidden:
        return None
    policies = []
    for item in listed:
        policy = {"name": item["rowAccessPolicyReference"]["policyId"], "filter": item["filterPredicate"]}
        try:
            answer = request(method="POST", path=f"{path}/{policy['name']}:getIamPolicy", data={"options": {}})
        except Forbidden:
            policies.append(policy)
        else:
            grantees = [member for binding in answer.get("bindings", []) for member in binding.get("members", [])]
            policies.append(policy | {"grantees": grantees})
    return policies
