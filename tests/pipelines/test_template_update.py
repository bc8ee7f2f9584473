"""The weekly update's own steps, against a local clone of the template and a local origin."""

import pytest

from support.pipelines import assert_green, github_job, run_steps
from support.repository import commit_all, edit, git, render

FIXED = "kit/macros/audit/audit_now.sql"


@pytest.fixture
def checkout(template, tmp_path):
    """A project whose template has a fix that it lacks."""
    git(tmp_path, "clone", template, "upstream")
    root = render(tmp_path / "upstream", tmp_path / "shop")
    commit_all(root)
    git(tmp_path, "clone", "--bare", root, "origin")
    git(root, "remote", "add", "origin", tmp_path / "origin")
    edit(tmp_path / "upstream/template" / FIXED, "{% macro audit_now", "{# fix #}{% macro audit_now")
    edit(tmp_path / "upstream/CHANGELOG.md", "# Changelog\n", "# Changelog\n\n## 9.0.0\n\n- Grant `a.role`.\n")
    commit_all(tmp_path / "upstream")
    return root


def update(root, **variables):
    return run_steps(root, github_job(root, "template-update", "update"), root.parent, **variables)


def pushed(root):
    return git(root.parent / "origin", "branch", "--format=%(refname:short)").split()


def test_a_clean_update_becomes_a_pull_request_that_shows_what_changed(checkout, tmp_path):
    variables, steps = github_job(checkout, "template-update", "update")

    def last_step(**given):
        return run_steps(checkout, (variables, steps[-1:]), tmp_path, **given)

    assert "TEMPLATE_UPDATE_TOKEN is not set" in update(checkout, GH_TOKEN="")[-1].stdout
    assert "still waiting" in assert_green(last_step(GH_TOKEN="token", STAND_INS_SAY="1"))
    assert pushed(checkout) == ["main"]

    assert_green(last_step(GH_TOKEN="token"))

    changed = git(tmp_path / "origin", "diff", "--name-only", "main", "template-update").split()
    assert changed == [".copier-answers.yml", "kit/CHANGELOG.md", FIXED, "uv.lock"]
    assert "gh pr create --head template-update" in (tmp_path / "calls").read_text(encoding="utf-8")
    body = (tmp_path / "body.md").read_text(encoding="utf-8")
    assert FIXED in body and "+_commit:" in body
    assert [line for line in body.splitlines() if line[:1] == ">" and line[2:]] == ["> ## 9.0.0", "> - Grant `a.role`."]
    assert "Already up to date" in assert_green(last_step(GH_TOKEN="token"))


def test_a_conflict_is_reported_and_never_committed(checkout, tmp_path):
    edit(checkout / FIXED, "{% macro audit_now", "{# ours #}{% macro audit_now")
    head = commit_all(checkout)

    [result] = update(checkout, GH_TOKEN="token")

    assert result.returncode == 1 and FIXED in result.stdout and "::error::" in result.stdout
    assert "{# ours #}" in (tmp_path / "summary").read_text(encoding="utf-8")
    assert (git(checkout, "rev-parse", "HEAD"), pushed(checkout)) == (head, ["main"])


def test_a_lost_edit_is_reported_and_never_committed(checkout, tmp_path):
    edit(checkout / FIXED, "{% macro audit_now", "{# ours #}{% macro audit_now")
    head = commit_all(checkout)
    git(tmp_path / "upstream/template", "mv", FIXED, FIXED.replace("audit_now", "moved"))
    commit_all(tmp_path / "upstream")

    result = update(checkout, GH_TOKEN="token")[-1]

    assert result.returncode == 1 and FIXED in result.stdout and "lost-edit" in result.stdout
    assert (git(checkout, "rev-parse", "HEAD"), pushed(checkout)) == (head, ["main"])
