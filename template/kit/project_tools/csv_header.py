"""Finds a CSV file's separator and header row, which may stand below a title."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from project_tools.errors import FileError

_WITHIN_ROWS = 30
csv.field_size_limit(2**27)


class Header(NamedTuple):
    delimiter: str
    number: int
    cells: list[str]


def name_key(name: str) -> str:
    """Equal for names that differ in case, width, or the spaces around them."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def split_rows(
    text: str, delimiter: str, *, strict: bool = False, skipinitialspace: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with its number."""
    lines = (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|.+", text))
    reader = csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=skipinitialspace)
    return ((number, cells) for number, cells in enumerate(reader, start=1) if any(map(str.strip, cells)))


def lines_up(cells: Sequence[str], header: Sequence[str]) -> bool:
    named = {at for at, name in enumerate(header) if name.strip()}
    return len(cells) > max(named) and not any(cell.strip() for at, cell in enumerate(cells) if at not in named)


def find_header(path: Path, text: str, names: Collection[str]) -> Header:
    """The row that has the most of `names`. With no names, the first that the rows below it agree with."""
    delimiters = "\t,;|" if path.suffix.lower() == ".tsv" else ",\t;|"
    rows = [
        Header(delimiter, number, [re.sub(r'^( +)"(.*)"$', r"\1\2", cell) for cell in cells])
        for delimiter in delimiters
        for number, cells in islice(split_rows(text[:1_000_000], delimiter), _WITHIN_ROWS)
    ]
    if not names:
        return _by_shape(path, sorted(rows, key=lambda row: row.number))
    best = max(rows, key=lambda row: len(_keys(row).intersection(names)), default=None)
    if best is None or _keys(best).isdisjoint(names):
        raise FileError(path, f"has no header row. Start it with the names of its columns: {','.join(names):.200}")
    return best


def _by_shape(path: Path, rows: Sequence[Header]) -> Header:
    def is_agreed_with(header: Header) -> bool:
        below = (row for row in rows if row.delimiter == header.delimiter and row.number > header.number)
        return all(lines_up(row.cells, header.cells) for row in below)

    def is_words(row: Header) -> bool:
        return all(re.fullmatch(r"[^\W\d]\w*", key) for key in _keys(row))

    split = [row for row in rows if len(_keys(row)) > 1]
    for row in split:
        is_first = row.number == split[0].number
        has_numbers = any(re.fullmatch(r"[-+\d.,/: ]+", key) for key in _keys(row))
        rivals = [other for other in split if other.number == row.number and is_agreed_with(other)]
        # One word above `red|green` may be a title, or the header of the only column.
        is_below_a_word = row.delimiter in ";|" and row.number > rows[0].number and is_words(rows[0])
        if (len(rivals) > 1 and path.suffix.lower() != ".tsv") or (rivals and is_below_a_word):
            problem = (
                f"can be read in two ways: row {row.number} may or may not be a "
                f"header split by {rivals[-1].delimiter!r}."
            )
            raise FileError(path, f"{problem} Declare the table's columns in its sources.yml.")
        if rivals and (is_first or not has_numbers):
            return rivals[0]
        if is_words(row):
            return row
    if not rows:
        raise FileError(path, "has no header row. Start it with the names of its columns.")
    return rows[0]


def _keys(row: Header) -> set[str]:
    return {name_key(cell).strip('"') for cell in row.cells} - {""}
