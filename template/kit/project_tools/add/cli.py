"""The dbt-add command."""

import os
import re
import sys
from pathlib import Path

import click

from project_tools.add.audit import Auditor
from project_tools.add.choices import Flags
from project_tools.add.export import read_export
from project_tools.add.plan import Plan, plan_snapshots
from project_tools.add.sources import SourceDraft
from project_tools.errors import ToolError
from project_tools.names import as_typed
from project_tools.project.entries import section
from project_tools.project.files import Project, time_zone
from project_tools.saving import save_files


@click.group()
def main() -> None:
    """Add sources, snapshots, samples and audit columns to this project. The lines that you wrote stay as they are."""


@main.command()
@click.argument("dataset")
@click.option(
    "--from",
    "export",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A CSV or JSON export of INFORMATION_SCHEMA.COLUMNS, to read in place of the warehouse.",
)
@click.option("--project", "gcp_project", help="The dataset's Google Cloud project, if not the var source_project.")
@click.option("--target", envvar=["DBT_ENGINE_TARGET", "DBT_TARGET"], help="The dbt target to sign in with.")
def source(dataset: str, export: Path | None, gcp_project: str | None, target: str | None) -> None:
    """Write the tables and columns of DATASET into sources.yml."""
    if not re.fullmatch("[A-Za-z0-9_]{1,200}", dataset):
        raise ToolError(
            f"{dataset!r} is not a dataset name. Use letters, digits and _, and give its project as --project."
        )
    if gcp_project and not re.fullmatch("([a-z0-9.-]+:)?[a-z][a-z0-9-]{4,28}[a-z0-9]", gcp_project):
        raise ToolError(f"--project {gcp_project!r} is not a project ID. Use 6 to 30 of a-z, 0-9 and -.")
    project = Project.find()
    target = target or project.context().text(project.profile.get("target", "dev"))
    if not export and not project.output(target):
        known = ", ".join(section(project.profile, "outputs"))
        raise ToolError(f"{project.root / 'profiles.yml'} has no target {target!r}. Use --from, or one of: {known}")
    draft = SourceDraft(project, dataset, gcp_project, target)
    if export:
        tables, remarks = read_export(export, dataset)
    else:
        # Importing dbt takes seconds.
        from project_tools.add.dataset import read_dataset

        tables, remarks = read_dataset(project, target, draft.gcp_project, dataset)

    remarks = [*draft.merge(tables), *remarks]
    save_files(files := draft.changed_files())
    for remark in remarks:
        _say(remark)
    outcome = f"Wrote {', '.join(map(os.path.relpath, files))}" if files else "Nothing to add"
    _say(f"Tables read: {len(tables)}. {outcome}. Next: uv run dbt-add snapshot {draft.name}")


@main.command()
@click.argument("names", nargs=-1, required=True, metavar="SOURCE[.TABLE]...")
@click.option("--key", metavar="A,B", help="The columns that identify a row. By default id, else <table>_id.")
@click.option("--strategy", type=click.Choice(["timestamp", "check"]), help="By default timestamp, where it can work.")
@click.option("--updated-at", metavar="COL", help="The column that dates a change. By default updated_at.")
@click.option("--source-time-zone", metavar="Z", help="The zone in which the source writes a DATETIME updated_at.")
@click.option("--exclude-columns", metavar="A,B", help="Columns to leave out of the history, such as personal data.")
@click.option("--deleted-when", metavar="SQL", help="A condition that is true for a row that counts as deleted.")
@click.option(
    "--row-access",
    type=click.Choice(["same", "open"]),
    help="For a table with row access policies: put the same ones on the snapshot, or show its readers every row.",
)
def snapshot(names: tuple[str, ...], **given: str | None) -> None:
    """Write a snapshot, its two history views and a test, for a table or for a whole source.

    If a table needs a decision from you, it is skipped and the exit code is 1. The other tables are written.
    """
    text = {name: as_typed(value or "").strip() for name, value in given.items()}
    key, excluded = (
        re.findall(r"[^,、，\s](?:[^,、，]*[^,、，\s])?", text[name]) for name in ("key", "exclude_columns")
    )
    zone = time_zone(text["source_time_zone"], "--source-time-zone").key if text["source_time_zone"] else None
    flags = Flags(key, text["strategy"], text["updated_at"], zone, excluded, text["deleted_when"], text["row_access"])
    _carry_out(plan_snapshots(Project.find(), list(map(as_typed, names)), flags), "Tables")


@main.command()
@click.argument("names", nargs=-1, required=True, metavar="SOURCE[.TABLE]...")
@click.option("--rows", type=click.IntRange(1, 10_000), default=10, show_default=True, help="Rows for each table.")
def samples(names: tuple[str, ...], rows: int) -> None:
    """Write made-up rows for the local warehouse, for each table that has no sample.

    If a table cannot be given rows, it is skipped and the exit code is 1. The other tables are written.
    """
    from project_tools.add.samples.plan import plan_samples  # Faker is slow to import.

    _carry_out(plan_samples(Project.find(), list(map(as_typed, names)), rows), "Tables")


@main.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path), metavar="PATH...")
def audit(paths: tuple[Path, ...]) -> None:
    """End each model in PATH with dbt_audit. The authors and dates come from git.

    If a model cannot be changed safely, it is skipped and the exit code is 1. The other models are written.
    """
    _carry_out(Auditor(Project.find()).plan([path.resolve() for path in paths]), "Models")


def _carry_out(plan: Plan, things: str) -> None:
    save_files(plan.files)
    outcome = f"Files written: {len(plan.files)}. {things} skipped: {plan.skipped}. {plan.next_step}"
    _say("\n".join([*plan.report, outcome.rstrip()]))
    sys.exit(1 if plan.skipped else 0)


def _say(message: str) -> None:
    click.echo(as_typed(message).encode(), err=True)
