"""Finds the commit to compare with, and writes its files to a folder. The repository is left as it is."""

import os
import shutil
from pathlib import Path

from project_tools import git
from project_tools.errors import ToolError
from project_tools.project.files import Project

_MAIN_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")


def base_commit(root: Path, ref: str | None) -> tuple[str, str]:
    """Its id, and what to call it."""
    if not git.ask(root, "rev-parse", "--git-dir"):
        raise ToolError(f"{root} is in no git repository, so there is nothing to compare with. Commit it first.")
    if ref is not None:
        if commit := git.commit_id(root, ref):
            return commit, ref
        raise ToolError(f"git knows no commit {ref!r}. Check the spelling, or run `git fetch` and try origin/main.")
    for branch in _MAIN_BRANCHES:
        if commit := git.ask(root, "merge-base", branch, "HEAD"):
            return commit, f"{branch} ({commit[:7]})"
    raise ToolError("git cannot tell where this branch left the main one. Name a commit with --base.")


def write_files(project: Project, commit: str, scratch: Path) -> Path:
    """Gives the project's folder among them. The whole repository is written, since a package may lie beside it."""
    root = project.root
    top, tree = Path(git.ask(root, "rev-parse", "--show-toplevel")).resolve(), git.write_files(root, commit, scratch)
    folder = tree / git.ask(root, "rev-parse", "--show-prefix")
    if not folder.is_dir():
        return folder
    # git holds neither the installed packages nor, in some teams, the profile.
    if (root / "profiles.yml").exists() and not (folder / "profiles.yml").exists():
        shutil.copy(root / "profiles.yml", folder)
    for package in project.packages:
        installed = folder / os.path.relpath(package.root, root)
        if installed.exists():
            continue
        source = _source_of(package, project)
        # A `local:` package in this repository is a part of the change, so the base gets its own.
        if source.is_relative_to(top) and (tree / source.relative_to(top) / "dbt_project.yml").exists():
            source = tree / source.relative_to(top)
        shutil.copytree(source, installed, ignore=shutil.ignore_patterns(package.root.parent.name, ".git", ".venv"))
    return folder


def _source_of(package: Project, project: Project) -> Path:
    """dbt installs a `local:` package as a link to its folder, or as a copy where Windows allows no links."""
    lock = project.root / "package-lock.yml"
    entries = project.yaml(lock).get("packages") or [] if lock.exists() else []
    paths = [entry["local"] for entry in entries if "local" in entry and entry.get("name") == package.name]
    if package.root.is_symlink() or not paths:
        return package.root.resolve()
    source = Project((project.root / project.context().text(paths[0])).resolve())
    if _files_of(source) != _files_of(package):
        raise ToolError(f"{package.root} is an old copy of {source.root}. Run `dbt-local deps`, then run this again.")
    return source.root


def _files_of(package: Project) -> dict[Path, bytes]:
    kinds = ("function", "macro", "model", "seed", "snapshot")
    paths = [path for kind in kinds for path in package.files(kind, ".sql", ".yml", ".yaml", ".csv")]
    return {path.relative_to(package.root): path.read_bytes() for path in [package.root / "dbt_project.yml", *paths]}
