"""Fills the local warehouse's source tables from samples/."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from project_tools.csv_header import name_key
from project_tools.data_types import DataType, declared_type
from project_tools.errors import FileError, ToolError
from project_tools.local.arguments import BIGQUERY_ONLY
from project_tools.local.values import convert
from project_tools.local.warehouse import TableId, Warehouse, stand_in
from project_tools.names import as_typed, file_stem
from project_tools.project.context import Context
from project_tools.project.entries import section
from project_tools.project.files import Project
from project_tools.project.sources import SourceTable, source_tables
from project_tools.tabular import file_bytes, read_table

MOST_ROWS = 100_000
Say = Callable[[str], None]


def load_samples(project: Project, warehouse: Warehouse, say: Say) -> None:
    if not project.output("local"):
        raise ToolError(f"{project.root / 'profiles.yml'} has no target `local`. Add the template's to your profile.")
    context, tables = project.context("local"), list(source_tables(project))
    files = _sample_files(project.root / "samples", tables, say)
    seeds = {as_typed(path.stem) for path in project.files("seed", ".csv")}
    # Where two sources name one table, the one with a sample comes last, and so wins.
    wanted = {
        TableId(*map(context.text, table.place(context))): table
        for table in sorted(tables, key=lambda table: (table.source, table.name) in files)
        if _is_local(context, table)
    }
    stored = warehouse.fingerprints()
    for id, table in wanted.items():
        path, label = files.get((table.source, table.name)), f"{table.source}.{table.name}"
        if not path and id.table in seeds and not any(table.column_types.values()):
            warehouse.fill_from_seed(id)
            warehouse.advise_if_absent(id, f"A seed fills the source {label}. Run `dbt-local seed` first.")
            continue
        warehouse.advise_if_absent(
            id,
            f"The source {label} has no local table. Save some rows as samples/{table.source}/{table.name}.csv, "
            f"or declare its columns with `dbt-add source {id.dataset}`.",
        )
        fingerprint = hashlib.sha256(
            ascii(table.column_types).encode() + (file_bytes(path) if path else b"")
        ).hexdigest()
        # A table that dbt built has no fingerprint, and is not to be emptied.
        if stored.get(id, "") != fingerprint and (path or stored.get(id, "") is not None):
            columns, rows = _contents(table, path, say)
            if columns:
                warehouse.replace_table(id, columns, rows, fingerprint)


def _is_local(context: Context, table: SourceTable) -> bool:
    tags = [
        section(entry, "config").get("tags") or entry.get("tags") for entry in (table.source_declared, table.declared)
    ]
    return context.text(table.setting("enabled")).lower() != "false" and BIGQUERY_ONLY not in str(tags)


def _sample_files(folder: Path, tables: Sequence[SourceTable], say: Say) -> dict[tuple[str, str], Path]:
    def key(source: str, table: str) -> tuple[str, ...]:
        return tuple(file_stem(name_key(name)) for name in (source, table))

    exact = {(table.source, table.name) for table in tables}
    alike = {key(*names): names for names in exact}
    files: dict[tuple[str, str], Path] = {}
    for path in sorted(folder.rglob("[!.~]*.*")):
        given = (as_typed(path.parent.name), as_typed(path.stem))
        names = given if given in exact else alike.get(key(*given))
        if names and path.suffix.lower() in (".csv", ".tsv", ".txt"):
            if files.setdefault(names, path) != path:
                raise FileError(path, f"and {files[names].name} are both samples of {'.'.join(names)}. Delete one.")
        elif path.suffix.lower() != ".md":
            say(f"{path}: not loaded. A sample is samples/<source>/<table>.csv, for a table in a sources.yml.")
    return files


def _contents(table: SourceTable, path: Path | None, say: Say) -> tuple[dict[str, DataType], Iterable[list[object]]]:
    columns = {name: _local_type(text) for name, text in table.column_types.items()}
    for name, text in table.column_types.items():
        if columns[name] != declared_type(text) and (text or path):
            say(f"{table.path}: locally, {table.name}.{name} is {columns[name]} in place of {text or 'no data_type'}.")
    if path is None:
        return columns, []

    header, rows, delimiter, remark = read_table(path, columns, MOST_ROWS)
    if remark:
        say(f"{path}: {remark}")
    absent, undeclared = (
        [name for name in columns if name not in header],
        [name for name in header if name not in columns],
    )
    if absent and undeclared:
        problem = (
            f"has {', '.join(undeclared)}, which {table.path.name} does not declare, and lacks {', '.join(absent)}."
        )
        raise FileError(path, f"{problem} Correct the header, or the declaration.")
    if header and absent:
        say(f"{path}: these columns are absent, so they are null: {', '.join(absent)}")
    if undeclared:
        say(f"{path}: these columns are not declared, so they are text: {', '.join(undeclared)}")
    columns |= dict.fromkeys(undeclared, DataType("string"))
    # Where semicolons separate cells, a comma is a decimal point.
    stored = {name: stand_in(data_type) for name, data_type in columns.items()}
    return columns, (
        _row(path, n, dict(zip(header, cells, strict=True)), stored, delimiter != ";") for n, cells in rows
    )


def _local_type(text: str | None) -> DataType:
    def is_whole(data_type: DataType) -> bool:
        if data_type.kind in ("array", "range", "struct"):
            return bool(data_type.parts) and all(is_whole(part) for _, part in data_type.parts)
        return stand_in(data_type).kind == data_type.kind != "interval" or data_type.kind in ("bignumeric", "geography")

    return declared_type(text) if is_whole(declared_type(text)) else DataType("string")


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
