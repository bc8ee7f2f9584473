"""Reads a table from a CSV or JSON file, as people and spreadsheets save them."""

import codecs
import csv
import json
import re
from collections.abc import Collection, Iterator
from itertools import islice, tee
from pathlib import Path
from typing import NamedTuple

from bs4.dammit import UnicodeDammit

from project_tools.csv_header import find_header, lines_up, name_key, split_rows
from project_tools.errors import FileError

MOST_MEGABYTES = 100
MOST_SAMPLE_ROWS = 100_000
_CUT_UTF_8 = re.compile("\\A[\0-\x7f]*+[^\ufffd]++\ufffd\\Z")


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
    text, encoding = _decoded(path)
    spelling = {name_key(name): name for name in names}
    is_json = path.suffix.lower() in (".json", ".jsonl", ".ndjson")
    header, rows, delimiter, _ = _json_table(path, text) if is_json else _csv_table(path, text, spelling)
    # Counted first, so that the refusal comes before any row is loaded.
    rows, counted = (rows, _csv_table(path, text, spelling).rows) if not is_json else tee(rows)
    if next(islice(counted, most_rows, None), None):
        raise FileError(path, f"is over the limit of {most_rows:,} rows. Keep fewer rows in it.")
    keys = [name_key(name) for name in header]
    if twice := [name for name, key in zip(header, keys, strict=True) if keys.count(key) > 1]:
        raise FileError(path, f"has the column {twice[0]!r} twice. Remove or rename one.")
    remark = 'read as Shift_JIS. If it is not Japanese, save it as "CSV UTF-8".' * (encoding == "cp932")
    return Table(
        [spelling.get(key, name.strip()) for name, key in zip(header, keys, strict=True)], rows, delimiter, remark
    )


def _decoded(path: Path) -> tuple[str, str | None]:
    if (data := file_bytes(path)) in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE):
        return "", None
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp932"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding
    # Most of a UTF-8 file is valid Shift_JIS too, so one that was cut short may come back as either.
    if decoded.contains_replacement_characters or (
        encoding != "utf-8" and _CUT_UTF_8.search(data.decode(errors="replace"))
    ):
        raise FileError(path, 'has a broken character, so it may have been cut short. Save it again as "CSV UTF-8".')
    if "\0" in text or encoding not in ("utf-8", "utf-16le", "utf-16be", "cp932"):
        raise FileError(path, 'is not text in UTF-8, UTF-16 or Shift_JIS. Save it as "CSV UTF-8".')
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
