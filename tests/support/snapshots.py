"""Snapshots over source tables whose rows a test sets at will."""

import json
import re
import shlex
from datetime import UTC, datetime

import yaml
from google.cloud import bigquery

from project_tools.data_types import parse_type

BACKUPS, LOG = "shop_local_snapshot_backups", "shop_local_snapshots.snapshot_runs"
TAG = "projects/p/locations/us/taxonomies/1/policyTags/2"
COLUMNS = {"id": "int64", "name": "string", "updated_at": "timestamp"}
# The layout of a table that dbt made, or a release before 0.4.0.
UNPARTITIONED = "partition_by=none, cluster_by=none"
# For `strategy='ours'`.
OWN_STRATEGY = (
    "{% macro snapshot_ours_strategy() %}{{ return(dbt.snapshot_timestamp_strategy(*varargs)) }}{% endmacro %}"
)


def day(number):
    return datetime(2024, 1, number, tzinfo=UTC)


def as_cell(value):
    if isinstance(value, list | dict):
        return json.loads(json.dumps(value, default=str))
    return (
        "".join(f"\\x{byte:02x}" for byte in value)
        if isinstance(value, bytes)
        else value
        if value is None
        else str(value)
    )


class Snapshots:
    """For a name `n`: the source table raw.n, the snapshot n, and the views n_history and n_latest."""

    def __init__(self, project):
        self.project = project
        self._source_columns = {}

    def add(self, name, rows, config="", columns=COLUMNS, select="select * from {source}", views=None):
        """`views` is the views' further arguments; without it there are no views."""
        self.set_rows(name, rows, columns)
        tables = [{"name": table, "config": {"event_time": "updated_at"}} for table in self._source_columns]
        source = {"name": "raw", "schema": self.project.placed("raw.")[:-1], "tables": tables}
        self.project.write("models/staging/raw/sources.yml", yaml.dump({"sources": [source]}))
        self.define(name, config, select)
        tested = {"snapshots": [{"name": name, "data_tests": ["snapshot_is_sound"]}]}
        self.project.write(f"snapshots/{name}.yml", yaml.dump(tested))
        for view in ("history", "latest") if views is not None else ():
            self.project.write(f"models/{name}_{view}.sql", f"{{{{ snapshot_{view}('{name}', {views}) }}}}\n")

    def define(self, name, config="", select="select * from {source}"):
        body = select.format(source=f"{{{{ source('raw', '{name}') }}}}")
        settings = f"{{{{ config({config}) }}}}" if config else ""
        self.project.write(
            f"snapshots/{name}.sql", f"{{% snapshot {name} %}}\n{settings}\n{body}\n{{% endsnapshot %}}\n"
        )

    def set_rows(self, name, rows, columns=None):
        columns = self._source_columns[name] = columns or self._source_columns[name]
        types = {column: parse_type(text) for column, text in columns.items()}
        self.project.replace_table(f"raw.{name}", types, [list(map(as_cell, row)) for row in rows])

    def run(self, *arguments, check=True):
        """Plain `dbt snapshot`. The result's `during` tells whether a time fell within the run."""
        started = datetime.now(UTC)
        run = self.project.dbt("snapshot", *arguments, check=check)
        ended = datetime.now(UTC)
        run.during = lambda moment: started <= moment.replace(tzinfo=moment.tzinfo or UTC) <= ended
        return run

    def table(self, name):
        """The snapshot's rows in a fixed order, or None if it does not exist."""
        if name not in self.project.tables("shop_local_snapshots"):
            return None
        return sorted(self.project.query(f"select * from shop_local_snapshots.{name}"), key=repr)

    def history(self, name, order_by="1, version_number"):
        return self.project.rows(f"shop_local.{name}_history", order_by)

    def latest(self, name, order_by="1"):
        return self.project.rows(f"shop_local.{name}_latest", order_by)


def pick(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def run_printed(project, said, word, apply=False):
    """Runs the first command with this word in it that a message gives."""
    command = next(found for found in re.findall(r"uv run dbt-local (.*)", said) if word in found)
    return project.dbt(*shlex.split(command.replace('}"', ', apply: true}"') if apply else command))


def put_tag_on(project, name, *columns, tag=TAG):
    """As someone would in Google's console."""
    table, tagged = project.table(name), {"policyTags": {"names": [tag]}}
    fields = (field.to_api_repr() | (tagged if field.name in columns else {}) for field in table.schema)
    table.schema = list(map(bigquery.SchemaField.from_api_repr, fields))
    project.client.update_table(table, ["schema"])


def tags_of(project, name):
    """Each tagged column's or field's tag, by its dotted name."""

    def tags(fields, prefix):
        for field in fields:
            yield from tags(field.fields, f"{prefix}{field.name}.")
            yield from ((prefix + field.name, tag) for tag in (field.policy_tags.names if field.policy_tags else ()))

    return dict(tags(project.table(name).schema, ""))
