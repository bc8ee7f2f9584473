"""The slow parts of a first run that need no project. They run while Copier does."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import jinja2
import platformdirs

from copier_dbt_bigquery import OWN_TEMPLATE
from copier_dbt_bigquery.steps import in_background
from project_tools.terminal import with_progress

_FILES = OWN_TEMPLATE / "template"
_COMPILE = "from project_tools.local.warehouse.compiled_module import compiled_module; compiled_module()"


@contextmanager
def compiling_meanwhile() -> Iterator[None]:
    """Compiles Google's SQL engine, on a new machine. The build waits for it, and if it failed, tries again."""
    if any(platformdirs.user_cache_path("dbt-local", appauthor=False).glob("*-lean.cwasm")):
        yield
        return
    command = ["uv", "run", "--no-project", "--isolated", "--with", "./kit", "python", "-c", _COMPILE]
    with in_background(command, _FILES):
        yield


@contextmanager
def locking_meanwhile(project: Path) -> Iterator[None]:
    """Drafts the lock file of the project that the block makes. `uv sync` checks it, and replaces it if it is wrong."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as name:
        draft = Path(name)
        settings = (_FILES / "pyproject.toml.jinja").read_text(encoding="utf-8")
        template = jinja2.Template(settings, block_start_string="[%", block_end_string="%]")
        (draft / "pyproject.toml").write_text(template.render(), encoding="utf-8")
        (draft / "kit").mkdir()
        shutil.copy(_FILES / "kit/pyproject.toml", draft / "kit")
        with in_background(["uv", "lock"], draft) as locking:
            yield
            if with_progress("Choosing the packages' versions", locking.wait) == 0:
                shutil.copy(draft / "uv.lock", project)
