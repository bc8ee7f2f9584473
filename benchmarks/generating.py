"""`copier copy`, and the whole way from a clone to a green build."""

import shutil
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path

from measure import ROOT, Cost, Figure, best_of, run

_RELEASE_0_3_0 = "371f0d8"


def copying(scratch: Path) -> Iterator[Figure]:
    run(["git", "clone", ROOT, "ours"], scratch)

    def copy() -> Cost:
        shutil.rmtree(scratch / "project", ignore_errors=True)
        return run(["copier", "copy", "--defaults", "ours", "project"], scratch)

    yield Figure("copier copy", best_of(5, copy)[0])


def first_run(scratch: Path) -> Iterator[Figure]:
    caches = {"UV_CACHE_DIR": str(scratch / "uv"), "XDG_CACHE_HOME": str(scratch / "cache"), "VIRTUAL_ENV": ""}
    numbers = count()

    def from_clone(commit: str) -> Cost:
        clone = scratch / f"clone_{next(numbers)}"
        run(["git", "clone", ROOT, clone], scratch)
        run(["git", "checkout", commit], clone)
        # With a tag, the command would make the project from the newest release, and not from this commit.
        run(["sh", "-c", "git tag | xargs -r git tag --delete"], clone)
        # As that commit's README says.
        start = ["uv", "run", "--no-dev"] if commit == _RELEASE_0_3_0 else ["uvx", "--from", "."]
        return run([*start, "copier-dbt-bigquery", f"{clone}_project", "--defaults"], clone, caches)

    yield Figure("From a clone to a green build, cold cache", from_clone("HEAD"))
    from_clone(_RELEASE_0_3_0)
    warm, earlier = best_of(2, partial(from_clone, "HEAD"), partial(from_clone, _RELEASE_0_3_0))
    yield Figure("From a clone to a green build, warm cache", warm, "release 0.3.0", earlier, 0.7)
