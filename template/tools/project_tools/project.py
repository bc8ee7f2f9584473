"""Reads a dbt project's settings and sources from its files, without starting dbt."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import yaml
from dotenv import load_dotenv
from jinja2 import StrictUndefined, TemplateError
from pathspec import GitIgnoreSpec

from project_tools.dbt_jinja import JINJA
from project_tools.errors import FileError, ToolError

_JINJA = JINJA.overlay(undefined=StrictUndefined)


@dataclass(frozen=True)
class SourceTable:
    """A table of a source. `declared` and `source_declared` are its YAML and its source's, not rendered."""

    path: Path
    source: str
    name: str
    source_declared: Mapping[str, Any]
    declared: Mapping[str, Any]
    column_types: dict[str, str | None]

    def setting(self, key: str) -> Any:
        """The table's own config, else its source's."""
        return section(self.declared, "config").get(key, section(self.source_declared, "config").get(key))


@dataclass
class Project:
    """`overlay` shows the project as it once was: each file that differs, with its bytes, or None if it was absent."""

    root: Path
    cli_vars: Mapping[str, Any] = field(default_factory=dict)
    overlay: Mapping[Path, bytes | None] = field(default_factory=dict)

    @classmethod
    def find(cls) -> "Project":
        """The project around the working folder. Every command starts with this."""
        # File names from git are UTF-8. Only on Windows does Python read them so in every locale.
        if os.name == "posix" and sys.getfilesystemencoding() != "utf-8":
            os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
        start = Path.cwd().resolve()
        for folder in (start, *start.parents):
            if (folder / "dbt_project.yml").is_file():
                load_dotenv(folder / ".env")
                return cls(folder)
        raise ToolError(f"There is no dbt_project.yml in {start} or above it. Run this inside the dbt project.")

    @cached_property
    def config(self) -> dict[str, Any]:
        return self.yaml(self.root / "dbt_project.yml")

    @cached_property
    def vars(self) -> dict[str, Any]:
        vars_file = self.root / "vars.yml"
        declared = (self.yaml(vars_file) if self.has(vars_file) else self.config).get("vars")
        return {**section(declared), **section(declared, self.config.get("name")), **self.cli_vars}

    @cached_property
    def profile(self) -> dict[str, Any]:
        path = self.root / "profiles.yml"
        return section(self.yaml(path) if self.has(path) else {}, self.config.get("profile"))

    def output(self, target: str) -> dict[str, Any]:
        """A target's settings, not rendered."""
        return section(self.profile, "outputs", target)

    def snapshot_defaults(self, *steps: str) -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
        """The settings on the way to a snapshot in dbt_project.yml, outermost first, each with its path of keys."""
        keys = ("snapshots", str(self.config.get("name")), *steps)
        for depth in range(1, len(keys) + 1):
            settings = {str(key): value for key, value in section(self.config, *keys[:depth]).items()}
            yield (
                keys[:depth],
                {
                    key.removeprefix("+"): value
                    for key, value in settings.items()
                    if key.startswith("+") or not isinstance(value, dict)
                },
            )

    def folders(self, kind: str) -> list[Path]:
        """The folders of `model`, `snapshot`, `seed`, `test` or `macro` files."""
        names = self.config.get(f"{kind}-paths", [f"{kind}s"])
        if not isinstance(names, list):
            raise FileError(self.root / "dbt_project.yml", f"{kind}-paths is {names!r}. Make it a list: [{kind}s]")
        return [Path(os.path.normpath(self.root / self.render(name))) for name in names]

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
            ignored = GitIgnoreSpec.from_lines(self.text(ignore_file).splitlines())
            found = {path for path in found if not ignored.match_file(os.path.relpath(path, self.root))}
        return sorted(found, key=str)

    def sources(self) -> Iterator[tuple[Path, Mapping[str, Any]]]:
        for path in self.files("model", ".yml", ".yaml"):
            # Most YAML files describe models; looking is far cheaper than parsing.
            if "sources" in self.text(path):
                yield from ((path, source) for source in named(self.yaml(path), "sources", path))

    def source_tables(self) -> Iterator[SourceTable]:
        for path, source in self.sources():
            for table in named(source, "tables", path):
                columns = named(table, "columns", path)
                # A dotted name describes a field of a STRUCT.
                types = {self.render(c["name"]): c.get("data_type") for c in columns if "." not in str(c["name"])}
                yield SourceTable(path, self.render(source["name"]), self.render(table["name"]), source, table, types)

    def source_dataset(self, source: Mapping[str, Any], target: str) -> tuple[str, str]:
        """The BigQuery project and dataset that a source names on a target."""
        output = self.output(target)
        home = self.render(output.get("project") or output.get("database"))
        known = {"name": target, "project": home, "database": home, "schema": str(output.get("dataset"))}
        return (
            self.render(source.get("database") or source.get("project") or home, **known),
            self.render(source.get("schema") or source.get("dataset") or source["name"], **known),
        )

    def has(self, path: Path) -> bool:
        return self.overlay[path] is not None if path in self.overlay else path.is_file()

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
            raise FileError(path, f"is not valid YAML at line {line}: {cause}. Mend it there.", line) from error
        if not isinstance(content, dict):
            raise FileError(path, "must hold `key: value` lines at its top level.")
        return content

    def render(self, value: object, **target: str) -> str:
        """A setting with its `var`, `env_var` and `target` filled in, as dbt would for the `local` target."""
        if "{" not in str(value):
            return str(value)

        def var(name: str, default: object = StrictUndefined("the var is not set")) -> str:
            return self.render(self.vars.get(name, default), **target)

        def env_var(name: str, default: object = StrictUndefined("the environment variable is not set")) -> str:
            return str(os.environ.get(name, default))

        try:
            return _JINJA.from_string(str(value)).render(var=var, env_var=env_var, target={"name": "local", **target})
        except TemplateError as error:
            raise ToolError(f"Cannot work out {value!r}: {error}. Give it a value or a default.") from error


def section(parent: object, *keys: object) -> dict[str, Any]:
    """The mapping at a path of keys, which is empty if there is none."""
    for key in keys:
        parent = parent.get(key) if isinstance(parent, dict) else None
    return parent if isinstance(parent, dict) else {}


def named(parent: Mapping[str, Any], key: str, path: Path) -> list[dict[str, Any]]:
    """The entries of a list such as `models:` or `columns:`."""
    entries = parent.get(key) or []
    if not isinstance(entries, list) or not all(isinstance(entry, dict) and "name" in entry for entry in entries):
        raise FileError(path, f"must start each entry under `{key}:` with `- name:`.")
    return entries


def file_stem(name: str) -> str:
    """A name that is safe as one part of a path. Windows reserves a few for devices."""
    return re.sub(r"(?i)^(con|prn|aux|nul|com\d|lpt\d)$", r"\1_", re.sub(r"\W", "_", name))


def time_zone(name: str, setting: str) -> ZoneInfo:
    if name not in resources.files("tzdata").joinpath("zones").read_text(encoding="utf-8").split():
        raise ToolError(f"{setting} is {name!r}, which is no time zone. Use a name such as Asia/Tokyo.")
    return ZoneInfo(name)
