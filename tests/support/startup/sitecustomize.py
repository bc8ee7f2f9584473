"""Every Python that the tests start runs this first. It saves dbt much time, and changes no result."""

import atexit
import gc

# dbt keeps nearly all that it makes, so the collector searches millions of objects in vain, and again at exit.
gc.set_threshold(100_000, 20, 20)
atexit.register(gc.freeze)
