"""The dbt-history command. Production runs it too, so it imports only what dbt itself installs."""

import sys
import unicodedata
import webbrowser
from datetime import datetime
from pathlib import Path

import click

from project_tools.errors import ToolError
from project_tools.history.asking import ask
from project_tools.history.listing import changes_text, versions_text
from project_tools.history.page import page
from project_tools.project.files import Project
from project_tools.saving import save_files

_TARGET = click.option("--target", "-t", default="local", show_default=True, help="The dbt target to read.")


@click.group()
def command() -> None:
    """Look at the history that the snapshots hold. Times are in the project's local_time_zone."""


@command.command()
@click.argument("snapshot")
@click.argument("key", nargs=-1, required=True)
@_TARGET
def show(snapshot: str, key: tuple[str, ...], target: str) -> None:
    """Print one key's versions. A key of two columns takes two values."""
    answer = ask(Project.find().root, target, "_cdb_view_key", snapshot=snapshot, key=key)
    if not answer["events"]:
        raise click.ClickException(f"{snapshot} has no version with the key {', '.join(key)} on {target}.")
    click.echo(versions_text(answer))


@command.command(short_help="Print what each snapshot stored.")
@click.argument("snapshots", nargs=-1, metavar="[SNAPSHOT]...")
@click.option("--since", metavar="TIME", help='A day, or a time such as "2025-04-01 09:00". By default, the last run.')
@_TARGET
def changes(snapshots: tuple[str, ...], since: str | None, target: str) -> None:
    """Print what each snapshot stored: counts by column, then a few rows."""
    start = None if since is None else _moment(since)
    click.echo(
        changes_text(ask(Project.find().root, target, "_cdb_view_changes", snapshots=snapshots, since=start), start)
    )


@command.command()
@click.option("--days", type=click.IntRange(1, 3660), default=90, show_default=True, help="How many days it covers.")
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), help="By default, target/history.html.")
@click.option("--no-open", is_flag=True, help="Do not open the page in a browser.")
@_TARGET
def report(days: int, output: Path | None, no_open: bool, target: str) -> None:
    """Write a page of the nights, repairs and backups. It holds no value from a snapshot's rows."""
    project = Project.find()
    words = project.yaml(project.root / "kit" / "report_words.yml")
    path = output or project.root / "target" / "history.html"
    save_files({path: page(ask(project.root, target, "_cdb_view_report", days=days), days, words)})
    click.echo(f"Wrote {path}")
    if not no_open:
        webbrowser.open(path.resolve().as_uri())


def _moment(text: str) -> str:
    try:
        return str(datetime.fromisoformat(unicodedata.normalize("NFKC", text).strip().replace("/", "-")))
    except ValueError:
        raise ToolError(f'--since {text!r} is not a time. Write it as 2025-04-01, or "2025-04-01 09:00".') from None


def main() -> None:
    # On Windows, a pipe would get the locale's encoding, which may not hold the rows.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors=stream.errors)  # type: ignore[union-attr]
    # On Windows, click would expand a key such as `*` into file names.
    command(windows_expand_args=False)


if __name__ == "__main__":
    main()
