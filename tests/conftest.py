import os
import runpy
import shutil
import sys
import sysconfig
from contextlib import ExitStack
from unittest import mock

import pytest

from copier_dbt_bigquery.rendering import compiling_each_text_once
from project_tools.local.runner.faster_parts import faster_parts
from project_tools.local.warehouse import Warehouse
from support.bigquery import FOLDERS, cloud_project
from support.dbt_project import DbtProject, allow_the_installed_dbt, run_dbt
from support.repository import ROOT, clone_working_tree, render

STARTUP = ROOT / "tests/support/startup"
QUICK = {
    "add/test_source.py",
    "audit/test_user_name_history_example.py",
    "check/test_models.py",
    "docs/test_manual.py",
    "history/test_random_questions.py",
    "local/test_diff.py",
    "pipelines/test_cloud_setup.py",
    "repair/test_random_repairs.py",
    "runs/test_ten_nights.py",
    "snapshots/test_statements.py",
    "warehouse/test_dialect.py",
}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Run a part of every area, in under two minutes.")
    parser.addoption("--rows", action="store_true", help="Run only the tests that compare the macros' rows.")
    parser.addoption("--bigquery", metavar="PROJECT", help="Run the row-comparing tests in this Google Cloud project.")
    parser.addoption("--bigquery-endpoint", metavar="URL", help="With --bigquery: a local warehouse in Google's place.")


def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        if config.getoption("--quick"):
            return item.path.relative_to(ROOT / "tests").as_posix() in QUICK
        return item.path.parent.name in FOLDERS or not (config.getoption("--rows") or config.getoption("--bigquery"))

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


def pytest_configure():
    # Without bytecode, every dbt that a test starts would spend seconds compiling its imports.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    os.environ.pop("VIRTUAL_ENV", None)
    runpy.run_path(str(STARTUP / "sitecustomize.py"))
    os.environ.update(
        PYTHONPATH=str(STARTUP),
        PATH=os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
        TESTS_FASTER_COPIER=sys.prefix,
        DO_NOT_TRACK="1",
        BROWSER="true",  # The guide opens a page.
        GIT_CONFIG_GLOBAL=os.devnull,
        GIT_AUTHOR_NAME="Test",
        GIT_AUTHOR_EMAIL="test@example.com",
        GIT_COMMITTER_NAME="Test",
        GIT_COMMITTER_EMAIL="test@example.com",
    )


@pytest.fixture(scope="session", autouse=True)
def faster_copier():
    with compiling_each_text_once():
        yield


@pytest.fixture(scope="session")
def dbt_patches():
    return faster_parts()


@pytest.fixture(scope="module", autouse=True)
def faster_dbt(request, dbt_patches):
    """dbt runs in this process with the patches of dbt-local. The snapshots' tests get it as production does."""
    with ExitStack() as patches:
        if request.path.parent.name != "snapshots":
            for owner, name, replacement in dbt_patches:
                patches.enter_context(mock.patch.object(owner, name, replacement))
        yield


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    """A git repository of the template. Shared: clone it before committing to it."""
    return clone_working_tree(tmp_path_factory.mktemp("template"))


@pytest.fixture(scope="session")
def rendered(template, tmp_path_factory):
    """Copies a fresh project called `shop` to a folder. Each kind is rendered and parsed once."""
    originals = {}

    def copy(destination, examples=True):
        if examples not in originals:
            originals[examples] = render(template, tmp_path_factory.mktemp("original"), examples=examples)
            allow_the_installed_dbt(originals[examples])
            run_dbt(originals[examples], "parse", env={"DBT_LOCAL_ENDPOINT": ""})
        return shutil.copytree(originals[examples], destination)

    return copy


@pytest.fixture
def root(rendered, tmp_path):
    """The folder of a fresh project with the examples, not yet in git."""
    return rendered(tmp_path / "分析 shop")


@pytest.fixture(scope="module")
def start_project(rendered, tmp_path_factory, pytestconfig):
    """Makes a DbtProject with a warehouse of its own, which stays up until the module ends."""
    with ExitStack() as warehouses:

        def start(examples=False):
            folder = tmp_path_factory.mktemp("project")
            if gcp_project := pytestconfig.getoption("--bigquery"):
                endpoint = pytestconfig.getoption("--bigquery-endpoint")
                return warehouses.enter_context(
                    cloud_project(rendered(folder / "shop", examples), gcp_project, endpoint)
                )
            warehouse = warehouses.enter_context(Warehouse(folder / "warehouse"))
            return DbtProject(rendered(folder / "shop", examples), warehouse)

        yield start


@pytest.fixture
def project(start_project):
    """A project without the examples."""
    return start_project()


@pytest.fixture
def copie(copie, template):
    copie.default_template_dir = template
    return copie
