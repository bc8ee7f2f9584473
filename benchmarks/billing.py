"""What BigQuery would bill for the statements that reach a local warehouse, by its documented rules.

- A statement is billed each column that it reads, in each partition that it scans, at the type's logical size.
- Only a constant condition on the bare partitioning column skips a partition.
- Google does not say how two reads of one table are billed. Here it is every column that either reads, in every
  partition that either scans.
- A statement that updates or deletes is also billed every column of the partitions that it updates. Here those are
  all that it scans, and all that it writes a row to.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any
from unittest import mock

from project_tools.local.warehouse.api import Outcome
from project_tools.local.warehouse.backend import Backend
from project_tools.local.warehouse.queries import Request
from project_tools.local.warehouse.reference import Names
from project_tools.local.warehouse.syntax import Node
from project_tools.local.warehouse.tables import Table
from table_reads import Read, reads

_PROJECT = "local-project"
_READING_STATEMENTS = {f"{kind}Statement" for kind in ("Query", "CreateTable", "Insert", "Merge", "Update", "Delete")}
_FIXED_SIZES = {type(None): 0, bool: 1, int: 8, float: 8, date: 8, datetime: 8, Decimal: 16}
_TIME_PARTS = {"YEAR": 1, "MONTH": 2, "DAY": 3, "HOUR": 4}
Partition = tuple[int, ...] | None


@dataclass(frozen=True)
class Charge:
    """What one statement is billed for one table."""

    statement: str
    table: str
    bytes: int


@dataclass(frozen=True)
class _Stored:
    """A table's bytes, by partition and column. With no partitioning `column`, all lie in the partition None."""

    column: str | None
    unit: str
    sizes: dict[Partition, Counter[str]]


@dataclass(frozen=True)
class _Job:
    sql: str
    tree: Node
    before: dict[str, _Stored]
    after: dict[str, _Stored]


@contextmanager
def charges(backend: Backend) -> Iterator[list[Charge]]:
    """The list is filled when the block ends. No two of the warehouse's tables may have the same name."""
    run, jobs, found = backend.run, list[_Job](), list[Charge]()

    def recorded(sql: str, project: str, dataset: str | None) -> list[Outcome]:
        with backend._request("", project, dataset) as request:
            statements = [s for s in request.google_sql.parse(sql) if s.kind in _READING_STATEMENTS]
            paths = {path for statement in statements for path in request.google_sql.table_paths(statement)}
            tables = {path: request.table(path) for path in paths}
            names = Names({path: table.columns for path, table in tables.items()}, {}, {})
            trees = {str(statement): _analyzed(request, str(statement), names) for statement in statements}
            before = {path[-1]: _stored(request, table) for path, table in tables.items()}
        outcomes = run(sql, project, dataset)
        with backend._request("", project, dataset) as request:
            after = {path[-1]: _stored(request, request.table(path)) for path in paths}
        jobs.extend(_Job(text, tree, before, after) for text, tree in trees.items())
        return outcomes

    with mock.patch.object(backend, "run", recorded):
        yield found
    found += (charge for job in jobs for charge in _charges(backend, job))


def _charges(backend: Backend, job: _Job) -> Iterator[Charge]:
    by_table = defaultdict[str, list[Read]](list)
    for read in reads(job.tree):
        by_table[read.table].append(read)
    for name, its_reads in by_table.items():
        table = job.before[name]
        columns = {column for read in its_reads for column in read.columns}
        scanned = {part for part in table.sizes if any(_scans(backend, job, read, part) for read in its_reads)}
        billed = sum(table.sizes[part][column] for part in scanned for column in columns)
        if _updates(job.tree) and job.tree.table_scan.table.name == name:
            written = {part for part, sizes in table.sizes.items() if job.after[name].sizes.get(part) != sizes}
            billed += sum(table.sizes[part].total() for part in scanned | written)
        yield Charge(job.tree.kind.removeprefix("Resolved").removesuffix("Stmt"), name, billed)


def _scans(backend: Backend, job: _Job, read: Read, partition: Partition) -> bool:
    table = job.before[read.table]

    def compares(operator: str, constant: Node) -> bool:
        start, end = constant.span
        [outcome] = backend.run(f"select timestamp({job.sql.encode()[start:end].decode()})", _PROJECT, None)
        assert outcome.answer
        bound = _partition(outcome.answer[1][0][0], table.unit)
        if bound is None or partition is None:
            return False
        if operator == "$equal":
            return partition == bound
        return partition <= bound if operator.startswith("$less") else partition >= bound

    return table.column is None or read.scans(table.column, partition is None, compares)


def _updates(statement: Node) -> bool:
    if statement.kind == "ResolvedMergeStmt":
        return any(clause.action_type != "INSERT" for clause in statement.when_clause_list)
    return statement.kind in ("ResolvedUpdateStmt", "ResolvedDeleteStmt")


def _analyzed(request: Request, sql: str, names: Names) -> Node:
    google = request.google_sql
    options = {
        "language_options": google._language,
        "parse_location_record_type": "PARSE_LOCATION_RECORD_FULL_NODE_SCOPE",
    }
    answer = google._ask("Analyze", options=options, sql_statement=sql, simple_catalog=google._catalog(names))
    return Node(answer.resolved_statement, b"")


def _stored(request: Request, table: Table) -> _Stored:
    partitioning = table.resource.get("timePartitioning", {})
    column, unit = partitioning.get("field"), partitioning.get("type", "")
    sizes = defaultdict[Partition, Counter[str]](Counter)
    for cells in request.emulator.tables.connection.execute(table.rows.select).fetchall():
        row = dict(zip(table.columns, cells, strict=True))
        sizes[_partition(row.get(column), unit)].update({name: _size(value) for name, value in row.items()})
    return _Stored(column, unit, dict(sizes))


def _partition(time: datetime | None, unit: str) -> Partition:
    return None if time is None else time.astimezone(UTC).timetuple()[: _TIME_PARTS[unit]]


def _size(value: Any) -> int:
    if isinstance(value, str):
        return 2 + len(value.encode())
    if isinstance(value, dict | list):
        return sum(map(_size, value.values() if isinstance(value, dict) else value))
    return _FIXED_SIZES[type(value)]
