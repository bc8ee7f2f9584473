"""Lets one dbt-local at a time use a project's local data. `watch` steps aside for any other command."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from project_tools.errors import ToolError

STATE_FOLDER = ".dbt-local"


@contextmanager
def sole_use(root: Path) -> Iterator[None]:
    # Two runs of one snapshot at once would write its rows twice.
    refusal = (
        f"Another dbt-local is running in {root}. Wait for it to end, or stop it. "
        "Inside `dbt-local exec`, run plain `dbt`: it already points at the local warehouse."
    )
    with _held(root, "lock", refusal), data_lock(root):
        yield


@contextmanager
def sole_watch(root: Path) -> Iterator[None]:
    with _held(root, "watch.lock", f"`dbt-local watch` is already running in {root}. Use that one, or stop it."):
        yield


def data_lock(root: Path) -> filelock.BaseFileLock:
    """Whoever has the warehouse open holds it."""
    return filelock.FileLock(root / STATE_FOLDER / "data.lock")


def is_wanted(root: Path) -> bool:
    """Whether a command has the local data, or is waiting for it."""
    return _is_held(root, "lock")


def is_watched(root: Path) -> bool:
    return _is_held(root, "watch.lock")


def _is_held(root: Path, name: str) -> bool:
    try:
        with filelock.FileLock(root / STATE_FOLDER / name, timeout=0):
            return False
    except filelock.Timeout:
        return True


@contextmanager
def _held(root: Path, name: str, refusal: str) -> Iterator[None]:
    try:
        # It waits a second, because `_is_held` takes the lock for an instant.
        with filelock.FileLock(root / STATE_FOLDER / name).acquire(timeout=1):
            yield
    except filelock.Timeout:
        raise ToolError(refusal) from None
    except OSError as error:
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC):
            advice = "Check its permissions, and the free disk space."
            raise ToolError(f"Cannot use {error.filename or root}: {error.strerror}. {advice}") from error
        if error.filename:
            raise ToolError(f"Cannot use {error.filename}: {error.strerror}.") from error
        raise
