"""Picks a snapshot's key and strategy from its table's declared columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from project_tools.data_types import declared_type

_NOT_COMPARABLE = ("array", "geography", "json", "struct")


class NeedsDecision(Exception):
    """The message says why, and which flag settles it."""


@dataclass(frozen=True)
class Flags:
    key: Sequence[str] = ()
    strategy: str | None = None
    updated_at: str | None = None
    source_time_zone: str | None = None


@dataclass(frozen=True)
class Choice:
    """`zone` is that of a DATETIME `updated_at`. `hashed` are the columns that the check strategy cannot compare."""

    key: list[str]
    strategy: str
    updated_at: str | None
    zone: str | None
    hashed: list[str]

    def __str__(self) -> str:
        parts = [f"key {', '.join(self.key)}", f"strategy {self.strategy}"]
        if self.updated_at:
            parts.append(f"dated by {self.updated_at}" + (f", read as {self.zone} time" if self.zone else ""))
        if self.hashed:
            parts.append(f"{', '.join(self.hashed)} compared through a hash")
        return "; ".join(parts)


def choose(table: str, column_types: Mapping[str, str | None], flags: Flags) -> Choice:
    kinds = {name: declared_type(text).kind for name, text in column_types.items()}
    if not kinds:
        raise NeedsDecision("it has no declared columns. Run `dbt-add source` first.")
    if illegal := [name for name in kinds if re.search(r"[`\\]", name) or not name.isprintable()]:
        raise NeedsDecision(f"BigQuery allows no column called {illegal[0]!r}. Correct it in sources.yml.")
    key = _key(table, kinds, flags)

    updated_at = _column(flags.updated_at or "updated_at", kinds)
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
    hashed = [name for name, kind in kinds.items() if kind in _NOT_COMPARABLE and strategy == "check"]
    return Choice(key, strategy, updated_at if is_dated else None, flags.source_time_zone if is_naive else None, hashed)


def _key(table: str, kinds: Mapping[str, str], flags: Flags) -> list[str]:
    singulars = [re.sub(ending, stem, table, flags=re.I) for ending, stem in [("s$", ""), ("es$", ""), ("ies$", "y")]]
    usual = (name for name in ["id", *(f"{stem}_id" for stem in [table, *singulars])] if _column(name, kinds))
    names, key = flags.key or list(usual)[:1], []
    if not names:
        raise NeedsDecision(f"it has no column id or {table}_id. Name the columns that identify a row: --key A,B")
    for wanted in names:
        if (name := _column(wanted, kinds)) is None:
            raise NeedsDecision(f"it has no column {wanted!r}. Give --key some of: {', '.join(kinds)}")
        if kinds[name] in _NOT_COMPARABLE:
            raise NeedsDecision(f"{name} is {kinds[name].upper()}, which cannot be a key. Name another with --key.")
        key.append(name)
    return list(dict.fromkeys(key))


def _column(wanted: str, kinds: Mapping[str, str]) -> str | None:
    return next((name for name in kinds if name.lower() == wanted.lower()), None)
