"""Answers arrive intact, or are refused by name before anything is written."""

import shutil

import copier
import pytest
import pytz
import yaml
from click.testing import CliRunner
from jinja2 import Environment
from jinja2.nodes import Keyword

from copier_dbt_bigquery.cli import main
from support.dbt_project import run_dbt
from support.repository import ROOT, render, run, write


@pytest.fixture(scope="module")
def plain_template(template, tmp_path_factory):
    """Without git, Copier does not clone the template for every answer."""
    return shutil.copytree(template, tmp_path_factory.mktemp("plain") / "t", ignore=shutil.ignore_patterns(".git"))


def read(path):
    return yaml.safe_load(path.read_bytes())


@pytest.mark.parametrize(
    ("question", "answer", "fix"),
    [
        ("project_name", "my-project", "my_project"),
        ("project_name", "2024_01", "dbt_2024_01"),
        ("project_name", "dbt", "dbt_project"),
        ("project_name", "売上", "letters"),
        ("project_name", "shop\n", "such as shop"),
        ("gcp_project", "My Project", "lowercase"),
        ("gcp_project_prod", "prod", "6 to 30"),
        ("location", "Tokyo", "asia-northeast1"),
        ("dataset", "my-data", "my_data"),
        ("dataset", "shop　", "such as shop"),
        ("time_zone", "JST", "Asia/Tokyo"),
        ("time_zone", "Asia/Tokio", "Asia/Tokyo"),
        ("author", "", "@data-team"),
        ("created_on", "2025-02-29", "year, month and day"),
        ("created_on", "10/09/2025", "year, month and day"),
        ("source_dataset", "raw-data", "raw_data"),
        ("source_dataset", "Example", "dbt-add"),
        ("source_tables", "raw.orders", "without their dataset"),
        ("source_tables", "{{x}}", "letters"),
        ("examples", "maybe", "true or false"),
        ("ci", "jenkins", "gitlab"),
        ("timezone", "UTC", "time_zone"),
    ],
)
def test_a_bad_answer_is_refused_in_one_line_with_the_value_and_the_fix(
    plain_template, tmp_path, question, answer, fix
):
    arguments = [str(tmp_path / "new"), "--defaults", "--template", str(plain_template), "-d", f"{question}={answer}"]
    result = CliRunner().invoke(main, [*arguments, "--no-build"])

    [line] = result.output.splitlines()
    assert result.exit_code == 1
    assert question in line and fix in line
    assert answer.strip() in line or question == "timezone"
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("projet_name: shop", '"projet_name" is not a question'),
        ("dataset: 2024_01", "the answer to dataset as 202401"),
        ("author: no", "the answer to author as False"),
        ("created_on: 2025-09-10", "Put it in quotes"),
    ],
)
def test_plain_copier_refuses_a_data_file_that_it_would_misread(plain_template, tmp_path, line, words):
    write(tmp_path / "answers.yml", line)
    done = run(
        "copier", "copy", "--defaults", "--data-file=answers.yml", plain_template, "new", cwd=tmp_path, check=False
    )
    assert done.returncode == 1
    assert words in done.stderr
    assert not (tmp_path / "new").exists()


def test_the_command_reads_a_data_file_as_it_was_typed(plain_template, tmp_path):
    typed = "project_name: no\r\ndataset: 2024_01\r\nauthor: 山田\r\ncreated_on: 2025-09-10\r\n"
    (tmp_path / "answers.yml").write_text(typed + "source_tables: [010, on]\r\nexamples: no", encoding="utf-16")
    arguments = ["--defaults", "--no-build", "--template", plain_template, "--data-file", tmp_path / "answers.yml"]

    assert CliRunner().invoke(main, [str(word) for word in [tmp_path / "new", *arguments]]).exit_code == 0

    expected = {"project_name": "no", "dataset": "2024_01", "author": "山田", "created_on": "2025-09-10"}
    expected |= {"source_tables": "010, on", "examples": False}
    assert expected.items() <= read(tmp_path / "new/.copier-answers.yml").items()


@pytest.mark.parametrize("author", ["O'Brien", "CORP\\taro", '{{ x }} [[ y ]] "z" #', "山田　太郎🙂"])
def test_awkward_answers_reach_dbt_intact(copie, author):
    answers = {"project_name": "no", "dataset": "2024_01", "source_dataset": "010", "author": author}
    result = copie.copy(extra_answers={**answers, "source_tables": "no, 2024_01、顧客　a-b,, no"})
    assert result.exception is None

    manifest = run_dbt(result.project_dir, "parse", "--warn-error", env={"DBT_LOCAL_ENDPOINT": ""}).result

    tables = [(s.schema, s.identifier) for s in manifest.sources.values() if s.source_name != "example"]
    assert tables == [("010", "no"), ("010", "2024_01"), ("010", "顧客"), ("010", "a-b")]
    model = manifest.nodes["model.no.user_name_history_incremental"]
    assert model.schema == "2024_01_local"
    calls = Environment().parse(model.raw_code).find_all(Keyword)
    assert [keyword.value.value for keyword in calls if keyword.key.endswith("ed_by")] == [author, author]


@pytest.mark.parametrize(
    ("folder", "name"),
    [("My Shop-2", "my_shop_2"), ("2025", "dbt_2025"), ("分析", "analytics"), ("dbt", "dbt_project")],
)
def test_the_default_name_is_the_folders_made_valid(plain_template, tmp_path, folder, name):
    copier.run_copy(str(plain_template), tmp_path / folder, defaults=True, quiet=True)
    assert read(tmp_path / folder / "dbt_project.yml")["name"] == name


def test_a_source_named_like_a_windows_device_gets_a_legal_folder(plain_template, tmp_path):
    render(plain_template, tmp_path, source_dataset="aux")
    assert read(tmp_path / "models/staging/aux_/sources.yml")["sources"][0]["name"] == "aux"


def test_the_macros_accept_every_zone_that_the_question_does():
    zones = set((ROOT / "partials/time_zones.txt").read_text(encoding="utf-8").split())
    assert {"Asia/Tokyo", "UTC"} <= zones <= pytz.all_timezones_set
