"""Reads a table from a CSV or JSON file, as people and spreadsheets save them."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import click
from bs4.dammit import UnicodeDammit

from project_tools.errors import FileError

MOST_MEGABYTES = 100
_HEADER_WITHIN_ROWS = 30


class Table(NamedTuple):
    """Each row has its number in the file, and as many cells as the header."""

    header: list[str]
    rows: list[tuple[int, list[str]]]
    delimiter: str = ""


def name_key(name: str) -> str:
    """Equal for names that differ in case, width, or the spaces around them."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def file_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MOST_MEGABYTES * 1_000_000:
            raise FileError(path, f"is over the limit of {MOST_MEGABYTES} MB. Keep fewer rows in it.")
        return path.read_bytes()
    except OSError as error:
        raise FileError(path, f"cannot be read: {error.strerror}. Close it in other programs.") from error


def read_table(path: Path, names: Collection[str], most_rows: int) -> Table:
    """The header is the row that has the most of `names`, and holds them in their own spelling."""
    text = _decoded(path)
    spelling = {name_key(name): name for name in names}
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        header, rows, delimiter = _json_table(path, text)
    else:
        header, rows, delimiter = _csv_table(path, text, spelling, most_rows)
    if len(rows) > most_rows:
        raise FileError(path, f"is over the limit of {most_rows:,} rows. Keep fewer rows in it.")
    keys = [name_key(name) for name in header]
    if twice := [name for name, key in zip(header, keys, strict=True) if keys.count(key) > 1]:
        raise FileError(path, f"has the column {twice[0]!r} twice. Remove or rename one.")
    return Table([spelling.get(key, name.strip()) for name, key in zip(header, keys, strict=True)], rows, delimiter)


def _decoded(path: Path) -> str:
    decoded = UnicodeDammit(file_bytes(path), user_encodings=["utf-8", "cp932"])
    text = decoded.unicode_markup or ""
    if text and ("\0" in text or decoded.original_encoding not in ("utf-8", "utf-16le", "utf-16be", "cp932")):
        raise FileError(path, 'is not text in UTF-8, UTF-16 or Shift_JIS. Save it as "CSV UTF-8".')
    if decoded.original_encoding == "cp932":
        click.echo(f'{path}: read as Shift_JIS. If it is not Japanese, save it as "CSV UTF-8".', err=True)
    return text


def _csv_table(path: Path, text: str, names: Collection[str], most_rows: int) -> Table:
    if not text.strip():
        return Table([], [])
    delimiter, header_number, header = _find_header(path, text, names)
    named = [at for at, name in enumerate(header) if name.strip()]
    rows = []
    number = 0
    # A header typed as `a, b` says that the spaces after commas are layout.
    is_spaced = any(name.startswith(" ") for name in header[1:])
    try:
        for number, cells in _rows(text, delimiter, strict=True, skipinitialspace=is_spaced):
            if number <= header_number:
                continue
            if len(cells) <= named[-1] or any(cell.strip() for at, cell in enumerate(cells) if at not in named):
                problem = f"row {number} does not line up with the header's {len(named)} columns: {cells!r:.200}."
                raise FileError(path, f"{problem} Give each a cell, and quote a value that holds {delimiter!r}.")
            rows.append((number, [cells[at] for at in named]))
            if len(rows) > most_rows:
                break
    except csv.Error as error:
        raise FileError(path, f'is not valid CSV after row {number}: {error}. Look there for a stray ".') from error
    return Table([header[at] for at in named], rows, delimiter)


def _find_header(path: Path, text: str, names: Collection[str]) -> tuple[str, int, list[str]]:
    best, found = 0, None
    for delimiter in ",\t;|":
        with suppress(csv.Error):
            for number, cells in islice(_rows(text[:1_000_000], delimiter), _HEADER_WITHIN_ROWS):
                keys = {name_key(cell).strip('"') for cell in cells} - {""}
                if (score := len(keys.intersection(names) if names else keys)) > best:
                    best, found = score, (delimiter, number, [re.sub(r'^( +)"(.*)"$', r"\1\2", cell) for cell in cells])
    if found is None:
        raise FileError(path, f"has no header row. Start it with the names of its columns: {','.join(names):.200}")
    return found


def _rows(
    text: str, delimiter: str, *, strict: bool = False, skipinitialspace: bool = False
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, strict=strict, skipinitialspace=skipinitialspace
    )
    return ((number, cells) for number, cells in enumerate(reader, start=1) if any(map(str.strip, cells)))


def _json_table(path: Path, text: str) -> Table:
    try:
        is_array = text.lstrip().startswith("[")
        records = json.loads(text) if is_array else [json.loads(line) for line in text.split("\n") if line.strip()]
        header = list(dict.fromkeys(key for record in records for key in record))
        cells = [["" if record.get(key) is None else str(record[key]) for key in header] for record in records]
    except (AttributeError, TypeError, ValueError) as error:
        raise FileError(
            path, f"is not a JSON array of rows, or one row to a line: {error}. Export it again."
        ) from error
    return Table(header, list(enumerate(cells, start=1)))
