"""Compiles Google's WebAssembly module for this machine, once for all of a user's projects."""

import platform
from importlib.metadata import version
from pathlib import Path

import filelock
import platformdirs
import wasmtime

from project_tools.errors import ToolError
from project_tools.local.warehouse.googlesql import MODULE, new_engine
from project_tools.terminal import with_progress


def compiled_module() -> Path:
    folder = platformdirs.user_cache_path("dbt-local", appauthor=False)
    path = folder / f"zetasql-{version('zetasql')}-wasmtime-{version('wasmtime')}-{platform.machine()}.cwasm"

    def compile_once() -> None:
        # A second run waits here. One that is killed leaves only a draft, which the next overwrites.
        with filelock.FileLock(folder / "lock"):
            if not _is_usable(path):
                draft = path.with_suffix(".draft")
                draft.write_bytes(wasmtime.Module.from_file(new_engine(), MODULE).serialize())
                draft.replace(path)

    if not _is_usable(path):
        try:
            with_progress("Compiling Google's SQL engine. This takes about a minute, once", compile_once)
        except OSError as error:
            raise ToolError(f"Cannot write to {folder}: {error.strerror}. It needs 100 MB of free space.") from error
    return path


def _is_usable(path: Path) -> bool:
    try:
        wasmtime.Module.deserialize_file(new_engine(), str(path))
    except wasmtime.WasmtimeError:  # Absent, cut short, or from another kind of processor.
        return False
    return True
