"""A snapshot or an incremental model remembers every run. So each edit is tried on the table as it was before."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from project_tools.local.rows import in_order, quoted, read, run_sql
from project_tools.local.runner.graph import Node, digest
from project_tools.local.warehouse import TableId, Warehouse

_COPIES = ("local-project", "dbt_local_watch")


@dataclass
class _Trial:
    """`before` and `left` are digests of the table: before the first edit, and after the last build."""

    name: str
    before: str | None
    left: str | None = None
    is_building: bool = True


class Trials:
    def __init__(self) -> None:
        self._trials: dict[TableId, _Trial] = {}

    def __bool__(self) -> bool:
        return bool(self._trials)

    def before_build(self, warehouse: Warehouse, edited: Iterable[Node]) -> None:
        self._forget_what_others_changed(warehouse)
        for trial in self._trials.values():
            trial.is_building = True
        for node in edited:
            if not node.table or not node.keeps_rows:
                continue
            if (table := TableId(*node.table)) in self._trials:
                self._put_back(warehouse, table)
            else:
                if before := _digest(warehouse, table):
                    run_sql(warehouse, f"create schema if not exists {quoted(_COPIES)}")
                    _clone(warehouse, table, _copy_of(table))
                self._trials[table] = _Trial(node.name, before)
            if node.may_refresh:
                # Or else the rows of its old SQL would be shown as new.
                _drop(warehouse, table)

    def after_build(self, warehouse: Warehouse) -> None:
        for table, trial in list(self._trials.items()):
            if table not in warehouse.fingerprints():
                self._put_back(warehouse, table)
            trial.left, trial.is_building = _digest(warehouse, table), False
            if trial.left == trial.before:
                del self._trials[table]

    def undo(self, warehouse: Warehouse) -> list[str]:
        """Gives the names of the nodes whose tables it put back."""
        self._forget_what_others_changed(warehouse)
        for table in self._trials:
            self._put_back(warehouse, table)
        for copy in [id for id in warehouse.fingerprints() if id[:2] == _COPIES]:
            _drop(warehouse, copy)
        return sorted(trial.name for trial in self._trials.values())

    def _forget_what_others_changed(self, warehouse: Warehouse) -> None:
        for table, trial in list(self._trials.items()):
            if not trial.is_building and _digest(warehouse, table) != trial.left:
                del self._trials[table]

    def _put_back(self, warehouse: Warehouse, table: TableId) -> None:
        trial = self._trials[table]
        if trial.before:
            _clone(warehouse, _copy_of(table), table)
            return
        _drop(warehouse, table)
        # Or else the guard would take the next run for that of a snapshot whose table was lost.
        for log in (id for id in warehouse.fingerprints() if id.table == "snapshot_runs"):
            if "snapshot" in read(warehouse, log, limit=0).columns:
                name = json.dumps(trial.name, ensure_ascii=False)
                run_sql(warehouse, f"delete from {quoted(log)} where snapshot = {name}")


def _copy_of(table: TableId) -> TableId:
    return TableId(*_COPIES, f"t{digest(table)}")


def _digest(warehouse: Warehouse, table: TableId) -> str | None:
    """None unless there is such a table. A view holds nothing to keep."""
    if table not in warehouse.fingerprints() or warehouse.backend.on_table("GET", table, {})["type"] != "TABLE":
        return None
    contents = read(warehouse, table)
    return digest(contents.columns, in_order(contents.rows))


def _clone(warehouse: Warehouse, original: TableId, copy: TableId) -> None:
    # An edit may have changed the partitions, and `or replace` cannot change them back.
    _drop(warehouse, copy)
    run_sql(warehouse, f"create table {quoted(copy)} clone {quoted(original)}")


def _drop(warehouse: Warehouse, table: TableId) -> None:
    if table in warehouse.fingerprints():
        warehouse.backend.on_table("DELETE", table, {})
