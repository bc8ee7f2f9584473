"""Fills the local warehouse's source tables from samples/."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from project_tools.data_types import DataType, declared_type
from project_tools.errors import FileError, ToolError
from project_tools.local.values import convert, inferred_type
from project_tools.local.warehouse import INGESTION_COLUMNS, TableId, Warehouse, stand_in
from project_tools.project.context import Context
from project_tools.project.files import Project
from project_tools.project.sample_files import DEFAULT_SHARD, Filling, SampleFiles
from project_tools.project.sources import SourceTable
from project_tools.tabular import MOST_SAMPLE_ROWS as MOST_ROWS
from project_tools.tabular import file_bytes, read_table

Say = Callable[[str], None]
Sample = tuple[dict[str, DataType], Iterable[list[object]]]
Fit = Callable[[TableId, SourceTable, Sample], Sample | None]


def load_samples(
    project: Project, warehouse: Warehouse, say: Say, fit: Fit = lambda _id, _table, sample: sample
) -> dict[TableId, SourceTable]:
    """Gives every local source table. A wildcard table has an entry for each shard.

    `fit` gives the columns and rows to store for a sample, or None to leave its table as it is.
    """
    if not project.output("local"):
        raise ToolError(f"{project.root / 'profiles.yml'} has no target `local`. Add the template's to your profile.")
    found = SampleFiles(project)
    for stray in found.strays:
        say(f"{stray}: not loaded. A sample is samples/<source>/<table>.csv, for a table in a sources.yml.")
    # Where two sources name one table, the one with a sample comes last, and so wins.
    fillings = sorted(found.fillings.values(), key=lambda filling: (bool(filling.samples), not filling.table.package))
    wanted = {id: (filling, path) for filling in fillings for id, path in _tables(filling, say)}
    stored = warehouse.fingerprints()
    for id in _stale_shards(fillings, (id for id in stored if stored[id] and id not in wanted)):
        warehouse.drop_table(id)
    for id, (filling, path) in wanted.items():
        table = filling.table
        warehouse.advise_if_absent(TableId(*filling.place or id), _advice(filling, id))
        if filling.seed:
            warehouse.fill_from_seed(id)
            continue
        fingerprint = hashlib.sha256(
            ascii(table.column_types).encode() + (file_bytes(path) if path else b"")
        ).hexdigest()
        # A table that dbt built has no fingerprint, and is not to be emptied.
        if stored.get(id, "") != fingerprint and (path or stored.get(id, "") is not None):
            if not (sample := fit(id, table, read_sample(table, path, say))):
                continue
            columns, rows = sample
            if columns:
                warehouse.replace_table(id, columns, rows, fingerprint, guess=_guess(table, columns))
            elif stored.get(id):
                warehouse.drop_table(id)
    return {id: filling.table for id, (filling, _) in wanted.items()}


def table_id(table: SourceTable, context: Context) -> TableId:
    """For a wildcard table, its default shard."""
    project, dataset, name = map(context.text, table.place(context))
    return TableId(project, dataset, name[:-1] + DEFAULT_SHARD if name.endswith("*") else name)


def read_sample(table: SourceTable, path: Path | None, say: Say) -> Sample:
    """The table's columns and rows. With no file, it has no rows."""
    texts = {_spelling(name): text for name, text in table.column_types.items()}
    # The team cannot add types to a package. Its models expect real types, or else no such column or table.
    declared = {name: text for name, text in texts.items() if text or not table.package}
    columns = {name: INGESTION_COLUMNS.get(name) or local_type(text) for name, text in declared.items()}
    for name, text in declared.items():
        if text and columns[name] != declared_type(text):
            say(f"{table.path}: locally, {table.name}.{name} is {columns[name]} in place of {text}.")
    if path is None:
        return columns if declared == texts else {}, []

    header, rows, delimiter, remark = read_table(path, texts, MOST_ROWS)
    header = [_spelling(name) for name in header]
    if any(name in INGESTION_COLUMNS for name in header):
        columns |= INGESTION_COLUMNS
    # Where semicolons separate cells, a comma is a decimal point.
    grouped = delimiter != ";"
    if remark:
        say(f"{path}: {remark}")
    absent, undeclared = (
        [name for name in columns if name not in header and name not in INGESTION_COLUMNS],
        [name for name in header if name not in columns],
    )
    if absent and undeclared and not table.package:
        problem = (
            f"has {', '.join(undeclared)}, which {table.path.name} does not declare, and lacks {', '.join(absent)}."
        )
        raise FileError(path, f"{problem} Correct the header, or the declaration.")
    if header and absent:
        say(f"{path}: these columns are absent, so they are null: {', '.join(absent)}")
    if untyped := [name for name in header if not declared.get(name) and name not in INGESTION_COLUMNS]:
        rows = iter(listed := list(rows))
        for name in untyped:
            at = header.index(name)
            columns[name] = inferred_type([cells[at] for _, cells in listed], commas_group_digits=grouped)
        types = ", ".join(f"{name} {columns[name]}" for name in untyped)
        say(f"{path}: these columns have no data_type, so their values decide: {types}")
    stored = {name: stand_in(data_type) for name, data_type in columns.items()}
    return columns, (_row(path, n, dict(zip(header, cells, strict=True)), stored, grouped) for n, cells in rows)


