"""How one model's columns and rows differ between two builds."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from project_tools.data_types import DataType
from project_tools.local.rows import Contents, Row, unmatched


class Difference(NamedTuple):
    """Rows hold the columns in `compared`. Without a `key`, `changed` is None. `status` is new, deleted or empty."""

    compared: list[str]
    key: list[str]
    added: list[Row]
    removed: list[Row]
    changed: list[tuple[Row, Row]] | None
    columns_added: list[str]
    columns_removed: list[str]
    columns_retyped: dict[str, tuple[DataType, DataType]]
    status: str = ""

    @property
    def is_empty(self) -> bool:
        columns = self.columns_added or self.columns_removed or self.columns_retyped
        return not (self.added or self.removed or self.changed or columns or self.status)

    @property
    def columns_changed(self) -> dict[str, int]:
        pairs = self.changed or []
        counts = Counter(at for old, new in pairs for at in range(len(old)) if old[at] != new[at])
        return {self.compared[at]: count for at, count in sorted(counts.items())}


def difference(before: Contents | None, after: Contents | None, keys: Iterable[list[str]]) -> Difference:
    """None stands for a model that is absent. The key is the first of `keys` that is unique on both sides."""
    old, new = (side.without_audit_columns() if side else Contents({}, []) for side in (before, after))
    old_names, new_names = ({name.lower(): name for name in side.columns} for side in (old, new))
    added_columns = [name for lower, name in new_names.items() if lower not in old_names]
    removed_columns = [name for lower, name in old_names.items() if lower not in new_names]
    if not (before and after):
        compared, status = added_columns + removed_columns, "new" if after else "deleted"
        return Difference(compared, [], new.rows, old.rows, None, added_columns, removed_columns, {}, status)

    shared = [lower for lower in new_names if lower in old_names]
    old, new = old.only(shared), new.only(shared)
    compared = list(new.columns)
    types = zip(compared, old.columns.values(), new.columns.values(), strict=True)
    retyped = {name: (was, now) for name, was, now in types if str(was).lower() != str(now).lower()}
    columns = added_columns, removed_columns, retyped
    removed, added = unmatched(old.rows, new.rows)
    for key in keys:
        if set(key) <= set(shared) and _is_unique(old, key) and _is_unique(new, key):
            places = list(map(shared.index, key))
            gone, come = ({tuple(row[at] for at in places): row for row in rows} for rows in (removed, added))
            changed = [(gone.pop(id), come.pop(id)) for id in list(gone) if id in come]
            key_names = [compared[at] for at in places]
            return Difference(compared, key_names, [*come.values()], [*gone.values()], changed, *columns)
    return Difference(compared, [], added, removed, None, *columns)


def _is_unique(contents: Contents, key: list[str]) -> bool:
    return len(set(contents.only(key).rows)) == len(contents.rows)
