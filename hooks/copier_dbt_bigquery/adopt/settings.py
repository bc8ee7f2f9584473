"""Connects the template's folders in dbt_project.yml, and keeps git and sqlfluff to the right files."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from copier_dbt_bigquery.adopt.changes import Changes
from project_tools import git
from project_tools.project.entries import as_list
from project_tools.project.kit_paths import paths_with_kit


def connect_dbt(changes: Changes) -> None:
    path = changes.project.root / "dbt_project.yml"
    changes.edit_yaml(path, changes.yaml(path) | paths_with_kit(changes.project))


def add_run_hooks(changes: Changes, ours: Sequence[str]) -> None:
    """Ours go before the team's, whose failure would otherwise stop them."""
    path = changes.project.root / "dbt_project.yml"
    settings = changes.yaml(path)
    theirs = as_list(settings.get("on-run-end") or None)
    if missing := [hook for hook in ours if hook not in theirs]:
        changes.edit_yaml(path, settings | {"on-run-end": [*missing, *theirs]})


def spare_from_linting(changes: Changes, templates_lines: Collection[str]) -> None:
    """A team that does not lint yet would get a red pipeline for every file."""
    root = changes.project.root
    path = root / ".sqlfluffignore"
    if path.exists():
        ours = [line for line in templates_lines if line not in ("macros/", "tests/generic/")]
        changes.add_lines(path, "The template's own files.", sorted(ours))
    already_lints = (root / ".sqlfluff").exists() or b"sqlfluff" in changes.project.content(root / "pyproject.toml")
    if not already_lints:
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
