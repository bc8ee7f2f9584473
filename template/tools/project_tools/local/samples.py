"""Fills the local warehouse's source tables from samples/."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import click

from project_tools.data_types import DataType, declared_type
from project_tools.errors import FileError, ToolError
from project_tools.local.arguments import BIGQUERY_ONLY
from project_tools.local.values import convert
from project_tools.local.warehouse import TableId, Warehouse, stand_in
from project_tools.project import Project, SourceTable, file_stem, section
from project_tools.csv_header import name_key
from project_tools.tabular import file_bytes, read_table

MOST_ROWS = 100_000


def load_samples(project: Project, warehouse: Warehouse) -> None:
    if not project.output("local"):
        raise ToolError(f"{project.root / 'profiles.yml'} has no target `local`. Add the template's to your profile.")
    tables = list(project.source_tables())
    files = _sample_files(project.root / "samples", tables)
    # Where two sources name one table, the one with a sample comes last, and so wins.
    wanted = {
        TableId(
            *project.source_dataset(table.source_declared, "local"),
            project.render(table.declared.get("identifier") or table.name),
        ): table
        for table in sorted(tables, key=lambda table: (table.source, table.name) in files)
        if _is_local(project, table)
    }
    stored = warehouse.fingerprints()
    for table_id, table in wanted.items():
        path = files.get((table.source, table.name))
        fingerprint = hashlib.sha256(
            ascii(table.column_types).encode() + (file_bytes(path) if path else b"")
        ).hexdigest()
        # A table that dbt built has no fingerprint, and is not to be emptied.
        if stored.get(table_id, "") != fingerprint and (path or stored.get(table_id, "") is not None):
            columns, rows = _contents(table, path)
            if columns:
                warehouse.replace_table(table_id, columns, rows, fingerprint)


def _is_local(project: Project, table: SourceTable) -> bool:
    tags = [
        section(entry, "config").get("tags") or entry.get("tags") for entry in (table.source_declared, table.declared)
    ]
    return project.render(table.setting("enabled")).lower() != "false" and BIGQUERY_ONLY not in str(tags)


def _sample_files(folder: Path, tables: Sequence[SourceTable]) -> dict[tuple[str, str], Path]:
    def key(source: str, table: str) -> tuple[str, ...]:
        return tuple(file_stem(name_key(name)) for name in (source, table))

    exact = {(table.source, table.name) for table in tables}
    alike = {key(*names): names for names in exact}
    files: dict[tuple[str, str], Path] = {}
    for path in sorted(folder.rglob("[!.~]*.*")):
        given = (path.parent.name, path.stem)
        names = given if given in exact else alike.get(key(*given))
        if names and path.suffix.lower() in (".csv", ".tsv", ".txt"):
            if files.setdefault(names, path) != path:
                raise FileError(path, f"and {files[names].name} are both samples of {'.'.join(names)}. Delete one.")
        elif path.suffix.lower() != ".md":
            _note(path, "not loaded. A sample is samples/<source>/<table>.csv, for a table in a sources.yml.")
    return files


def _contents(table: SourceTable, path: Path | None) -> tuple[dict[str, DataType], Iterable[list[object]]]:
    columns = {name: _local_type(text) for name, text in table.column_types.items()}
    for name, text in table.column_types.items():
        if columns[name] != declared_type(text) and (text or path):
            _note(table.path, f"locally, {table.name}.{name} is {columns[name]} in place of {text or 'no data_type'}.")
    if path is None:
        return columns, []

    header, rows, delimiter = read_table(path, columns, MOST_ROWS)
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
        _note(path, f"these columns are absent, so they are null: {', '.join(absent)}")
    if undeclared:
        _note(path, f"these columns are not declared, so they are text: {', '.join(undeclared)}")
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


def _note(path: Path, message: str) -> None:
    click.echo(f"{path}: {message}", err=True)
