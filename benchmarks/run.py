"""Prints each figure beside its baseline from the same run, and fails if one misses its limit."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import click

import against_duckdb
import dbt_add
import dbt_check
import dbt_local
import dialect
import generating
import history
import nightly_bytes
import watching
from measure import ROOT, Cost, Figure

_BENCHMARKS: dict[str, Callable[[Path], Iterator[Figure]]] = {
    "copy": generating.copying,
    "first": generating.first_run,
    "check": dbt_check.figures,
    "add": dbt_add.figures,
    "duckdb": against_duckdb.figures,
    "memory": watching.memory,
    "watch": watching.among_many_models,
    "scenario": dbt_local.scenario,
    "growth": dbt_local.growth,
    "large": dbt_local.large_sample,
    "history": history.figures,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*_BENCHMARKS, "bytes", "dialect"]))
def main(names: tuple[str, ...]) -> None:
    """Run the named benchmarks, or all of them. It needs Linux, and an otherwise idle machine."""
    timed = [name for name in _BENCHMARKS if name in names or not names]
    if timed:
        click.echo("| What | Cost | Baseline | Its cost | Ratio | Limit |\n|---|---|---|---|---|---|")
    sys.path.append(str(ROOT / "tests"))
    all_met = True
    for name in timed:
        with tempfile.TemporaryDirectory() as scratch:
            for figure in _BENCHMARKS[name](Path(scratch)):
                cells = [figure.name, _shown(figure.cost), figure.baseline_name, "", "", ""]
                if figure.baseline:
                    cells[3:] = [_shown(figure.baseline), f"{figure.ratio:.3g}", f"{figure.most_ratio:g}"]
                elif figure.most_megabytes < float("inf"):
                    cells[-1] = f"{figure.most_megabytes:g} MB"
                click.echo(f"| {' | '.join(cells)}{'' if figure.is_met else ' MISSED'} |")
                all_met &= figure.is_met
    if "bytes" in names or not names:
        with tempfile.TemporaryDirectory() as scratch:
            all_met &= nightly_bytes.report(Path(scratch))
    if "dialect" in names or not names:
        with tempfile.TemporaryDirectory() as scratch:
            click.echo(f"\n{dialect.score(Path(scratch))}")
    sys.exit(0 if all_met else 1)


def _shown(cost: Cost) -> str:
    return f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB"


if __name__ == "__main__":
    main()
