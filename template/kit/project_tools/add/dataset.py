"""Reads a dataset's tables from the warehouse, signing in as dbt does. Only metadata is read, which is free."""

import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import click
from dbt.adapters.bigquery.clients import create_bigquery_client
from dbt.adapters.bigquery.credentials import BigQueryCredentials
from dbt.config.renderer import ProfileRenderer
from dbt_common.context import set_invocation_context
from dbt_common.exceptions import DbtBaseException
from google.api_core.exceptions import GoogleAPIError
from google.auth.exceptions import GoogleAuthError
from google.cloud import bigquery

from project_tools.add.export import Column, Table
from project_tools.data_types import field_type
from project_tools.errors import ToolError
from project_tools.project.files import Project


def read_dataset(project: Project, target: str, gcp_project: str, dataset: str) -> dict[str, Table]:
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
                threads.map(client.get_table, listed), len(listed), f"Reading {len(listed)} tables", file=sys.stderr
            ) as tables,
        ):
            return {table.table_id: _table(table) for table in tables}
    except (DbtBaseException, GoogleAPIError, GoogleAuthError, LookupError, OSError, ValueError) as error:
        raise ToolError(
            f"Cannot read {gcp_project}.{dataset} on the target {target}: {error}\n"
            "Check its name, --project and your sign-in (gcloud auth application-default login), or use --from."
        ) from error


def _table(table: bigquery.Table) -> Table:
    columns = [Column(f.name, field_type(f.to_api_repr()), (f.description or "").strip()) for f in table.schema]
    partitioning = table.range_partitioning or table.time_partitioning
    filtered = (partitioning.field or "_PARTITIONTIME") if partitioning and table.require_partition_filter else None
    return Table((table.description or "").strip(), columns, dict(_policy_tags(table.schema)), filtered)


def _policy_tags(fields: Sequence[bigquery.SchemaField], parent: str = "") -> Iterator[tuple[str, list[str]]]:
    for field in fields:
        if field.policy_tags and field.policy_tags.names:
            yield parent + field.name, list(field.policy_tags.names)
        yield from _policy_tags(field.fields, f"{parent}{field.name}.")
