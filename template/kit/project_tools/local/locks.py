"""Lets one dbt-local at a time use a project's local data. `watch`, `serve` and `exec` step aside for others."""

import errno
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

import click
import filelock

from project_tools.errors import ToolError

STATE_FOLDER = ".dbt-local"
_SECONDS_BEFORE_NOTICE = 3


@contextmanager
def sole_use(root: Path) -> Iterator[None]:
    # Two runs of one snapshot at once would write its rows twice.
    refusal = f"Another dbt-local is running in {root}. Wait for it to end, or stop it."
    with _held(root, "lock", refusal), data_lock(root):
        yield


@contextmanager
def sole_watch(root: Path) -> Iterator[None]:
    with _held(root, "watch.lock", f"`dbt-local watch` is already running in {root}. Use that one, or stop it."):
        yield


@contextmanager
def data_lock(root: Path) -> Iterator[None]:
    """Whoever has the warehouse open holds it. Whoever is next holds waiting.lock, and so asks them to step aside."""
    with _explained(root), ExitStack() as held:
        with _waited_for(root, "waiting.lock"):
            held.enter_context(_waited_for(root, "data.lock"))
        yield


def is_wanted(root: Path) -> bool:
    """Whether a command has the local data, or is waiting for it."""
    return _is_held(root, "lock") or _is_held(root, "waiting.lock")


def is_watched(root: Path) -> bool:
    return _is_held(root, "watch.lock")


def _is_held(root: Path, name: str) -> bool:
    try:
        with filelock.FileLock(root / STATE_FOLDER / name, timeout=0):
            return False
    except filelock.Timeout:
        return True


def _waited_for(root: Path, name: str) -> AbstractContextManager[object]:
    lock = filelock.FileLock(root / STATE_FOLDER / name)
    try:
        return lock.acquire(timeout=_SECONDS_BEFORE_NOTICE)
    except filelock.Timeout:
        click.echo("Waiting for another dbt-local, or a program that uses it, to finish its work ...", err=True)
        return lock.acquire()


@contextmanager
def _held(root: Path, name: str, refusal: str) -> Iterator[None]:
    with _explained(root):
        try:
            # It waits a second, because `_is_held` takes the lock for an instant.
            with filelock.FileLock(root / STATE_FOLDER / name).acquire(timeout=1):
                yield
        except filelock.Timeout:
            raise ToolError(refusal) from None


@contextmanager
def _explained(root: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC):
            advice = "Check its permissions, and the free disk space."
            raise ToolError(f"Cannot use {error.filename or root}: {error.strerror}. {advice}") from error
        if error.filename:
            raise ToolError(f"Cannot use {error.filename}: {error.strerror}.") from error
        raise
