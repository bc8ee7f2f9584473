"""Turns the rows that a scenario writes, or names a file of, into the cells of a table."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, NoReturn

from project_tools.data_types import DataType
from project_tools.errors import FileError
from project_tools.local.scenario.reading import Item
from project_tools.local.values import convert
from project_tools.local.warehouse import stand_in
from project_tools.tabular import MOST_SAMPLE_ROWS, read_table

Columns = dict[str, DataType]


class Written(NamedTuple):
    """Each row has a cell for each of the columns that any row names."""

    columns: Columns
    rows: list[dict[str, object]]

    def cells(self, columns: Columns) -> list[list[object]]:
        return [[row.get(name) for name in columns] for row in self.rows]


def check_form(root: Path, rows: Item) -> None:
    """All that can be known before a model's columns are."""
    if rows.is_text:
        list(read_table(_file(root, rows), [], MOST_SAMPLE_ROWS).rows)
    else:
        for row in rows.items("rows"):
            if not row.pairs("a row such as {id: 1}"):
                row.refuse("this row names no column, so it would compare nothing. Name one.")


def written_rows(root: Path, rows: Item, table: str, columns: Columns) -> Written:
    spelling = {name.lower(): name for name in columns}
    found = _from_file(_file(root, rows), table, columns) if rows.is_text else []
    for row in [] if rows.is_text else rows.items("rows"):
        found.append({})
        for key, cell in row.pairs("a row such as {id: 1}"):
            name = spelling.get(key.text().lower()) or key.refuse_unknown(f"column of {table}", columns)
            if name in found[-1]:
                key.refuse(f"{name!r} is here twice. Remove one.")
            kind = columns[name].kind
            if kind not in ("array", "json", "struct") and not cell.is_text and cell.value() is not None:
                cell.refuse(f"{name} holds one value, and no list or mapping. If this is text, put it in quotes.")
            value = cell.value(as_json=kind == "json" and not cell.is_text)
            found[-1][name] = _converted(value, name, columns[name], cell.refuse)
    named = {name for row in found for name in row}
    return Written({name: kind for name, kind in columns.items() if name in named or not found}, found)


def _file(root: Path, name: Item) -> Path:
    if not (path := root / name.text().replace("\\", "/")).is_file():
        name.refuse(f"there is no file {name.text()!r}. Write a list of rows, or a path from the project's folder.")
    return path


def _from_file(path: Path, table: str, columns: Columns) -> list[dict[str, object]]:
    header, rows, delimiter, _ = read_table(path, columns, MOST_SAMPLE_ROWS)
    if unknown := [name for name in header if name not in columns]:
        raise FileError(path, f"{unknown[0]!r} is no column of {table}. Use one of: {', '.join(columns)}")

    def row(number: int, cells: list[str]) -> dict[str, object]:
        def refuse(problem: str) -> NoReturn:
            raise FileError(path, f"row {number}: {problem}")

        pairs = zip(header, cells, strict=True)
        return {name: _converted(cell or None, name, columns[name], refuse, delimiter != ";") for name, cell in pairs}

    return [row(*numbered) for numbered in rows]


def _converted(
    value: object, name: str, data_type: DataType, refuse: Callable[[str], NoReturn], grouped: bool = True
) -> object:
    try:
        return convert(value, stand_in(data_type), commas_group_digits=grouped)
    except ValueError as error:
        refuse(f"{value!r:.100} does not fit {name}, which is {data_type.kind.upper()}. Write {error}.")
