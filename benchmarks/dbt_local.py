"""A scenario against a build, a build's growth with the number of tables, and a sample at the limits."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from dbt_add import add_tables
from measure import Cost, Figure, best_of, new_project, run, write

_LARGE_MODELS = {
    "running_sum": "select id, sum(id) over (order by id) as total from {{ source('raw', 'large') }}",
    "range_join": "select count(*) as pairs from {{ source('raw', 'large') }} as a "
    "inner join {{ source('raw', 'large') }} as b on b.id between a.id and a.id + 2",
}


def scenario(scratch: Path) -> Iterator[Figure]:
    project = new_project(scratch / "examples", examples=True)
    build, play = (partial(run, ["dbt-local", command], project) for command in ("build", "scenario"))
    build()
    played, built = best_of(2, play, build)
    yield Figure("dbt-local scenario, four steps", played, "dbt-local build", built, 2)


def growth(scratch: Path) -> Iterator[Figure]:
    # Not at the top: the peak memory of a command that this process starts is at least its own.
    from project_tools.local.warehouse.compiled_module import compiled_module
    from project_tools.local.warehouse.googlesql import Service

    def first_build(tables: int) -> Cost:
        project = with_tables(new_project(scratch / str(tables)), tables)
        if (kept_answers := Service(compiled_module()).answers_folder).exists():
            shutil.rmtree(kept_answers)
        return run(["dbt-local", "build"], project)

    small, large = first_build(20), first_build(200)
    yield Figure("dbt-local build, 200 tables", large, "20 tables", small, 11)


def large_sample(scratch: Path) -> Iterator[Figure]:
    project = _with_large_sample(new_project(scratch / "large"))
    load = run(["dbt-local", "exec", "python", "--version"], project)
    yield Figure("Loading 100,000 rows, 99 MB", load, most_megabytes=2048)
    yield Figure("A running sum and a range join on them", run(["dbt-local", "run"], project))


def with_tables(project: Path, tables: int) -> Path:
    add_tables(project, tables)
    write_samples(project, tables, day=1)
    return project


def write_samples(project: Path, tables: int, day: int) -> None:
    """Ten rows of 30 columns. The first row changes with the day."""
    header = ",".join(["id", "updated_at", *(f"field_{number}" for number in range(28))])
    days = [day, *[1] * 9]
    rows = [f"{id},2024-01-{day:02} 09:00:00" + f",text {id} {day}" * 28 for id, day in enumerate(days)]
    for number in range(tables):
        write(project / f"samples/raw/table_{number}.csv", "\n".join([header, *rows, ""]))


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
