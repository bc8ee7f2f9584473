"""Gives a table's samples the columns that it has now."""

import csv
import io
from collections.abc import Callable
from itertools import cycle, takewhile
from pathlib import Path

from project_tools.add.sync.changes import Changes
from project_tools.csv_header import find_header, name_key, split_rows
from project_tools.project.sources import SourceTable
from project_tools.tabular import MOST_SAMPLE_ROWS, decoded_text, file_bytes, read_table


def changed_sample(
    path: Path, table: SourceTable, changes: Changes, made_up: Callable[[str, int], list[str]]
) -> str | None:
    """The file's new text, or None if it needs no change. `made_up` gives a number of cells for a column."""
    names = [*table.column_types, *changes.gone]
    header, numbered, delimiter, _ = read_table(path, names, MOST_SAMPLE_ROWS)
    if not header:
        return None
    rows = [cells for _, cells in numbered]
    columns = {}
    for at, name in enumerate(header):
        if new_name := changes.new_path(name):
            columns[new_name] = [row[at] for row in rows]
    for name in changes.added:
        if name not in columns:
            cells = made_up(name, len(rows)) if rows else []
            columns[name] = [cell for cell, _ in zip(cycle(cells), rows)]
    if list(columns) == header:
        return None

    text, encoding = decoded_text(path)
    header_number = find_header(path, text, list(map(name_key, names))).number
    title = [cells for _, cells in takewhile(lambda row: row[0] < header_number, split_rows(text, delimiter))]
    writer = csv.writer(result := io.StringIO(), delimiter=delimiter, lineterminator="\r\n" if "\r\n" in text else "\n")
    writer.writerows([*title, columns, *zip(*columns.values(), strict=True)])
    # Excel reads UTF-8 only after a byte order mark.
    is_from_excel = encoding != "utf-8" or file_bytes(path).startswith("\ufeff".encode())
    return ("\ufeff" if is_from_excel else "") + result.getvalue()
