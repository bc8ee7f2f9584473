"""What one run of dbt-check looks at: the files that were asked for, and what changed in them."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from project_tools import git
from project_tools.check.change import Change
from project_tools.check.stamps import model_changes
from project_tools.project.files import Project


class Scope:
    """`scratch` is an empty folder that lasts as long as the run."""

    def __init__(self, project: Project, paths: Sequence[Path], change: Change | None, scratch: Path) -> None:
        self.project, self._paths, self.scratch = project, set(paths), scratch
        self.before = Project(project.root, overlay=change.whole.before if change else {})
        # A base from before the project began has nothing to compare with.
        self.change = change if self.before.has(project.root / "dbt_project.yml") else None
        self.models = list(filter(self.is_wanted, project.files("model", ".sql")))
        self._folders = project.folders("model") + (self.before.folders("model") if self.change else [])
        self.model_changes = model_changes(self.change, project.zone, self._is_model) if self.change else {}

    @cached_property
    def copy_of_base(self) -> Path:
        """The project's folder in a copy of the repository at the base."""
        assert self.change
        return git.write_files(self.project.root, self.change.base, self.scratch) / self.change.base_folder

    def is_wanted(self, path: Path) -> bool:
        return not self._paths or not self._paths.isdisjoint([path, *path.parents])

    def _is_model(self, path: Path) -> bool:
        return path.suffix.lower() == ".sql" and any(map(path.is_relative_to, self._folders))
