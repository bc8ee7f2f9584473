"""Compiles Google's WebAssembly module for this machine, once for all of a user's projects."""

import hashlib
import platform
from importlib.metadata import version
from pathlib import Path

import filelock
import platformdirs
import wasmtime

from project_tools.errors import ToolError
from project_tools.local.warehouse.googlesql import MODULE, new_engine
from project_tools.terminal import with_progress

# The build has the assertions of a debug build, which watch its own memory and say nothing about SQL. These few take a
# third of its time. Each is a function with no result, given here by the place and size of its body in the file.
_BUILD = "00135b44fe391fa8d56f6804dca013bc681e45d607561a638b81c98a08744bcb"
_IS_NAME_ALIVE = [(1082061, 338)]  # zetasql::IdString::CheckAlive
# Copies of raw_hash_set::AssertHashEqConsistent, in Abseil.
_IS_HASH_CONSISTENT = [
    (640413, 1115),
    (1302313, 1144),
    (1358129, 1144),
    (1722872, 1144),
    (1810752, 1115),
    (2036384, 1115),
    (7601120, 1193),
    (9752294, 1146),
]


def compiled_module() -> Path:
    folder = platformdirs.user_cache_path("dbt-local", appauthor=False)
    path = folder / f"zetasql-{version('zetasql')}-wasmtime-{version('wasmtime')}-{platform.machine()}-lean.cwasm"

    def compile_once() -> None:
        # A second run waits here. One that is killed leaves only a draft, which the next overwrites.
        with filelock.FileLock(folder / "lock"):
            if not _is_usable(path):
                draft = path.with_suffix(".draft")
                draft.write_bytes(wasmtime.Module(new_engine(), _without_slow_assertions()).serialize())
                draft.replace(path)

    if not _is_usable(path):
        try:
            with_progress("Compiling Google's SQL engine. This takes about a minute, once", compile_once)
        except OSError as error:
            raise ToolError(f"Cannot write to {folder}: {error.strerror}. It needs 100 MB of free space.") from error
    return path


def _without_slow_assertions() -> bytes:
    module = bytearray(Path(MODULE).read_bytes())
    if hashlib.sha256(module).hexdigest() != _BUILD:
        raise ToolError(f"{MODULE} is not the file that dbt-local needs. Run: uv sync --reinstall-package zetasql")
    no_locals, do_nothing, end = b"\x00", b"\x01", b"\x0b"
    for start, size in _IS_NAME_ALIVE + _IS_HASH_CONSISTENT:
        module[start : start + size] = no_locals + do_nothing * (size - 2) + end
    return bytes(module)


def _is_usable(path: Path) -> bool:
    try:
        wasmtime.Module.deserialize_file(new_engine(), str(path))
    except wasmtime.WasmtimeError:  # Absent, cut short, or from another kind of processor.
        return False
    return True
