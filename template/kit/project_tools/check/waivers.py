"""The comments that waive a rule in their file."""

import re
from collections import Counter
from pathlib import Path

from project_tools.check.scope import Scope

_RULES_ABOUT_A_CHANGE = ("stale-stamp", "changed-origin", "history-break", "lost-edit")
_COMMENT_OR_STRING = re.compile(r"""(\{#(?s:.*?)#\}|/\*(?s:.*?)\*/|(?:--|#).*)|'[^'\n]*'|"[^"\n]*\"""")
_WAIVER = re.compile(r"dbt-check:\s*allow\s+([a-z-]+(?:\s*,\s*[a-z-]+)*).*")


def is_waived(scope: Scope, path: Path, rule: str) -> bool:
    """A rule about a change yields only to a comment that the change adds or rewords."""
    change = scope.model_changes.get(path)
    before = scope.before.content(change.was if change else path) if rule in _RULES_ABOUT_A_CHANGE else b""
    counting = _waivers(scope.project.content(path)) - _waivers(before)
    return any(rule == waived for waived, _ in counting)


def _waivers(content: bytes) -> Counter[tuple[str, str]]:
    """Each waived rule, with the words of its comment."""
    if b"dbt-check" not in content:
        return Counter()
    comments = "\n".join(_COMMENT_OR_STRING.findall(content.decode(errors="replace")))
    return Counter(
        (rule.strip(), " ".join(re.findall(r"\w+", waiver[0])))
        for waiver in _WAIVER.finditer(comments)
        for rule in waiver[1].split(",")
    )
