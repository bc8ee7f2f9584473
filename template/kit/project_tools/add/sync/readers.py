"""Finds the models, snapshots and tests that still read a column that is gone."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import sqlglot
from jinja2 import nodes
from sqlglot import exp

from project_tools.add.drafts import place
from project_tools.add.sync.changes import Changes
from project_tools.dbt_jinja import called, parse
from project_tools.names import as_typed
from project_tools.project.configs import Node
from project_tools.project.entries import as_list
from project_tools.project.files import Project
from project_tools.project.sources import SourceTable
from project_tools.project.sql_file import SqlFile, sql_words

_COLUMN_SETTINGS = ("unique_key", "updated_at", "check_cols", "meta.ignore_columns", "meta.person")
_NAME_NO_COLUMN = {"config", "ref", "source", "snapshot_history", "snapshot_latest"}


@dataclass
class _File:
    """`strings` are those in its Jinja, which is where a file names what it reads, itself or through a macro."""

    path: Path
    tree: nodes.Template
    strings: set[str]
    names: set[str]
    is_snapshot: bool


class Readers:
    def __init__(self, project: Project, snapshots: list[Node]) -> None:
        self._project, self._snapshots, self._files = project, snapshots, []
        self._context = project.context("prod", environment={})
        for kind in ("snapshot", "model", "test"):
            # Generic tests are macros.
            for path in (path for path in project.files(kind, ".sql") if kind != "test" or "generic" not in path.parts):
                tree = parse(path, project.text(path))
                strings = {str(constant.value) for constant in tree.find_all(nodes.Const)}
                names = {block.name for block in tree.find_all(nodes.Block)} or {as_typed(path.stem)}
                self._files.append(_File(path, tree, strings, names, kind == "snapshot"))

    def of(self, table: SourceTable, changes: Changes) -> Iterator[str]:
        for column in changes.gone:
            now = f"is now {changes.renamed[column]}" if column in changes.renamed else "is gone"
            for path, what in self._reading(table, column.lower(), is_renamed=column in changes.renamed):
                yield f"{place(path, self._line(path, column))}: {what} {table.name}.{column}, which {now}."

    def _reading(self, table: SourceTable, column: str, *, is_renamed: bool) -> Iterator[tuple[Path, str]]:
        # The nodes that have lost the column. A snapshot keeps one that was dropped.
        lacking, waiting = set[str](), list(self._files)
        for snapshot in self._snapshots:
            if snapshot.path.suffix.lower() != ".sql" and (table.source, table.name) in snapshot.rendering.inputs:
                yield from self._settings(snapshot, column)
                lacking |= {snapshot.name} if is_renamed else set()
        while reached := [f for f in waiting if {table.source, table.name} <= f.strings or f.strings & lacking]:
            for file in reached:
                waiting.remove(file)
                reads, defines = self._use(file, column)
                if reads:
                    yield file.path, reads
                for snapshot in (snapshot for snapshot in self._snapshots if snapshot.path == file.path):
                    yield from self._settings(snapshot, column)
                if not defines and (is_renamed or not file.is_snapshot):
                    lacking |= file.names

    def _use(self, file: _File, column: str) -> tuple[str, bool]:
        """How the file reads the column, if it does, and whether it makes one of that name itself."""
        if column not in self._project.text(file.path).lower() and called(file.tree) <= _NAME_NO_COLUMN:
            return "", False
        block = file.tree.find(nodes.Block)
        rendering = self._context.run(block.body if block else file.tree.body)
        try:
            tree = None if rendering.problem else sqlglot.parse_one(rendering.sql, "bigquery")
        except sqlglot.errors.SqlglotError:
            tree = None
        if not isinstance(tree, exp.Query):
            words = {word.strip("`") for word in SqlFile(file.path, self._project.text(file.path)).words}
            is_named = column in words or (not file.is_snapshot and column in map(str.lower, file.strings))
            return "may read" if is_named else "", False
        reads = any(part.name.lower() == column for found in tree.find_all(exp.Column) for part in found.parts)
        defines = any(found.alias.lower() == column for found in tree.find_all(exp.Alias))
        return "reads" if reads else "", defines

    def _settings(self, snapshot: Node, column: str) -> Iterator[tuple[Path, str]]:
        for key in _COLUMN_SETTINGS:
            if column in _words(snapshot.value(key)):
                path = snapshot.settings[key].path
                # A default in dbt_project.yml is other snapshots' too.
                yield snapshot.path if path.name == "dbt_project.yml" else path, f"the {key} of {snapshot.name} names"

    def _line(self, path: Path, column: str) -> int:
        text = self._project.text(path)
        found = re.search(rf"(?i)(?<!\w){re.escape(column)}(?!\w)", text)
        return text.count("\n", 0, found.start() if found else 0) + 1


def _words(setting: object) -> set[str]:
    if isinstance(setting, Mapping):
        return _words([setting.get("id"), setting.get("columns")])
    if isinstance(setting, str):
        return {word.strip("`") for word in sql_words(setting)}
    return {word for item in as_list(setting) if isinstance(item, str | list | dict) for word in _words(item)}
