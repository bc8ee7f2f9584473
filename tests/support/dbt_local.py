"""Runs dbt-local in this process, or beside it."""

import os
import signal
import subprocess
from contextlib import contextmanager
from unittest import mock

from project_tools.local.cli import _command as dbt_local
from support.commands import invoke


def in_process(root, *arguments):
    with mock.patch("signal.signal"):
        return invoke(dbt_local, root, *arguments)


@contextmanager
def started(root, *arguments):
    process = subprocess.Popen(
        ["dbt-local", *arguments],
        cwd=root,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        start_new_session=True,
    )
    with process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
