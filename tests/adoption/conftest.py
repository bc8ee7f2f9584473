from pathlib import Path
from unittest import mock

import pytest

from copier_dbt_bigquery.adopt import proof
from support.dbt_project import run_dbt
from support.repository import commit_all, git, write


@pytest.fixture
def upstream(template, tmp_path):
    git(tmp_path, "clone", template, "upstream")
    return tmp_path / "upstream"


@pytest.fixture
def existing(tmp_path):
    def make(files):
        for name, text in files.items():
            write(tmp_path / ("home" + name[1:] if name.startswith("~") else f"repository/{name}"), text)
        commit_all(tmp_path / "repository")
        return tmp_path / "repository"

    with mock.patch.object(Path, "home", return_value=tmp_path / "home"):
        yield make


@pytest.fixture
def quick_dbt():
    """The proof's `dbt ls` runs in this process. One test installs dbt as the command does."""

    def listed(label, command, _):
        if "ls" not in command:
            return ""
        at = command.index("--target")
        return "\n".join(run_dbt(Path(command[-1]), *command[1:at], target=command[at + 1]).result)

    with mock.patch.object(proof, "_run", listed):
        yield
