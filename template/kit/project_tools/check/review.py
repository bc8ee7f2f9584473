"""Applies every rule, and leaves out what is not asked for, exempt or waived."""

from project_tools.check.descriptions import check_properties
from project_tools.check.findings import Finding
from project_tools.check.models import check_models
from project_tools.check.project_file import check_project_file
from project_tools.check.scope import Scope
from project_tools.check.settings import exemption
from project_tools.check.snapshots import check_snapshots
from project_tools.check.waivers import is_waived


def review(scope: Scope) -> list[Finding]:
    is_exempt = exemption(scope.project)
    found = {
        *(f for f in check_models(scope) if f.rule != "missing-audit" or not is_exempt(f.path)),
        *check_properties(scope.project, scope.is_wanted),
        *check_project_file(scope.project),
        *check_snapshots(scope, is_exempt),
    }
    return sorted(f for f in found if scope.is_wanted(f.path) and not is_waived(scope, f.path, f.rule))
