"""The warehouse's tables and views. DuckDB holds the rows, and each table's comment holds what the API says of it."""

import json
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import duckdb

from project_tools.data_types import DataType, as_field, field_type
from project_tools.local.warehouse.errors import BadRows, Unsupported

Columns = dict[str, DataType]
SCRATCH = ("dbt-local", "scratch")
PARTITIONINGS = ("timePartitioning", "rangePartitioning")
INGESTION_COLUMNS = {"_PARTITIONTIME": DataType("timestamp"), "_PARTITIONDATE": DataType("date")}
# A query may name these, but `*` leaves them out.
PSEUDO_COLUMNS = (*INGESTION_COLUMNS, "_TABLE_SUFFIX")
_RAISED = "BigQuery says: "
_STORAGE = {
    **{kind: kind for kind in ("bool", "date", "interval", "json", "time")},
    "bytes": "blob",
    "datetime": "timestamp",
    "float64": "double",
    "int64": "bigint",
    "numeric": "decimal(38, 9)",
    "string": "varchar",
    "timestamp": "timestamptz",
}


class TableId(NamedTuple):
    project: str
    dataset: str
    table: str

    def __str__(self) -> str:
        return f"{self.project}:{self.dataset}.{self.table}"


class Rows(NamedTuple):
    """`select` is DuckDB's SQL for rows of these columns."""

    columns: Columns
    select: str


@dataclass(frozen=True)
class Table:
    """`resource` is in the shape of the API's Table."""

    id: TableId
    resource: dict[str, Any]

    @property
    def fields(self) -> list[dict[str, Any]]:
        return list(self.resource["schema"]["fields"])

    @cached_property
    def columns(self) -> Columns:
        return {field["name"]: field_type(field) for field in self.fields} | self.pseudo_columns

    @property
    def pseudo_columns(self) -> Columns:
        """Those of a table that is partitioned by ingestion time. DuckDB holds them after the others."""
        if "field" in self.partitioning or not self.partitioning:
            return {}
        daily = {"_PARTITIONDATE": DataType("date")} if self.partitioning["type"] == "DAY" else {}
        return {"_PARTITIONTIME": DataType("timestamp"), **daily}

    @property
    def partitioning(self) -> dict[str, Any]:
        return {k: v for key in PARTITIONINGS for k, v in self.resource.get(key, {}).items() if k != "expirationMs"}

    @property
    def rows(self) -> Rows:
        return Rows(self.columns, f"from {quoted(*self.id)}")

    @property
    def is_view(self) -> bool:
        return bool(self.resource["type"] == "VIEW")


