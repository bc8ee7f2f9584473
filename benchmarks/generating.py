"""`copier copy`, against Copier's own cost on a template with nothing in it."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from measure import ROOT, Cost, Figure, best_of, commit_all, run


def figures(scratch: Path) -> Iterator[Figure]:
    (scratch / "empty").mkdir()
    (scratch / "empty" / "copier.yml").write_text("name: x\n", encoding="utf-8")
    commit_all(scratch / "empty")
    run(["git", "clone", ROOT, "ours"], scratch)

    def copy(template: str) -> Cost:
        shutil.rmtree(scratch / "project", ignore_errors=True)
        return run(["copier", "copy", "--defaults", template, "project"], scratch)

    ours, empty = best_of(7, lambda: copy("ours"), lambda: copy("empty"))
    yield Figure("copier copy", ours, "an empty template", empty, 1.5)
