"""Finds the table of a model, snapshot or seed by its name. dbt is started only if its manifest is out of date."""

import json
import os
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from project_tools.errors import ToolError
from project_tools.local.runner.process import DbtProcess
from project_tools.local.warehouse import TableId, Warehouse
from project_tools.project.files import Project

_KINDS = ("model", "snapshot", "seed")
_SETTINGS = ("dbt_project.yml", "profiles.yml", "vars.yml", "package-lock.yml", ".env")


class ModelTables:
    def __init__(self, project: Project, warehouse: Warehouse) -> None:
        self._project, self._warehouse = project, warehouse
        folder = os.environ.get("DBT_ENGINE_TARGET_PATH") or os.environ.get("DBT_TARGET_PATH")
        folder = folder or project.context().text(project.config.get("target-path", "target"))
        self._manifest = project.root / folder / "manifest.json"

    def find(self, name: str) -> TableId:
        if not (node := self._nodes.get(name)):
            guesses = "".join(f" Did you mean {guess}?" for guess in get_close_matches(name, self._nodes, n=1))
            raise ToolError(
                f"No model, snapshot or seed is called {name}.{guesses} "
                "Write any other table as dataset.table. `dbt-local sql` lists them."
            )
        if node["config"]["materialized"] == "ephemeral":
            raise ToolError(f"{name} is ephemeral, so it has no table. For its rows, run: dbt-local show -s {name}")
        table = TableId(node["database"], node["schema"], node["alias"])
        if self._warehouse.columns_of(table) is None:
            raise ToolError(f"{name} is not built yet. Run: dbt-local build --select +{name}")
        return table

    @cached_property
    def _nodes(self) -> dict[str, Any]:
        nodes = self._read() if self._is_up_to_date() else []
        # A command on another target writes the same file.
        if all(node["database"] != self._project.context().target.get("database") for node in nodes):
            self._parse()
            nodes = self._read()
        # As with ref(), a name means the latest version, and the project's own node before a package's.
        latest = [node for node in nodes if str(node.get("version")) == str(node.get("latest_version"))]
        latest.sort(key=lambda node: node["package_name"] == self._project.name)
        return {node["name"]: node for node in latest}

    def _is_up_to_date(self) -> bool:
        project = self._project
        inputs = [project.root / name for name in _SETTINGS]
        for kind in (*_KINDS, "macro"):
            files = project.files(kind, ".sql", ".py", ".csv", ".yml", ".yaml")
            # A file that is moved keeps its time, but its folder gets a new one.
            inputs += [*files, *{path.parent for path in files}]
        newest = max(path.stat().st_mtime for path in inputs if path.exists())
        return self._manifest.is_file() and self._manifest.stat().st_mtime > newest

    def _read(self) -> list[dict[str, Any]]:
        try:
            nodes = json.loads(self._manifest.read_bytes())["nodes"]
        except (KeyError, ValueError) as error:
            raise ToolError(f"{self._manifest} is damaged. To write it again, run: dbt-local parse") from error
        return [node for node in nodes.values() if node["resource_type"] in _KINDS]

    def _parse(self) -> None:
        with DbtProcess() as dbt:
            dbt.aim(self._project.root)
            exit_code, _ = dbt.command(["parse", "--quiet", "--write-json", f"--target-path={self._manifest.parent}"])
        if exit_code:
            raise ToolError("dbt cannot read the project. Fix that, or write each table as dataset.table.")
