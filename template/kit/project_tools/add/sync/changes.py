"""Works out how a table's columns have changed. It never guesses a rename."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from project_tools.add.choices import NeedsDecision, column_named
from project_tools.add.export import Table
from project_tools.data_types import DataType
from project_tools.errors import ToolError


class Decision(NamedTuple):
    """A --rename, or with no `new` a --drop."""

    table: str
    old: str
    new: str | None

    def __str__(self) -> str:
        flag, text = ("--rename", f"{self.old}={self.new}") if self.new else ("--drop", self.old)
        argument = f"{self.table}.{text}"
        is_plain = re.fullmatch(r"[\w.=-]+", argument)
        return f"{flag} {argument if is_plain else shlex.quote(argument)}"


@dataclass
class Changes:
    """`retyped` has a column's old and new type, under the name that it has now."""

    renamed: dict[str, str] = field(default_factory=dict)
    dropped: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    retyped: dict[str, tuple[DataType, DataType]] = field(default_factory=dict)

    @property
    def gone(self) -> list[str]:
        return [*self.renamed, *self.dropped]

    def lines(self) -> Iterator[str]:
        yield from (f"{old} is renamed to {new}" for old, new in self.renamed.items())
        yield from (f"{name} is gone" for name in self.dropped)
        yield from (f"{name} is new" for name in self.added)
        yield from (f"{name} was {old}, and is now {new}" for name, (old, new) in self.retyped.items())

    def new_path(self, path: str) -> str | None:
        """What a column or a field in it is called now. None if it is gone."""
        column, dot, rest = path.partition(".")
        if old := column_named(column, self.renamed):
            return self.renamed[old] + dot + rest
        return None if column_named(column, self.dropped) else path


def read_decisions(renames: Sequence[str], drops: Sequence[str]) -> list[Decision]:
    decisions = []
    for flag, texts, pattern, form in [
        ("--rename", renames, r"([^=]+)\.([^.=]+)=([^.=]+)", "TABLE.OLD=NEW"),
        ("--drop", drops, r"(.+)\.([^.=]+)()", "TABLE.COLUMN"),
    ]:
        for text in texts:
            found = re.fullmatch(pattern, text.replace("＝", "=").replace("．", "."))
            if not found or not all(part.strip() for part in found.groups() if part):
                raise ToolError(f"{flag} {text!r} cannot be read. Write it as {form}.")
            table, old, new = map(str.strip, found.groups())
            decisions.append(Decision(table, old, new or None))
    return list(dict.fromkeys(decisions))


def find_changes(name: str, declared: Mapping[str, DataType], table: Table, decisions: Sequence[Decision]) -> Changes:
    """A declared type that has no kind is not known. A decision that an earlier run carried out is harmless."""
    present = {column.name: column.data_type for column in table.columns}
    declared_names, present_names = ({n.lower(): n for n in names} for names in (declared, present))
    lost = [column for column in declared if column.lower() not in present_names]
    gained = [column for column in present if column.lower() not in declared_names]
    changes = Changes()
    for decision in decisions:
        old, new = column_named(decision.old, lost), column_named(decision.new or "", gained)
        if decision.old.lower() in present_names:
            raise ToolError(f"{decision}: the source still has {decision.old}. Run this once it is gone.")
        if decision.new and decision.new.lower() not in present_names:
            raise ToolError(
                f"{decision}: the source has no {decision.new}. Its new columns: {', '.join(gained) or 'none'}"
            )
        if decision.old.lower() not in declared_names and not new:
            continue
        if not old or (decision.new and not new):
            choices = f"Gone: {', '.join(lost) or 'none'}. New: {', '.join(gained) or 'none'}."
            raise ToolError(f"{decision} must name a column that is gone and one that is new, each once. {choices}")
        lost.remove(old)
        if new:
            gained.remove(new)
            changes.renamed[old] = new
        else:
            changes.dropped.append(old)
    if lost and gained:
        lines = [f"it lost {', '.join(lost)} and gained {', '.join(gained)}. For each lost column, pass one of:"]
        lines += ["  " + "  or  ".join(str(Decision(name, old, new)) for new in [*gained, None]) for old in lost]
        raise NeedsDecision("\n".join(lines))
    changes.dropped += lost
    changes.added = gained
    for column, was in declared.items():
        if was.kind and (now := changes.new_path(column)) and present[now := present_names[now.lower()]] != was:
            changes.retyped[now] = was, present[now]
    return changes
