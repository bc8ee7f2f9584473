"""The copier-dbt-bigquery command."""

import shutil
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from copier_dbt_bigquery.answers import one_line, read_answers
from copier_dbt_bigquery.first_run import first_run
from copier_dbt_bigquery.head_start import compiling_meanwhile, locking_meanwhile
from copier_dbt_bigquery.rendering import compiling_each_text_once
from copier_dbt_bigquery.source import find_source, record_shared_url

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("dest", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.option("--defaults", is_flag=True, help="Ask nothing. Use the default for every answer that you do not give.")
@click.option("-d", "--data", "pairs", multiple=True, metavar="KEY=VALUE", help="Give one answer.")
@click.option("--data-file", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Answers, in YAML.")
@click.option("--template", metavar="SRC", help="Use the template in this folder or at this git URL.")
@click.option("--no-build", is_flag=True, help="Skip the install and the first build.")
@click.option("--adopt", is_flag=True, help="Add the template to the dbt project that is already in DEST.")
@click.option("--prod-target", metavar="NAME", help="With --adopt: your production target, if it is not called prod.")
@click.option("--profiles-dir", type=_FOLDER, help="With --adopt: the folder that holds your profiles.yml.")
def main(
    dest: Path,
    defaults: bool,
    pairs: tuple[str, ...],
    data_file: Path | None,
    template: str | None,
    no_build: bool,
    adopt: bool,
    prod_target: str | None,
    profiles_dir: Path | None,
) -> None:
    """Make a dbt + BigQuery project in DEST, build it on a local warehouse, and commit it."""
    if shutil.which("git") is None:
        raise click.ClickException("git is not installed. Install it, then run this again.")
    if not adopt and (prod_target or profiles_dir):
        raise click.ClickException("--prod-target and --profiles-dir work only with --adopt.")
    if not adopt and dest.exists() and any(path.name not in (".git", ".DS_Store") for path in dest.iterdir()):
        raise click.ClickException(f"{dest} is not empty. Choose a new folder. If it holds a dbt project, add --adopt.")
    answers, source = read_answers(pairs, data_file), find_source(template)

    def generate(folder: Path, fixed: Mapping[str, Any], suggested: Mapping[str, Any]) -> None:
        # Not at the top: a first import takes seconds, and Google's engine can be compiling by then.
        import copier
        from copier.errors import CopierError

        try:
            with compiling_each_text_once():
                copier.run_copy(
                    source.location,
                    folder,
                    defaults=defaults,
                    vcs_ref=source.ref,
                    quiet=True,
                    data={**answers, **fixed},
                    user_defaults=dict(suggested),
                )
        except (CopierError, OSError, ValueError) as error:
            raise click.ClickException(one_line(error)) from error
        record_shared_url(source, folder)

    if adopt:
        # Not at the top, so that a new project does not wait for these imports.
        from copier_dbt_bigquery.adopt.adoption import adopt as adopt_project
        from copier_dbt_bigquery.adopt.existing import find_existing

        existing = find_existing(dest, profiles_dir, prod_target, may_ask=not defaults)
        if defaults and not existing.profiles_file and not {"gcp_project", "dataset"} <= answers.keys():
            raise click.ClickException(
                f"No profiles.yml has the profile {existing.project.config.get('profile')!r}. Name its folder with "
                "--profiles-dir. If there is none, describe production: -d "
                "gcp_project=ID -d dataset=NAME -d location=US"
            )
        try:
            adopt_project(existing, generate, answers)
        except OSError as error:
            raise click.ClickException(f"Nothing was changed, because of this: {error}") from error
    else:
        may_start_early = not no_build and shutil.which("uv")
        with compiling_meanwhile() if may_start_early else nullcontext():
            with locking_meanwhile(dest) if may_start_early else nullcontext():
                generate(dest, {}, {})
            first_run(dest, build=not no_build)
        click.secho(
            "\nYour project is ready. Its README.md says what to do next. Start with:", fg="green", bold=True, err=True
        )
        commands = [f'cd "{dest}"', "uv run dbt-local build", "uv run dbt-add --help"]
        click.echo("".join(f"\n    {command}" for command in commands), err=True)
    if source.note:
        click.echo(f"\n{source.note}", err=True)
