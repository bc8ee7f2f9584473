"""What changed since a base, from a fixed number of git processes."""

import io
import os
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from project_tools.errors import ToolError

_RAW = ("--raw", "-z", "--no-abbrev", "--no-renames", "--no-color", "--relative")
_RAW_ENTRY = re.compile(rb":\d+ \d+ (\w+) (\w+) \w\0([^\0]+)\0")
_READ_BY_RULES = (".sql", ".yml", ".yaml", ".dbtignore")


@dataclass(frozen=True)
class Step:
    """The files that one commit, or the uncommitted work, changed. None stands for an absent file."""

    time: datetime
    before: dict[Path, bytes | None]
    after: dict[Path, bytes | None]


@dataclass(frozen=True)
class Change:
    """All that differs from the merge base, and the steps that led there, oldest first."""

    whole: Step
    steps: list[Step]


def change_since(root: Path, base: str | None) -> Change | str:
    """Without a base, the change since HEAD. Where there is nothing to compare with, the reason."""
    is_shallow = _git(root, "rev-parse", "--is-shallow-repository", or_else="Run `git init`, and commit.")
    if base and is_shallow.strip() == b"true":
        raise ToolError(
            "This is a shallow clone, so --base cannot tell what changed. Run `git fetch --unshallow`. "
            "In CI, check out with fetch-depth: 0 (GitHub) or GIT_DEPTH: 0 (GitLab)."
        )
    # A merge brings in other people's changes, which must not be signed again.
    if _commit(root, "MERGE_HEAD"):
        if base:
            raise ToolError("--base cannot tell whose changes are whose during a merge. Commit the merge first.")
        return "Nothing is stamped during a merge."
    if not base and not _commit(root, "HEAD"):
        return "Nothing is stamped before the first commit."
    if not (commit := _commit(root, base or "HEAD")):
        raise ToolError(f"git knows no commit {base!r}. Check the spelling, or run `git fetch` and try origin/main.")
    start = _git(
        root, "merge-base", commit, "HEAD", or_else=f"Name a --base that shares history with HEAD, not {base}."
    )
    start_id = start.decode().strip()

    log = _git(
        root, "log", *_RAW, "--reverse", "--no-merges", "--no-show-signature", "--format=%x01%aI", f"{start_id}.."
    )
    commits = [
        (datetime.fromisoformat(part.split(b"\0")[0].decode()), _entries(root, part)) for part in log.split(b"\1")[1:]
    ]
    since_start, since_head = (_entries(root, _git(root, "diff", *_RAW, ref, "--")) for ref in (start_id, "HEAD"))
    untracked = _git(root, "ls-files", "-z", "--others", "--exclude-standard").split(b"\0")
    added = [path for name in untracked if (path := root / os.fsdecode(name)).name.lower().endswith(_READ_BY_RULES)]
    since_start |= _moved_project(root, start_id, since_start)
    every = [since_start, since_head, *(entries for _, entries in commits)]
    blobs = _blobs(root, {blob for entries in every for pair in entries.values() for blob in pair})

    def side(entries: dict[Path, tuple[bytes, bytes]], which: int) -> dict[Path, bytes | None]:
        return {path: blobs.get(pair[which]) for path, pair in entries.items()}

    def up_to_now(entries: dict[Path, tuple[bytes, bytes]]) -> Step:
        before = dict.fromkeys(added) | side(entries, 0)
        return Step(datetime.now().astimezone(), before, {path: _on_disk(path) for path in before})

    steps = [Step(time, side(entries, 0), side(entries, 1)) for time, entries in commits]
    return Change(up_to_now(since_start), [*steps, up_to_now(since_head)])


def author(root: Path) -> str:
    for key in ("dbt.author", "user.name"):
        if name := _git(root, "config", "--default=", key).decode("utf-8", "replace").strip():
            return name
    raise ToolError('git does not know who you are. Run: git config dbt.author "Your Name"')


