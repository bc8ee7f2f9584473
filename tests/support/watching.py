"""A running `dbt-local watch`, and what it prints."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from queue import Empty, Queue

import psutil

IDLE = "Waiting for a save"
_MOST_SECONDS = 300


class Watching:
    def __init__(self, root, *arguments):
        self.root, self._lines = root, Queue()
        self.process = subprocess.Popen(
            ["dbt-local", "watch", *arguments],
            cwd=root,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            start_new_session=True,
        )
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.interrupt()

    @contextmanager
    def paused(self):
        """It sees all that the block writes at once, and never a file that is half written."""
        (process := psutil.Process(self.process.pid)).suspend()
        try:
            yield
        finally:
            process.resume()

    def until(self, *texts):
        """All that it prints until it has printed each text, in this order."""
        printed = ""
        for text in texts:
            start = len(printed)
            while text not in printed[start:]:
                try:
                    line = self._lines.get(timeout=_MOST_SECONDS)
                except Empty:
                    line = None
                assert line is not None, f"watch never printed {text!r}:\n{printed}"
                printed += line
        return printed

    def built(self, cause="..."):
        """What it prints up to the end of the builds that a file causes."""
        return self.until(cause, IDLE)

    def interrupt(self):
        """Ctrl-C. Gives all that it printed since."""
        if sys.platform == "win32":
            self.process.terminate()
        else:
            os.killpg(self.process.pid, signal.SIGINT)
        self.process.wait(timeout=_MOST_SECONDS)
        return "".join(iter(lambda: self._lines.get(timeout=_MOST_SECONDS), None))

    def _read(self):
        with self.process.stdout as lines:
            for line in lines:
                self._lines.put(line)
        self._lines.put(None)


def rows_in(printed, name):
    """The last table of a model that was printed, as lists of cells under its header."""
    lines = printed[printed.rindex(f"\n{name}, ") + 1 :].splitlines()[1:]
    table = lines[: next(at for at, line in enumerate(lines) if not line.startswith("|"))]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table]
