"""A table's columns, partitioning, clustering and options, under BigQuery's rules for them."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from project_tools.data_types import as_field, field_type, parse_type
from project_tools.local.warehouse import wire
from project_tools.local.warehouse.errors import Rejected, Unsupported
from project_tools.local.warehouse.queries import Request
from project_tools.local.warehouse.reference import Names
from project_tools.local.warehouse.syntax import Node
from project_tools.local.warehouse.tables import INGESTION_COLUMNS, Columns, Rows, new_resource, quoted

_TIME_UNITS = {"DAY", "HOUR", "MONTH", "YEAR"}
_PARTITIONED_KINDS = {
    "": {"date"},
    "date": {"datetime", "timestamp"},
    "date_trunc": {"date"},
    "datetime_trunc": {"datetime"},
    "timestamp_trunc": {"timestamp"},
    "range_bucket": {"int64"},
}
_INGESTION_FUNCTIONS = {
    "_PARTITIONDATE": ("", "date_trunc"),
    "_PARTITIONTIME": ("date", "datetime_trunc", "timestamp_trunc"),
}
_CLUSTERED_KINDS = {
    "bignumeric",
    "bool",
    "date",
    "datetime",
    "geography",
    "int64",
    "numeric",
    "range",
    "string",
    "timestamp",
}
_RESERVED_PREFIXES = ("_partition", "_table_", "_file_", "_row_timestamp", "__root__", "_colidentifier")


def column_field(request: Request, definition: Node) -> dict[str, Any]:
    schema = definition.schema
    if schema.default_expression or schema.collate or schema.generated_column_info:
        raise Unsupported(f"a column with a default, a collation or a generated value: {definition}")
    try:
        field = as_field(definition.name.id_string, parse_type(str(schema))) | options(request, schema.options_list)
    except ValueError as error:
        raise Unsupported(str(error)) from error
    is_required = any(
        a.kind == "NotNullColumnAttribute" for a in (schema.attributes.values if schema.attributes else [])
    )
    return field | ({"mode": "REQUIRED"} if is_required else {})


def check_fields(fields: list[dict[str, Any]]) -> None:
    names = [field["name"].lower() for field in fields]
    for field, name in zip(fields, names, strict=True):
        if names.count(name) > 1:
            raise Rejected(f"Duplicate column names in the result are not supported. Found duplicate(s): {name}")
        if name.startswith(_RESERVED_PREFIXES) or set(name) & set('!"$()*,./;?@[\\]^`{}~') or len(name) > 300:
            raise Rejected(
                f'Invalid field name "{field["name"]}". It has a character, a prefix or a length that BigQuery forbids.'
            )
        check_fields(field.get("fields") or [])


def partitioning(statement: Node, fields: list[dict[str, Any]]) -> dict[str, Any]:
    def column(node: Node) -> tuple[str, str]:
        found = (
            f
            for f in fields
            if node.kind == "PathExpression" and (f["name"].lower(),) == tuple(map(str.lower, node.parts))
        )
        return next(((field["name"], field_type(field).kind) for field in found), (str(node), ""))

    facts: dict[str, Any] = {}
    if statement.partition_by:
        first, *others = statement.partition_by.partitioning_expressions
        function, arguments = (
            (str(first.function).lower(), first.arguments) if first.kind == "FunctionCall" else ("", [first])
        )
        name, kind = column(arguments[0]) if arguments else ("", "")
        unit = str(arguments[-1]).upper() if function.endswith("_trunc") else "DAY"
        is_by_ingestion = function in _INGESTION_FUNCTIONS.get(name.upper(), ())
        if is_by_ingestion and statement.query:
            raise Rejected("A table that is partitioned by ingestion time cannot be created with AS SELECT.")
        is_sound = len(arguments) == 1 + ("_" in function) and unit in _TIME_UNITS and not others
        if not (is_sound and (is_by_ingestion or kind in _PARTITIONED_KINDS.get(function, ()))):
            raise Rejected(
                "PARTITION BY expression must be a DATE column, DATE(), DATE_TRUNC(), DATETIME_TRUNC() or "
                f"TIMESTAMP_TRUNC() of a column of that type, or RANGE_BUCKET() of an INT64 column. It is: {first}"
            )
        if function == "range_bucket":
            bounds = dict(
                zip(("start", "end", "interval"), [*map(str, arguments[1].arguments or []), "1"], strict=False)
            )
            facts["rangePartitioning"] = {"field": name, "range": bounds}
        else:
            facts["timePartitioning"] = {"type": unit} | ({} if is_by_ingestion else {"field": name})
    if statement.cluster_by:
        names, kinds = zip(*map(column, statement.cluster_by.clustering_expressions), strict=True)
        if len(names) > 4 or not _CLUSTERED_KINDS.issuperset(kinds):
            raise Rejected(f"CLUSTER BY takes up to 4 columns, of: {', '.join(sorted(_CLUSTERED_KINDS)).upper()}.")
        facts["clustering"] = {"fields": list(names)}
    return facts


def of_sample(columns: Columns, parts: Iterable[Rows]) -> tuple[dict[str, Any], Iterable[Rows]]:
    """The resource and rows to store. With one of INGESTION_COLUMNS, the table has a partition for each day."""
    times = [f"{quoted(name)}::timestamptz" for name in INGESTION_COLUMNS if name in columns]
    if not times:
        return new_resource(columns), parts
    own = {name: kind for name, kind in columns.items() if name not in INGESTION_COLUMNS}
    values = ", ".join([*map(quoted, own), f"coalesce({', '.join(times)})"])
    resource = new_resource(own) | {"timePartitioning": {"type": "DAY"}}
    return resource, (Rows({}, f"select {values} from ({rows.select})") for rows in parts)


def options(request: Request, given: Node | None) -> dict[str, Any]:
    """The options that the API shows. The rest change nothing here."""
    names = {
        "description": "description",
        "expiration_timestamp": "expirationTime",
        "labels": "labels",
        "partition_expiration_days": "partitionExpirationDays",
        "require_partition_filter": "requirePartitionFilter",
    }
    entries = {
        names[key]: e.value
        for e in (given.options_entries if given else [])
        if (key := e.name.id_string.lower()) in names
    }
    if all(key == "description" and value.kind == "StringLiteral" for key, value in entries.items()):
        return {key: value.string_value for key, value in entries.items()}
    sql = f"select {', '.join(map(str, entries.values()))}"
    columns, [row] = request.google_sql.evaluate(sql, Names({}, {}, request.variables()), {}, request.now)
    facts: dict[str, Any] = {
        key: wire.read_cell(cell, kind, None) for key, cell, (_, kind) in zip(entries, row.cell, columns, strict=True)
    }
    readers: dict[str, Any] = {
        "expirationTime": lambda text: str(int(datetime.fromisoformat(text).timestamp() * 1000)),
        "labels": lambda pairs: dict(pair.values() for pair in pairs),
        "requirePartitionFilter": lambda text: text == "True",
    }
    return {key: value and readers.get(key, str)(value) for key, value in facts.items()}
