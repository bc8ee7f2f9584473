"""Tables and progress, as the commands show them."""

import sys
import threading
import time
import unicodedata
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from typing import TypeVar

import click

_Result = TypeVar("_Result")


def table(lines: Sequence[Sequence[str]]) -> str:
    """The cells in columns that line up, also when they hold Japanese."""
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    shown = []
    for line in lines:
        cells = [cell + " " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True)]
        shown.append(f"| {' | '.join(cells)} |")
    return "\n".join(shown)


def listed(names: Sequence[str]) -> str:
    """The first few names, as in `a, b, c and 2 more`."""
    first, rest = ", ".join(names[:3]), names[3:]
    return f"{first} and {len(rest)} more" if rest else first


def with_progress(label: str, work: Callable[[], _Result]) -> _Result:
    """Does slow work behind one line on standard error, which counts the seconds."""
    outcome, started = Future[_Result](), time.monotonic()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    # A daemon, so that Ctrl-C need not wait for it.
    threading.Thread(target=run, daemon=True).start()
    click.echo(f"{label} ...", nl=False, err=True)
    is_terminal, ending = sys.stderr.isatty(), "failed"
    try:
        while not wait([outcome], timeout=1 if is_terminal else 5).done:
            tick = f"\r{label} ... {time.monotonic() - started:.0f} s" if is_terminal else "."
            click.echo(tick, nl=False, err=True)
        result = outcome.result()
        ending = "done"
        return result
    finally:
        start_of_line = f"\r{label} ..." if is_terminal else ""
        click.echo(f"{start_of_line} {ending} ({time.monotonic() - started:.0f} s)", err=True)


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
