"""Finds the commit to compare with, and writes its files to a folder. The repository is left as it is."""

import os
import shutil
import subprocess
from pathlib import Path

from project_tools.errors import ToolError

_MAIN_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")


def base_commit(root: Path, ref: str | None) -> tuple[str, str]:
    """Its id, and what to call it."""
    if not _git(root, "rev-parse", "--git-dir"):
        raise ToolError(f"{root} is in no git repository, so there is nothing to compare with. Commit it first.")
    if ref is not None:
        if commit := _commit(root, ref):
            return commit, ref
        raise ToolError(f"git knows no commit {ref!r}. Check the spelling, or run `git fetch` and try origin/main.")
    for branch in (branch for branch in _MAIN_BRANCHES if _commit(root, branch)):
        if commit := _git(root, "merge-base", branch, "HEAD"):
            return commit, f"{branch} ({commit[:7]})"
    raise ToolError("git cannot tell where this branch left the main one. Name a commit with --base.")


def write_files(root: Path, commit: str, scratch: Path) -> Path:
    """Gives the project's folder among them. The whole repository is written, since a package may lie beside it."""
    top, tree = Path(_git(root, "rev-parse", "--show-toplevel") or root), scratch / "base"
    index = {"GIT_INDEX_FILE": str(scratch / "index")}
    for command in (["read-tree", "--no-sparse-checkout", commit], ["checkout-index", "-a", f"--prefix={tree}/"]):
        _git(top, "-c", "core.splitIndex=false", *command, must_work=True, **index)
    folder = tree / (_git(root, "rev-parse", "--show-prefix") or "")
    # git holds neither the installed packages nor, in some teams, the profile.
    for name in ("dbt_packages", "profiles.yml"):
        if folder.is_dir() and (root / name).exists() and not (folder / name).exists():
            if (root / name).is_dir():
                shutil.copytree(root / name, folder / name, ignore=shutil.ignore_patterns(name, ".git", ".venv"))
            else:
                shutil.copy(root / name, folder)
    return folder


def _commit(root: Path, ref: str) -> str | None:
    return _git(root, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}")


def _git(folder: Path, *arguments: str, must_work: bool = False, **variables: str) -> str | None:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, env={**os.environ, **variables}, capture_output=True)
    except FileNotFoundError:
        raise ToolError("`dbt-local diff` needs git. Install it, then run this again.") from None
    if done.returncode and must_work:
        raise ToolError(f"git cannot give the files of the base: {os.fsdecode(done.stderr).strip()}")
    return None if done.returncode else os.fsdecode(done.stdout).strip()
