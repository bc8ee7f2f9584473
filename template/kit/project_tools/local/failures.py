"""Says why a node failed, with the line of its own file."""

import re
from difflib import SequenceMatcher
from pathlib import Path
from textwrap import dedent, indent

from project_tools.local.runner.graph import Node, Result

# The position of an error in a view that the node reads is in another file.
_POSITION = re.compile(r" \[at (\d+):\d+\](?!.*failed to parse view)")
# The node is named already, and its compiled file may be in a folder that does not last.
_FRAME = re.compile(r"\ADatabase Error in .*\n|\n *compiled code at (?!target).*")


def failure_text(root: Path, node: Node | None, result: Result) -> str:
    """`node` is None for a hook."""
    message, place = dedent(_FRAME.sub("", result.message)).strip(), node.path if node else ""
    if place and (position := _POSITION.search(message)) and (root / place).is_file():
        lines = (root / place).read_text(encoding="utf-8", errors="replace").splitlines()
        if number := _own_line(lines, result.sql.splitlines(), int(position[1])):
            place += f":{number}"
            message = f"{number} | {lines[number - 1].strip()}\n{message.replace(position[0], '')}"
    headline = f"{node.name if node else 'A hook'} failed"
    if place:
        headline = f"{place}: {headline}"
    return f"{headline}\n{indent(message, '  ')}"


def _own_line(written: list[str], sent: list[str], number: int) -> int | None:
    """The warehouse counts the lines of the compiled statement. What Jinja made belongs to the line that made it."""
    own, compiled = ([line.strip() for line in lines] for lines in (written, sent))
    for kind, start, end, sent_start, sent_end in SequenceMatcher(None, own, compiled, False).get_opcodes():
        if sent_start < number <= sent_end and written:
            if kind == "equal":
                return start + number - sent_start
            near = range(start, end) or [min(start, len(own) - 1)]
            return 1 + max(near, key=lambda at: SequenceMatcher(None, own[at], compiled[number - 1]).ratio())
    return None
