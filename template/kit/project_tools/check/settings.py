"""dbt-check's settings in pyproject.toml."""

import os
import tomllib
from collections.abc import Callable
from fnmatch import fnmatch
from pathlib import Path

from project_tools.errors import FileError
from project_tools.names import as_typed
from project_tools.project.entries import section
from project_tools.project.files import Project


def exemption(project: Project) -> Callable[[Path], bool]:
    """Whether a file, or a folder above it, is listed under `exempt`."""
    path = project.root / "pyproject.toml"
    try:
        settings = tomllib.loads(project.text(path).removeprefix("\ufeff")) if path.exists() else {}
    except tomllib.TOMLDecodeError as error:
        raise FileError(path, f"is not valid TOML: {error}. Fix it there.") from error
    exempt = section(settings, "tool", "dbt-check").get("exempt", ["models/staging", "models/history"])
    if not isinstance(exempt, list) or not all(isinstance(entry, str) for entry in exempt):
        raise FileError(path, f'exempt is {exempt!r}. Make it a list of paths: exempt = ["models/staging"]')
    entries = {Path(entry.replace("\\", "/")).as_posix() for entry in exempt}
    globs = [entry for entry in entries if set(entry) & set("*?[")]

    def is_exempt(file: Path) -> bool:
        name = Path(as_typed(os.path.relpath(file, project.root)))
        parts = [part.as_posix() for part in (name, *name.parents)]
        return not entries.isdisjoint(parts) or any(fnmatch(part, glob) for part in parts for glob in globs)

    return is_exempt
