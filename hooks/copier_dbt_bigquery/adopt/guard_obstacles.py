"""Finds why the guard would refuse a snapshot that dbt runs today, or would leave out the team's own code."""

import re
from collections.abc import Iterator

from project_tools.project.columns import ColumnReader
from project_tools.project.configs import Node
from project_tools.project.context import shown
from project_tools.project.entries import as_list, section
from project_tools.project.files import Project

# The guard writes this SQL itself, for the strategies timestamp and check.
_UNUSED_MACROS = (
    *("build_snapshot_staging_table", "build_snapshot_table", "create_columns", "post_snapshot"),
    *("snapshot_merge_sql", "snapshot_staging_table"),
)
_GUARDS_META = ("ignore_columns", "max_deleted_share", "recorded_at", "renamed", "retyped", "untimed_changes")
_NAME = r"(?:`[^`]+`|[^\W\d]\w*)"
_COLUMN = rf"\s*{_NAME}(?:\.{_NAME})*\s*"
_COLUMNS = rf"{_COLUMN}(?:,{_COLUMN})*"
_CHECKED_COLUMNS = rf"(?i){_COLUMNS}|\s*(?:subq\.)?\*\s*(?:except\s*\({_COLUMNS}\)\s*)?"


class Obstacles:
    def __init__(self, project: Project, prod_target: str) -> None:
        self._project, self._target, self._columns = project, prod_target, ColumnReader(project)
        searched = {
            package
            for entry in as_list(project.config.get("dispatch"))
            if section(entry).get("macro_namespace") == "dbt"
            for package in as_list(entry.get("search_order"))
        }
        self._macro_owners = [project, *(package for package in project.packages if package.name in searched)]
        self._has_own_materialization = any(
            re.search(r"\{%-?\s*materialization\s+snapshot\b", project.text(path))
            for path in project.files("macro", ".sql")
        )

    def first_of(self, snapshot: Node) -> str | None:
        """A reason, with the fix."""
        return next(self._reasons(snapshot), None)

    def has_unknown_time_type(self, snapshot: Node) -> bool:
        is_dated = snapshot.value("strategy") in ("timestamp", "check") and snapshot.value("updated_at")
        return bool(is_dated) and not self._time_type(snapshot)

    def _reasons(self, snapshot: Node) -> Iterator[str]:
        strategy, updated_at = snapshot.value("strategy"), snapshot.value("updated_at")
        for key in ("strategy", "updated_at", "check_cols"):
            if any(str(value) != shown(value) for value in as_list(snapshot.value(key))):
                yield f"Only dbt can work out its {key}. Try it with the guard on the local warehouse."
        if strategy is None or (snapshot.rendering.problem and not snapshot.rendering.configs):
            yield "Only dbt can work out its config. Try it with the guard on the local warehouse."
        if self._has_own_materialization:
            yield "The guard would not use your own snapshot materialization."
        for key in _GUARDS_META:
            if key in section(snapshot.value("meta")):
                yield f"Its meta has {key}, which the guard would take as a setting. Rename that key."
        if shares_production_table(self._project, snapshot, self._target):
            yield f"The guard refuses target_schema on a target called {self._target}. Run production as prod."
        if strategy not in ("timestamp", "check"):
            return

        for name in (*_UNUSED_MACROS, f"snapshot_{strategy}_strategy"):
            for spelt in (name, f"default__{name}", f"bigquery__{name}"):
                if any(owner.macro(spelt) for owner in self._macro_owners):
                    yield f"The guard would not use your macro {spelt}."
        if strategy == "timestamp" and not re.fullmatch(_COLUMN, str(updated_at)):
            yield f"Its updated_at is the expression {updated_at}. Select that as a column, and name the column."
        if strategy == "check":
            for entry in as_list(snapshot.value("check_cols")):
                if not re.fullmatch(_CHECKED_COLUMNS, str(entry)):
                    yield f"Its check_cols has the expression {entry}. Select that as a column, and list the column."
        if (time_type := self._time_type(snapshot)) not in ("", "timestamp"):
            yield (
                f"Its updated_at is {time_type.upper()}, and the guard needs a TIMESTAMP. "
                "Convert it in the select, and retype the stored times."
            )

    def _time_type(self, snapshot: Node) -> str:
        """The type of its updated_at in lower case, which is empty where the project's files do not tell."""
        name = str(snapshot.value("updated_at") or "").replace("`", "").strip().lower()
        columns = self._columns.of(snapshot) if name else None
        return columns[name].kind if columns and name in columns else ""


def shares_production_table(project: Project, snapshot: Node, target: str) -> bool:
    """Whether the guard refuses it on this target, because of its target_schema."""
    dataset = snapshot.value("target_schema")
    if target not in ("dev", "ci") or not dataset:
        return False
    return not str(dataset).startswith(str(project.context(target, environment={}).target.get("schema")))
