"""Runs a slow command behind one line of progress."""

import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from project_tools.terminal import with_progress


class StepFailed(Exception):
    """The message completes a sentence about the command. `output` is all that the command printed."""

    def __init__(self, cause: str, output: str = "") -> None:
        super().__init__(cause)
        self.output = output


def run_step(label: str, command: Sequence[str], folder: Path, variables: Mapping[str, str] | None = None) -> str:
    """Gives the command's standard output."""
    environment = _environment() | dict(variables or {})

    def run() -> str:
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, encoding="utf-8", errors="replace"
        )
        if done.returncode:
            raise StepFailed(f"failed with exit code {done.returncode}", done.stdout + done.stderr)
        return done.stdout

    try:
        return with_progress(label, run)
    except FileNotFoundError:
        raise StepFailed(f"could not start, because {command[0]} is not installed") from None
    except KeyboardInterrupt:
        raise StepFailed("was interrupted") from None


@contextmanager
def in_background(command: Sequence[str], folder: Path) -> Iterator[subprocess.Popen[bytes]]:
    """Runs it unseen, for as long as the block lasts."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, cwd=folder, env=_environment(), stdout=quiet, stderr=quiet) as process:
        try:
            yield process
        finally:
            process.terminate()


def _environment() -> dict[str, str]:
    # This command's own environment is not the project's, and uv would warn of it.
    return {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"} | {"PYTHONUTF8": "1"}
