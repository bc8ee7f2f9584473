"""Decides the cells of each column, so that keys are unique and references match."""

import json
import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle, islice
from math import prod
from pathlib import Path
from typing import Any

from project_tools.add.links import Links
from project_tools.add.rules import Reference, plain
from project_tools.add.samples.made_up import IDENTIFIER, MadeUp, Origin, is_about
from project_tools.add.samples.periods import Periods
from project_tools.data_types import DataType, declared_type
from project_tools.project.sample_files import DEFAULT_SHARD, SampleFiles
from project_tools.project.sources import SourceTable
from project_tools.tabular import MOST_SAMPLE_ROWS, read_table

_NULL_SHARE = 0.2
_TIMES = ("date", "datetime", "timestamp")
_DELETED = "deleted|削除"
_ACTIVE = "_fivetran_active"
_UNSET = ("", "null", "\\n", "false", "f", "no", "n", "0")
_MAY_NOT_HAVE_HAPPENED = "cancell?ed|closed|end|ended|to|until|終了"


class Rows:
    """`notes` gathers, for each table, what its rows could not follow."""

    def __init__(self, found: SampleFiles, links: Links, made_up: MadeUp, count: int):
        self._found, self.links, self._made_up, self._count = found, links, made_up, count
        self._periods = Periods(found, links)
        self._keys: dict[str, dict[str, list[object]]] = {}
        self._pending: set[tuple[str, str]] = set()
        self.notes: dict[str, dict[str, None]] = {}
        self.parents: dict[str, set[str]] = {}

    def of(self, table: SourceTable) -> list[list[str]]:
        columns = [self._column(table, name.lower()) for name in table.column_types]
        return [list(map(_cell, row)) for row in zip(*columns, strict=True)]

    def cells(self, table: SourceTable, name: str) -> list[str]:
        return list(map(_cell, self._column(table, name.lower())))

    def _column(self, table: SourceTable, name: str) -> list[object]:
        keys = self._key_columns(table)
        count = min(map(len, keys.values()), default=self._count)
        return keys[name][:count] if name in keys else self._values(table, name, _type(table, name), count)

    def _key_columns(self, table: SourceTable) -> dict[str, list[object]]:
        """A key with few possible values gives the table fewer rows."""
        if (known := self._keys.get(table.label)) is not None:
            return known
        columns: dict[str, list[object]] = {}
        for key in sorted(self.links.rules(table).keys, key=len):
            if any(len({*map(str, columns[name])}) == len(columns[name]) for name in key if name in columns):
                continue
            choices = {name: self._choices(table, name, _type(table, name)) for name in key}
            if free := [name for name in key if choices[name] is None and _type(table, name).kind != "bool"]:
                columns[free[-1]] = self._unique(table, free[-1])
                continue
            lists = [choices[name] or [True, False] for name in key]
            picked = _chance(table, *key).sample(range(total := prod(map(len, lists))), min(total, self._count))
            for at, name in enumerate(key):
                step = prod(map(len, lists[at + 1 :]))
                columns[name] = [lists[at][number // step % len(lists[at])] for number in sorted(picked)]
        self._keys[table.label] = columns
        return columns

    def _origin(self, table: SourceTable) -> Origin:
        is_sharded = self._found.fillings[table.label].shard_prefix is not None
        return Origin(table.label, self._periods.start(table), DEFAULT_SHARD if is_sharded else None)

    def _unique(self, table: SourceTable, name: str) -> list[object]:
        return self._made_up.values(self._origin(table), name, _type(table, name), self._count, unique=True)

    def _values(self, table: SourceTable, name: str, data_type: DataType, count: int) -> list[object]:
        chance = _chance(table, name)
        values: list[object]
        if data_type.kind == "struct" and data_type.parts:
            fields = {
                part: self._values(table, f"{name}.{part.lower()}", kind, count) for part, kind in data_type.parts
            }
            return [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]
        if data_type.kind == "array" and data_type.parts:
            items = (item for item in self._values(table, name, data_type.element, 3 * count) if item is not None)
            return [list(islice(items, size)) for size in islice(cycle([2, 1, 0]), count)]
        if choices := self._choices(table, name, data_type):
            # Every accepted value appears. A parent may have many rows that refer to it, or none.
            is_accepted = name in self.links.rules(table).accepted
            values = list(islice(cycle(choices), count)) if is_accepted else chance.choices(choices, k=count)
        else:
            is_identifier = is_about(name, IDENTIFIER) and data_type.kind in ("int64", "string")
            values = self._made_up.values(self._origin(table), name, data_type, count, unique=is_identifier)
        return self._with_gaps(table, name, data_type, values, is_chosen=bool(choices))

    def _with_gaps(
        self, table: SourceTable, name: str, data_type: DataType, values: list[object], *, is_chosen: bool
    ) -> list[object]:
        """Some nulls. The first row has none, and only the last row is marked as deleted."""
        rules, last = self.links.rules(table), len(values) - 1
        if data_type.kind == "bool" and not is_chosen and (is_about(name, _DELETED) or name == _ACTIVE):
            return [(0 < at == last) == is_about(name, _DELETED) for at in range(len(values))]
        if name in rules.required:
            return values
        if is_about(name, _DELETED):
            return [value if 0 < at == last else None for at, value in enumerate(values)]
        # A snapshot that is added later may take any of these for its key or its time.
        is_time = data_type.kind in _TIMES and not is_about(name, _MAY_NOT_HAVE_HAPPENED)
        if is_time or is_about(name, IDENTIFIER) or name.startswith("_"):
            return values
        gaps = {*_chance(table, name, "gaps").sample(range(1, len(values)), int(len(values) * _NULL_SHARE))}
        return [None if at in gaps else value for at, value in enumerate(values)]

    def _choices(self, table: SourceTable, name: str, data_type: DataType) -> list[object] | None:
        """The only values that a column may have, if there are such."""
        rules = self.links.rules(table)
        if name in rules.accepted:
            return list(dict.fromkeys(rules.accepted[name]))
        # Where two keys refer to each other, the first to be asked for is made freely.
        if (table.label, name) in self._pending:
            return None
        self._pending.add((table.label, name))
        tested = rules.references.get(name)
        values = self._referred(table, tested, data_type) if tested else None
        if tested and not values:
            self.notes.setdefault(table.label, {})[f"relationships on {name}"] = None
        if not values and (guessed := self.links.guessed(table, name)):
            values = self._referred(table, guessed, data_type)
        self._pending.remove((table.label, name))
        return values or None

    def _referred(self, table: SourceTable, reference: Reference, data_type: DataType) -> list[object]:
        """The values that a parent has, or would be given."""
        parent, column = reference
        if len(parent) == 1:
            return _in_files([self._found.seeds[parent[0]]], column, ()) if parent[0] in self._found.seeds else []
        if not (filling := self._found.fillings.get(".".join(parent))):
            return []
        types = filling.table.column_types
        if not filling.is_empty:
            paths = [filling.seed] if filling.seed else [paths[0] for paths in filling.samples.values()]
            values = _in_files(paths, column, list(types))
        elif column in map(str.lower, types) and any(types.values()):
            self.parents.setdefault(table.label, set()).add(filling.table.label)
            names = [name for name in types if name.lower() == column or _may_mark_deletes(name)]
            rows = zip(*(self._column(filling.table, name.lower()) for name in names), strict=True)
            values = [value for value in _of_live_rows(names, rows, column) if value is not None]
        else:
            return []
        kinds = {_type(filling.table, column).kind, data_type.kind}
        fits = len(kinds) == 1 or data_type.kind == "string" or all(str(value).isdigit() for value in values)
        return list(dict.fromkeys(values)) if fits else []


def _in_files(paths: Sequence[Path], column: str, names: Sequence[str]) -> list[object]:
    cells: list[Any] = []
    for header, rows, *_ in (read_table(path, names, MOST_SAMPLE_ROWS) for path in paths):
        cells += _of_live_rows(header, (row for _, row in rows), column)
    return list(dict.fromkeys(cell for cell in cells if cell.strip().upper() not in ("", "NULL", "\\N")))


def _of_live_rows(header: Sequence[str], rows: Iterable[Sequence[object]], column: str) -> Iterator[object]:
    """A column's values, but not in the rows that are marked as deleted. A staging model leaves those out."""
    marks = [(at, plain(name) == _ACTIVE) for at, name in enumerate(header) if _may_mark_deletes(name)]
    places = [at for at, name in enumerate(header) if plain(name) == column]
    for row in rows:
        if all((plain(row[at]) not in _UNSET) == is_set_if_live for at, is_set_if_live in marks):
            yield from (row[at] for at in places)


def _may_mark_deletes(name: str) -> bool:
    return is_about(plain(name), _DELETED) or plain(name) == _ACTIVE


def _type(table: SourceTable, name: str) -> DataType:
    text = next((text for column, text in table.column_types.items() if column.lower() == name), None)
    return declared_type(text) if declared_type(text).kind else DataType("string")


def _chance(table: SourceTable, *names: str) -> random.Random:
    return random.Random(".".join([table.label, *names]))


def _cell(value: object) -> str:
    if isinstance(value, bool | dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)
