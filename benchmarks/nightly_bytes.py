"""The bytes that BigQuery would bill for one night of a snapshot, as its history grows. They are calculated.

dbt runs on a small copy of a large table, in which each row stands for five million. The night is the last of a month,
which is the dearest: the partition that takes the closed versions is then full.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import click

from measure import new_project

_KEYS, _SCALE, _ROW_BYTES = 100, 5_000_000, 400
_SOURCE_BYTES = _KEYS * _SCALE * _ROW_BYTES
_LEAST_BILLED = 10 * 2**20
# In source sizes: the open versions, and those that ended in this month.
_MOST_AS_OF = 2
_NIGHT = datetime(2026, 1, 31, 18, tzinfo=UTC)
_EVE = _NIGHT - timedelta(days=1)
# With the key and updated_at, these make 400 bytes.
_VALUES = ", ".join(
    [f"id + {n} as number_{n}" for n in range(13)] + [f"repeat('x', {15 + n % 2}) as text_{n}" for n in range(16)]
)


@dataclass(frozen=True)
class _Age:
    """The limits are in source sizes, and as a ratio to dbt's own snapshot."""

    name: str
    earlier_nights: int
    most_sizes: float
    most_ratio: float


@dataclass(frozen=True)
class _Kind:
    name: str
    config: str


_AGES = [_Age("1 night", 0, 4, 1.6), _Age("1 year", 365, 5, 0.4), _Age("5 years", 1826, 7, 0.15)]
_STOCK = _Kind("stock", "meta={'stock_snapshot': true}")
_DEFAULT = _Kind("default", "")
_MARKED = _Kind(
    "marked",
    "dbt_valid_to_current=\"timestamp('9999-12-31')\", snapshot_meta_column_names={'dbt_valid_to': 'ended_at'}",
)
_SNAPSHOTS = {
    f"{kind.name}_{age.earlier_nights:04}": (kind, age) for kind in (_STOCK, _DEFAULT, _MARKED) for age in _AGES
}


def report(scratch: Path) -> bool:
    """Prints the figures, and tells whether all limits are met."""
    night, tests, as_of = _measure(scratch)
    click.echo(
        "\n| After | Snapshot | A night | Limit | dbt's own | Ratio | Limit | snapshot_is_sound | snapshot_as_of |"
    )
    click.echo("|---|---|---|---|---|---|---|---|---|")
    all_met = True
    for name, (kind, age) in _SNAPSHOTS.items():
        if kind is _STOCK:
            continue
        ours, stock = _sizes(night, name), _sizes(night, name.replace(kind.name, _STOCK.name))
        is_met = ours <= age.most_sizes and ours / stock <= age.most_ratio and _sizes(as_of, name) <= _MOST_AS_OF
        cells = [age.name, kind.name, f"{ours:.2f}", f"{age.most_sizes:g}", f"{stock:.2f}", f"{ours / stock:.2f}"]
        cells += [f"{age.most_ratio:g}", f"{_sizes(tests, name):.2f}", f"{_sizes(as_of, name):.2f}"]
        click.echo(f"| {' | '.join(cells)}{'' if is_met else ' MISSED'} |")
        all_met &= is_met

    click.echo("\n| Statement | Table | Source sizes |\n|---|---|---|")
    for charge in night:
        if charge.table.startswith(f"{_DEFAULT.name}_0365"):
            click.echo(f"| {charge.statement} | {charge.table} | {charge.bytes * _SCALE / _SOURCE_BYTES:.2f} |")
    return all_met


def _sizes(charges: list[Any], snapshot: str) -> float:
    """A snapshot's bill, in source sizes. A table of no snapshot, such as the run log, counts for each."""
    own = [charge.bytes * _SCALE for charge in charges if charge.table.startswith(snapshot)]
    shared = [charge.bytes for charge in charges if not charge.table.startswith(tuple(_SNAPSHOTS))]
    if not own:
        raise SystemExit(f"No statement was seen to read {snapshot}.")
    return float(sum(max(billed, _LEAST_BILLED) for billed in own + shared) / _SOURCE_BYTES)


def _measure(scratch: Path) -> Iterator[list[Any]]:
    """The charges for a night's run, for the snapshots' tests, and for reading each as of the night before."""
    # Not at the top, since a child's peak memory counts this process's from before it started.
    from billing import charges
    from project_tools.local.warehouse import Warehouse
    from support.dbt_project import DbtProject

    with Warehouse(scratch / "warehouse", _EVE, is_lax=True) as warehouse:
        project = DbtProject(new_project(scratch / "shop"), warehouse)
        project.query("create schema raw")
        for name, (kind, _) in _SNAPSHOTS.items():
            _define(project, name, kind)
            _fill_source(project, name, first_key=1, changed_key=0)
        project.dbt("snapshot")
        for name, (_, age) in _SNAPSHOTS.items():
            _add_closed_versions(project, name, age.earlier_nights)
            # One key goes, one comes and one changes, so that the run takes every path: 2% of the rows are replaced.
            _fill_source(project, name, first_key=2, changed_key=2)

        project.set_clock(_NIGHT)
        for command in (["snapshot"], ["test", "--select", "test_name:snapshot_is_sound"], ["run"]):
            with charges(warehouse.backend) as found:
                project.dbt(*command, "--threads", "1")
            yield found


def _define(project: Any, name: str, kind: _Kind) -> None:
    config = f"{{{{ config({kind.config}) }}}}" if kind.config else ""
    project.write(
        f"snapshots/{name}.sql", f"{{% snapshot {name} %}} {config} select * from raw.{name}_source {{% endsnapshot %}}"
    )
    if kind is not _STOCK:
        project.write(f"snapshots/{name}.yml", f"snapshots: [{{name: {name}, data_tests: [snapshot_is_sound]}}]")
        call = f"snapshot_as_of('{name}', \"timestamp '{_EVE}'\")"
        project.write(f"models/as_of_{name}.sql", f"{{{{ config(materialized='table') }}}} {{{{ {call} }}}}")


def _fill_source(project: Any, name: str, first_key: int, changed_key: int) -> None:
    project.query(f"""
        create or replace table raw.{name}_source as
        select
            id, {_VALUES},
            if(id in ({changed_key}, {_KEYS + 1}), timestamp '{_NIGHT}', timestamp '{_EVE}') as updated_at
        from unnest(generate_array({first_key}, {first_key + _KEYS - 1})) as id
    """)


def _add_closed_versions(project: Any, name: str, nights: int) -> None:
    """Each earlier night closed the versions of two keys."""
    table = f"shop_local_snapshots.{name}"
    columns = [column for column, _ in project.columns(table)]
    end = "ended_at" if "ended_at" in columns else "dbt_valid_to"
    start = "timestamp_sub(closed_at, interval 1 day)"
    project.query(f"""
        insert into {table}
        select stored.* replace (
            to_hex(md5(cast(unix_micros(closed_at) + id as string))) as dbt_scd_id, closed_at as {end},
            {start} as updated_at, {start} as dbt_updated_at, {start} as dbt_valid_from
        )
        from (select * from {table} where id <= 2) as stored
        cross join unnest(array(
            select timestamp_sub(timestamp '{_NIGHT}', interval night day)
            from unnest(generate_array(1, {nights})) as night
        )) as closed_at
    """)
