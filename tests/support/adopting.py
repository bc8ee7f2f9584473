"""copier-dbt-bigquery --adopt, called in this process."""

from click.testing import CliRunner

from copier_dbt_bigquery.cli import main


def adopt(folder, upstream, *options, exit_code=0):
    arguments = [folder, "--adopt", "--defaults", "--template", upstream, *options]
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output
