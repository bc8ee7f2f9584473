"""What dbt-check reports, how it is shown, and how a comment waives it."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

_RULES_ABOUT_A_CHANGE = ("stale-stamp", "changed-origin", "history-break")
_COMMENT_OR_STRING = re.compile(r"""(\{#(?s:.*?)#\}|/\*(?s:.*?)\*/|(?:--|#).*)|'[^'\n]*'|"[^"\n]*\"""")
_WAIVER = re.compile(r"dbt-check:\s*allow\s+([a-z-]+(?:\s*,\s*[a-z-]+)*).*")


class Finding(NamedTuple):
    path: Path
    line: int
    rule: str
    message: str

    def as_text(self) -> str:
        return " ".join(f"{_relative(self.path, os.curdir)}:{self.line}: {self.rule}: {self.message}".splitlines())

    def as_github(self) -> str:
        path = _escaped(_relative(self.path, os.environ.get("GITHUB_WORKSPACE", os.curdir)), "%\r\n:,")
        return f"::error file={path},line={self.line},title={self.rule}::" + _escaped(self.message, "%\r\n")

    def is_waived(self, text: str, text_before: str) -> bool:
        """A rule about a change yields only to a comment that the change adds or rewords."""
        waivers = _waivers(text) - _waivers(text_before if self.rule in _RULES_ABOUT_A_CHANGE else "")
        return any(rule == self.rule for rule, _ in waivers)


def line_of(text: str, *words: object) -> int:
    """The line of the last of these keys or names, each sought after the one before."""
    position = 0
    for word in words:
        name = re.escape(str(word))
        pattern = rf"""(name:|snapshot) +["']?{name}(?!\w)|(?<![\w-]){name}["']? *[:=(]"""
        if found := re.compile(pattern).search(text, position):
            position = found.end()
    return text.count("\n", 0, position) + 1


def _waivers(text: str) -> Counter[tuple[str, str]]:
    comments = "\n".join(_COMMENT_OR_STRING.findall(text)) if "dbt-check" in text else ""
    return Counter(
        (rule.strip(), " ".join(re.findall(r"\w+", waiver[0])))
        for waiver in _WAIVER.finditer(comments)
        for rule in waiver[1].split(",")
    )


def _relative(path: Path, start: str) -> str:
    return Path(os.path.relpath(path, Path(start).resolve())).as_posix()


def _escaped(text: str, characters: str) -> str:
    return text.translate({ord(character): f"%{ord(character):02X}" for character in characters})