def authors(path: Path) -> list[tuple[str, datetime]]:
    """Who changed a file and when, newest first, through its renames."""
    if _git(path.parent, "rev-parse", "--is-shallow-repository", or_else="Run `git init`.").strip() == b"true":
        raise ToolError("This is a shallow clone, so git cannot tell who wrote a file. Run `git fetch --unshallow`.")
    options = [
        "--follow",
        "--name-status",
        "--no-show-signature",
        "--format=%x01%aI %aN",
        "--",
        f":(literal){path.name}",
    ]
    log = _git(path.parent, "log", *options) if _commit(path.parent, "HEAD") else b""
    commits = []
    for time, name, status in re.findall(r"\x01(\S+) (.*)\n+(\w+)", log.decode("utf-8", "replace")):
        if status != "R100":
            commits.append((name, datetime.fromisoformat(time)))
        # git would go on, to the file that this one was copied from or that once had its name.
        if status[0] in "AC":
            break
    return commits


def ignored(root: Path, globs: Iterable[str]) -> list[str]:
    """The files that match these globs and an ignore rule, whether git still tracks them or not."""
    options = ["-z", "--cached", "--others", "--ignored", "--exclude-standard"]
    done = _run(root, "ls-files", *options, "--", *(f":(glob){glob}" for glob in globs))
    if done.returncode:
        raise ToolError(done.stderr.decode("utf-8", "replace").strip())
    return sorted(set(filter(None, done.stdout.decode("utf-8", "replace").split("\0"))))


def _moved_project(root: Path, start: str, changed: dict[Path, tuple[bytes, bytes]]) -> dict[Path, tuple[bytes, bytes]]:
    """If the project stood in another folder at the start, its files then, under their paths of today."""
    if changed.get(root / "dbt_project.yml", (b"1",))[0].strip(b"0"):
        return {}
    gone = _git(
        root, "diff", "--no-relative", "--no-renames", "--name-only", "-z", "--diff-filter=D", start, "--", ":/"
    )
    folders = [
        name.removesuffix(b"dbt_project.yml")
        for name in gone.split(b"\0")
        if (b"/" + name).endswith(b"/dbt_project.yml")
    ]
    if not folders:
        return {}
    listed = _git(root, "ls-tree", "-r", "-z", "--full-tree", f"{start}:{os.fsdecode(min(folders, key=len))}")
    files = {root / os.fsdecode(name): (blob, b"0") for blob, name in re.findall(rb"blob (\w+)\t([^\0]+)", listed)}
    return {path: pair for path, pair in files.items() if path.name.lower().endswith(_READ_BY_RULES)}


def _commit(root: Path, ref: str) -> str:
    return (
        _run(root, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}").stdout.decode().strip()
    )


def _entries(root: Path, raw: bytes) -> dict[Path, tuple[bytes, bytes]]:
    entries = {root / os.fsdecode(name): (before, after) for before, after, name in _RAW_ENTRY.findall(raw)}
    return {path: blobs for path, blobs in entries.items() if path.name.lower().endswith(_READ_BY_RULES)}


def _blobs(root: Path, ids: Iterable[bytes]) -> dict[bytes, bytes]:
    answers = io.BytesIO(_git(root, "cat-file", "--batch", stdin=b"".join(blob + b"\n" for blob in ids)))
    blobs = {}
    while header := answers.readline().split():
        if header[1] != b"missing":
            blobs[header[0]] = answers.read(int(header[2]) + 1)[:-1]
    return blobs


def _on_disk(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None


def _git(root: Path, *arguments: str, stdin: bytes = b"", or_else: str = "Fix that, and run this again.") -> bytes:
    done = _run(root, *arguments, stdin=stdin)
    if done.returncode:
        cause = done.stderr.decode("utf-8", "replace").strip() or f"git {arguments[0]} found nothing"
        raise ToolError(f"Cannot tell what changed: {cause}\n{or_else}")
    return done.stdout


def _run(root: Path, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["git", *arguments], cwd=root, input=stdin, capture_output=True)
    except FileNotFoundError:
        raise ToolError("This needs git. Install it, then run this again.") from None