class Tables:
    """Lookups need no lock. Changes come one at a time."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection
        self._numbers = count()
        connection.execute(f"attach ':memory:' as {quoted(SCRATCH[0])}; create schema {quoted(*SCRATCH)}")
        found = connection.execute(
            """select database_name, schema_name, table_name, comment, '' from duckdb_tables()
            where schema_name != 'main' union all
            select database_name, schema_name, view_name, comment, sql from duckdb_views() where not internal"""
        ).fetchall()
        self._tables = {(id := TableId(*row[:3])): Table(id, json.loads(row[3])) for row in found if row[3]}
        self.undescribed = {TableId(*row[:3]): row[4] for row in found if not row[3]}

    def get(self, id: TableId) -> Table | None:
        return self._tables.get(id)

    def within(self, *place: str) -> list[Table]:
        return [
            table
            for id, table in sorted(self._tables.items())
            if id[: len(place)] == place and "function" not in table.resource
        ]

    def has_any(self, project: str, dataset: str) -> bool:
        return any(id[:2] == (project, dataset) for id in list(self._tables))

    def count(self, id: TableId) -> str:
        return str(self.connection.execute(f"select count(*) from {quoted(*id)}").fetchall()[0][0])

    def columns_of(self, select: str) -> Columns:
        relation = self.connection.sql(select)
        return dict(zip(relation.columns, map(_stored_type, relation.types), strict=True))

    def describe(self, id: TableId, resource: dict[str, Any]) -> Table:
        kind = "view" if "emulatorView" in resource else "table"
        self.connection.execute(f"comment on {kind} {quoted(*id)} is {literal(json.dumps(resource))}")
        self._tables[id] = Table(id, resource)
        return self._tables[id]

    def write(self, id: TableId, resource: Mapping[str, Any], parts: Iterable[Rows]) -> Table:
        """Replace a table, whole or not at all. The rows' columns match the resource's fields by position."""
        table, run = Table(id, dict(resource)), self.connection.execute
        draft, target = quoted(*id[:2], "dbt-local draft"), quoted(*id)
        columns = ", ".join(f"{quoted(name)} {storage_type(kind)}" for name, kind in table.columns.items())
        assigned = [_assigned(f"#{number}", field) for number, field in enumerate(table.fields, start=1)]
        values = ", ".join(assigned + [_ingestion_time(table) for _ in table.pseudo_columns])
        for other in self._tables:
            if other != id and other[:2] == id[:2] and other.table.lower() == id.table.lower():
                raise Unsupported(f"{id} beside {other}: names that differ only by case")
        run("begin")
        try:
            run(f"create table {draft} ({columns})")
            inserts = (f"insert into {draft} select {values} from ({rows.select})" for rows in parts)
            written = sum(run(insert).fetchall()[0][0] for insert in inserts)
            self._remove(id)
            run(f"alter table {draft} rename to {quoted(id.table)}")
            resource = {**resource, "numRows": str(written)}
            run(f"comment on table {target} is {literal(json.dumps(resource))}")
        except BaseException as error:
            run("rollback")
            if isinstance(error, duckdb.InvalidInputException) and _RAISED in str(error):
                raise BadRows(str(error).partition(_RAISED)[2]) from error
            raise
        run("commit")
        self._tables[id] = Table(id, resource)
        return self._tables[id]

    def new_scratch_id(self) -> TableId:
        return scratch_id(str(next(self._numbers)))

    def scratch(self, rows: Rows) -> Table:
        """A table that lasts until this thread calls `drop_scratch`."""
        id = self.new_scratch_id()
        self.connection.execute(f"create table {quoted(*id)} as {converted(rows.columns, rows.select).select}")
        self._tables[id] = Table(id, new_resource(rows.columns))
        return self._tables[id]

    def drop_scratch(self) -> None:
        for id in [id for id in self._tables if id[:2] == SCRATCH and id.table.startswith(scratch_id("").table)]:
            self.drop(id)

    def forget(self, *place: str) -> None:
        self._tables = {id: table for id, table in self._tables.items() if id[: len(place)] != place}

    def drop(self, id: TableId) -> None:
        self._remove(id)
        del self._tables[id]

    def _remove(self, id: TableId) -> None:
        if old := self.get(id):
            self.connection.execute(f"drop {'view' if 'emulatorView' in old.resource else 'table'} {quoted(*id)}")


def scratch_id(name: str) -> TableId:
    return TableId(*SCRATCH, f"t{threading.get_ident()}_{name}")


def function_id(id: TableId) -> TableId:
    """A function is kept as a table with no rows, under a name that no table can have."""
    return id._replace(table=f"{id.table}()")


def new_resource(columns: Columns) -> dict[str, Any]:
    return {"type": "TABLE", "schema": {"fields": [as_field(*column) for column in columns.items()]}}


def stand_in(data_type: DataType, bignumeric: str = "numeric") -> DataType:
    """The type itself if DuckDB has it, or else the nearest one that it has."""
    if data_type.kind in ("array", "struct") and data_type.parts:
        return DataType(data_type.kind, tuple((name, stand_in(part, bignumeric)) for name, part in data_type.parts))
    if data_type.kind == "bignumeric":
        return DataType(bignumeric)
    return DataType(data_type.kind if data_type.kind in _STORAGE else "string")


def evaluated_type(data_type: DataType) -> DataType:
    """Google's evaluator carries a GEOGRAPHY or a RANGE along as text."""
    return stand_in(data_type, "bignumeric")


