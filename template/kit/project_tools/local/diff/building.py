"""Builds what a change can affect twice, each time on an empty warehouse: from the base, and from the working tree."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from project_tools.errors import ToolError
from project_tools.local.arguments import misspelt, selection
from project_tools.local.diff.base import base_commit, write_files
from project_tools.local.diff.comparing import Difference, difference
from project_tools.local.failures import failure_text
from project_tools.local.rows import Contents, read
from project_tools.local.runner.graph import Graph
from project_tools.local.runner.process import DbtProcess, writing_to
from project_tools.local.samples import Sample, load_samples
from project_tools.local.session import say, say_notices
from project_tools.local.warehouse import TableId, Warehouse
from project_tools.local.warehouse.errors import Rejected
from project_tools.project.files import Project
from project_tools.project.sources import SourceTable

_PACKAGE_FILES = ("dependencies.yml", "package-lock.yml", "packages.yml")


@dataclass
class Outcome:
    """Models are named as in `ref`. `compared` counts those with no difference too."""

    base: str
    compared: int = 0
    differences: dict[str, Difference] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


class _Side:
    def __init__(self, project: Project, dbt: DbtProcess, scratch: Path, settings: dict[str, Any]) -> None:
        self.project, self._dbt, self._scratch, self._settings = project, dbt, scratch, settings
        self.graph, self.models, self.code = Graph({}, {}, set()), dict[str, str](), dict[str, str]()

    def parse(self, selectors: Sequence[str]) -> None:
        self._dbt.aim(self.project.root, **self._settings)
        self.graph = self._dbt.parse(selection(selectors, self.project), with_code=True)
        code, nodes = self.graph.inherited(self.graph.code), self.graph.nodes
        self.models = {node.name: id for id, node in nodes.items() if node.kind in ("model", "snapshot")}
        self.code = {name: code[id] for name, id in self.models.items()}

    def is_selected(self, name: str) -> bool:
        return self.models[name] in self.graph.selected

    def build(self, names: list[str], today: Project, now: datetime, is_lax: bool) -> dict[str, Contents | str]:
        """For each model that this side has, its rows, or why there are none."""
        nodes, ids = self.graph.nodes, {name: self.models[name] for name in names if name in self.models}
        if not ids:
            return {}
        with Warehouse(self._scratch / "warehouse", now, is_lax=is_lax) as warehouse:
            needed = self.graph.upstream(ids.values())
            if self.project is today:
                load_samples(today, warehouse, say)
            elif kept := _load_for_base(self.project, today, warehouse) & {nodes[id].name for id in needed}:
                say(
                    f"Columns of these sources were renamed, retyped or removed: {', '.join(sorted(kept))}\n"
                    "So the base reads its own samples of them, and a change to their rows shows as a difference too."
                )
            self._dbt.aim(self.project.root, warehouse.endpoint, now, **self._settings)
            results = self._dbt.build(id for id in needed if nodes[id].kind != "source")

            def contents(id: str) -> Contents | str:
                if failed := [up for up in self.graph.upstream([id]) if up in results and results[up].has_failed]:
                    return failure_text(self.project.root, nodes[min(failed)], results[min(failed)])
                try:
                    return read(warehouse, nodes[id].table, results[id].sql)
                except Rejected as error:
                    return f"its rows cannot be read: {error}"

            found = {name: contents(id) for name, id in ids.items()}
            has_failed = any(isinstance(rows, str) for rows in found.values())
            say_notices(warehouse, [nodes[id] for id in needed if self.project is today], has_failed=has_failed)
        return found


def _load_for_base(base: Project, today: Project, warehouse: Warehouse) -> set[str]:
    """Today's rows, in the columns that the base's SQL knows. Gives the sources that keep the base's own rows."""
    kept = set()

    def fit(id: TableId, table: SourceTable, sample: Sample) -> Sample | None:
        columns, rows = sample
        if not (known := warehouse.columns_of(id)):
            return sample
        if any(str(columns.get(name)) != str(data_type) for name, data_type in known.items()):
            kept.add(table.label)
            return None
        places = [list(columns).index(name) for name in known]
        return known, ([row[at] for at in places] for row in rows)

    load_samples(base, warehouse, lambda _: None)
    load_samples(today, warehouse, lambda _: None, fit)
    return kept


def compare_with_base(
    project: Project, dbt: DbtProcess, ref: str | None, selectors: Sequence[str], now: datetime | None, is_lax: bool
) -> Outcome:
    commit, label = base_commit(project.root, ref)
    with TemporaryDirectory(prefix="dbt-local-") as folder, dbt:
        scratch = Path(folder).resolve()
        old = Project(write_files(project, commit, scratch))
        # The change may have moved require-dbt-version.
        base, ours = (
            _Side(side, dbt, scratch / name, writing_to(scratch / name, project.root) | {"VERSION_CHECK": False})
            for name, side in [("before", old), ("after", project)]
        )
        if (old.root / "dbt_project.yml").exists():
            _say_what_both_sides_share(old, project)
            try:
                base.parse(selectors)
            except ToolError as error:
                raise ToolError(f"The project cannot be read as it was in {label}: {error.message}") from error
        ours.parse(selectors)
        names = _to_compare(base, ours, selectors)
        now = now or datetime.now(UTC)
        after, before = (side.build(names, project, now, is_lax) for side in (ours, base))

    outcome = Outcome(label, len(names))
    for name in names:
        was, new = before.get(name), after.get(name)
        if isinstance(new, str):
            outcome.failures[name] = f"In the working tree, {new}"
        elif isinstance(was, str):
            outcome.failures[name] = f"In {label}, {was}"
        else:
            keys = ours.graph.nodes[ours.models[name]].keys if new else []
            if not (found := difference(was, new, keys)).is_empty:
                outcome.differences[name] = found
    return outcome


def _say_what_both_sides_share(base: Project, today: Project) -> None:
    def differs(name: str) -> bool:
        return base.content(base.root / name).split() != today.content(today.root / name).split()

    if any(map(differs, _PACKAGE_FILES)):
        say("The packages have changed. Both sides use the installed ones, so that change is not compared.")
    if (base.root / ".env").exists() and differs(".env"):
        say(".env has changed. Both sides use today's, so that change is not compared.")


def _to_compare(base: _Side, ours: _Side, selectors: Sequence[str]) -> list[str]:
    # A model that is new or deleted matches on one side only.
    for word in misspelt(selectors, ours.graph):
        if word in base.graph.unmatched or not base.graph.nodes:
            raise ToolError(f"--select {word} matches nothing. Check its spelling.")
    if selectors and not base.graph.selected | ours.graph.selected:
        raise ToolError(f"--select {' '.join(selectors)} matches nothing that runs locally.")
    affected = sorted(name for name in base.code | ours.code if base.code.get(name) != ours.code.get(name))
    names = [name for name in affected if (ours if name in ours.models else base).is_selected(name)]
    if not selectors and (left_out := [name for name in affected if name not in names]):
        say(f"Not compared, because they do not run locally or by default: {', '.join(left_out)}")
    return names
