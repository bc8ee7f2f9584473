"""A dbt_project.yml that does not load all of kit/."""

import pytest

from support.markdown import code_blocks
from support.repository import ROOT, edit, run

[(_, LINES)] = code_blocks(ROOT / "docs/reference/updating.md", "yaml")


@pytest.fixture(scope="module")
def shop(start_project):
    shop = start_project()
    select = "select 1 as id, timestamp '2024-01-01' as updated_at"
    shop.write("snapshots/ours.sql", "{% snapshot ours %}" + select + "{% endsnapshot %}")
    return shop


@pytest.fixture
def settings(shop):
    path = shop.root / "dbt_project.yml"
    before = path.read_bytes()
    yield path
    path.write_bytes(before)


@pytest.mark.parametrize("missing", [", kit/macros", ', "kit/{{ target.name }}_macros"', ", kit/tests"])
def test_dbt_stops_and_prints_the_lines(shop, settings, missing):
    assert LINES in settings.read_text(encoding="utf-8")
    edit(settings, missing, "")

    refusal = shop.dbt("snapshot", check=False).exception

    assert all(line in str(refusal) for line in LINES.splitlines())


def test_so_does_dbt_local(root):
    edit(root / "dbt_project.yml", LINES, 'macro-paths: [macros, "tools/{{ target.name }}_macros"]\n')

    done = run("dbt-local", "build", cwd=root, check=False)

    assert done.returncode and all(line in done.stdout + done.stderr for line in LINES.splitlines())


def test_without_that_check_a_snapshot_still_does_not_run_unguarded(shop, settings):
    edit(settings, LINES, "analysis-paths: [elsewhere]\n")

    done = shop.dbt("snapshot", check=False)

    assert not done.success and "'snapshot_guard' is undefined" in done.text
    assert shop.tables("shop_local_snapshots") == []
