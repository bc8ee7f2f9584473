"""Reads a table from a CSV or JSON file, as people and spreadsheets save them."""

import codecs
import csv
import json
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bs4.dammit import UnicodeDammit

from project_tools.csv_header import find_header, lines_up, name_key, split_rows
from project_tools.errors import FileError

MOST_MEGABYTES = 100
MOST_SAMPLE_ROWS = 100_000
_ENCODINGS = ("utf-8", "utf-16le", "utf-16be", "cp932")
_READ_AS_SHIFT_JIS = 'read as Shift_JIS. If its text looks wrong, save it again as "CSV UTF-8".'


class Table(NamedTuple):
    """Each row has its number in the file, and as many cells as the header. A bad row raises when it is reached."""

    header: list[str]
    rows: Iterator[tuple[int, list[str]]]
    delimiter: str = ""
    remark: str = ""


def file_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MOST_MEGABYTES * 1_000_000:
            raise FileError(path, f"is over the limit of {MOST_MEGABYTES} MB. Keep fewer rows in it.")
        return path.read_bytes()
    except OSError as error:
        raise FileError(path, f"cannot be read: {error.strerror}. Close it in other programs.") from error


def read_table(path: Path, names: Collection[str], most_rows: int) -> Table:
    """The header is the row that has the most of `names`, and holds them in their own spelling."""
    text, encoding = decoded_text(path)
    spelling = {name_key(name): name for name in names}
    is_json = path.suffix.lower() in (".json", ".jsonl", ".ndjson")

    def read() -> Table:
        return _json_table(path, text) if is_json else _csv_table(path, text, spelling)

    # The rows are counted in a pass of their own, so that the refusal comes before any is loaded.
    if next(islice(read().rows, most_rows, None), None):
        raise FileError(path, f"is over the limit of {most_rows:,} rows. Keep fewer rows in it.")
    header, rows, delimiter, _ = read()
    keys = [name_key(name) for name in header]
    if twice := [name for name, key in zip(header, keys, strict=True) if keys.count(key) > 1]:
        raise FileError(path, f"has the column {twice[0]!r} twice. Remove or rename one.")
    header = [spelling.get(key, name.strip()) for name, key in zip(header, keys, strict=True)]
    return Table(header, rows, delimiter, _READ_AS_SHIFT_JIS if encoding == "cp932" else "")


def decoded_text(path: Path) -> tuple[str, str | None]:
    data = file_bytes(path)
    # An empty file from PowerShell. The decoder would take the mark for text.
    if data == codecs.BOM_UTF16_LE:
        return "", None
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp932"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding
    if text and (encoding not in _ENCODINGS or decoded.contains_replacement_characters or "\0" in text):
        raise FileError(path, 'is not text in UTF-8, UTF-16 or Shift_JIS, or was cut short. Save it as "CSV UTF-8".')
    return text, encoding


def _csv_table(path: Path, text: str, names: Collection[str]) -> Table:
    if not text or text.isspace():
        return Table([], iter([]))
    delimiter, header_number, header = find_header(path, text, names)
    named = {at for at, name in enumerate(header) if name.strip()}
    # A header typed as `a, b` says that the spaces after commas are layout.
    is_spaced = any(name.startswith(" ") for name in header[1:])

    def rows() -> Iterator[tuple[int, list[str]]]:
        number = 0
        try:
            for number, cells in split_rows(text, delimiter, strict=True, skipinitialspace=is_spaced):
                if number <= header_number:
                    continue
                if len(cells) == len(header) == len(named):
                    yield number, cells
                elif lines_up(cells, header):
                    yield number, [cells[at] for at in sorted(named)]
                else:
                    problem = f"row {number} does not line up with the header's {len(named)} columns: {cells!r:.200}."
                    raise FileError(path, f"{problem} Give each a cell, and quote a value that holds {delimiter!r}.")
        except csv.Error as error:
            raise FileError(path, f'is not valid CSV after row {number}: {error}. Look there for a stray ".') from error

    return Table([header[at] for at in sorted(named)], rows(), delimiter)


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
    return Table(header, enumerate(cells, start=1))
