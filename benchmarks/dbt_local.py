"""A local build against the first release's, its growth with the number of tables, and a sample at the limits."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from dbt_add import add_tables
from measure import Cost, Figure, best_of, new_project, run

FIRST_RELEASE = "884c642"
_LARGE_MODELS = {
    "running_sum": "select id, sum(id) over (order by id) as total from {{ source('raw', 'large') }}",
    "range_join": "select count(*) as pairs from {{ source('raw', 'large') }} as a "
    "inner join {{ source('raw', 'large') }} as b on b.id between a.id and a.id + 2",
}


def figures(scratch: Path) -> Iterator[Figure]:
    builds = [partial(_build, new_project(scratch / ref, examples=True, ref=ref)) for ref in ("HEAD", FIRST_RELEASE)]
    best_of(1, *builds)
    now, then = best_of(5, *builds)
    yield Figure("dbt-local build, repeated", now, "the first release", then, 1.4)

    sizes = [(20, "HEAD"), (200, "HEAD"), (200, FIRST_RELEASE)]
    small, large, old = (_with_tables(new_project(scratch / f"{n}-{ref}", ref=ref), n)() for n, ref in sizes)
    yield Figure("dbt-local build, 200 tables", large, "the first release", old, 1.5)
    yield Figure("dbt-local build, 200 tables", large, "20 tables", small, 11)

    project = _with_large_sample(new_project(scratch / "large"))
    load = run(["dbt-local", "exec", "python", "--version"], project)
    yield Figure("Loading 100,000 rows, 99 MB", load, most_megabytes=2048)
    yield Figure("A running sum and a range join on them", run(["dbt-local", "run"], project))


def _build(project: Path) -> Cost:
    """With the project's own tools, which may be a release's."""
    command = [sys.executable, "-c", "from project_tools.local.cli import main; main()", "build"]
    return run(command, project, {"PYTHONPATH": str(project / "tools")})


def _with_tables(project: Path, tables: int) -> Callable[[], Cost]:
    add_tables(project, tables)
    (project / "samples" / "raw").mkdir()
    rows = "".join(f"{number},2024-01-05 09:00:00\n" for number in range(10))
    for number in range(tables):
        (project / "samples" / "raw" / f"table_{number}.csv").write_text("id,updated_at\n" + rows, encoding="utf-8")
    return partial(_build, project)


def _with_large_sample(project: Path) -> Path:
    columns = {"id": "INT64", "at": "TIMESTAMP", **{f"text_{number}": "STRING" for number in range(48)}}
    export = "".join(f"large,{name},{kind}\n" for name, kind in columns.items())
    (project / "columns.csv").write_text("table_name,column_name,data_type\n" + export, encoding="utf-8")
    run(["dbt-add", "source", "raw", "--from", "columns.csv"], project)
    (project / "samples" / "raw").mkdir()
    with (project / "samples" / "raw" / "large.csv").open("w", encoding="utf-8") as sample:
        sample.write(",".join(columns) + "\n")
        sample.writelines(f"{id},2024-01-05 09:00:00" + f",山田{id:013}" * 48 + "\n" for id in range(100_000))
    for name, sql in _LARGE_MODELS.items():
        (project / "models" / f"{name}.sql").write_text("{{ config(materialized='table') }} " + sql, encoding="utf-8")
    return project
