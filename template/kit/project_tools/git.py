"""The one place that runs git, and the questions that several commands ask it."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from project_tools.errors import ToolError


def run(
    folder: Path, *arguments: str, stdin: bytes = b"", variables: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    environment = {**os.environ, **(variables or {})}
    try:
        return subprocess.run(["git", *arguments], cwd=folder, env=environment, input=stdin, capture_output=True)
    except FileNotFoundError:
        raise ToolError("This needs git. Install it, then run this again.") from None


def ask(folder: Path, *arguments: str, stdin: bytes = b"") -> str:
    """What git prints, or nothing if it fails. For questions to which "no" is an answer."""
    done = run(folder, *arguments, stdin=stdin)
    return "" if done.returncode else os.fsdecode(done.stdout).strip()


def output(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    variables: Mapping[str, str] | None = None,
    or_else: str = "Fix that, and run this again.",
) -> bytes:
    """What git prints. If it fails, the error ends with `or_else`."""
    done = run(folder, *arguments, stdin=stdin, variables=variables)
    if done.returncode:
        cause = done.stderr.decode("utf-8", "replace").strip() or "it found nothing"
        raise ToolError(f"git failed: {cause}\n{or_else}")
    return done.stdout


def commit_id(root: Path, ref: str) -> str:
    """The full id of a branch, tag or commit, or nothing if git does not know it."""
    return ask(root, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}")


def is_shallow(root: Path) -> bool:
    return (
        output(root, "rev-parse", "--is-shallow-repository", or_else="Run `git init`, and commit.").strip() == b"true"
    )


def write_files(root: Path, commit: str, scratch: Path) -> Path:
    """Writes all files of a commit to a new folder in `scratch`, and gives that. The repository is left as it is."""
    top, tree = Path(ask(root, "rev-parse", "--show-toplevel") or root), scratch / "base"
    own_index = {"GIT_INDEX_FILE": str(scratch / "index")}
    for command in (["read-tree", "--no-sparse-checkout", commit], ["checkout-index", "-a", f"--prefix={tree}/"]):
        output(top, "-c", "core.splitIndex=false", *command, variables=own_index)
    return tree


@contextmanager
def outside_hook() -> Iterator[None]:
    """For programs that clone another repository. In a git hook, they would otherwise write to the project's index."""
    names = [name for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE") if name in os.environ]
    of_hook = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(of_hook)


def author(root: Path) -> str:
    for key in ("dbt.author", "user.name"):
        if name := output(root, "config", "--default=", key).decode("utf-8", "replace").strip():
            return name
    raise ToolError('git does not know who you are. Run: git config dbt.author "Your Name"')


def authors(path: Path) -> list[tuple[str, datetime]]:
    """Who changed a file and when, newest first, through its renames."""
    if is_shallow(path.parent):
        raise ToolError("This is a shallow clone, so git cannot tell who wrote a file. Run `git fetch --unshallow`.")
    if not commit_id(path.parent, "HEAD"):
        return []
    options = ["--follow", "--name-status", "--no-show-signature", "--format=%x01%aI %aN"]
    log = output(path.parent, "log", *options, "--", f":(literal){path.name}").decode("utf-8", "replace")
    commits = []
    for time, name, status in re.findall(r"\x01(\S+) (.*)\n+(\w+)", log):
        if status != "R100":
            commits.append((name, datetime.fromisoformat(time)))
        # The file was added or copied here. Older commits are about another file, so their authors do not count.
        if status[0] in "AC":
            break
    return commits


def ignored(root: Path, globs: Iterable[str]) -> list[str]:
    """The files that match these globs and an ignore rule, whether git still tracks them or not."""
    options = ["-z", "--cached", "--others", "--ignored", "--exclude-standard"]
    listed = output(root, "ls-files", *options, "--", *(f":(glob){glob}" for glob in globs))
    return sorted(set(listed.decode("utf-8", "replace").split("\0")) - {""})
