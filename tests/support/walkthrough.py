"""Does what a page of the docs tells its reader to, and compares what happens with what the page shows."""

import re
import shlex
from contextlib import ExitStack, nullcontext

from support.repository import edit, run, write
from support.watching import Watching

_BLOCK = re.compile(r"(?ms)(?:^`([^`\n]+)`:\n\n)?^```(\w+)\n(.*?)^```$|^Press Ctrl-C")
# What a command that the page expects to fail goes on to print.
_OBJECTION = re.compile("snapshot_guard stopped|held back some keys|^FAIL ")


def follow(page, root):
    """Gives the number of lines of output that it compared. `watch` runs until the page says to end it."""
    blocks, compared, watching = _BLOCK.findall(page.read_text(encoding="utf-8")), 0, None
    with ExitStack() as running:
        for (path, language, text), (_, next_language, shown) in zip(blocks, [*blocks[1:], ("", "", "")], strict=True):
            shown, printed = shown if next_language == "text" else "", ""
            if path:
                with watching.paused() if watching else nullcontext():
                    (_apply_diff if language == "diff" else write)(root / path, text)
                printed = watching.built(path) if watching else ""
            elif not language:
                watching = running.close()
            elif language == "sh":
                *earlier, last = [shlex.split(line.removeprefix("uv run ")) for line in text.splitlines()]
                for command in earlier:
                    run(*command, cwd=root)
                if watching := last[:2] == ["dbt-local", "watch"] and running.enter_context(Watching(root, *last[2:])):
                    printed = watching.built()
                else:
                    done = run(*last, cwd=root, check=False)
                    assert done.returncode == bool(_OBJECTION.search(shown)), done.stdout + done.stderr
                    printed = done.stdout
            for line in shown.splitlines():
                assert line.replace(" ", "") in printed.replace(" ", ""), f"{line}\n{printed}"
                compared += 1
    return compared


def _apply_diff(path, diff):
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] in marks) for marks in (" -", " +"))
    edit(path, old, new)
