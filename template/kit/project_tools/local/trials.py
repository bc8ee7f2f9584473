"""A snapshot or an incremental model remembers every run. So `watch` tries each edit on the table as it was before.

The trials are listed in a file beside the tables. If `watch` is killed, the next command can still undo them.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from project_tools.local.rows import in_order, quoted, read, run_sql
from project_tools.local.runner.graph import Node, digest
from project_tools.local.warehouse import TableId, Warehouse

_COPIES = ("local-project", "dbt_local_watch")
_FILE = "trials.json"


@dataclass
class _Trial:
    """`before` and `left` are digests of the table: before the first edit, and after the last build.

    `runs` are the ids in a snapshot's run log before the first edit. It is None for a model.
    """

    name: str
    before: str | None
    runs: list[str | None] | None
    left: str | None = None
    is_changing: bool = True


def has_trials(folder: Path) -> bool:
    return (folder / _FILE).exists()


class Trials:
    """`folder` is the warehouse's. Each method writes the file before it changes a table."""

    def __init__(self, warehouse: Warehouse, folder: Path) -> None:
        self._warehouse, self._path = warehouse, folder / _FILE
        saved = json.loads(self._path.read_bytes()) if has_trials(folder) else []
        self._trials = {TableId(*table): _Trial(**facts) for table, facts in saved}

    def before_build(self, edited: Iterable[Node]) -> None:
        self._take_over()
        for node in edited:
            if not node.table or not node.keeps_rows:
                continue
            if (table := TableId(*node.table)) in self._trials:
                self._put_back(table)
            else:
                self._start(table, node)
            if node.may_refresh:
                # Or else the rows of its old SQL would be shown as new.
                self._drop(table)

    def after_build(self) -> None:
        for table, trial in list(self._trials.items()):
            if table not in self._warehouse.fingerprints():
                self._put_back(table)
            trial.left, trial.is_changing = self._digest(table), False
            if trial.left == trial.before:
                del self._trials[table]
        self._save()

    def undo(self) -> list[str]:
        """Gives the names of the nodes whose tables it put back."""
        self._take_over()
        for table in self._trials:
            self._put_back(table)
        names = sorted(trial.name for trial in self._trials.values())
        self._trials.clear()
        self._save()
        for table in self._warehouse.fingerprints():
            if table[:2] == _COPIES:
                self._drop(table)
        return names

    def _take_over(self) -> None:
        """Marks the tables as ours to change. One that another command has changed meanwhile is no trial any more."""
        for table, trial in list(self._trials.items()):
            if not trial.is_changing and self._digest(table) != trial.left:
                del self._trials[table]
            trial.is_changing = True
        self._save()

    def _start(self, table: TableId, node: Node) -> None:
        if before := self._digest(table):
            run_sql(self._warehouse, f"create schema if not exists {quoted(_COPIES)}")
            self._clone(table, _copy_of(table))
        runs = None
        if node.kind == "snapshot":
            selects = (f"select invocation_id from {rows}" for rows in self._log_rows(node.name))
            runs = [id for select in selects for (id,) in run_sql(self._warehouse, select).rows]
        self._trials[table] = _Trial(node.name, before, runs)
        self._save()

    def _put_back(self, table: TableId) -> None:
        trial = self._trials[table]
        if trial.before:
            self._clone(_copy_of(table), table)
        else:
            self._drop(table)
        # The guard would find versions in the run log that the table lacks, and report that history was lost.
        if trial.runs is not None:
            earlier = f"array<string>{json.dumps(list(filter(None, trial.runs)))}"
            for rows in self._log_rows(trial.name):
                run_sql(self._warehouse, f"delete from {rows} and invocation_id not in unnest({earlier})")

    def _log_rows(self, snapshot: str) -> list[str]:
        """For each run log, its name and a WHERE clause for this snapshot's rows."""
        tables = [id for id in self._warehouse.fingerprints() if id.table == "snapshot_runs"]
        logs = [id for id in tables if {"invocation_id", "snapshot"} <= set(self._warehouse.columns_of(id) or ())]
        return [f"{quoted(log)} where snapshot = {json.dumps(snapshot, ensure_ascii=False)}" for log in logs]

    def _save(self) -> None:
        if not self._trials:
            self._path.unlink(missing_ok=True)
            return
        draft = self._path.with_suffix(".draft")
        draft.write_text(json.dumps([(table, asdict(trial)) for table, trial in self._trials.items()]), "utf-8")
        draft.replace(self._path)

    def _digest(self, table: TableId) -> str | None:
        """None unless there is such a table. A view holds nothing to keep."""
        if table not in self._warehouse.fingerprints():
            return None
        if self._warehouse.backend.on_table("GET", table, {})["type"] != "TABLE":
            return None
        contents = read(self._warehouse, table)
        return digest(contents.columns, in_order(contents.rows))

    def _clone(self, original: TableId, copy: TableId) -> None:
        # An edit may have changed the partitions, and `or replace` cannot change them back.
        self._drop(copy)
        run_sql(self._warehouse, f"create table {quoted(copy)} clone {quoted(original)}")

    def _drop(self, table: TableId) -> None:
        if table in self._warehouse.fingerprints():
            self._warehouse.drop_table(table)


def _copy_of(table: TableId) -> TableId:
    return TableId(*_COPIES, f"t{digest(table)}")
