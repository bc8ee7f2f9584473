"""Merges the template's pyproject.toml into the team's, and exempts what they wrote before."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tomlkit
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from tomlkit.exceptions import TOMLKitError

from copier_dbt_bigquery.adopt.changes import Changes
from project_tools.check.snapshots import LEGACY_SETTINGS
from project_tools.errors import FileError
from project_tools.project.snapshots import read_snapshots
from project_tools.project.sql_file import read_or_none

# A line of requirements.txt, up to its comment, its options such as --hash, or the backslash that continues it.
_REQUIREMENT = re.compile(r"(?m)(?:^|(?<=\ufeff))\w.*?(?=\s*(?:#|\s--|\\|$))")


def merge_pyproject(changes: Changes, templates_text: str) -> None:
    path, ours = changes.project.root / "pyproject.toml", tomlkit.parse(templates_text).unwrap()
    text = changes.project.text(path) if path.exists() else templates_text
    try:
        theirs: Any = tomlkit.parse(text.removeprefix("\ufeff").replace("\r\n", "\n"))
    except TOMLKitError as error:
        raise FileError(path, f"is not valid TOML: {error}. Fix it there.") from error

    if "project" not in theirs:
        theirs["project"] = {key: ours["project"][key] for key in ("name", "version")}
        _table(theirs, "tool", "uv").setdefault("package", False)
    pythons = SpecifierSet(theirs["project"].get("requires-python", ""))
    if "3.10.99" in pythons or "3.14.0" in pythons:
        lowest = "" if "3.11.99" in pythons else f"{pythons},"
        theirs["project"]["requires-python"] = lowest + ours["project"]["requires-python"]

    dependencies = theirs["project"].setdefault("dependencies", [])
    dev = _table(theirs, "dependency-groups").setdefault("dev", [])
    for lines in _requirement_lists(theirs):
        for at, line in enumerate(lines):
            if isinstance(line, str):
                lines[at] = _raised(changes, path, line, ours["project"]["dependencies"])
    named = {_name(str(line)) for line in [*dependencies, *dev]}
    _extend(
        dependencies, (line for line in ours["project"]["dependencies"] if _name(line) not in map(_name, dependencies))
    )
    _extend(dev, (line for line in ours["dependency-groups"]["dev"] if _name(line) not in named))
    _extend(
        _table(theirs, "tool", "uv").setdefault("exclude-dependencies", []), ours["tool"]["uv"]["exclude-dependencies"]
    )
    if pins := _pins_in_requirements(changes, ours["project"]["dependencies"]):
        _extend(_table(theirs, "tool", "uv").setdefault("constraint-dependencies", []), pins)
    (source := tomlkit.inline_table()).update(ours["tool"]["uv"]["sources"]["project-commands"])
    _table(theirs, "tool", "uv", "sources").setdefault("project-commands", source)
    _extend(_table(theirs, "tool", "dbt-check").setdefault("exempt", []), _exempt(changes))

    merged = tomlkit.dumps(theirs)
    changes.files[path] = merged.replace("\n", "\r\n") if "\r\n" in text else merged


def _requirement_lists(settings: Any) -> list[Any]:
    """uv chooses versions for all of these together."""
    project, uv = settings["project"], settings.get("tool", {}).get("uv", {})
    return [
        project["dependencies"],
        *project.get("optional-dependencies", {}).values(),
        *settings["dependency-groups"].values(),
        *(uv.get(key, []) for key in ("dev-dependencies", "constraint-dependencies")),
    ]


def _pins_in_requirements(changes: Changes, needed: list[str]) -> list[str]:
    """The bounds that requirements.txt sets, apart from one on dbt that has to be raised there."""
    if not (path := changes.project.root / "requirements.txt").exists():
        return []
    text = changes.project.text(path)
    raised = _REQUIREMENT.sub(lambda line: _raised(changes, path, line[0], needed), text)
    if raised != text:
        changes.files[path] = raised

    pins = []
    for line in _REQUIREMENT.findall(raised):
        if line not in needed and _name(line) and (requirement := Requirement(line)).specifier:
            requirement.extras = set()  # A constraint may have none.
            pins.append(str(requirement))
    note = "uv does not read requirements.txt. To install its packages too: uv add -r requirements.txt"
    if pins:
        note += "\n  Its pins are now also constraint-dependencies in pyproject.toml, so dbt gets the same versions."
    changes.notes.append(note)
    return pins


def _raised(changes: Changes, path: Path, line: str, needed: list[str]) -> str:
    """The template's requirement, in place of one that rules out the dbt that it needs."""
    for ours in (ours for ours in needed if _name(ours) == _name(line)):
        [lowest] = (bound.version for bound in Requirement(ours).specifier if bound.operator == ">=")
        minor = lowest.rpartition(".")[0]
        if not any(f"{minor}.{patch}" in Requirement(line).specifier for patch in range(int(lowest.split(".")[2]), 99)):
            changes.notes.append(f"{path.name}: {line} is now {ours}. The macros need that dbt, in production too.")
            return ours
    return line


def _exempt(changes: Changes) -> list[str]:
    project = changes.changed_project()
    usual = [project.folders("model")[0] / name for name in ("staging", "history")]
    models = [path for path in project.files("model", ".sql") if not any(map(path.is_relative_to, usual))]
    unaudited = []
    for path in models:
        sql = read_or_none(path, project.content(path))
        if not sql or not sql.audit_calls:
            unaudited.append(path)
    snapshots, _ = read_snapshots(project)
    legacy = [old.path for old in snapshots if any(old.value(key) is not None for key in LEGACY_SETTINGS)]
    return [Path(os.path.relpath(path, project.root)).as_posix() for path in [*usual, *unaudited, *legacy]]


def _name(line: str) -> str | None:
    try:
        return canonicalize_name(Requirement(line).name)
    except InvalidRequirement:  # An option of pip's, or a group that is included.
        return None


def _table(parent: Any, *keys: str) -> Any:
    for key in keys:
        parent = parent.setdefault(key, tomlkit.table(is_super_table=key == "tool"))
    return parent


def _extend(array: Any, lines: Iterable[str]) -> None:
    if missing := [line for line in dict.fromkeys(lines) if line not in array]:
        array.extend(missing)
        array.multiline("\n" not in array.as_string() and len(array) > 1)
