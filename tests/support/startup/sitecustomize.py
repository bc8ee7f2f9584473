"""Every Python that the tests start runs this first. It saves dbt much time, and changes no result."""

import atexit
import gc
import os
import sys

# dbt keeps nearly all that it makes, so the collector searches millions of objects in vain, and again at exit.
gc.set_threshold(100_000, 20, 20)
atexit.register(gc.freeze)

# The pipelines' tests start plain dbt many times, and each start would compile every macro again.
if os.environ.get("TESTS_FASTER_DBT") and any(word.endswith(f"{os.sep}dbt") for word in sys.orig_argv[1:2]):
    from project_tools.local.runner.speed import import_dbt

    import_dbt()
