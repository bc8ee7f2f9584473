"""The dbt-add command."""

import os
import re
import sys
from pathlib import Path

import click

from project_tools.add.audit import Auditor
from project_tools.add.choices import Flags
from project_tools.add.export import Table, read_export
from project_tools.add.plan import Plan, plan_snapshots
from project_tools.add.sources import SourceDraft
from project_tools.add.staging import plan_staging
from project_tools.add.sync.changes import read_decisions
from project_tools.add.sync.plan import plan_sync
from project_tools.errors import ToolError
from project_tools.names import as_typed
from project_tools.project.entries import section
from project_tools.project.files import Project, time_zone
from project_tools.saving import save_files

_FROM = click.option(
    "--from",
    "export",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A CSV or JSON export of INFORMATION_SCHEMA.COLUMNS, to read in place of the warehouse.",
)
_TARGET = click.option("--target", envvar=["DBT_ENGINE_TARGET", "DBT_TARGET"], help="The dbt target to sign in with.")


@click.group()
def main() -> None:
    """Add sources, staging models, snapshots, samples and audit columns to this project, and keep them in line."""


@main.command()
@click.argument("dataset")
@_FROM
@click.option("--project", "gcp_project", help="The dataset's Google Cloud project, if not the var source_project.")
@_TARGET
def source(dataset: str, export: Path | None, gcp_project: str | None, target: str | None) -> None:
    """Write the tables and columns of DATASET into sources.yml."""
    if not re.fullmatch("[A-Za-z0-9_]{1,200}", dataset):
        raise ToolError(
            f"{dataset!r} is not a dataset name. Use letters, digits and _, and give its project as --project."
        )
    if gcp_project and not re.fullmatch("([a-z0-9.-]+:)?[a-z][a-z0-9-]{4,28}[a-z0-9]", gcp_project):
        raise ToolError(f"--project {gcp_project!r} is not a project ID. Use 6 to 30 of a-z, 0-9 and -.")
    project = Project.find()
    draft = SourceDraft(project, target := _target(project, target, export))
    draft.open_dataset(dataset, gcp_project)
    tables, remarks = _read(project, draft, target, export)
    plan = draft.merge(tables)
    save_files(plan.files)
    outcome = f"Wrote {', '.join(map(os.path.relpath, plan.files))}" if plan.files else "Nothing to add"
    next_step = f"Next: uv run dbt-add staging {draft.name}, or for history, uv run dbt-add snapshot {draft.name}"
    _say("\n".join([*plan.report, *remarks, f"Tables read: {len(tables)}. {outcome}. {next_step}"]))
    sys.exit(1 if plan.skipped else 0)


@main.command(short_help="Bring the project in line with a source that changed.")
@click.argument("name", metavar="SOURCE")
@_FROM
@click.option("--check", is_flag=True, help="Write nothing. List the differences, and exit with 1 if there are any.")
@click.option(
    "--rename", multiple=True, metavar="TABLE.OLD=NEW", help="A column has a new name, and keeps its history."
)
@click.option("--drop", multiple=True, metavar="TABLE.COLUMN", help="A column is gone, and was not renamed.")
@_TARGET
def sync(
    name: str, export: Path | None, check: bool, rename: tuple[str, ...], drop: tuple[str, ...], target: str | None
) -> None:
    """Bring SOURCE, its staging models, snapshots and samples in line with its dataset.

    If something is left for you to decide or to edit, the exit code is 1. The rest is written.
    """
    decisions = read_decisions(list(map(as_typed, rename)), list(map(as_typed, drop)))
    project = Project.find()
    draft = SourceDraft(project, target := _target(project, target, export))
    draft.open_source(as_typed(name))
    tables, remarks = _read(project, draft, target, export)
    plan = plan_sync(project, draft, tables, decisions)
    if not check:
        save_files(plan.files)
    outcome = f"Files {'to change' if check else 'written'}: {len(plan.files)}. Left for you: {plan.skipped}."
    _say("\n".join([*remarks, *plan.report, outcome]))
    sys.exit(1 if plan.skipped or (check and plan.files) else 0)


@main.command(short_help="Write a staging view, with descriptions and tests.")
@click.argument("names", nargs=-1, required=True, metavar="SOURCE[.TABLE]...")
def staging(names: tuple[str, ...]) -> None:
    """Write a staging view with its descriptions and tests, for a table or for a whole source.

    If a table has no declared columns, it is skipped and the exit code is 1. The other tables are written.
    """
    _carry_out(plan_staging(Project.find(), list(map(as_typed, names))), "Tables")


@main.command(short_help="Write a snapshot, its history views and a test.")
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


@main.command(short_help="Write made-up rows for the local warehouse.")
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


def _target(project: Project, target: str | None, export: Path | None) -> str:
    target = target or project.context().text(project.profile.get("target", "dev"))
    if not export and not project.output(target):
        known = ", ".join(section(project.profile, "outputs"))
        raise ToolError(f"{project.root / 'profiles.yml'} has no target {target!r}. Use --from, or one of: {known}")
    return target


def _read(project: Project, draft: SourceDraft, target: str, export: Path | None) -> tuple[dict[str, Table], list[str]]:
    gcp_project, dataset = draft.place
    if export:
        return read_export(export, dataset)
    from project_tools.add.dataset import read_dataset  # Importing dbt takes seconds.

    return read_dataset(project, target, gcp_project, dataset)


def _carry_out(plan: Plan, things: str) -> None:
    save_files(plan.files)
    outcome = f"Files written: {len(plan.files)}. {things} skipped: {plan.skipped}. {plan.next_step}"
    _say("\n".join([*plan.report, outcome.rstrip()]))
    sys.exit(1 if plan.skipped else 0)


def _say(message: str) -> None:
    click.echo(as_typed(message).encode(), err=True)
