"""Imports dbt without the work that a local run has no use for. No result changes."""

import atexit
import gc
import multiprocessing.dummy
import sys
from importlib import import_module
from types import ModuleType

from project_tools.local.runner.faster_parts import faster_parts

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
