"""What uv installs for a generated project."""

import pytest

from support.repository import run

pytestmark = pytest.mark.xdist_group("installing")


@pytest.fixture(scope="module")
def locked(rendered, tmp_path_factory):
    root = rendered(tmp_path_factory.mktemp("locked") / "shop")
    run("uv", "export", "--no-emit-local", "--no-hashes", "--output-file=all.txt", cwd=root)
    return root


@pytest.mark.parametrize("python", ["3.11", "3.13"])
@pytest.mark.parametrize(
    "platform", ["x86_64-pc-windows-msvc", "aarch64-apple-darwin", "x86_64-apple-darwin", "x86_64-manylinux_2_28"]
)
def test_every_locked_package_has_a_wheel(locked, platform, python):
    options = ["--dry-run", "--no-deps", "--only-binary=:all:", "--target=nowhere", "--requirement=all.txt"]
    run("uv", "pip", "install", *options, f"--python-platform={platform}", f"--python-version={python}", cwd=locked)


def test_production_gets_dbt_and_none_of_the_tools(locked):
    listed = run(
        "uv", "export", "--frozen", "--no-dev", "--no-hashes", "--no-annotate", "--no-header", cwd=locked
    ).stdout
    assert "dbt-bigquery==" in listed
    assert [name for name in ("./kit", "crucible", "zetasql", "sqlfluff", "pre-commit") if name in listed] == []
