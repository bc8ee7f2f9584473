"""Makes way for the template's dbt_audit, where the team has a macro of that name."""

import re
from datetime import date
from itertools import pairwise
from pathlib import Path

from copier_dbt_bigquery.adopt.changes import Changes
from project_tools.add.wrapping import AUDIT_COLUMNS
from project_tools.check.audit import check_audit
from project_tools.dbt_jinja import Macro
from project_tools.project.entries import named
from project_tools.project.files import Project
from project_tools.project.sql_file import AUDIT_ARGUMENTS, SqlFile
from project_tools.yaml_text import spliced

_NEW_NAME = "legacy_dbt_audit"
# A macro with none of these can only add columns to its rows.
_CHANGE_ROWS = {
    "distinct",
    "except",
    "group",
    "having",
    "intersect",
    "join",
    "limit",
    "qualify",
    "replace",
    "union",
    "where",
}


def make_way_for_dbt_audit(changes: Changes) -> None:
    project = changes.project
    if (macro := project.macro("dbt_audit")) is None:
        return

    if is_alike := _is_alike(project, macro):
        whole = project.text(path := macro.path)
        rest = whole[: macro.start] + whole[macro.start + len(macro.text) :]
        changes.files[path] = rest if re.sub(r"(?s)\{#.*?#\}", "", rest).strip("\ufeff \r\n") else None
        changes.notes.append("The template's dbt_audit replaces yours. It has the same arguments and columns.")
    else:
        for file in (file for kind in ("macro", "model", "snapshot", "test") for file in project.files(kind, ".sql")):
            if (renamed := re.sub(r"\bdbt_audit(?=\s*\()", _NEW_NAME, project.text(file))) != project.text(file):
                changes.files[file] = renamed
        changes.notes.append(f"Your dbt_audit differs from the template's, so it and its calls are now {_NEW_NAME}.")
    for file in (file for kind in ("macro", "model") for file in project.files(kind, ".yml", ".yaml")):
        _follow_in_description(changes, file, is_deleted=is_alike)


def _is_alike(project: Project, macro: Macro) -> bool:
    """Its SQL depends on the warehouse, so the tokens of all its branches are read. In doubt, it is not alike."""
    words = SqlFile(macro.path, macro.text).words
    aliases = {name.strip("`") for word, name in pairwise(words) if word == "as"} - {"date", "string", "timestamp"}
    if tuple(argument.name for argument in macro.tree.args) != AUDIT_ARGUMENTS or aliases != {*AUDIT_COLUMNS}:
        return False
    if _CHANGE_ROWS.intersection(words) or len(project.macros_reached(["dbt_audit"])) > 1:
        return False
    models = (
        SqlFile(file, text) for file in project.files("model", ".sql") if "dbt_audit" in (text := project.text(file))
    )
    return not any(finding for model in models if model.audit_calls for finding in check_audit(model, date.today()))


def _follow_in_description(changes: Changes, path: Path, *, is_deleted: bool) -> None:
    """dbt refuses a macro that is described twice."""
    text = changes.project.text(path)
    if "dbt_audit" not in text:
        return
    old = changes.project.yaml(path)
    entries = named(old, "macros", path)
    if is_deleted:
        kept = [entry for entry in entries if entry["name"] != "dbt_audit"]
    else:
        kept = [entry | {"name": _NEW_NAME} if entry["name"] == "dbt_audit" else entry for entry in entries]
    if kept != entries:
        changes.files[path] = spliced(path, text, old, old | {"macros": kept})
