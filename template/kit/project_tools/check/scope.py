"""What one run of dbt-check looks at: the files that were asked for, and what changed in them."""

from collections.abc import Sequence
from pathlib import Path

from project_tools.check.stamps import model_changes
from project_tools.git import Change
from project_tools.project.files import Project


class Scope:
    def __init__(self, project: Project, paths: Sequence[Path], change: Change | None) -> None:
        self.project, self._paths = project, set(paths)
        self.before = Project(project.root, overlay=change.whole.before if change else {})
        # A base from before the project began has nothing to compare with.
        self.change = change if self.before.has(project.root / "dbt_project.yml") else None
        self.models = list(filter(self.is_wanted, project.files("model", ".sql")))
        self._folders = project.folders("model") + (self.before.folders("model") if self.change else [])
        self.model_changes = model_changes(self.change, project.zone, self._is_model) if self.change else {}

    def is_wanted(self, path: Path) -> bool:
        return not self._paths or not self._paths.isdisjoint([path, *path.parents])

    def _is_model(self, path: Path) -> bool:
        return path.suffix.lower() == ".sql" and any(map(path.is_relative_to, self._folders))
