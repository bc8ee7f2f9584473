"""Rows from several tables at once: a wildcard table, and a copy job."""

from project_tools.data_types import DataType
from project_tools.local.warehouse.errors import NotFound, Rejected
from project_tools.local.warehouse.tables import Columns, Rows, Table, TableId, Tables, converted, literal, quoted

_PARTITION_IDS = {"HOUR": "%Y%m%d%H", "DAY": "%Y%m%d", "MONTH": "%Y%m", "YEAR": "%Y"}


def shards_of(tables: Tables, wildcard: TableId) -> list[Table]:
    prefix = wildcard.table.removesuffix("*")
    return [table for table in tables.within(*wildcard[:2]) if table.id.table.startswith(prefix)]


def wildcard(tables: Tables, id: TableId) -> Rows:
    """The newest table gives the columns."""
    prefix, shards = id.table.removesuffix("*"), shards_of(tables, id)
    if not shards:
        raise NotFound(f"Not found: Table {id} does not match any table.")
    if views := [table for table in shards if table.is_view]:
        raise Rejected(f"Views cannot be queried through prefix. First view {views[0].id}.")
    columns = max(reversed(shards), key=lambda table: int(table.resource.get("creationTime", 0))).columns
    selects = (
        f"select *, {literal(table.id.table.removeprefix(prefix))} from ({_by_name(table, columns)})"
        for table in shards
    )
    return Rows(columns | {"_TABLE_SUFFIX": DataType("string")}, " union all ".join(selects))


def copied(source: Table, partition: str, target: Table) -> Rows:
    """The source's rows in the target's columns: all of them, or one partition's."""
    if source.is_view or target.is_view:
        raise Rejected(f"{source.id} cannot be copied to {target.id}, because one of them is a view.")
    if new := set(map(str.lower, source.columns)) - set(map(str.lower, target.columns)):
        raise Rejected(f"Provided Schema does not match Table {target.id}. Cannot add fields (field: {min(new)})")
    if partition and source.partitioning != target.partitioning:
        raise Rejected(f"{source.id} and {target.id} have different partitioning specs.")
    return Rows({}, _by_name(source, target.columns, is_in(source, partition)))


def is_in(table: Table, partition: str) -> str:
    """DuckDB's test for a row of `table$partition`. With no partition, every row passes."""
    spec = table.partitioning
    column = quoted(spec.get("field", "_PARTITIONTIME"))
    if not partition:
        return "true"
    if partition.removeprefix("-").isdecimal() and "type" in spec:
        return f"strftime({column}, '{_PARTITION_IDS[spec['type']]}') = '{partition}'"
    if partition.removeprefix("-").isdecimal() and "range" in spec:
        start, end, step = (int(spec["range"][key]) for key in ("start", "end", "interval"))
        if (first := int(partition)) in range(start, end, step):
            return f"{column} >= {first} and {column} < {min(first + step, end)}"
    raise Rejected(f"Invalid partition {partition} of table {table.id}")


def _by_name(table: Table, columns: Columns, condition: str = "true") -> str:
    """A column that the table lacks is null."""
    own = {name.lower(): kind for name, kind in table.columns.items()}
    for name, kind in columns.items():
        if not _is_readable(own.get(name.lower(), kind), kind):
            raise Rejected(f"Cannot read field {name} of {table.id}, of type {own[name.lower()]}, as {kind}")
    values = ", ".join(quoted(name) if name.lower() in own else "null" for name in columns)
    return converted(columns, f"select {values} from {quoted(*table.id)} where {condition}").select


def _is_readable(stored: DataType, wanted: DataType) -> bool:
    parts = dict(stored.parts)
    return stored.kind == wanted.kind and all(_is_readable(parts.get(name, part), part) for name, part in wanted.parts)
