"""Both dbt-add commands, on tables of 30 columns."""

from collections.abc import Iterator
from pathlib import Path

from measure import Cost, Figure, best_of, cold_parse, new_project, run


def figures(scratch: Path) -> Iterator[Figure]:
    small, large = (min(add_tables(new_project(scratch / f"{n}-{i}"), n) for i in range(3)) for n in (200, 2_000))
    [parse] = best_of(3, lambda: cold_parse(scratch / "200-0"))
    yield Figure("dbt-add, 200 tables", small, "a cold dbt parse", parse, 1 / 2)
    yield Figure("dbt-add, 2,000 tables", large, "200 tables", small, 12)


def add_tables(project: Path, tables: int) -> Cost:
    columns = ["id,INT64", "updated_at,TIMESTAMP", *(f"field_{number},STRING" for number in range(28))]
    rows = (f"table_{number},{column}\n" for number in range(tables) for column in columns)
    (project / "columns.csv").write_text("table_name,column_name,data_type\n" + "".join(rows), encoding="utf-8")
    source = run(["dbt-add", "source", "raw", "--from", "columns.csv"], project)
    snapshot = run(["dbt-add", "snapshot", "raw"], project)
    return Cost(source.seconds + snapshot.seconds, max(source.megabytes, snapshot.megabytes))