def spelt(data_type: DataType) -> str:
    inner = ", ".join(f"`{name}` {spelt(part)}" if name else spelt(part) for name, part in data_type.parts)
    return f"{data_type.kind}<{inner}>" if inner else data_type.kind


def cast(sql: str, data_type: DataType) -> str:
    """In BigQuery's SQL."""
    return f"cast({'null' if sql.lower() == 'default' else sql} as {spelt(evaluated_type(data_type))})"


def storage_type(data_type: DataType, leaf: str = "") -> str:
    kind, parts, _ = stand_in(data_type)
    if data_type.kind == "struct" and not parts:
        raise Unsupported("a STRUCT with no fields")
    if kind == "struct":
        if len({name.lower() for name, _ in parts}) < len(parts):
            raise Unsupported(f"a STRUCT with two fields of one name: {data_type}")
        return f"struct({', '.join(f'{quoted(name)} {storage_type(part, leaf)}' for name, part in parts)})"
    return f"{storage_type(parts[0][1], leaf)}[]" if parts else leaf or _STORAGE[kind]


def from_cells(columns: Columns, rows: Sequence[Sequence[object]]) -> Rows:
    """Rows of cells that are text, None, lists, or dicts of a STRUCT's fields."""
    cells = ", ".join(
        f"cells[{number}]" + (f"::json::{storage_type(data_type, 'varchar')}" if stand_in(data_type).parts else "")
        for number, data_type in enumerate(columns.values(), start=1)
    )
    text = literal(json.dumps(rows))
    return converted(columns, f"""select {cells} from (select unnest(from_json({text}, '[["varchar"]]')) as cells)""")


def converted(columns: Columns, select: str) -> Rows:
    """A select's columns, by position, under these names and types."""
    items = (f"#{n}::{storage_type(kind)} as {quoted(name)}" for n, (name, kind) in enumerate(columns.items(), start=1))
    return Rows(columns, f"select {', '.join(items)} from ({select})")


def quoted(*names: str) -> str:
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _stored_type(stored: Any) -> DataType:
    if stored.id == "list":
        return DataType("array", tuple(("", _stored_type(part)) for _, part in stored.children))
    if stored.id == "struct":
        return DataType("struct", tuple((name, _stored_type(part)) for name, part in stored.children))
    kinds = {str(duckdb.dtype(name)): kind for kind, name in _STORAGE.items() if kind != "json"} | {"JSON": "json"}
    if str(stored) in kinds:
        return DataType(kinds[str(stored)])
    if "int" in stored.id:
        return DataType("int64")
    return DataType("numeric" if stored.id == "decimal" else "string")


def _ingestion_time(table: Table) -> str:
    given, unit = f"#{len(table.fields) + 1}::timestamptz", literal(table.partitioning["type"])
    start = f"date_trunc({unit}, coalesce({given}, to_timestamp({int(table.resource['lastModifiedTime']) // 1000})))"
    problem = literal(f"{_RAISED}_PARTITIONTIME must be the start of its partition, which is one {unit.lower()}")
    return f"if({given} != {start}, error({problem}), {start})"


def _assigned(value: str, field: Mapping[str, Any]) -> str:
    """A value as BigQuery stores it in a column with a size or a NOT NULL."""

    def unless(is_bad: str, message: str) -> str:
        return f"if({is_bad}, error({literal(_RAISED + message)}), {value})"

    name, data_type = field["name"], field_type(field)
    if "precision" in field:
        value = f"round({value}, {min(9, scale := int(field.get('scale', 0)))})::decimal(38, 9)"
        whole_digits = f"length(ltrim(trunc(abs({value}))::hugeint::varchar, '0'))"
        value = unless(f"{whole_digits} > {int(field['precision']) - scale}", f"Field {name}: {data_type} overflows")
    if "maxLength" in field:
        length = f"{'octet_' if data_type.kind == 'bytes' else ''}length({value})"
        value = unless(f"{length} > {field['maxLength']}", f"Field {name}: a value is too long for {data_type}")
    if field.get("mode") == "REQUIRED":
        value = unless(f"{value} is null", f"Required field {name} cannot be null")
    return f"coalesce({value}, [])" if data_type.kind == "array" else value
