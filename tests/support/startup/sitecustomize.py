"""Every Python that the tests start runs this first. It saves dbt and Copier much time, and changes no result."""

import atexit
import gc
import os
import sys

# dbt keeps nearly all that it makes, so the collector searches millions of objects in vain, and again at exit.
gc.set_threshold(100_000, 20, 20)
atexit.register(gc.freeze)

# The name of the script, or of the module after -m.
program = next((word.rpartition(os.sep)[2] for word in sys.orig_argv[1:] if not word.startswith("-")), "")

# The pipelines' tests start plain dbt many times, and each start would compile every macro again.
if os.environ.get("TESTS_FASTER_DBT") and program == "dbt":
    from project_tools.local.runner.speed import import_dbt

    import_dbt()

# The variable names the tests' own environment. An environment that a test installs lacks this module.
if os.environ.get("TESTS_FASTER_COPIER") == sys.prefix and program == "copier":
    from copier_dbt_bigquery.rendering import compiling_each_text_once

    compiling_each_text_once().__enter__()
