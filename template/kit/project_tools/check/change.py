"""What changed since a base, from a fixed number of git processes."""

import io
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from project_tools import git
from project_tools.errors import ToolError

_RAW = ("--raw", "-z", "--no-abbrev", "--no-renames", "--no-color", "--relative")
_RAW_ENTRY = re.compile(rb":\d+ \d+ (\w+) (\w+) \w\0([^\0]+)\0")
_READ_BY_RULES = (".sql", ".yml", ".yaml", ".dbtignore")
_ABSENT = b"0"


class _BlobIds(NamedTuple):
    """A file's two versions. git gives all zeros for one that is absent."""

    before: bytes
    after: bytes


_Entries = dict[Path, _BlobIds]


@dataclass(frozen=True)
class Step:
    """The files that one commit, or the uncommitted work, changed. None stands for an absent file."""

    time: datetime
    before: dict[Path, bytes | None]
    after: dict[Path, bytes | None]


@dataclass(frozen=True)
class Change:
    """All that differs from the merge base, and the steps that led there, oldest first.

    `base` is the merge base's id, and `base_folder` is where the project then stood in the repository.
    """

    whole: Step
    steps: list[Step]
    base: str
    base_folder: str


def why_nothing_is_stamped(root: Path) -> str | None:
    """The reason, if the uncommitted work cannot be compared with HEAD."""
    git.output(root, "rev-parse", "--git-dir", or_else="Run `git init`, and commit.")
    # A merge brings in other people's changes, which must not be signed again.
    if git.commit_id(root, "MERGE_HEAD"):
        return "Nothing is stamped during a merge."
    if not git.commit_id(root, "HEAD"):
        return "Nothing is stamped before the first commit."
    return None


def merge_base(root: Path, ref: str) -> str:
    if git.is_shallow(root):
        raise ToolError(
            "This is a shallow clone, so --base cannot tell what changed. Run `git fetch --unshallow`. "
            "In CI, check out with fetch-depth: 0 (GitHub) or GIT_DEPTH: 0 (GitLab)."
        )
    if git.commit_id(root, "MERGE_HEAD"):
        raise ToolError("--base cannot tell whose changes are whose during a merge. Commit the merge first.")
    if not (commit := git.commit_id(root, ref)):
        raise ToolError(f"git knows no commit {ref!r}. Check the spelling, or run `git fetch` and try origin/main.")
    fix = f"Name a --base that shares history with HEAD, not {ref}."
    return git.output(root, "merge-base", commit, "HEAD", or_else=fix).decode().strip()


def change_since(root: Path, base: str) -> Change:
    commits = _commits_after(root, base)
    since_base = _entries(root, git.output(root, "diff", *_RAW, base, "--"))
    since_head = _entries(root, git.output(root, "diff", *_RAW, "HEAD", "--"))
    folder = git.ask(root, "rev-parse", "--show-prefix")
    settings = since_base.get(root / "dbt_project.yml")
    is_new_here = settings is not None and not settings.before.strip(_ABSENT)
    if is_new_here and (earlier := _earlier_folder(root, base)) is not None:
        folder = earlier
        since_base |= _files_of_folder(root, base, folder)

    every = [since_base, since_head, *(entries for _, entries in commits)]
    blobs = _blobs(root, {blob for entries in every for ids in entries.values() for blob in ids})
    names = git.output(root, "ls-files", "-z", "--others", "--exclude-standard").split(b"\0")
    untracked = list(filter(_is_read_by_rules, (root / os.fsdecode(name) for name in names)))

    def committed(time: datetime, entries: _Entries) -> Step:
        before = {path: blobs.get(ids.before) for path, ids in entries.items()}
        return Step(time, before, {path: blobs.get(ids.after) for path, ids in entries.items()})

    def up_to_now(entries: _Entries) -> Step:
        before = dict.fromkeys(untracked) | {path: blobs.get(ids.before) for path, ids in entries.items()}
        return Step(datetime.now().astimezone(), before, {path: _on_disk(path) for path in before})

    steps = [committed(time, entries) for time, entries in commits]
    return Change(up_to_now(since_base), [*steps, up_to_now(since_head)], base, folder)


def _commits_after(root: Path, base: str) -> list[tuple[datetime, _Entries]]:
    options = ["--reverse", "--no-merges", "--no-show-signature", "--format=%x01%aI"]
    commits = []
    for record in git.output(root, "log", *_RAW, *options, f"{base}..").split(b"\1")[1:]:
        time = record.split(b"\0")[0].decode()
        commits.append((datetime.fromisoformat(time), _entries(root, record)))
    return commits


def _earlier_folder(root: Path, base: str) -> str | None:
    """The outermost folder of the repository that has lost its dbt_project.yml since the base."""
    options = ["--no-relative", "--no-renames", "--name-only", "-z", "--diff-filter=D"]
    deleted = os.fsdecode(git.output(root, "diff", *options, base, "--", ":/")).split("\0")
    folders = [name.removesuffix("dbt_project.yml") for name in deleted if Path(name).name == "dbt_project.yml"]
    return min(folders, key=len, default=None)


def _files_of_folder(root: Path, base: str, folder: str) -> _Entries:
    """The files of that folder at the base, as if it had been today's folder."""
    listed = git.output(root, "ls-tree", "-r", "-z", "--full-tree", f"{base}:{folder}")
    blobs = {root / os.fsdecode(name): blob for blob, name in re.findall(rb"blob (\w+)\t([^\0]+)", listed)}
    return {path: _BlobIds(blob, _ABSENT) for path, blob in blobs.items() if _is_read_by_rules(path)}


def _entries(root: Path, raw: bytes) -> _Entries:
    entries = {root / os.fsdecode(name): _BlobIds(before, after) for before, after, name in _RAW_ENTRY.findall(raw)}
    return {path: ids for path, ids in entries.items() if _is_read_by_rules(path)}


def _is_read_by_rules(path: Path) -> bool:
    return path.name.lower().endswith(_READ_BY_RULES)


def _blobs(root: Path, ids: Iterable[bytes]) -> dict[bytes, bytes]:
    answers = io.BytesIO(git.output(root, "cat-file", "--batch", stdin=b"".join(blob + b"\n" for blob in ids)))
    blobs = {}
    while header := answers.readline().split():
        if header[1] != b"missing":
            blob, _, size = header
            blobs[blob] = answers.read(int(size))
            answers.readline()
    return blobs


def _on_disk(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None
