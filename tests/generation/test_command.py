"""The copier-dbt-bigquery command, as users install and run it."""

import os
import re

import pytest
import yaml
from click.testing import CliRunner
from wcwidth import wcswidth

from copier_dbt_bigquery.cli import main
from support.repository import commit_all, edit, git, run, write

FIXED = "kit/macros/audit/audit_now.sql"


@pytest.fixture
def upstream(template, tmp_path):
    git(tmp_path, "clone", template, "upstream")
    return tmp_path / "upstream"


def generate(root, *options):
    return CliRunner().invoke(main, [str(word) for word in (root, "--defaults", *options)])


def assert_receives_a_fix(root, upstream):
    edit(upstream / "template" / FIXED, "{% macro audit_now", "{# fix #}\n{% macro audit_now")
    commit_all(upstream)
    run("copier", "update", "--defaults", cwd=root)
    assert git(root, "diff", "--name-only").split() == [".copier-answers.yml", FIXED]


def test_from_a_git_url_it_ends_in_a_committed_project_that_is_green_clean_and_updatable(upstream, tmp_path):
    root = tmp_path / "分析 基盤" / "my project"
    nobody = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_AUTHOR", "GIT_COMMITTER"))}
    nobody |= {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "user.useConfigOnly", "GIT_CONFIG_VALUE_0": "true"}
    nobody |= {"DBT_TARGET_PATH": str(tmp_path / "elsewhere")}

    command = ["uv", "tool", "run", "--quiet", "--from", f"git+{upstream.as_uri()}", "copier-dbt-bigquery"]
    first = run(*command, root, "--defaults", cwd=tmp_path, env=nobody)

    table = [line for line in first.stdout.splitlines() if line.startswith("|")]
    assert [line.split()[1] for line in table] == ["id", *"12345"] and len(set(map(wcswidth, table))) == 1
    assert re.search(r"伊藤健太 +\| 2024-09-11 18:00:00", table[-1])
    assert len((first.stdout + first.stderr).splitlines()) <= 40
    assert git(root, "log", "--format=%s") == "Start the dbt project"
    assert "uv.lock" in git(root, "ls-files").split()
    second = run("uv", "run", "dbt-local", "build", cwd=root)
    for build in (first, second):
        assert "WARN=0 ERROR=0 SKIP=0" in build.stdout and "WARNING" not in build.stdout
    run("uv", "run", "pre-commit", "run", "--all-files", cwd=root, env={**os.environ, "PRE_COMMIT_HOME": str(tmp_path)})
    assert git(root, "status", "--porcelain") == ""
    assert_receives_a_fix(root, upstream)

    edit(root / "kit/project_tools/local/session.py", "is empty again", "is fixed")
    assert "is fixed" in run("uv", "run", "dbt-local", "reset", cwd=root).stderr


def test_from_a_wheel_it_makes_the_same_files_and_says_what_updates_take(upstream, tmp_path):
    run("uv", "build", "--out-dir", tmp_path / "dist", cwd=upstream)
    [wheel] = (tmp_path / "dist").glob("*.whl")
    root = tmp_path / "shop"

    done = run(
        "uv", "tool", "run", "--from", wheel, "copier-dbt-bigquery", root, "--defaults", "--no-build", cwd=tmp_path
    )

    [link] = [line for line in done.stderr.splitlines() if "uvx copier" in line]
    run(*[upstream if word == "TEMPLATE_GIT_URL" else word for word in link.split()[1:]], cwd=root)
    assert git(root, "status", "--porcelain") == "M .copier-answers.yml"
    commit_all(root)
    assert_receives_a_fix(root, upstream)


def test_the_readmes_command_follows_its_clone_and_has_all_that_adoption_imports(upstream, tmp_path):
    command = ["uv", "tool", "run", "--from", ".", "copier-dbt-bigquery"]
    run(*command, "../shop", "--defaults", "--no-build", cwd=upstream)
    edit(upstream / "hooks/copier_dbt_bigquery/cli.py", "    if adopt:\n", "    if adopt:\n        print('Pulled.')\n")
    assert_receives_a_fix(tmp_path / "shop", upstream)

    (tmp_path / "empty").mkdir()
    refused = run(*command, "../empty", "--adopt", "--defaults", cwd=upstream, check=False)

    assert refused.stdout == "Pulled.\n"
    assert refused.stderr.splitlines()[-1].startswith("Error: ") and "git init" in refused.stderr


def test_a_relative_path_to_a_dirty_checkout_still_gives_an_updatable_project(upstream, tmp_path, monkeypatch):
    write(upstream / "template/draft.txt", "draft")
    monkeypatch.chdir(tmp_path)

    result = generate("shop", "--no-build", "--template", "upstream")

    assert "uncommitted changes" in result.output
    (upstream / "template/draft.txt").unlink()
    assert_receives_a_fix(tmp_path / "shop", upstream)


def test_from_a_commit_after_a_release_it_makes_a_project_that_can_be_updated(upstream, tmp_path):
    git(upstream, "tag", "--annotate", "--message=First", "v1.0.0")
    git(upstream, "tag", "not-a-version")
    commit_all(upstream, "Later work")

    assert "newest release, 1.0.0" in generate(tmp_path / "shop", "--no-build", "--template", upstream).output

    run("copier", "update", "--defaults", cwd=tmp_path / "shop")
    assert git(tmp_path / "shop", "status", "--porcelain") == ""


def test_a_clone_records_the_url_that_it_came_from_without_its_token(upstream, tmp_path):
    git(upstream, "remote", "set-url", "origin", "https://user:secret@git.example.invalid/team/template.git")
    assert generate(tmp_path / "shop", "--no-build", "--template", upstream).exit_code == 0
    answers = yaml.safe_load((tmp_path / "shop/.copier-answers.yml").read_bytes())
    assert answers["_src_path"] == "git+https://git.example.invalid/team/template.git"


def test_a_failed_step_leaves_the_files_and_lists_the_remaining_commands(template, tmp_path, monkeypatch):
    monkeypatch.setenv("UV_PYTHON", str(tmp_path / "no such python"))

    result = generate(tmp_path / "shop", "--template", template)

    assert result.exit_code == 1
    assert "`uv sync` failed" in result.output and "No interpreter found" in result.output
    assert result.output.split("go on with:")[1].split()[2:8] == ["uv", "sync", "uv", "run", "dbt-local", "build"]
    assert (tmp_path / "shop/dbt_project.yml").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["-d", "project_name"], "project_name=VALUE"),
        (["--template", "nowhere"], '"nowhere" is no folder'),
        (["--template", "."], "has no copier.yml"),
        (["--data-file", "broken.yml"], "broken.yml cannot be read"),
        (["--data-file", "shift_jis.yml"], "Save it as UTF-8"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_written(tmp_path, monkeypatch, options, words):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "broken.yml", "author: @team")
    (tmp_path / "shift_jis.yml").write_text("author: 山田", encoding="cp932")

    result = generate("shop", *options)

    assert (result.exit_code, len(result.output.splitlines())) == (1, 1)
    assert words in result.output
    assert not (tmp_path / "shop").exists()


def test_a_folder_with_files_in_it_is_left_alone(tmp_path):
    write(tmp_path / "README.md", "ours")
    assert "is not empty" in generate(tmp_path).output
    assert [path.name for path in tmp_path.iterdir()] == ["README.md"]
