"""Decides which samples to write."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from project_tools.add.links import Links
from project_tools.add.plan import Plan, selected
from project_tools.add.samples.made_up import MadeUp
from project_tools.add.samples.rows import Rows
from project_tools.names import file_stem, on_disk
from project_tools.project.files import Project
from project_tools.project.sample_files import Filling, SampleFiles

_LONGEST_NAME = 200


def plan_samples(project: Project, names: Sequence[str], count: int) -> Plan:
    found, plan = SampleFiles(project), Plan()
    rows = made_up_rows(project, found, count)
    labels, taken = selected(found, names), set[str]()
    for label, table in labels.items():
        filling = found.fillings[label]
        if filling.problem:
            plan.skip(label, f"its place is not known. {filling.problem}")
        elif not filling.place:
            plan.report.append(f"{label}: is not used locally, and needs no sample.")
        elif not filling.is_empty:
            plan.report.append(
                f"{label}: already has a {'seed' if filling.seed else 'sample'}, which is left as it is."
            )
        elif not any(table.column_types.values()):
            plan.skip(label, f"it has no column with a data_type. Run `dbt-add source {filling.place[1]}`.")
        elif (path := _path(found, filling)) is None or str(path).casefold() in taken:
            plan.skip(label, "no file can carry its name. Give it a plainer name, and its real one as `identifier`.")
        else:
            taken.add(str(path).casefold())
            made = rows.of(table)
            csv.writer(text := io.StringIO(), lineterminator="\n").writerows([table.column_types, *made])
            plan.files[path] = text.getvalue()
            notes = {
                "may fail the tests": [*rows.links.rules(table).unfollowed, *rows.notes.get(label, {})],
                "also needs samples for": sorted(rows.parents.get(label, set()) - labels.keys()),
            }
            said = "".join(f"; {note} {', '.join(of)}" for note, of in notes.items() if of)
            plan.report.append(f"{label}: {len(made)} made-up rows in {path.relative_to(project.root)}{said}")
    return plan


def made_up_rows(project: Project, found: SampleFiles, count: int) -> Rows:
    return Rows(found, Links(project, found), MadeUp(_language(project)), count)


def _language(project: Project) -> str:
    answers = project.root / ".copier-answers.yml"
    return str(project.yaml(answers).get("language")) if answers.exists() else "en"


def _path(found: SampleFiles, filling: Filling) -> Path | None:
    """A new file that every system can hold, and that dbt-local gives to this table."""
    folder, stem = (
        name if re.fullmatch(r"\w[\w -]*[ -][\w -]*\w", name) else file_stem(name)
        for name in (filling.table.source, filling.sample_name)
    )
    if max(len(folder.encode()), len(stem.encode())) > _LONGEST_NAME:
        return None
    path = found.folder / on_disk(folder) / on_disk(f"{stem}.csv")
    return path if found.owner(path)[0] is filling and not path.exists() else None
