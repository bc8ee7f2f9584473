"""What --fix writes."""

from datetime import datetime
from pathlib import Path

from project_tools import git
from project_tools.check.restamp import restamped
from project_tools.check.scope import Scope
from project_tools.check.waivers import is_waived
from project_tools.project.sql_file import SqlFile


def stamped_models(scope: Scope) -> dict[Path, str]:
    """The new text of each model whose SQL changed, and whose stamp is not yet this author's and today's."""
    texts = {}
    stamp = {"updated_date": str(datetime.now(scope.project.zone).date())}
    for path in scope.models:
        if path in scope.model_changes and scope.model_changes[path].sql_changed_on:
            model = SqlFile(path, text := scope.project.text(path))
            if model.audit_calls and not is_waived(scope, path, "stale-stamp"):
                stamp["updated_by"] = stamp.get("updated_by") or git.author(scope.project.root)
                if (stamped := restamped(model, text, stamp)) != text:
                    texts[path] = stamped
    return texts
