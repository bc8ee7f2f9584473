"""Applies every rule to the files that were asked for."""

import os
import tomllib
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from datetime import date, datetime
from fnmatch import fnmatch
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

from project_tools.check import git
from project_tools.check.audit import check_audit
from project_tools.check.descriptions import check_descriptions, doc_blocks
from project_tools.check.findings import Finding
from project_tools.check.history import check_history, check_legacy
from project_tools.check.restamp import restamped
from project_tools.check.sql import SqlFile
from project_tools.check.stamps import ModelChange, check_stamp, model_changes
from project_tools.errors import FileError
from project_tools.project import Project, section, time_zone
from project_tools.snapshots import SnapshotReader

# Jinja's parser takes most of the time. With fewer models, starting processes costs more than it saves.
_MODELS_WORTH_PROCESSES = 500


class Review:
    def __init__(self, project: Project, paths: Sequence[Path], change: git.Change | None) -> None:
        self._project = project
        self._paths = set(paths)
        self._before = Project(project.root, overlay=change.whole.before if change else {})
        # A base from before the project began has nothing to compare with.
        self._change = change if self._before.has(project.root / "dbt_project.yml") else None
        self._zone = time_zone(project.render(project.vars.get("local_time_zone", "UTC")), "The var local_time_zone")
        self.models = list(filter(self._is_wanted, project.files("model", ".sql")))
        folders = project.folders("model") + (self._before.folders("model") if self._change else [])

        def is_model(path: Path) -> bool:
            return path.suffix.lower() == ".sql" and any(map(path.is_relative_to, folders))

        self._model_changes = model_changes(self._change, self._zone, is_model) if self._change else {}

    def stamped_models(self) -> dict[Path, str]:
        """The new text of each model whose SQL changed, and whose stamp is not yet this author's and today's."""
        texts, stamp = {}, {"updated_date": str(datetime.now(self._zone).date())}
        for path in self.models:
            if path in self._model_changes and self._model_changes[path].sql_changed_on:
                model = SqlFile(path, text := self._project.text(path))
                if model.audit_calls and not self._is_waived(Finding(path, 1, "stale-stamp", "")):
                    stamp["updated_by"] = stamp.get("updated_by") or git.author(self._project.root)
                    if (stamped := restamped(model, text, stamp)) != text:
                        texts[path] = stamped
        return texts

    def findings(self) -> list[Finding]:
        found = {*self._in_models(), *self._in_properties(), *self._in_snapshots()}
        return sorted(finding for finding in found if self._is_wanted(finding.path) and not self._is_waived(finding))

    def _in_models(self) -> Iterator[Finding]:
        # This machine's day may be ahead of the project's.
        today = max(datetime.now(self._zone).date(), date.today())
        check = partial(_in_model, self._project, today)
        changes = map(self._model_changes.get, self.models)
        if len(self.models) > _MODELS_WORTH_PROCESSES:
            with ProcessPoolExecutor(min(4, os.cpu_count() or 1)) as processes:
                found = list(processes.map(check, self.models, changes, chunksize=100))
        else:
            found = list(map(check, self.models, changes))
        return (f for f in chain(*found) if not (f.rule == "missing-audit" and self._is_exempt(f.path)))

    def _in_properties(self) -> Iterator[Finding]:
        blocks = doc_blocks(self._project)
        for kind in ("model", "snapshot", "seed"):
            for path in filter(self._is_wanted, self._project.files(kind, ".yml", ".yaml")):
                try:
                    yield from check_descriptions(self._project, path, blocks)
                except FileError as error:
                    yield _unreadable(error)

    def _in_snapshots(self) -> Iterator[Finding]:
        try:
            reader = SnapshotReader(self._project)
        except FileError as error:
            yield _unreadable(error)
            return
        snapshots = reader.snapshots()
        yield from map(_unreadable, reader.unreadable)
        yield from check_legacy(self._project, snapshots)
        if self._change:
            # An unreadable file is a finding already, or was one at the base. Its snapshots are not deleted.
            unreadable = {error.path for error in reader.unreadable}
            with suppress(FileError):
                before = [old for old in SnapshotReader(self._before).snapshots() if old.path not in unreadable]
                yield from check_history(self._project, before, snapshots, self._change.whole)

    def _is_wanted(self, path: Path) -> bool:
        return not self._paths or not self._paths.isdisjoint([path, *path.parents])

    def _is_waived(self, finding: Finding) -> bool:
        change = self._model_changes.get(finding.path)
        was = change.was if change else finding.path
        with suppress(FileError):
            return finding.is_waived(self._project.text(finding.path), self._before.text(was))
        return False

    def _is_exempt(self, path: Path) -> bool:
        name = Path(os.path.relpath(path, self._project.root))
        return any(fnmatch(part.as_posix(), pattern) for part in (name, *name.parents) for pattern in self._exempt)

    @cached_property
    def _exempt(self) -> list[str]:
        path = self._project.root / "pyproject.toml"
        try:
            settings = tomllib.loads(self._project.text(path).removeprefix("\ufeff")) if path.exists() else {}
        except tomllib.TOMLDecodeError as error:
            raise FileError(path, f"is not valid TOML: {error}. Mend it there.") from error
        exempt = section(settings, "tool", "dbt-check").get("exempt", ["models/staging", "models/history"])
        if not isinstance(exempt, list) or not all(isinstance(entry, str) for entry in exempt):
            raise FileError(path, f'exempt is {exempt!r}. Make it a list of paths: exempt = ["models/staging"]')
        return [Path(entry.replace("\\", "/")).as_posix() for entry in exempt]


def _in_model(project: Project, today: date, path: Path, change: ModelChange | None) -> list[Finding]:
    try:
        model = SqlFile(path, project.text(path))
    except FileError as error:
        return [_unreadable(error)]
    return [*check_audit(model, today), *(check_stamp(model, change) if change else ())]


def _unreadable(error: FileError) -> Finding:
    return Finding(error.path, error.line, "unreadable", f"{error.path.name} {error.problem}")
