"""dbt-add source, snapshot and sync, on tables of 30 columns."""

from collections.abc import Iterator
from pathlib import Path

from measure import Cost, Figure, best_of, cold_parse, new_project, run


def figures(scratch: Path) -> Iterator[Figure]:
    small, large = (min(add_tables(new_project(scratch / f"{n}-{i}"), n) for i in range(3)) for n in (200, 2_000))
    [parse] = best_of(3, lambda: cold_parse(scratch / "200-0"))
    yield Figure("dbt-add, 200 tables", small, "a cold dbt parse", parse, 1 / 2)
    yield Figure("dbt-add, 2,000 tables", large, "200 tables", small, 12)
    for command in ("staging", "samples"):
        run(["dbt-add", command, "raw"], scratch / "200-0")
    sync, parse = best_of(3, lambda: sync_tables(scratch / "200-0"), lambda: cold_parse(scratch / "200-0"))
    yield Figure("dbt-add sync, 200 tables that all changed", sync, "a cold dbt parse", parse, 1)


def sync_tables(project: Path) -> Cost:
    """Every table renames one column and gains another."""
    export = project / "columns.csv"
    lines = export.read_text(encoding="utf-8").splitlines()
    tables = dict.fromkeys(line.split(",")[0] for line in lines[1:])
    old = lines[-1].split(",")[1]
    lines = [line.replace(f",{old},", f",{old}_renamed,") for line in lines]
    lines += [f"{table},added_{len(lines)},STRING" for table in tables]
    export.write_text("\n".join(lines), encoding="utf-8")
    renames = [f"--rename={table}.{old}={old}_renamed" for table in tables]
    return run(["dbt-add", "sync", "raw", "--from", export, *renames], project)


def add_tables(project: Path, tables: int) -> Cost:
    columns = ["id,INT64", "updated_at,TIMESTAMP", *(f"field_{number},STRING" for number in range(28))]
    rows = (f"table_{number},{column}\n" for number in range(tables) for column in columns)
    (project / "columns.csv").write_text("table_name,column_name,data_type\n" + "".join(rows), encoding="utf-8")
    source = run(["dbt-add", "source", "raw", "--from", "columns.csv"], project)
    snapshot = run(["dbt-add", "snapshot", "raw"], project)
    return Cost(source.seconds + snapshot.seconds, max(source.megabytes, snapshot.megabytes))
