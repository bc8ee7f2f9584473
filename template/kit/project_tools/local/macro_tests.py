"""The kit's tests of its own macros. Once they have passed, a plain build leaves them out until a macro changes."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from project_tools.local.runner.graph import Node

_FOLDER = Path("kit/tests/macros")
# A team's macro can replace one of the kit's, its settings reach them, and its lock file gives the version of dbt.
_INPUTS = ("kit/*macros/**/*.sql", "kit/tests/**/*.sql", "macros/**/*.sql", "dbt_project.yml", "uv.lock")


class MacroTests:
    def __init__(self, root: Path, data_folder: Path) -> None:
        self._record = data_folder / "macro_tests_passed"
        files = sorted(path for pattern in _INPUTS for path in root.glob(pattern) if path.is_file())
        self._digest = hashlib.sha256(b"\0".join(path.read_bytes() for path in files)).digest()

    def skipped(self) -> list[str]:
        """dbt's selectors for what need not run."""
        has_passed = self._record.is_file() and self._record.read_bytes() == self._digest
        return [f"path:{_FOLDER.as_posix()}"] if has_passed else []

    def note_green_build(self, passed: Iterable[Node]) -> None:
        if any(Path(node.path).parent == _FOLDER for node in passed):
            self._record.write_bytes(self._digest)
