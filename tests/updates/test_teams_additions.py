"""What the docs tell a team to add to a project, through an update."""

import shlex

import pytest

from support.dbt_project import run_dbt
from support.markdown import code_blocks
from support.pipelines import assert_green, github_job, gitlab_job, run_steps
from support.releases import new_project, update
from support.repository import ROOT, commit_all, edit, git, run, write

PAGE = ROOT / "docs/reference/updating.md"


@pytest.fixture
def upstream(template, tmp_path):
    git(tmp_path, "clone", template, "upstream")
    return tmp_path / "upstream"


@pytest.mark.parametrize(("ci", "name"), [("github", ".github/workflows/check.yml"), ("gitlab", ".gitlab-ci.yml")])
def test_a_teams_own_step_survives_an_update_of_the_kits_steps(upstream, tmp_path, ci, name):
    root = new_project(upstream, tmp_path / "shop", ci=ci)
    [(_, own_step)] = code_blocks(root / "docs/ci.md", "yaml")
    theirs = (root / name).read_text(encoding="utf-8") + own_step
    write(root / name, theirs)
    commit_all(root)
    edit(upstream / "partials/pipeline_steps.jinja", 'samples "$differences"\n', 'samples "$differences"\nuv run fix\n')
    commit_all(upstream)

    update(root)

    assert (root / name).read_text(encoding="utf-8") == theirs
    jobs = (
        [github_job(root, "check", "check")]
        if ci == "github"
        else [gitlab_job(root, j) for j in ("check", "list-models")]
    )
    for job in jobs:
        assert_green(run_steps(root, job, tmp_path, ["uv"]))
    calls = [line for line in (tmp_path / "calls").read_text(encoding="utf-8").splitlines() if line.startswith("uv ")]
    assert calls[-2:] == ["uv run fix", "uv run dbt-local ls --resource-type model"]


def test_a_companys_template_and_this_one_both_update_one_project(upstream, tmp_path):
    root, acme = new_project(upstream, tmp_path / "shop"), tmp_path / "acme"
    [(_, answers)] = code_blocks(PAGE, "jinja")
    [commands] = [text for _, text in code_blocks(PAGE, "sh") if "ACME_GIT_URL" in text]
    add, refresh = (shlex.split(line.replace("ACME_GIT_URL", acme.as_posix()))[1:] for line in commands.splitlines())
    write(acme / "copier.yml", "{}\n")
    write(acme / "{{ _copier_conf.answers_file }}.jinja", answers)
    write(acme / "macros/acme/rate.sql", "{% macro rate() %}8{% endmacro %}\n")
    write(acme / "models/.sqlfluff", "[sqlfluff]\nmax_line_length = 100\n")
    write(acme / ".github/workflows/acme.yml", "name: Acme\n")
    commit_all(acme)
    run(*add, cwd=root)
    commit_all(root)
    edit(acme / "macros/acme/rate.sql", "8", "10")
    write(upstream / "template/kit/macros/audit/fix.sql", "{% macro _cdb_fix() %}{% endmacro %}\n")
    commit_all(acme)
    commit_all(upstream)

    update(root)
    assert git(root, "status", "--porcelain").split()[1::2] == [".copier-answers.yml", "kit/macros/audit/fix.sql"]
    commit_all(root)
    run(*refresh, cwd=root)
    assert git(root, "status", "--porcelain").split()[1::2] == [".copier-answers.acme.yml", "macros/acme/rate.sql"]

    macros = run_dbt(root, "parse", target="prod").result.macros
    assert "10" in macros["macro.shop.rate"].macro_sql and "macro.shop._cdb_fix" in macros
