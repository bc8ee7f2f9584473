"""Imports dbt without the work that a local run has no use for. No result changes.

It replaces private parts of dbt-core and dbt-common, so both have an upper bound in the dependencies.
"""

import atexit
import gc
import json
import multiprocessing.dummy
import os
import sys
from functools import lru_cache, partial
from importlib import import_module
from importlib.metadata import version
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any, TextIO

import jinja2

# Google's client imports these if it can, for data frames.
_UNUSED = ("db_dtypes", "geopandas", "numpy", "pandas", "pandas_gbq", "pyarrow", "shapely")
# dbt-bigquery imports these names for Python models, which cannot run locally.
_DATAPROC = {
    "google.cloud.dataproc_v1": "BatchControllerClient CreateBatchRequest Job JobControllerClient RuntimeConfig",
    "google.cloud.dataproc_v1.types.batches": "Batch",
}


class _NoDataproc:
    def __init__(self, *_: object, **__: object) -> None:
        raise RuntimeError("A Python model cannot run on the local warehouse. Give it the tag bigquery_only.")


def import_dbt() -> None:
    # dbt keeps nearly all that it makes, so the collector would search millions of objects in vain, and again at exit.
    gc.disable()
    sys.modules.update(dict.fromkeys(_UNUSED))  # type: ignore[arg-type]
    for module, classes in _DATAPROC.items():
        sys.modules[module] = ModuleType(module)
        vars(sys.modules[module]).update(dict.fromkeys(classes.split(), _NoDataproc))
    for name in ("dbt.cli.main", "dbt.adapters.bigquery"):
        import_module(name)
    # dbt has only threads. The named locks of "spawn" would outlive a process that is stopped.
    vars(import_module("dbt.mp_context"))["_MP_CONTEXT"] = multiprocessing.dummy
    if "fork" in multiprocessing.get_all_start_methods():
        multiprocessing.set_start_method("fork", force=True)
    for owner, name, replacement in faster_parts():
        getattr(owner, name)  # Fails if dbt no longer has it.
        setattr(owner, name, replacement)
    gc.freeze()
    gc.set_threshold(100_000, 10, 10)
    gc.enable()
    atexit.register(gc.freeze)


def faster_parts() -> list[tuple[Any, str, Any]]:
    """Each is a class or module of dbt's, the name of a part of it, and a faster one to put there."""
    environment = import_module("dbt_common.clients.jinja").MacroFuzzEnvironment
    compile_template, on_disk = environment.compile, jinja2.FileSystemBytecodeCache()
    versions = [version(name) for name in ("dbt-common", "jinja2")]

    @lru_cache(maxsize=4096)
    def slot(*_: object) -> list[CodeType]:
        """Holds a template's compiled code. `compile_once` cannot be cached itself: its environment is always new."""
        return []

    def compile_macro(self: jinja2.Environment, source: str, key: object) -> Any:
        """Compiling macros is a third of a small build, and they seldom change. So their code is kept on disk."""
        bucket = on_disk.get_bucket(self, ascii([versions, key]), None, source)
        if not bucket.code:
            bucket.code = compile_template(self, source)
            on_disk.set_bucket(bucket)
        return bucket.code

    def compile_once(self: jinja2.Environment, source: object, *arguments: object, **options: object) -> Any:
        if not isinstance(source, str) or arguments or options or "DBT_MACRO_DEBUGGING" in os.environ:
            return compile_template(self, source, *arguments, **options)
        key = type(self).__name__, self.undefined.__module__, source
        if not (kept := slot(*key)):
            is_macro = "endmacro" in source or "endmaterialization" in source
            kept.append(compile_macro(self, source, key) if is_macro else compile_template(self, source))
        return kept[0]

    reader = import_module("dbt_common.clients.jinja").get_environment()
    syntax_tree = lru_cache(maxsize=4096)(partial(environment.parse, reader))

    def dump(value: object, file: TextIO, **options: Any) -> None:
        file.write(json.dumps(value, **options))

    return [
        (environment, "compile", compile_once),
        # A full parse reads each macro twice, and changes neither syntax tree.
        (environment, "parse", lambda _, source: syntax_tree(source)),
        # For each flag, dbt reads the source of every frame on the stack, only to name a module in a warning.
        (import_module("dbt_common.behavior_flags").BehaviorFlagRendered, "_default_source", lambda _: "dbt"),
        # dbt checks its configs against schemas that it builds at each start. Most of that time goes to writing each
        # default value into them, which no check reads.
        (import_module("mashumaro.jsonschema.schema"), "_default", lambda *_: None),
        # Only `dumps` uses the encoder that is written in C, and dbt writes its whole manifest twice.
        (import_module("dbt_common.clients.system"), "json", SimpleNamespace(**vars(json) | {"dump": dump})),
    ]
