"""Applies the rules about audit calls and stamps to every model."""

import os
from concurrent.futures import ProcessPoolExecutor
from datetime import date, datetime
from functools import partial
from itertools import chain
from pathlib import Path

from project_tools.check.audit import check_audit
from project_tools.check.findings import Finding, unreadable
from project_tools.check.scope import Scope
from project_tools.check.stamps import ModelChange, check_stamp
from project_tools.errors import FileError
from project_tools.project.files import Project
from project_tools.project.sql_file import SqlFile

# Jinja's parser takes most of the time. With fewer models, starting processes costs more than it saves.
_MODELS_WORTH_PROCESSES = 500


def check_models(scope: Scope) -> list[Finding]:
    # This machine's day may be ahead of the project's, and a stamp of that day is not in the future.
    today = max(datetime.now(scope.project.zone).date(), date.today())
    # A new Project has nothing cached, and so is cheap to send to another process.
    check = partial(_check_model, Project(scope.project.root), today)
    changes = map(scope.model_changes.get, scope.models)
    if len(scope.models) <= _MODELS_WORTH_PROCESSES:
        return list(chain(*map(check, scope.models, changes)))
    with ProcessPoolExecutor(min(4, os.cpu_count() or 1)) as processes:
        return list(chain(*processes.map(check, scope.models, changes, chunksize=100)))


def _check_model(project: Project, today: date, path: Path, change: ModelChange | None) -> list[Finding]:
    try:
        model = SqlFile(path, project.text(path))
    except FileError as error:
        return [unreadable(error)]
    return [*check_audit(model, today), *(check_stamp(model, change) if change else ())]
