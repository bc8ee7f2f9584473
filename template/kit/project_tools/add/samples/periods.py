"""Gives each table its days, after those of the tables that it refers to. An as-of join then finds a row."""

import re
from datetime import datetime, timedelta

from project_tools.add.links import Links
from project_tools.add.samples.made_up import CHANGED, CREATED, PERIOD, is_about
from project_tools.project.sample_files import Filling, SampleFiles
from project_tools.project.sources import SourceTable
from project_tools.tabular import MOST_SAMPLE_ROWS, read_table

# Fixed days keep the files the same.
_FIRST_DAY = datetime(2024, 1, 1)


class Periods:
    def __init__(self, found: SampleFiles, links: Links) -> None:
        self._found, self._links = found, links
        self._starts: dict[str, datetime] = {}

    def start(self, table: SourceTable) -> datetime:
        if table.label not in self._starts:
            self._starts[table.label] = _FIRST_DAY  # This ends a circle of references.
            parents = {parent.label: parent for parent, _ in self._links.parents(table).values()}
            ends = [self._end(parent) for label, parent in parents.items() if label != table.label]
            self._starts[table.label] = max([_FIRST_DAY, *ends])
        return self._starts[table.label]

    def _end(self, table: SourceTable) -> datetime:
        return max([self.start(table) + PERIOD, *_days_after_changes(self._found.fillings[table.label])])


def _days_after_changes(filling: Filling) -> list[datetime]:
    """For each time at which a row of the sample was created or changed, a day that is later in every zone."""
    days = []
    for path, *_ in filling.samples.values():
        header, rows, *_ = read_table(path, filling.table.column_types, MOST_SAMPLE_ROWS)
        timed = [at for at, name in enumerate(header) if is_about(name.lower(), f"{CREATED}|{CHANGED}")]
        for cell in (row[at] for _, row in rows for at in timed):
            if found := re.match(r"\s*(20\d\d)\D(0?[1-9]|1[0-2])\D(\d\d?)", cell):
                year, month, day = map(int, found.groups())
                days.append(datetime(year, month, 1) + timedelta(day + 1))
    return days
