"""Connects the template's folders in dbt_project.yml, and keeps git and sqlfluff to the right files."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from copier_dbt_bigquery.adopt.changes import Changes
from project_tools import git
from project_tools.add.yaml_text import extended, unshared
from project_tools.project.entries import section

_FOLDERS = {"macro": ["macros", "kit/macros", "kit/{{ target.name }}_macros"], "test": ["tests", "kit/tests"]}


def connect_dbt(changes: Changes, time_zone: str) -> None:
    project = changes.project
    settings_file, vars_file = project.root / "dbt_project.yml", project.root / "vars.yml"
    new = {path: unshared(project.yaml(path)) for path in (settings_file, vars_file) if path.exists()}
    for kind, needed in _FOLDERS.items():
        listed = project.config.get(f"{kind}-paths", [f"{kind}s"])
        if missing := [
            name for name in needed if name not in listed and project.root / name not in project.folders(kind)
        ]:
            new[settings_file][f"{kind}-paths"] = [*listed, *missing]
    if "local_time_zone" not in project.vars:
        holder = new[vars_file if section(new.get(vars_file), "vars") else settings_file]
        holder["vars"] = section(holder, "vars") | {"local_time_zone": time_zone}
    for path, content in new.items():
        if content != (old := project.yaml(path)):
            changes.files[path] = extended(path, project.text(path), old, content)


def spare_from_linting(changes: Changes, templates_lines: Collection[str]) -> None:
    """A team that does not lint yet would get a red pipeline for every file."""
    root = changes.project.root
    path = root / ".sqlfluffignore"
    ours = [line for line in templates_lines if line != "macros/"]
    if path.exists():
        changes.add_lines(path, "The template's own files.", sorted(ours))
    if (
        not (root / ".sqlfluff").exists()
        and "sqlfluff" not in changes.project.content(root / "pyproject.toml").decode()
    ):
        names = filter(None, git.ask(root, "ls-files", "-z", "*.sql", ":!macros").split("\0"))
        changes.add_lines(path, "Written before linting began. Delete a line to lint its file.", map(_pattern, names))


def settle_ignores(changes: Changes, templates_lines: Collection[str]) -> None:
    """Git must ignore what the tools write, and must see what the template adds."""
    root = changes.project.root
    path = root / ".gitignore"
    present = {line.strip().strip("/") for line in changes.text(path).splitlines()}
    changes.add_lines(
        path, "What dbt and the tools write.", [x for x in templates_lines if x.strip("/") not in present]
    )

    files = [file for file in changes.files if file.is_relative_to(root) and file.parent.name != ".profiles"]
    # A folder that the team already ignores may hold files that must stay out of git.
    names = {f"{_relative(folder, root)}/" for file in files for folder in file.parents if not folder.exists()}
    names |= {_relative(file, root) for file in files}
    matched = git.ask(root, "check-ignore", "-z", "--stdin", stdin=os.fsencode("\0".join(names)))
    ignored = sorted(filter(None, matched.split("\0")))
    changes.add_lines(path, "The template's files, which git must see.", (f"!{_pattern(name)}" for name in ignored))


def _relative(path: Path, root: Path) -> str:
    return Path(os.path.relpath(path, root)).as_posix()


def _pattern(name: str) -> str:
    return "/" + re.sub(r"[][*?\\]", r"\\\g<0>", name)
