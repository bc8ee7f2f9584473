"""The dbt-check command."""

import os
import sys
from pathlib import Path

import click

from project_tools.check.fixing import stamped_models
from project_tools.check.review import review
from project_tools.check.scope import Scope
from project_tools.errors import ToolError
from project_tools.git import change_since
from project_tools.project.files import Project
from project_tools.project.generated_files import warnings_about_ignored_files
from project_tools.saving import save_files


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, readable=False, path_type=Path), metavar="[PATH]...")
@click.option("--base", metavar="REF", help="Also check what changed since the merge base with this branch or commit.")
@click.option("--fix", is_flag=True, help="Stamp the models that changed since --base, or else since HEAD.")
@click.option("--format", "style", type=click.Choice(["text", "github"]), default="text", help="How to show findings.")
def main(paths: tuple[Path, ...], base: str | None, fix: bool, style: str) -> None:
    """Check dbt_audit calls and risky snapshot changes, in the whole project or in each PATH.

    Exits 0 if all is well, 1 if there are findings, and 2 if it could not run.
    """
    project = Project.find()
    # A linked file is known by its place in the project, not by its target.
    wanted = [path.resolve() if path.is_dir() else path.parent.resolve() / path.name for path in paths]
    for path in wanted:
        if not any(map(path.is_relative_to, [project.root, *project.folders("model")])):
            raise ToolError(f"{path} is outside the project in {project.root}. Run this from that path's own project.")
    if base == "":
        raise ToolError("--base is empty. Name a branch or a commit, such as origin/main.")
    if isinstance(change := change_since(project.root, base) if base or fix else None, str):
        click.echo(change, err=True)
    scope = Scope(project, wanted, None if isinstance(change, str) else change)
    if fix:
        save_files(stamped := stamped_models(scope))
        for path in stamped:
            click.echo(f"Stamped {os.path.relpath(path)}", err=True)

    for warning in warnings_about_ignored_files(project):
        click.echo(f"dbt-check: {warning}".encode(), err=True)
    found = review(scope)
    findings = [finding for finding in found if not finding.is_advice]
    for finding in found:
        line = finding.as_github() if style == "github" else finding.as_text()
        # As bytes, because the locale's encoding may lack a character of the user's.
        click.echo(line.encode("utf-8", "surrogateescape"), err=finding.is_advice)
    click.echo(f"Models: {len(scope.models)}. Findings: {len(findings)}.", err=True)
    sys.exit(1 if findings else 0)
