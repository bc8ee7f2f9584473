"""Has dbt parse the project for production, now and at the base. That needs no warehouse."""

import io
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import chdir, redirect_stdout
from pathlib import Path
from typing import Any

from project_tools import git
from project_tools.check.scope import Scope
from project_tools.errors import ToolError
from project_tools.project.entries import as_list, section
from project_tools.project.files import Project

PACKAGE_FILES = ("packages.yml", "dependencies.yml", "package-lock.yml")
_SETTINGS_FILES = ("dbt_project.yml", "profiles.yml", "vars.yml", ".dbtignore", *PACKAGE_FILES)
_QUIET = ("--log-level=none", "--log-level-file=none", "--no-use-colors", "--no-send-anonymous-usage-stats")
_MISSING_VARIABLE = re.compile(r"Env var required but not provided: '(\w+)'")


def may_move_a_snapshot(scope: Scope) -> bool:
    """dbt takes seconds, so it is not asked about a change to models, tests or descriptions alone."""
    assert scope.change
    root, change, sides = scope.project.root, scope.change.whole, (scope.before, scope.project)
    folders = [folder for side in sides for kind in ("macro", "snapshot") for folder in side.folders(kind)]
    folders += _local_packages(scope.project)
    for path, after in change.after.items():
        if after == change.before[path]:
            continue
        if (path.parent == root and path.name in _SETTINGS_FILES) or any(map(path.is_relative_to, folders)):
            return True
        if path.suffix.lower() != ".sql" and any(_has_snapshots_or_sources(side.content(path)) for side in sides):
            return True
    return False


def manifest_now(scope: Scope) -> Any:
    root = scope.project.root
    return _parse(root, root, scope.scratch / "target_now")


def manifest_at_base(scope: Scope) -> Any:
    copy = scope.copy_of_base
    # The base may be from before the template, when the profile was not in git or had no such target.
    profiles_folder = copy if Project(copy).output("prod") else scope.project.root
    _install_packages(scope, Project(copy), profiles_folder)
    return _parse(copy, profiles_folder, scope.scratch / "target_base")


def _has_snapshots_or_sources(properties: bytes) -> bool:
    return re.search(rb"\b(snapshots|sources)['\"]? *:", properties) is not None


def _local_packages(project: Project) -> Iterator[Path]:
    for path in (project.root / name for name in PACKAGE_FILES):
        for package in as_list(project.yaml(path).get("packages")) if project.has(path) else []:
            if folder := section(package).get("local"):
                yield Path(os.path.normpath(project.root / str(folder)))


def _install_packages(scope: Scope, base: Project, profiles_folder: Path) -> None:
    """git does not hold them. Today's serve the base too, unless the change may have altered them."""
    project, folder = scope.project, base.packages_folder
    if folder.exists() or not folder.is_relative_to(scope.scratch):
        return
    paths = [project.root / name for name in PACKAGE_FILES if name != "package-lock.yml" or (base.root / name).exists()]
    is_changed = any(scope.before.content(path) != project.content(path) for path in paths)
    if is_changed or any(_local_packages(project)):
        with git.outside_hook():
            _dbt(base.root, profiles_folder, "deps")
    elif project.packages_folder.is_dir():
        shutil.copytree(project.packages_folder, folder)


def _parse(root: Path, profiles_folder: Path, target_folder: Path) -> Any:
    options = ["--no-partial-parse", "--no-write-json", "--no-version-check", f"--target-path={target_folder}"]
    return _dbt(root, profiles_folder, "parse", *options)


def _dbt(root: Path, profiles_folder: Path, *arguments: str) -> Any:
    from dbt.cli.main import dbtRunner  # Importing dbt takes seconds.

    options = [*_QUIET, "--target=prod", f"--project-dir={root}"]
    if (profiles_folder / "profiles.yml").exists():
        options.append(f"--profiles-dir={profiles_folder}")
    stand_ins = []
    try:
        while True:
            with chdir(root), redirect_stdout(io.StringIO()):
                outcome = dbtRunner().invoke([*arguments, *options])
            if outcome.success:
                return outcome.result
            missing = _MISSING_VARIABLE.search(str(outcome.exception))
            if not missing or missing[1] in os.environ:
                raise ToolError(" ".join(str(outcome.exception).split()))
            # A variable that only production has. Its name stands for its value, on both sides alike.
            os.environ[missing[1]] = f"${missing[1]}"
            stand_ins.append(missing[1])
    finally:
        for name in stand_ins:
            del os.environ[name]
