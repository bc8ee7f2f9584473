"""Finds a project, and reads its files and settings."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import yaml
from dotenv import load_dotenv
from jinja2 import nodes

from project_tools.dbt_jinja import Macro, called, macros_in
from project_tools.errors import FileError, ToolError
from project_tools.names import on_disk
from project_tools.project.context import Context
from project_tools.project.entries import section


@dataclass
class Project:
    """`overlay` shows the project as it once was: each file that differs, with its bytes, or None if it was absent."""

    root: Path
    cli_vars: Mapping[str, Any] = field(default_factory=dict)
    overlay: Mapping[Path, bytes | None] = field(default_factory=dict)

    @classmethod
    def find(cls) -> "Project":
        """The project around the working folder. Every command starts with this."""
        start = Path.cwd().resolve()
        for folder in (start, *start.parents):
            if (folder / "dbt_project.yml").is_file():
                load_dotenv(folder / ".env")
                return cls(folder)
        raise ToolError(f"There is no dbt_project.yml in {start} or above it. Run this inside the dbt project.")

    @cached_property
    def config(self) -> dict[str, Any]:
        return self.yaml(self.root / "dbt_project.yml")

    @property
    def name(self) -> str:
        return str(self.config.get("name"))

    @property
    def packages_folder(self) -> Path:
        name = self._bare_context.text(self.config.get("packages-install-path", "dbt_packages"))
        return Path(os.path.normpath(self.root / on_disk(name)))

    @cached_property
    def packages(self) -> list["Project"]:
        """Those that `dbt deps` has installed."""
        return [Project(path.parent) for path in sorted(self.packages_folder.glob("*/dbt_project.yml"))]

    @cached_property
    def vars(self) -> dict[str, Any]:
        return self.vars_for(self.name)

    def vars_for(self, package: str) -> dict[str, Any]:
        """The vars that this project sets for itself, or for one of its packages."""
        declared = self._vars_file or self.config.get("vars")
        return {**section(declared), **section(declared, package), **self.cli_vars}

    @cached_property
    def outside_vars(self) -> dict[str, Any]:
        """The only vars that dbt knows while it reads dbt_project.yml itself."""
        return {**self._vars_file, **self.cli_vars}

    @property
    def vars_path(self) -> Path:
        return self.root / ("vars.yml" if self._vars_file else "dbt_project.yml")

    @cached_property
    def _vars_file(self) -> dict[str, Any]:
        path = self.root / "vars.yml"
        return section(self.yaml(path) if self.has(path) else {}, "vars")

    @cached_property
    def profile(self) -> dict[str, Any]:
        path = self.root / "profiles.yml"
        return section(self.yaml(path) if self.has(path) else {}, self.config.get("profile"))

    @cached_property
    def zone(self) -> ZoneInfo:
        return time_zone(self._bare_context.text(self.vars.get("local_time_zone", "UTC")), "The var local_time_zone")

    def output(self, target: str) -> dict[str, Any]:
        """A target's settings, not rendered."""
        return section(self.profile, "outputs", target)

    def context(self, target: str = "local", environment: Mapping[str, str] = os.environ) -> Context:
        return Context(target, self.output(target), self.vars, self.name, environment, self._find_macro)

    def defaults(self, kind: str, *steps: str, package: str = "") -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
        """The settings on the way to a node in dbt_project.yml, outermost first, each with its path of keys."""
        keys = (f"{kind}s", package or self.name, *steps)
        for depth in range(1, len(keys) + 1):
            settings = {str(key): value for key, value in section(self.config, *keys[:depth]).items()}
            yield (
                keys[:depth],
                {
                    key.removeprefix("+"): value
                    for key, value in settings.items()
                    if key.startswith("+") or key in ("freshness", "meta") or not isinstance(value, dict)
                },
            )

    def folders(self, kind: str) -> list[Path]:
        """The folders of `model`, `snapshot`, `seed`, `test` or `macro` files."""
        names = self.config.get(f"{kind}-paths", [f"{kind}s"])
        if not isinstance(names, list):
            raise FileError(self.root / "dbt_project.yml", f"{kind}-paths is {names!r}. Make it a list: [{kind}s]")
        return [Path(os.path.normpath(self.root / on_disk(self._bare_context.text(name)))) for name in names]

    def files(self, kind: str, *suffixes: str) -> list[Path]:
        """The files of a kind that dbt would read."""

        def is_read(name: str) -> bool:
            return name.lower().endswith(suffixes) and name[0] not in ".#~"

        folders = self.folders(kind)
        walked = (step for folder in folders for step in os.walk(folder))
        found = {Path(top, name) for top, _, names in walked for name in filter(is_read, names)}
        found |= {path for path in self.overlay if is_read(path.name) and any(map(path.is_relative_to, folders))}
        found -= {path for path, content in self.overlay.items() if content is None}
        if self.has(ignore_file := self.root / ".dbtignore"):
            from pathspec import GitIgnoreSpec  # Slow to import, and few projects need it.

            ignored = GitIgnoreSpec.from_lines(self.text(ignore_file).splitlines())
            found = {path for path in found if not ignored.match_file(os.path.relpath(path, self.root))}
        return sorted(found, key=str)

    def macro(self, name: str) -> Macro | None:
        """The project's own macro of this name."""
        for path in self._macro_files.get(name, []):
            if path not in self._macros_by_file:
                self._macros_by_file[path] = macros_in(path, self.text(path))
            if name in self._macros_by_file[path]:
                return self._macros_by_file[path][name]
        return None

    def macros_reached(self, names: Iterable[str]) -> dict[str, Macro]:
        """The project's own macros among these names, and those that they call in turn."""
        found, waiting = dict[str, Macro](), list(names)
        while waiting:
            if (name := waiting.pop()) not in found and (macro := self.macro(name)):
                found[name] = macro
                waiting += called(macro.tree)
        return found

    def has(self, path: Path) -> bool:
        return self.overlay[path] is not None if path in self.overlay else path.is_file()

    def content(self, path: Path) -> bytes:
        """A file's bytes, or none where there is no file that may be read."""
        if path in self.overlay:
            return self.overlay[path] or b""
        return path.read_bytes() if path.is_file() and os.access(path, os.R_OK) else b""

    def text(self, path: Path) -> str:
        """A file's text, with its line ends and any byte order mark."""
        try:
            return (self.overlay[path] or b"" if path in self.overlay else path.read_bytes()).decode("utf-8")
        except OSError as error:
            raise FileError(path, f"cannot be read: {error.strerror}. Restore it, or delete it.") from error
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise FileError(path, "is not UTF-8, which dbt needs. Save it as UTF-8.", line) from error

    def yaml(self, path: Path) -> dict[str, Any]:
        """A YAML file's mapping, read by the same rules as dbt's."""
        try:
            content = yaml.load(self.text(path), yaml.CSafeLoader) or {}
        except (ValueError, yaml.YAMLError) as error:
            line = mark.line + 1 if (mark := getattr(error, "problem_mark", None)) else 1
            cause = getattr(error, "problem", None) or error
            raise FileError(path, f"is not valid YAML at line {line}: {cause}. Fix it there.", line) from error
        if not isinstance(content, dict):
            raise FileError(path, "must hold `key: value` lines at its top level.")
        return content

    @property
    def _bare_context(self) -> Context:
        """Without the profile and the macros, for the settings that lead to those."""
        return Context("local", {}, self.vars, self.name, os.environ, lambda _: None)

    def _find_macro(self, name: str) -> nodes.Macro | None:
        return macro.tree if (macro := self.macro(name)) else None

    @cached_property
    def _macros_by_file(self) -> dict[Path, dict[str, Macro]]:
        return {}

    @cached_property
    def _macro_files(self) -> dict[str, list[Path]]:
        """The files that may define each name. Looking is far cheaper than lexing them all."""
        files: dict[str, list[Path]] = {}
        for path in self.files("macro", ".sql"):
            for name in re.findall(r"\bmacro\s+(\w+)", self.text(path)):
                files.setdefault(name, []).append(path)
        return files


def time_zone(name: str, setting: str) -> ZoneInfo:
    if name not in resources.files("tzdata").joinpath("zones").read_text(encoding="utf-8").split():
        raise ToolError(f"{setting} is {name!r}, which is no time zone. Use a name such as Asia/Tokyo.")
    return ZoneInfo(name)
