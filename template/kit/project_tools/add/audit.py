"""Decides which models can end in dbt_audit with no other change to what the project builds."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache
from itertools import pairwise
from pathlib import Path

from project_tools import git
from project_tools.add.plan import Plan
from project_tools.add.stars import Columns, Input, columns_of
from project_tools.add.wrapping import AUDIT_COLUMNS, wrapped
from project_tools.dbt_jinja import parse
from project_tools.errors import ToolError
from project_tools.project.configs import ConfigReader, Node
from project_tools.project.entries import named, section
from project_tools.project.files import Project
from project_tools.project.snapshots import read_snapshots
from project_tools.project.sources import source_tables
from project_tools.project.sql_file import SNAPSHOT_LIKE_MACROS, SqlFile, is_author
from project_tools.yaml_text import spliced, unshared


class Auditor:
    def __init__(self, project: Project) -> None:
        self._project, self._context = project, project.context("prod", environment={})
        reader = ConfigReader(project, self._context)
        properties = project.files("model", ".yml", ".yaml")
        self._models = {model.name: model for model in reader.models(project.files("model", ".sql"), properties)}
        self._described = reader.described("model", properties)
        self._snapshots, unreadable = read_snapshots(project)
        if errors := [*reader.unreadable, *unreadable]:
            raise errors[0]
        self._declared = {(table.source, table.name): table.column_types for table in source_tables(project)}
        self._file = cache(lambda name: SqlFile(path := self._models[name].path, project.text(path)))
        self._columns = cache(self._model_columns)

    def plan(self, paths: Sequence[Path]) -> Plan:
        for path in paths:
            if not any(model.path.is_relative_to(path) for model in self._models.values()):
                raise ToolError(f"{path} holds no SQL model of this project. Name a model's file, or its folder.")
        asked = [name for name, model in self._models.items() if any(map(model.path.is_relative_to, paths))]
        unaudited = [name for name in asked if not self._file(name).audit_calls and not self._file(name).is_history]
        stamps = {name: self._stamp(self._models[name].path) for name in unaudited}
        reasons = self._reasons_to_skip(stamps)

        plan, chosen = Plan(), [name for name in stamps if name not in reasons]
        for name in asked:
            label = os.path.relpath(path := self._models[name].path)
            if name in reasons:
                plan.skip(label, reasons[name])
            elif self._file(name).is_history:
                plan.report.append(f"{label}: needs no dbt_audit, because it only shows history.")
            elif name in stamps:
                parents = (parts[0] for parts in self._starred(name) if parts[0] in self._models and len(parts) == 1)
                inherits = any(parent in chosen or self._file(parent).audit_calls for parent in parents)
                plan.files[path] = wrapped(self._project.text(path), stamps[name], has_audited_parent=inherits)
                plan.report.append("{}: created by {created_by} on {created_date}".format(label, **stamps[name]))
        plan.files |= self._contracts(chosen)
        return plan

    def _reasons_to_skip(self, stamps: Mapping[str, dict[str, str]]) -> dict[str, str]:
        reasons = {}
        for name, stamp in stamps.items():
            if reason := next(self._own_faults(name, stamp), None):
                reasons[name] = reason
        # A skipped model may be the reason to skip its parents, so look again until a pass finds nothing.
        while True:
            chosen = stamps.keys() - reasons.keys()
            harms = {name: next(self._harm_to_children(name, chosen), "") for name in chosen}
            if not any(harms.values()):
                return reasons
            reasons |= {name: harm for name, harm in harms.items() if harm}

    def _stamp(self, path: Path) -> dict[str, str]:
        now = datetime.now(self._project.zone)
        commits = git.authors(path) or [(git.author(self._project.root), now)]
        days = [str(min(time, now).astimezone(now.tzinfo).date()) for _, time in commits]
        people = {"created_by": commits[-1][0], "updated_by": commits[0][0]}
        return people | {"created_date": days[-1], "updated_date": max(days)}

    def _own_faults(self, name: str, stamp: dict[str, str]) -> Iterator[str]:
        model, file = self._models[name], self._file(name)
        words = self._columns(name).words
        if ("with", "recursive") in pairwise(words):
            yield "BigQuery allows WITH RECURSIVE only at the top of a query."
        if ";" in file.words[-1:] or self._columns(name).has_semicolon:
            yield "it has a semicolon. Remove that."
        if macros := self._starred_versions(name):
            yield f"`select *` may bring dbt_updated_at from {min(macros)}, and dbt_audit adds one. List the columns."
        if str(model.value("materialized") or "view") not in ("view", "table", "incremental", "ephemeral"):
            yield f"dbt_audit is not made for a {model.value('materialized')}."
        if model.value("materialized") == "incremental" and model.value("on_schema_change") == "fail":
            yield "on_schema_change='fail' would refuse the new columns. Use 'append_new_columns'."
        versioned = [key for key, (_, entry) in self._described.items() if entry.get("versions")]
        if any(re.fullmatch(rf"{re.escape(key)}(_v\w+)?", name) for key in versioned):
            yield "it has versions. Add dbt_audit by hand, to a new version."
        if () in self._columns(name).starred | self._columns(name).in_unions:
            yield "it takes every column of its own table with `select *`. List the columns."
        for column in sorted(self._names(name) & AUDIT_COLUMNS.keys()):
            yield f"it may have a column {column} of its own. Rename that, or add dbt_audit by hand."
        if nobody := [stamp[key] for key in ("created_by", "updated_by") if not is_author(stamp[key])]:
            yield f"git names its author as {nobody[0]!r}. Give the real name in .mailmap."
        trial = SqlFile(model.path, wrapped(self._project.text(model.path), stamp, has_audited_parent=False))
        if trial.meaning_before_audit != file.meaning:
            yield "its last Jinja tag would join a comment to the next line. Remove the `-` from that tag."

    def _harm_to_children(self, name: str, chosen: set[str]) -> Iterator[str]:
        fix = "List the columns there"
        for snapshot in self._snapshots:
            if (name,) in snapshot.rendering.inputs and (name,) in columns_of(snapshot.rendering).starred:
                yield f"the snapshot {snapshot.name} would store the new columns through `select *`. {fix}."
        for child in (model.name for model in self._models.values() if (name,) in model.rendering.inputs):
            if (name,) in self._columns(child).in_unions:
                verb = "has" if self._columns(child).is_followed else "may have"
                yield f"{child} {verb} it in a union with `select *`. {fix}."
            elif (name,) in self._columns(child).starred and child not in chosen:
                yield f"{child} would get the new columns through `select *`. {fix}, or audit both at once."

    def _model_columns(self, name: str) -> Columns:
        model = self._models[name]
        body = parse(model.path, self._project.text(model.path)).body
        incremental = self._context.run(body, is_incremental=lambda: True)
        return columns_of(model.rendering, incremental, written=self._file(name).words)

    def _starred(self, name: str) -> set[Input]:
        return self._columns(name).starred - {(), (name,)}

    def _starred_versions(self, name: str) -> set[str]:
        """The macros such as snapshot_dimension of which the model may give every column."""
        file = self._file(name)
        before_stars = {word for word, after in pairwise(file.words) if after == "*"}
        has_star = not before_stars.isdisjoint(["select", "distinct", ",", "."])
        return file.called & SNAPSHOT_LIKE_MACROS if has_star or file.is_history else set()

    def _names(self, name: str, children: tuple[str, ...] = ()) -> set[str]:
        """The model's columns, as far as the project's files tell. Those that dbt_audit adds are left out."""
        names = set(self._columns(name).names)
        if self._starred_versions(name):
            names.add("dbt_updated_at")
        for parts in self._starred(name):
            if len(parts) > 1:
                names |= {column.lower() for column in self._declared.get((parts[0], parts[1]), {})}
            elif any(snapshot.name == parts[0] for snapshot in self._snapshots):
                names.add("dbt_updated_at")
            elif parts[0] in self._models and parts[0] not in children and not self._file(parts[0]).audit_calls:
                names |= self._names(parts[0], (*children, name))
            for seed in (path for path in self._project.files("seed", ".csv") if (path.stem,) == parts):
                names |= {*re.findall(r"\w+", self._project.text(seed).partition("\n")[0].lower())}
        return names

    def _contracts(self, names: Sequence[str]) -> dict[Path, str]:
        bound = {name for name in names if name in self._described and _is_enforced(self._models[name])}
        files = {}
        for path in {self._described[name][0] for name in bound}:
            new = unshared(old := self._project.yaml(path))
            for entry in (entry for entry in named(new, "models", path) if entry["name"] in bound):
                entry["columns"] = named(entry, "columns", path) + [
                    {"name": column, "data_type": kind, "description": f'{{{{ doc("audit_{column}") }}}}'}
                    for column, kind in AUDIT_COLUMNS.items()
                ]
            files[path] = spliced(path, self._project.text(path), old, new)
        return files


def _is_enforced(model: Node) -> bool:
    return str(section(model.value("contract")).get("enforced")).lower() == "true"
