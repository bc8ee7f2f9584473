"""What dbt-local adds to a build, and how a build grows with the number of snapshotted tables."""

from collections.abc import Iterator
from pathlib import Path

from dbt_add import add_tables
from measure import Cost, Figure, best_of, new_project, run

_BUILD = ["dbt-local", "build"]


def figures(scratch: Path) -> Iterator[Figure]:
    # Not at the top, since a child's peak memory counts this process's from before it started.
    from project_tools.local.warehouse import Warehouse

    project = new_project(scratch / "examples", examples=True)
    run(_BUILD, project)

    def on_running_warehouse() -> Cost:
        with Warehouse(project / ".dbt-local" / "data") as warehouse:
            return run(["dbt", "build", "--target", "local"], project, {"DBT_LOCAL_ENDPOINT": warehouse.endpoint})

    whole, bare = best_of(5, lambda: run(_BUILD, project), on_running_warehouse)
    yield Figure("dbt-local build, repeated", whole, "dbt build, warehouse up", bare, 1.25)

    small, large = (_first_build(new_project(scratch / str(tables)), tables) for tables in (20, 200))
    yield Figure("dbt-local build, 200 tables", large, "20 tables", small, 11)


def _first_build(project: Path, tables: int) -> Cost:
    add_tables(project, tables)
    (project / "samples" / "raw").mkdir()
    rows = "".join(f"{number},2024-01-05 09:00:00\n" for number in range(10))
    for number in range(tables):
        (project / "samples" / "raw" / f"table_{number}.csv").write_text("id,updated_at\n" + rows, encoding="utf-8")
    return run(_BUILD, project)
