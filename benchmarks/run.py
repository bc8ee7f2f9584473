"""Prints each figure beside its baseline from the same run, and fails if one misses its limit."""

import sys
import tempfile
from pathlib import Path

import click

import dbt_add
import dbt_check
import dbt_local
import generating
from measure import Cost

_BENCHMARKS = {
    "copy": generating.figures,
    "check": dbt_check.figures,
    "add": dbt_add.figures,
    "local": dbt_local.figures,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(_BENCHMARKS)))
def main(names: tuple[str, ...]) -> None:
    """Run the named benchmarks, or all of them. It needs Linux, and an otherwise idle machine."""
    click.echo("| What | Cost | Baseline | Its cost | Ratio | Limit |\n|---|---|---|---|---|---|")
    all_met = True
    for name in names or _BENCHMARKS:
        with tempfile.TemporaryDirectory() as scratch:
            for figure in _BENCHMARKS[name](Path(scratch)):
                limit = f"{figure.most_ratio:g}" + ("" if figure.is_met else " MISSED")
                cells = [figure.name, _shown(figure.cost), figure.baseline_name, _shown(figure.baseline)]
                click.echo(f"| {' | '.join(cells)} | {figure.ratio:.3g} | {limit} |")
                all_met &= figure.is_met
    sys.exit(0 if all_met else 1)


def _shown(cost: Cost) -> str:
    return f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB"


if __name__ == "__main__":
    main()
