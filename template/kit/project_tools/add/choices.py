"""Picks a snapshot's key, strategy, columns and rows from its table's declared columns."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from project_tools.add import loaders
from project_tools.data_types import DataType, declared_type
from project_tools.errors import ToolError

PEOPLE = "client|contact|customer|employee|member|patient|person|student|user|顧客|会員|社員|従業員|ユーザー"
_NOT_COMPARABLE = ("array", "geography", "json", "struct")


class NeedsDecision(Exception):
    """The message says why, and which flag settles it."""


@dataclass(frozen=True)
class Flags:
    key: Sequence[str] = ()
    strategy: str | None = None
    updated_at: str | None = None
    source_time_zone: str | None = None
    exclude_columns: Sequence[str] = ()
    deleted_when: str | None = None
    row_access: str | None = None


@dataclass(frozen=True)
class Choice:
    """`zone` is that of a DATETIME `updated_at`."""

    key: list[str]
    strategy: str
    updated_at: str | None
    zone: str | None
    excluded: list[str]
    ignored: list[str]
    deleted_when: list[str]

    def __str__(self) -> str:
        parts = {
            "key": ", ".join(self.key),
            "strategy": self.strategy,
            "dated by": self.updated_at and self.updated_at + (f", read as {self.zone} time" if self.zone else ""),
            "leaves out": ", ".join(self.excluded),
            "ignores changes to": ", ".join(self.ignored),
            "deleted when": " or ".join(self.deleted_when),
        }
        return "; ".join(f"{label} {value}" for label, value in parts.items() if value)


def usable_types(column_types: Mapping[str, str | None]) -> dict[str, DataType]:
    types = {name: declared_type(text) for name, text in column_types.items()}
    if not types:
        raise NeedsDecision("it has no declared columns. Run `dbt-add source` first.")
    if illegal := [name for name in types if re.search(r"[`\\]", name) or not name.isprintable()]:
        raise NeedsDecision(f"BigQuery allows no column called {illegal[0]!r}. Correct it in sources.yml.")
    return types


def choose(table: str, column_types: Mapping[str, str | None], flags: Flags) -> Choice:
    types = usable_types(column_types)
    if loaders.is_change_log(types):
        raise NeedsDecision("Datastream adds a row to it for each change. Build its history with versions_from_log.")
    if absent := [name for name in columns_in(flags.deleted_when or "true") if not column_named(name, types)]:
        raise NeedsDecision(f"it has no column {absent[0]!r}. Give --deleted-when some of: {', '.join(types)}")

    excluded = [name for name in types if column_named(name, flags.exclude_columns)]
    kinds = {name: data_type.kind for name, data_type in types.items()}
    key = _key(table, kinds, flags)
    if needed := [name for name in excluded if column_named(name, [*key, flags.updated_at or ""])]:
        raise NeedsDecision(f"it needs {needed[0]} to tell rows or versions apart. Take it out of --exclude-columns.")
    strategy, updated_at, zone = _dating({name: kind for name, kind in kinds.items() if name not in excluded}, flags)
    ignored = [name for name in loaders.metadata_columns(types) if name not in (*key, *excluded, updated_at)]
    deleted_when = [*loaders.soft_deletes(types), *map(_without_last_comment, filter(None, [flags.deleted_when]))]
    return Choice(key, strategy, updated_at, zone, excluded, ignored, list(dict.fromkeys(deleted_when)))


def columns_in(condition: str) -> list[str]:
    """The columns that a condition reads from its own row."""
    try:
        [tree] = sqlglot.parse(f"(\n{condition}\n)", "bigquery")
    except (ValueError, sqlglot.errors.SqlglotError):
        tree = None
    if not isinstance(tree, exp.Paren) or not tree.this:
        raise ToolError(f'--deleted-when {condition!r} is not a SQL condition. Write one such as "is_deleted".')
    return [column.parts[0].name for column in tree.find_all(exp.Column) if not column.find_ancestor(exp.Select)]


def _without_last_comment(condition: str) -> str:
    return condition[: sqlglot.tokenize(condition, "bigquery")[-1].end + 1]


def column_named(wanted: str, names: Collection[str]) -> str | None:
    return next((name for name in names if name.lower() == wanted.lower()), None)


def _dating(kinds: Mapping[str, str], flags: Flags) -> tuple[str, str | None, str | None]:
    updated_at = column_named(flags.updated_at or "updated_at", kinds)
    is_time = updated_at is not None and kinds[updated_at] in ("timestamp", "datetime")
    strategy = flags.strategy or ("timestamp" if is_time else "check")
    is_dated = strategy == "timestamp" or flags.updated_at
    if is_dated and not is_time:
        raise NeedsDecision(
            f"it has no TIMESTAMP or DATETIME column {flags.updated_at or 'updated_at'}. "
            "Name one with --updated-at, or pass --strategy check alone."
        )
    if updated_at and not kinds[updated_at] and not flags.strategy:
        raise NeedsDecision(f"{updated_at} has no data_type. Run `dbt-add source`, or pass --strategy check.")
    is_naive = is_dated and updated_at and kinds[updated_at] == "datetime"
    if is_naive and not flags.source_time_zone:
        raise NeedsDecision(
            f"{updated_at} is a DATETIME, which has no zone. "
            "Pass the one that the source writes in, as in --source-time-zone Asia/Tokyo or UTC."
        )
    return strategy, updated_at if is_dated else None, flags.source_time_zone if is_naive else None


def singulars(table: str) -> list[str]:
    """The names that one of its rows may go by, the likeliest first."""
    endings = [("ies$", "y"), ("s$", ""), ("es$", "")]
    return [*(re.sub(end, stem, table, flags=re.I) for end, stem in endings if re.search(end, table, re.I)), table]


def usual_key(table: str, columns: Collection[str]) -> str | None:
    wanted = ["id", *(f"{stem}_id" for stem in [table, *singulars(table)])]
    return next(filter(None, (column_named(name, columns) for name in wanted)), None)


def _key(table: str, kinds: Mapping[str, str], flags: Flags) -> list[str]:
    names, key = flags.key or list(filter(None, [usual_key(table, kinds)])), []
    if not names:
        raise NeedsDecision(f"it has no column id or {table}_id. Name the columns that identify a row: --key A,B")
    for wanted in names:
        if (name := column_named(wanted, kinds)) is None:
            raise NeedsDecision(f"it has no column {wanted!r}. Give --key some of: {', '.join(kinds)}")
        if kinds[name] in _NOT_COMPARABLE:
            raise NeedsDecision(f"{name} is {kinds[name].upper()}, which cannot be a key. Name another with --key.")
        key.append(name)
    return list(dict.fromkeys(key))
