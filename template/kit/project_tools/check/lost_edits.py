"""The rule about what `copier update` loses without a word: edits in files that it deletes, and deleted files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from project_tools import git
from project_tools.check.findings import Finding
from project_tools.check.scope import Scope
from project_tools.check.updates import Update, read_update, text_of, updated_answers
from project_tools.check.waivers import is_waived
from project_tools.errors import FileError, ToolError
from project_tools.saving import save_files

_RULE = "lost-edit"
_CONFLICT = re.compile(rb"(?m)^<{7} your edit$")


class Loss(NamedTuple):
    """`mended` is the text that --restore writes to `place`."""

    finding: Finding
    place: Path | None = None
    mended: bytes = b""


def check_updates(scope: Scope, *, restore: bool) -> tuple[list[Finding], list[Path]]:
    """The findings, and the files that were restored first."""
    findings, restored = [], dict[Path, str]()
    for answers_file in updated_answers(scope):
        if is_waived(scope, answers_file, _RULE) and not restore:
            continue
        try:
            update = read_update(scope, answers_file)
        except ToolError as error:
            if restore:
                raise
            message = f"Could not check that the update keeps your edits. Run this where it can: {error.message}"
            findings.append(Finding(answers_file, 1, "not-checked", message, is_advice=True))
            continue
        losses = _Losses(scope, update, answers_file)
        if restore:
            texts = {loss.place: _decoded(loss.place, loss.mended) for loss in losses if loss.place}
            save_files(texts)
            restored |= texts
        findings += [loss.finding for loss in losses]
    return findings, list(restored)


class _Losses:
    """Each pass over this looks at the project's files again."""

    def __init__(self, scope: Scope, update: Update, answers_file: Path) -> None:
        assert scope.change
        self._scope, self._update, self._root = scope, update, scope.project.root
        self._base = scope.change.base[:12]
        self._restore = f"`uv run dbt-check --base {self._base} --restore`"
        self._waiver = f"add the comment `# dbt-check: allow {_RULE}` to {answers_file.name}"

    def __iter__(self) -> Iterator[Loss]:
        for name in sorted(self._update.old.keys() - self._update.new.keys()):
            at_base = self._scope.copy_of_base / name
            if not at_base.is_file():
                yield from self._brought_back(name)
            elif text_of(at_base) != self._update.old[name] and not (self._root / name).exists():
                yield from self._lost_edit(name, text_of(at_base))
        for name in sorted(self._update.new):
            if not (self._root / name).exists():
                yield self._missing(name)

    def _lost_edit(self, name: str, edited: bytes) -> Iterator[Loss]:
        path, new_name = self._root / name, self._update.moved_to(name)
        if new_name is None:
            message = (
                "The update deletes this file, which you had edited, and no new file takes its place. "
                f'To keep it as your own, run `git restore --source {self._base} -- "{name}"`. '
                f"If you no longer need the edit, {self._waiver}."
            )
            yield Loss(Finding(path, 1, _RULE, message))
            return

        place, unedited = self._root / new_name, self._update.new[new_name]
        now = text_of(place) if place.is_file() else unedited
        if marker := _CONFLICT.search(now):
            message = f"Your edit from {name} conflicts with the template's change. Resolve the conflict here."
            yield Loss(Finding(place, now.count(b"\n", 0, marker.start()) + 1, _RULE, message))
        # Someone who has changed the new file has carried the edit over, perhaps in other words.
        elif now == unedited and (merged := self._merged(edited, self._update.old[name], unedited)) != unedited:
            message = (
                f"The update moves this file to {new_name}, without your edit. "
                f"To carry it over, run {self._restore}. If you no longer need it, {self._waiver}."
            )
            yield Loss(Finding(path, 1, _RULE, message), place, merged)

    def _missing(self, name: str) -> Loss:
        path = self._root / name
        message = "This file of the template's was deleted, and no update brings it back."
        # A team may do without a workflow or a page. The kit's files need each other.
        if not name.startswith("kit/"):
            return Loss(Finding(path, 1, _RULE, message, is_advice=True))
        message += f" To get it, run {self._restore}. To go on without it, {self._waiver}."
        return Loss(Finding(path, 1, _RULE, message), path, self._update.new[name])

    def _brought_back(self, name: str) -> Iterator[Loss]:
        new_name = self._update.moved_to(name)
        if new_name and (self._root / new_name).exists():
            message = f"You had deleted {name}. The update brings it back under this name."
            yield Loss(Finding(self._root / new_name, 1, _RULE, message, is_advice=True))

    def _merged(self, edited: bytes, old: bytes, new: bytes) -> bytes:
        """`new` with the changes from `old` to `edited`, and git's markers where they conflict."""
        sides = {"your edit": edited, "before the update": old, "the template": new}
        for label, text in sides.items():
            (self._scope.scratch / label).write_bytes(text)
        done = git.run(self._scope.scratch, "merge-file", "--stdout", *sides)
        # Up to 127, the exit code is the number of conflicts.
        if done.returncode > 127:
            raise ToolError(f"git cannot merge an edit: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout


def _decoded(place: Path, content: bytes) -> str:
    try:
        return content.decode("utf-8")
    except UnicodeDecodeError as error:
        raise FileError(place, "cannot take your edit, which is not in UTF-8. Carry it over by hand.") from error
