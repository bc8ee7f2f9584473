"""Finds the template updates in a change, and what the template generated before and after each."""

import os
import subprocess
import sys
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from project_tools import git
from project_tools.check.scope import Scope
from project_tools.errors import ToolError
from project_tools.project.files import Project
from project_tools.terminal import with_progress

# The template fills these once. An update leaves them alone.
_TEAMS_PATHS = ("README.md", "models/", "snapshots/", "samples/", "scenarios/", "macros/.gitkeep", "tests/.gitkeep")
# As in git's search for renames, a file was moved if half of it is the same.
_ALIKE = 0.5


@dataclass(frozen=True)
class Update:
    """The template's own files before and after, by their names in the project, with no edit of the team's."""

    old: dict[str, bytes]
    new: dict[str, bytes]

    def moved_to(self, name: str) -> str | None:
        """The new name of a file that the template no longer has under this one."""

        def likeness(candidate: str) -> float:
            same_lines = SequenceMatcher(None, self.old[name].splitlines(), self.new[candidate].splitlines()).ratio()
            # A file that keeps its name and its folder's name is the same file, however much of it was rewritten.
            keeps_name = PurePosixPath(candidate).parts[-2:] == PurePosixPath(name).parts[-2:]
            return same_lines + _ALIKE if keeps_name else same_lines

        best = max(sorted(self.new.keys() - self.old.keys()), key=likeness, default=None)
        return best if best and likeness(best) >= _ALIKE else None


def updated_answers(scope: Scope) -> list[Path]:
    """The answers file of each template that the change updates. A company's own template has a second one."""
    found = []
    for path in sorted(scope.project.root.glob(".copier-answers*.yml")):
        if scope.change and scope.change.whole.before.get(path) and scope.is_wanted(path):
            was, now = scope.before.yaml(path), scope.project.yaml(path)
            if was != now and "_commit" in was and "_commit" in now:
                found.append(path)
    return found


def read_update(scope: Scope, answers_file: Path) -> Update:
    """Raises ToolError if the template cannot be reached."""
    # Today's address serves both sides, because the old one may be a folder on someone else's machine.
    source = str(scope.project.yaml(answers_file).get("_src_path"))

    def read() -> Update:
        return Update(_generated(scope.before, answers_file, source), _generated(scope.project, answers_file, source))

    with git.outside_hook():
        return with_progress("Reading the template before and after the update", read)


def text_of(path: Path) -> bytes:
    """Line ends are git's doing, and no edit."""
    return path.read_bytes().replace(b"\r\n", b"\n")


def _generated(project: Project, answers_file: Path, source: str) -> dict[str, bytes]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        answers, folder = Path(scratch, "answers.yml"), Path(scratch, "project")
        answers.write_bytes(project.content(answers_file))
        commit = project.yaml(answers_file)["_commit"]
        options = ["--defaults", "--quiet", f"--vcs-ref={commit}", f"--data-file={answers}"]
        done = subprocess.run(
            [sys.executable, "-P", "-m", "copier", "copy", *options, "--", source, str(folder)],
            cwd=project.root,
            env=os.environ | {"GIT_TERMINAL_PROMPT": "0", "PYTHONUTF8": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2].strip(" |")
            raise ToolError(f"Copier cannot read {source} at {commit}: {cause}")
        files = {path.relative_to(folder).as_posix(): text_of(path) for path in folder.rglob("*") if path.is_file()}
    return {name: text for name, text in files.items() if not name.startswith((*_TEAMS_PATHS, ".copier-answers"))}
