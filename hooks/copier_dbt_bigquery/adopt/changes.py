"""What adoption will write, and the writing of it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from project_tools.project.files import Project
from project_tools.saving import save_files
from project_tools.yaml_text import spliced, unshared


@dataclass
class Changes:
    """`files` has each new text, or None for a file to delete. `notes` are for the user to read at the end."""

    project: Project
    files: dict[Path, str | None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def text(self, path: Path) -> str:
        """A file's text, with the changes so far."""
        if path in self.files:
            return self.files[path] or ""
        return self.project.text(path) if path.is_file() else ""

    def changed_project(self) -> Project:
        """The project with the changes so far."""
        overlay = {path: None if text is None else text.encode() for path, text in self.files.items()}
        return Project(self.project.root, overlay=overlay)

    def yaml(self, path: Path) -> dict[str, Any]:
        """A YAML file's content with the changes so far, to change and hand to `edit_yaml`."""
        content: dict[str, Any] = unshared(self.changed_project().yaml(path))
        return content

    def edit_yaml(self, path: Path, content: dict[str, Any]) -> None:
        if content != (old := self.yaml(path)):
            self.files[path] = spliced(path, self.text(path), old, content)

    def add_lines(self, path: Path, heading: str, lines: Iterable[str]) -> None:
        text = self.text(path)
        present = {line.strip() for line in text.splitlines()}
        if missing := [line for line in dict.fromkeys(lines) if line and line not in present]:
            line_end = "\r\n" if "\r\n" in text else "\n"
            if text and not text.endswith("\n"):
                text += line_end
            if text:
                text += line_end
            self.files[path] = text + "".join(line + line_end for line in [f"# {heading}", *missing])

    def write(self) -> None:
        """All or nothing."""
        before = {path: path.read_bytes() if path.is_file() else None for path in self.files}
        new_folders = {folder for path in self.files for folder in path.parents if not folder.exists()}
        try:
            save_files({path: text for path, text in self.files.items() if text is not None})
            for path in (path for path, text in self.files.items() if text is None):
                path.unlink()
        except BaseException:
            for path, content in before.items():
                if content is None and path.is_file():
                    path.unlink()
                elif content is not None and not (path.is_file() and path.read_bytes() == content):
                    path.write_bytes(content)
            for folder in filter(Path.is_dir, sorted(new_folders, reverse=True)):
                folder.rmdir()
            raise