def local_type(text: str | None) -> DataType:
    def is_whole(data_type: DataType) -> bool:
        if data_type.kind in ("array", "range", "struct"):
            return bool(data_type.parts) and all(is_whole(part) for _, part in data_type.parts)
        return stand_in(data_type).kind == data_type.kind != "interval" or data_type.kind in ("bignumeric", "geography")

    return declared_type(text) if is_whole(declared_type(text)) else DataType("string")


def _spelling(name: str) -> str:
    return name.upper() if name.upper() in INGESTION_COLUMNS else name


def _guess(table: SourceTable, columns: Mapping[str, DataType]) -> str | None:
    """What to add to an error about types, in a statement that reads this table."""
    guessed = [
        f"{name} {kind}"
        for name, kind in columns.items()
        if not table.column_types.get(name) and name not in INGESTION_COLUMNS
    ]
    if not guessed:
        return None
    place = "a source of the same name in your project" if table.package else table.path.name
    return (
        f"dbt-local guessed these types in the source {table.label}: {', '.join(guessed)}. To set them, give each "
        f"column a data_type in {place}, or put real-looking values in its sample."
    )


def _tables(filling: Filling, say: Say) -> Iterator[tuple[TableId, Path | None]]:
    """The tables that stand for a source table, each with its sample."""
    if filling.problem and not filling.table.package:
        raise ToolError(filling.problem)
    if filling.problem:
        say(f"{filling.table.path}: {filling.table.label} is not loaded. {filling.problem}")
    if not filling.place:
        return
    project, dataset, name = filling.place
    prefix = filling.shard_prefix
    for shard, (path, *others) in filling.samples.items():
        if others:
            raise FileError(others[0], f"and {path.name} are both samples of {filling.table.label}. Delete one.")
        yield TableId(project, dataset, name if prefix is None else prefix + shard), path
    if not filling.samples:
        # A wildcard that matches no table is an error, so it gets a shard with no rows.
        yield TableId(project, dataset, name if prefix is None else filling.sample_name), None


def _stale_shards(fillings: Sequence[Filling], unwanted: Iterable[TableId]) -> list[TableId]:
    """Shards whose samples are gone. A wildcard would go on reading them."""
    wildcards = [(f.place[:2], f.shard_prefix) for f in fillings if f.place and f.shard_prefix is not None]
    return [id for id in unwanted if any(id[:2] == at and id.table.startswith(prefix) for at, prefix in wildcards)]


def _advice(filling: Filling, id: TableId) -> str:
    table = filling.table
    if filling.seed:
        return f"A seed fills the source {table.label}. Run `dbt-local seed` first."
    return (
        f"The source {table.label} has no local table. Save some rows as samples/{table.source}/"
        f"{filling.sample_name}.csv, or declare its columns with `dbt-add source {id.dataset}`."
    )


def _row(
    path: Path, number: int, cells: Mapping[str, str], columns: Mapping[str, DataType], grouped: bool
) -> list[object]:
    row = []
    for name, data_type in columns.items():
        try:
            row.append(convert(cells.get(name) or None, data_type, commas_group_digits=grouped))
        except ValueError as error:
            problem = f"row {number}, column {name}: {cells[name]!r:.100} is no {data_type.kind.upper()}."
            raise FileError(path, f"{problem} Write {error}.") from error
    return row
