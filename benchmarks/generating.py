"""`copier copy`, against Copier's own cost: with no file to write, and with the project's files all blank."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import ROOT, Cost, Figure, best_of, commit_all, new_project, run


def figures(scratch: Path) -> Iterator[Figure]:
    run(["git", "clone", ROOT, "ours"], scratch)
    for path in new_project(scratch / "blank", examples=True).rglob("*"):
        if path.is_file():
            path.write_bytes(b"")
    for template in (scratch / "empty", scratch / "blank"):
        template.mkdir(exist_ok=True)
        (template / "copier.yml").write_text("name: x\n", encoding="utf-8")
        commit_all(template)

    def copy(template: str) -> Cost:
        shutil.rmtree(scratch / "project", ignore_errors=True)
        return run(["copier", "copy", "--defaults", template, "project"], scratch)

    ours, empty, blank = best_of(15, *(partial(copy, template) for template in ("ours", "empty", "blank")))
    yield Figure("copier copy", ours, "an empty template", empty, 1.5)
    yield Figure("copier copy", ours, "the same files, blank", blank, 1.5)
