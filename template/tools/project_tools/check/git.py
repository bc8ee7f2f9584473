"""What changed since a base, from a fixed number of git processes."""

import io
import os
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import click

from project_tools.errors import ToolError

_RAW = ("--raw", "-z", "--no-abbrev", "--no-renames", "--no-color", "--relative")
_RAW_ENTRY = re.compile(rb":\d+ \d+ (\w+) (\w+) \w\0([^\0]+)\0")
_READ_BY_RULES = (".sql", ".yml", ".yaml")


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


def change_since(root: Path, base: str | None) -> Change | None:
    """Without a base, the change since HEAD. None if there is nothing to compare with."""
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
        click.echo("Nothing is stamped during a merge.", err=True)
        return None
    if not base and not _commit(root, "HEAD"):
        click.echo("Nothing is stamped before the first commit.", err=True)
        return None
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
    added = [path for name in untracked if (path := root / os.fsdecode(name)).suffix.lower() in _READ_BY_RULES]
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


def _commit(root: Path, ref: str) -> str:
    return (
        _run(root, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}").stdout.decode().strip()
    )


def _entries(root: Path, raw: bytes) -> dict[Path, tuple[bytes, bytes]]:
    entries = {root / os.fsdecode(name): (before, after) for before, after, name in _RAW_ENTRY.findall(raw)}
    return {path: blobs for path, blobs in entries.items() if path.suffix.lower() in _READ_BY_RULES}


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


def _git(root: Path, *arguments: str, stdin: bytes = b"", or_else: str = "Mend that, and run this again.") -> bytes:
    done = _run(root, *arguments, stdin=stdin)
    if done.returncode:
        cause = done.stderr.decode("utf-8", "replace").strip() or f"git {arguments[0]} found nothing"
        raise ToolError(f"Cannot tell what changed: {cause}\n{or_else}")
    return done.stdout


def _run(root: Path, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["git", *arguments], cwd=root, input=stdin, capture_output=True)
    except FileNotFoundError:
        raise ToolError("--base and --fix need git. Install it, then run this again.") from None
