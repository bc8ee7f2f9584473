"""The dbt-add command."""

import os
import re
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

import click

from project_tools.add.choices import Flags, NeedsDecision, choose
from project_tools.add.export import read_export
from project_tools.add.snapshot_files import snapshot_files, stem_of
from project_tools.add.sources import SourceDraft
from project_tools.errors import ToolError
from project_tools.project import Project, SourceTable, section, time_zone
from project_tools.saving import save_files
from project_tools.snapshots import SnapshotReader


@click.group()
def main() -> None:
    """Declare a dataset's tables, and keep their history. What you wrote yourself is never changed."""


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
    target = target or project.render(project.profile.get("target", "dev"))
    if not export and not project.output(target):
        known = ", ".join(section(project.profile, "outputs"))
        raise ToolError(f"{project.root / 'profiles.yml'} has no target {target!r}. Use --from, or one of: {known}")
    draft = SourceDraft(project, dataset, gcp_project, target)
    if export:
        tables = read_export(export, dataset)
    else:
        # Importing dbt takes seconds.
        from project_tools.add.dataset import read_dataset

        tables = read_dataset(project, target, draft.gcp_project, dataset)

    remarks = list(draft.merge(tables))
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
def snapshot(
    names: tuple[str, ...], key: str | None, strategy: str | None, updated_at: str | None, source_time_zone: str | None
) -> None:
    """Write a snapshot, both history views and a test, for each table or whole source.

    A table that needs a decision is skipped, the others are written, and the exit code is 1.
    """
    zone = source_time_zone and time_zone(source_time_zone, "--source-time-zone").key
    flags = Flags([name.strip() for name in re.split("[,、，]", key or "") if name.strip()], strategy, updated_at, zone)
    project = Project.find()
    reader = SnapshotReader(project)
    existing = reader.snapshots()
    if reader.unreadable:
        raise reader.unreadable[0]
    snapshot_of = {source_table: old.name for old in existing for source_table in old.selects_from}
    taken = {str(name).lower() for old in existing for name in (old.name, old.path.stem, old.value("alias"))}
    taken |= {path.stem.lower() for path in project.files("model", ".sql")}

    files: dict[Path, str] = {}
    report, skipped = [], 0
    for label, table in _selected(project, names).items():
        if label in snapshot_of:
            report.append(f"{label}: already has {snapshot_of[label]}, which is left as it is.")
            continue
        try:
            choice = choose(table.name, table.column_types, flags)
        except NeedsDecision as reason:
            report.append(f"{label}: SKIPPED, because {reason}")
            skipped += 1
            continue
        stem = stem_of(table, distinct=f"{stem_of(table)}_snapshot".lower() in taken)
        taken.add(f"{stem}_snapshot".lower())
        for path, text in snapshot_files(project, table, choice, stem).items():
            if path.exists() or (path.name.endswith(("_history.sql", "_latest.sql")) and path.stem.lower() in taken):
                report.append(f"{label}: {path.name} exists, and is left as it is.")
            else:
                files[path] = text
        report.append(f"{label}: {choice}")
    save_files(files)
    _say("\n".join([*report, f"Files written: {len(files)}. Tables skipped: {skipped}."]))
    sys.exit(1 if skipped else 0)


def _selected(project: Project, names: Sequence[str]) -> dict[str, SourceTable]:
    tables = {f"{table.source}.{table.name}": table for table in project.source_tables()}
    selected: dict[str, SourceTable] = {}
    for name in names:
        found = {name: tables[name]} if name in tables else {k: t for k, t in tables.items() if t.source == name}
        if not found:
            close = ", ".join(get_close_matches(name, [*tables, *{table.source for table in tables.values()}]))
            fix = f"Did you mean: {close}?" if close else "Declare its tables with `dbt-add source`."
            raise ToolError(f"{name!r} matches no SOURCE or SOURCE.TABLE that has been declared. {fix}")
        selected |= found
    return selected


def _say(message: str) -> None:
    click.echo(message, err=True)
