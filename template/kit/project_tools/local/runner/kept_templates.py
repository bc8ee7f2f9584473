"""Reads and compiles each Jinja text once. That is half of a small build, and macros seldom change."""

import io
import os
import pickle
from collections.abc import Callable
from functools import cache, lru_cache
from importlib.metadata import version
from types import CodeType
from typing import Any

import jinja2
from dbt_common.clients.jinja import MacroFuzzEnvironment, get_environment

_compile, _parse = MacroFuzzEnvironment.compile, MacroFuzzEnvironment.parse
_VERSIONS = [version(name) for name in ("dbt-common", "jinja2")]
_ON_DISK = jinja2.FileSystemBytecodeCache()


def compile_once(environment: Any, source: Any, *arguments: Any, **options: Any) -> Any:
    if not isinstance(source, str) or arguments or options or "DBT_MACRO_DEBUGGING" in os.environ:
        return _compile(environment, source, *arguments, **options)
    kind = f"{type(environment).__name__} {environment.undefined.__module__}"
    if not (slot := _slot(kind, source)):
        if _is_macro(source):
            slot.append(_kept_on_disk(kind, source, lambda: _compile(environment, source)))
        else:
            slot.append(_compile(environment, source))
    return slot[0]


@lru_cache(maxsize=4096)
def syntax_tree(source: str) -> Any:
    """A full parse reads each macro twice, and changes neither tree."""
    if not _is_macro(source):
        return _parse(_reader(), source)
    return pickle.loads(_kept_on_disk("tree", source, lambda: _pickled(_parse(_reader(), source))))


@lru_cache(maxsize=4096)
def _slot(kind: str, source: str) -> list[CodeType]:
    """Holds a template's compiled code. `compile_once` cannot be cached itself: its environment is always new."""
    return []


def _is_macro(source: str) -> bool:
    return "endmacro" in source or "endmaterialization" in source


def _kept_on_disk(kind: str, source: str, make: Callable[[], Any]) -> Any:
    bucket = _ON_DISK.get_bucket(_reader(), ascii([_VERSIONS, kind, source]), None, source)
    if not bucket.code:
        bucket.code = make()
        _ON_DISK.set_bucket(bucket)
    return bucket.code


@cache
def _reader() -> Any:
    return get_environment()


def _pickled(tree: jinja2.nodes.Template) -> bytes:
    """Each node names its environment, which cannot be pickled. It gets the reader of the process that loads it."""
    pickler = pickle.Pickler(file := io.BytesIO())
    pickler.dispatch_table = {type(_reader()): lambda _: (_reader, ())}
    pickler.dump(tree)
    return file.getvalue()
