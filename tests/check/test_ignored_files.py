"""Generated files that git ignores, which `copier update` would delete."""

import pytest

from project_tools.project.files import Project
from project_tools.project.generated_files import ignored_generated_files
from support.commands import dbt_check
from support.repository import commit_all, contents, git, render, write

NEVER_DELETED = (
    "README.md",
    "models/",
    "snapshots/",
    "samples/",
    "scenarios/",
    "macros/",
    "tests/",
    ".copier-answers.yml",
)


@pytest.mark.parametrize("ci", ["github", "gitlab"])
def test_it_knows_every_file_that_an_update_manages_and_no_other(template, tmp_path, ci):
    root = render(template, tmp_path / "shop", ci=ci)
    managed = sorted(name for name in contents(root) if not name.startswith(NEVER_DELETED))
    for name in ("macros/ours/a.sql", "kit/macros/audit/.DS_Store", "kit/project_tools/__pycache__/a.pyc", "docs/a.md"):
        write(root / name, "")
    git(root, "init")
    write(root / ".git/info/exclude", "*")
    assert ignored_generated_files(Project(root)) == managed


def test_dbt_check_says_so_as_soon_as_one_is_ignored_and_still_passes(root):
    assert dbt_check(root).stderr.startswith("Models: ")
    commit_all(root)
    assert dbt_check(root).stderr.startswith("Models: ")
    write(root / ".git/info/exclude", ".sqlfluff\n")
    tracked = dbt_check(root)
    git(root, "rm", "--cached", ".sqlfluff")
    for result in (tracked, dbt_check(root)):
        assert (result.exit_code, result.stdout) == (0, "")
        assert "git ignores .sqlfluff, which" in result.stderr and "git add" in result.stderr


def test_an_ignored_profile_has_its_own_warning(root):
    commit_all(root)
    write(root / ".git/info/exclude", "profiles.yml\ndocs/\n")
    profile, others, _ = dbt_check(root).stderr.splitlines()
    assert "git ignores profiles.yml. " in profile and "git ignores docs/ci.md, docs/guide.md" in others


def test_it_says_when_git_cannot_tell(root):
    write(root / ".git", "not a repository")
    result = dbt_check(root)
    assert result.exit_code == 0 and "Could not check that git keeps" in result.stderr
