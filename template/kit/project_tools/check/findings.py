"""What dbt-check reports, and how it is shown."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from project_tools.errors import FileError


class Finding(NamedTuple):
    """Advice is shown, and does not change the exit code."""

    path: Path
    line: int
    rule: str
    message: str
    is_advice: bool = False

    def as_text(self) -> str:
        rule = f"{self.rule} (advice)" if self.is_advice else self.rule
        return " ".join(f"{_relative(self.path, os.curdir)}:{self.line}: {rule}: {self.message}".splitlines())

    def as_github(self) -> str:
        path = _escaped(_relative(self.path, os.environ.get("GITHUB_WORKSPACE", os.curdir)), "%\r\n:,")
        level = "warning" if self.is_advice else "error"
        return f"::{level} file={path},line={self.line},title={self.rule}::" + _escaped(self.message, "%\r\n")


def unreadable(error: FileError) -> Finding:
    return Finding(error.path, error.line, "unreadable", f"{error.path.name} {error.problem}")


def line_of(text: str, *words: object) -> int:
    """The line of the last of these keys or names, each sought after the one before."""
    position = 0
    for word in words:
        name = re.escape(str(word))
        pattern = rf"""(name:|snapshot) +["']?{name}(?!\w)|(?<![\w-]){name}["']? *[:=(]"""
        if found := re.compile(pattern).search(text, position):
            position = found.end()
    return text.count("\n", 0, position) + 1


def _relative(path: Path, start: str) -> str:
    return Path(os.path.relpath(path, Path(start).resolve())).as_posix()


def _escaped(text: str, characters: str) -> str:
    return text.translate({ord(character): f"%{ord(character):02X}" for character in characters})
