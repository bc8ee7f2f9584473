"""What dbt-local knows of dbt's nodes, and of how they ended."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from graphlib import TopologicalSorter
from typing import NamedTuple

from project_tools.errors import ToolError

TESTS = ("test", "unit_test")


class DbtFailed(ToolError):
    """dbt could not read the project, or could not start on its nodes."""


class Node(NamedTuple):
    """`kind` is dbt's resource type. `keys` are the sets of columns that are said to identify a row, best first.

    `subject` is the node in whose YAML a generic test is declared.
    """

    name: str
    kind: str
    path: str
    parents: tuple[str, ...]
    table: tuple[str, str, str] | None
    materialized: str
    may_refresh: bool
    keys: list[list[str]]
    subject: str | None

    @property
    def has_rows(self) -> bool:
        return self.kind in ("model", "seed", "snapshot")

    @property
    def keeps_rows(self) -> bool:
        return self.materialized in ("incremental", "snapshot")


class Result(NamedTuple):
    """`sql` is the last statement of a node that failed, or the select of an ephemeral model.

    `is_refusal` says that a macro failed the node on purpose, as the snapshots' guard does.
    """

    status: str
    message: str = ""
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    sql: str = ""
    is_refusal: bool = False

    @property
    def has_failed(self) -> bool:
        return self.status in ("error", "fail", "partial success", "runtime error")

    @property
    def is_built(self) -> bool:
        return not self.has_failed and self.status != "skipped"


class Graph(NamedTuple):
    """All by unique_id. `code` has the digests of fingerprints.py, and `unmatched` the selectors that match nothing."""

    nodes: dict[str, Node]
    code: dict[str, str]
    selected: set[str]
    unmatched: tuple[str, ...] = ()

    def upstream(self, ids: Iterable[str]) -> set[str]:
        return reached(ids, lambda id: self.nodes[id].parents)

    def downstream(self, ids: Iterable[str]) -> set[str]:
        children = defaultdict(list)
        for id, node in self.nodes.items():
            for parent in node.parents:
                children[parent].append(id)
        return reached(ids, children.__getitem__)

    def in_order(self) -> list[str]:
        return list(TopologicalSorter({id: node.parents for id, node in self.nodes.items()}).static_order())

    def inherited(self, marks: Mapping[str, object]) -> dict[str, str]:
        """For each node, a digest of its own mark and of all those upstream."""
        found: dict[str, str] = {}
        for id in self.in_order():
            found[id] = digest(marks.get(id), [found[parent] for parent in self.nodes[id].parents])
        return found


def reached(start: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    found = set(waiting := list(start))
    while waiting:
        new = set(neighbours(waiting.pop())) - found
        found |= new
        waiting += new
    return found


def digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:24]
