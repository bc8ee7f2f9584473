"""The copier-dbt-bigquery command."""

import shutil
from pathlib import Path

import click
import copier
from copier.errors import CopierError

from copier_dbt_bigquery.answers import one_line, read_answers
from copier_dbt_bigquery.first_run import first_run
from copier_dbt_bigquery.source import find_source, record_shared_url


@click.command()
@click.argument("dest", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.option("--defaults", is_flag=True, help="Ask nothing: take the default for every answer that is not given.")
@click.option("-d", "--data", "pairs", multiple=True, metavar="KEY=VALUE", help="Give one answer.")
@click.option("--data-file", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Answers, in YAML.")
@click.option("--template", metavar="SRC", help="A folder or git URL to use in place of this copy of the template.")
@click.option("--no-build", is_flag=True, help="Leave out the install and the first build.")
def main(
    dest: Path, defaults: bool, pairs: tuple[str, ...], data_file: Path | None, template: str | None, no_build: bool
) -> None:
    """Make a dbt + BigQuery project in DEST, build it on a local warehouse, and commit it."""
    if shutil.which("git") is None:
        raise click.ClickException("git is not installed. Install it, then run this again.")
    if dest.exists() and any(path.name not in (".git", ".DS_Store") for path in dest.iterdir()):
        raise click.ClickException(
            f"{dest} is not empty. Choose a new folder, or see docs/adopting.md to add the template to a dbt project."
        )
    answers = read_answers(pairs, data_file)
    source = find_source(template)
    try:
        copier.run_copy(source.location, dest, data=answers, defaults=defaults, vcs_ref=source.ref, quiet=True)
    except (CopierError, OSError, ValueError) as error:
        raise click.ClickException(one_line(error)) from error
    record_shared_url(source, dest)

    first_run(dest, build=not no_build)

    click.secho(f"\nYour project is ready in {dest}", fg="green", bold=True, err=True)
    click.echo("Go there and follow README.md. To build it: uv run dbt-local build", err=True)
    if source.note:
        click.echo(f"\n{source.note}", err=True)
