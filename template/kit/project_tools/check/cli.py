"""The dbt-check command."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from project_tools.check.change import Change, change_since, merge_base, why_nothing_is_stamped
from project_tools.check.findings import Finding
from project_tools.check.fixing import stamped_models
from project_tools.check.lost_edits import check_updates
from project_tools.check.review import review
from project_tools.check.scope import Scope
from project_tools.errors import ToolError
from project_tools.project.files import Project
from project_tools.project.generated_files import warnings_about_ignored_files
from project_tools.saving import save_files


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, readable=False, path_type=Path), metavar="[PATH]...")
@click.option("--base", metavar="REF", help="Also check what changed since the merge base with this branch or commit.")
@click.option("--fix", is_flag=True, help="Stamp the models that changed since --base, or else since HEAD.")
@click.option("--restore", is_flag=True, help="Bring back the edits and files that an update since --base lost.")
@click.option("--format", "style", type=click.Choice(["text", "github"]), default="text", help="How to show findings.")
def main(paths: tuple[Path, ...], base: str | None, fix: bool, restore: bool, style: str) -> None:
    """Check dbt_audit calls, risky snapshot changes and template updates, in the whole project or in each PATH.

    Exits 0 if all is well, 1 if there are findings, and 2 if it could not run.
    """
    project = Project.find()
    wanted = [_in_project(project, path) for path in paths]
    if base == "":
        raise ToolError("--base is empty. Name a branch or a commit, such as origin/main.")
    if restore and (paths or not base):
        raise ToolError("--restore takes no PATH, and needs the commit before the update, as in --base HEAD.")

    with TemporaryDirectory(prefix="dbt-check-", ignore_cleanup_errors=True) as scratch:
        scope = Scope(project, wanted, _change(project, base, fix), Path(scratch).resolve())
        if fix:
            save_files(stamped := stamped_models(scope))
            for path in stamped:
                click.echo(f"Stamped {os.path.relpath(path)}", err=True)
        of_updates, restored = check_updates(scope, restore=restore) if base else ([], [])
        for path in restored:
            click.echo(f"Restored {os.path.relpath(path)}", err=True)
        for warning in warnings_about_ignored_files(project):
            click.echo(f"dbt-check: {warning}".encode(), err=True)
        found = [*of_updates, *review(scope)]

    _show(found, style)
    findings = [finding for finding in found if not finding.is_advice]
    click.echo(f"Models: {len(scope.models)}. Findings: {len(findings)}.", err=True)
    sys.exit(1 if findings else 0)


def _in_project(project: Project, given: Path) -> Path:
    # A linked file is known by its place in the project, not by its target.
    path = given.resolve() if given.is_dir() else given.parent.resolve() / given.name
    if not any(map(path.is_relative_to, [project.root, *project.folders("model")])):
        raise ToolError(f"{path} is outside the project in {project.root}. Run this from that path's own project.")
    return path


def _change(project: Project, base: str | None, fix: bool) -> Change | None:
    if base:
        return change_since(project.root, merge_base(project.root, base))
    if not fix:
        return None
    if reason := why_nothing_is_stamped(project.root):
        click.echo(reason, err=True)
        return None
    return change_since(project.root, "HEAD")


def _show(found: Sequence[Finding], style: str) -> None:
    for finding in found:
        line = finding.as_github() if style == "github" else finding.as_text()
        # As bytes, because the locale's encoding may lack a character of the user's.
        click.echo(line.encode("utf-8", "surrogateescape"), err=finding.is_advice)
