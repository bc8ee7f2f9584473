"""Decides the cells of each column, so that keys are unique and references match."""

import json
import random
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from math import prod
from pathlib import Path

from project_tools.add.choices import singulars, usual_key
from project_tools.add.samples.made_up import IDENTIFIER, MadeUp, is_about
from project_tools.add.samples.rules import Reference, Rules, plain
from project_tools.data_types import DataType, declared_type
from project_tools.project.sample_files import SampleFiles
from project_tools.project.sources import SourceTable
from project_tools.tabular import MOST_SAMPLE_ROWS, read_table

_NULL_SHARE = 0.2
_TIMES = ("date", "datetime", "timestamp")
_DELETED = "deleted|削除"
_MAY_NOT_HAVE_HAPPENED = "cancell?ed|closed|end|ended|to|until|終了"


class Rows:
    """`notes` gathers, for each table, what its rows could not follow."""

    def __init__(self, found: SampleFiles, rules_of: Callable[[SourceTable], Rules], made_up: MadeUp, count: int):
        self._found, self._rules_of, self._made_up, self._count = found, rules_of, made_up, count
        self._keys: dict[str, dict[str, list[object]]] = {}
        self._pending: set[tuple[str, str]] = set()
        self._by_row_name = {
            (filling.table.source, stem.lower() + ending): filling.table
            for filling in found.fillings.values()
            for stem in singulars(filling.table.name)
            for ending in ("_id", "id")
        }
        self.notes: dict[str, dict[str, None]] = {}
        self.parents: dict[str, set[str]] = {}

    def of(self, table: SourceTable) -> list[list[str]]:
        columns = [self._column(table, name.lower()) for name in table.column_types]
        return [list(map(_cell, row)) for row in zip(*columns, strict=True)]

    def _column(self, table: SourceTable, name: str) -> list[object]:
        keys = self._key_columns(table)
        count = min(map(len, keys.values()), default=self._count)
        return keys[name][:count] if name in keys else self._values(table, name, _type(table, name), count)

    def _key_columns(self, table: SourceTable) -> dict[str, list[object]]:
        """A key with few possible values gives the table fewer rows."""
        if (known := self._keys.get(table.label)) is not None:
            return known
        columns: dict[str, list[object]] = {}
        for key in sorted(self._rules_of(table).keys, key=len):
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

    def _unique(self, table: SourceTable, name: str) -> list[object]:
        return self._made_up.values(table.label, name, _type(table, name), self._count, unique=True)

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
            is_accepted = name in self._rules_of(table).accepted
            values = list(islice(cycle(choices), count)) if is_accepted else chance.choices(choices, k=count)
        else:
            is_identifier = is_about(name, IDENTIFIER) and data_type.kind in ("int64", "string")
            values = self._made_up.values(table.label, name, data_type, count, unique=is_identifier)
        return self._with_gaps(table, name, data_type, values, is_chosen=bool(choices))

    def _with_gaps(
        self, table: SourceTable, name: str, data_type: DataType, values: list[object], *, is_chosen: bool
    ) -> list[object]:
        """Some nulls. The first row has none, and only the last row is marked as deleted."""
        rules, last = self._rules_of(table), len(values) - 1
        if data_type.kind == "bool" and not is_chosen and (is_about(name, _DELETED) or name == "_fivetran_active"):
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
        rules = self._rules_of(table)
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
        if not values and (guessed := self._reference_by_name(table, name)):
            values = self._referred(table, guessed, data_type)
        self._pending.remove((table.label, name))
        return values or None

    def _reference_by_name(self, table: SourceTable, name: str) -> Reference | None:
        parent = self._by_row_name.get((table.source, name.rpartition(".")[2]))
        if parent is None or parent is table or not (key := usual_key(parent.name, parent.column_types)):
            return None
        return Reference((parent.source, parent.name), key.lower())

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
            values = [value for value in self._column(filling.table, column) if value is not None]
        else:
            return []
        kinds = {_type(filling.table, column).kind, data_type.kind}
        fits = len(kinds) == 1 or data_type.kind == "string" or all(str(value).isdigit() for value in values)
        return list(dict.fromkeys(values)) if fits else []


def _in_files(paths: Sequence[Path], column: str, names: Sequence[str]) -> list[object]:
    cells: list[str] = []
    for header, rows, *_ in (read_table(path, names, MOST_SAMPLE_ROWS) for path in paths):
        cells += [cell for _, row in rows for name, cell in zip(header, row, strict=True) if plain(name) == column]
    return list(dict.fromkeys(cell for cell in cells if cell.strip().upper() not in ("", "NULL", "\\N")))


def _type(table: SourceTable, name: str) -> DataType:
    text = next((text for column, text in table.column_types.items() if column.lower() == name), None)
    return declared_type(text) if declared_type(text).kind else DataType("string")


def _chance(table: SourceTable, *names: str) -> random.Random:
    return random.Random(".".join([table.label, *names]))


def _cell(value: object) -> str:
    if isinstance(value, bool | dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)
