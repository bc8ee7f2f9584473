"""Random histories, stored straight into snapshot tables, and what they mean in plain Python."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

from project_tools.data_types import parse_type
from support.snapshots import as_cell

FAR = datetime(9999, 12, 31, 23, 59, 59, 999999, tzinfo=UTC)
META = ["dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to"]
RENAMED = dict(zip([*META, "dbt_is_deleted"], ["Hash", "seen", "開始", "until", "Gone"], strict=True))
UNUSUAL = f"hard_deletes='new_record', dbt_valid_to_current=\"timestamp '{FAR}'\", snapshot_meta_column_names={RENAMED}"

# Words that SQL reserves, or that the macros' own SQL uses.
KEYWORDS = ["at", "case", "cast", "current", "date", "datetime", "day", "else", "end", "from", "group", "hash", "if"]
KEYWORDS += ["interval", "lead", "month", "null", "offset", "on", "order", "over", "partition", "range", "rows"]
KEYWORDS += ["select", "struct", "then", "time", "timestamp", "when", "where", "window"]


@dataclass(frozen=True)
class Version:
    row: dict
    start: datetime
    end: datetime | None

    def holds_at(self, time):
        return self.start <= time and (self.end is None or time < self.end)


def random_versions(chance, times, make_row):
    """One key's versions: updates, deletes and restores at some of these times."""
    versions = []
    for time in sorted(chance.sample(times, chance.randint(1, 6))):
        is_open = versions and versions[-1].end is None
        if is_open:
            versions[-1] = replace(versions[-1], end=time)
        if not is_open or chance.random() < 0.6:
            versions.append(Version(make_row(), time, None))
    return versions


def store(project, name, columns, histories, is_unusual=False, is_recorded=False):
    """Each history is one key's versions. An unusual table has markers, a far end and renamed meta columns."""
    rows = []
    for versions in histories:
        for version, following in zip(versions, [*versions[1:], None], strict=True):
            spans = [(version.start, version.end, "False")]
            if is_unusual and version.end and version.end != (next_start := following and following.start):
                spans.append((version.end, next_start, "True"))
            for start, end, marker in spans:
                meta = [f"hash {len(rows)}", version.row.get("updated_at", start), start, end]
                rows.append(
                    [*version.row.values(), *meta[:3], end or FAR, marker]
                    if is_unusual
                    else [*version.row.values(), *meta]
                )
                rows[-1] += [end or start, start] * is_recorded
    names = list(RENAMED.values()) if is_unusual else META
    types = columns | dict(zip(names, ["string", "timestamp", "timestamp", "timestamp", "string"], strict=False))
    types |= {"dbt_recorded_at": "timestamp", "dbt_first_recorded_at": "timestamp"} if is_recorded else {}
    cells = [list(map(as_cell, row)) for row in rows]
    project.replace_table(f"shop_local_snapshots.{name}", {n: parse_type(text) for n, text in types.items()}, cells)
