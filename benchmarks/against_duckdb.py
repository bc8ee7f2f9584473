"""The same work with dbt-local, and with dbt-duckdb and its stock snapshot."""

import sys
from collections.abc import Iterator
from importlib.metadata import version
from itertools import count
from pathlib import Path
from statistics import median_low

import yaml

from dbt_local import with_tables, write_samples
from measure import Cost, Figure, best_of, new_project, run, write
from watching import watching

_HISTORY = """
select
    *,
    row_number() over (partition by id order by dbt_valid_from) as version_number,
    dbt_valid_to is null as is_current,
    nullif(dbt_valid_to, lead(dbt_valid_from) over (partition by id order by dbt_valid_from)) as deleted_at
from {{ ref('NAME_snapshot') }}
"""
_LATEST = """
select *, dbt_valid_to as deleted_at
from {{ ref('NAME_snapshot') }}
qualify row_number() over (partition by id order by dbt_valid_from desc) = 1
"""
_LOAD = """
import duckdb, pathlib
with duckdb.connect("shop.duckdb") as connection:
    connection.execute("create schema if not exists raw")
    for path in pathlib.Path("samples/raw").iterdir():
        connection.execute(f"create or replace table raw.{path.stem} as from '{path}'")
"""


def figures(scratch: Path, tables: int = 20, times: int = 2) -> Iterator[Figure]:
    ours, theirs = with_tables(new_project(scratch / "ours"), tables), _their_project(scratch / "theirs", tables)
    their_dbt, days = theirs / ".venv/bin/dbt", count(1)

    def our_build() -> Cost:
        write_samples(ours, tables, next(days))
        return run(["dbt-local", "build"], ours)

    def their_build() -> Cost:
        write_samples(theirs, tables, next(days))
        run([theirs / ".venv/bin/python", "-c", _LOAD], theirs)
        return run([their_dbt, "build"], theirs)

    best_of(1, our_build, their_build)
    build, their_build_cost = best_of(times, our_build, their_build)
    one_view = ["run", "--select", "raw__table_0_latest"]
    view, their_view = best_of(
        times + 1, lambda: run(["dbt-local", *one_view], ours), lambda: run([their_dbt, *one_view], theirs)
    )
    with watching(ours, "raw__table_0_latest") as save:
        saved = median_low(save() for _ in range(5))
    yield Figure("dbt-local watch, from a saved view to its rows", saved, "dbt-duckdb's dbt run", their_view, 0.33)
    yield Figure("dbt-local run, one view", view, "dbt-duckdb", their_view, 1.5)
    name = f"dbt-local build, {tables} tables with a changed row each"
    yield Figure(name, build, "dbt-duckdb", their_build_cost, 1.8)


def _their_project(folder: Path, tables: int) -> Path:
    write(
        folder / "pyproject.toml",
        f'[project]\nname = "theirs"\nversion = "0"\nrequires-python = ">=3.11"\n'
        f'dependencies = ["dbt-core=={version("dbt-core")}", "dbt-duckdb"]\n'
        '[tool.uv]\nexclude-dependencies = ["dbt-core-experimental-parser"]\n',
    )
    run(["uv", "sync", "--python", sys.executable], folder, {"VIRTUAL_ENV": ""})
    names = [f"table_{number}" for number in range(tables)]
    config = {"strategy": "timestamp", "unique_key": "id", "updated_at": "updated_at", "hard_deletes": "invalidate"}
    snapshots = [
        {
            "name": f"raw__{name}_snapshot",
            "relation": f"source('raw', '{name}')",
            "config": config,
            "columns": [{"name": "dbt_scd_id", "data_tests": ["unique"]}],
        }
        for name in names
    ]
    output = {"type": "duckdb", "path": "shop.duckdb", "threads": 4}
    files = {
        "dbt_project.yml": {"name": "shop", "profile": "shop", "flags": {"send_anonymous_usage_stats": False}},
        "profiles.yml": {"shop": {"target": "local", "outputs": {"local": output}}},
        "models/sources.yml": {"sources": [{"name": "raw", "tables": [{"name": name} for name in names]}]},
        "snapshots/snapshots.yml": {"snapshots": snapshots},
    }
    for path, content in files.items():
        write(folder / path, yaml.safe_dump(content))
    for name in names:
        for view, sql in [("history", _HISTORY), ("latest", _LATEST)]:
            write(folder / f"models/raw__{name}_{view}.sql", sql.replace("NAME", f"raw__{name}"))
    return folder
