"""The dbt-local command."""

import atexit
import gc
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial

import click
import filelock

from project_tools.data_types import DataType
from project_tools.errors import ToolError
from project_tools.local import arguments as dbt_arguments
from project_tools.local.samples import load_samples
from project_tools.local.values import convert
from project_tools.local.warehouse import Warehouse
from project_tools.project.files import Project

_STATE_FOLDER = ".dbt-local"
_INTERRUPTED = 130
_LAX = "Google's SQL analyzer rejected a statement. If you know that BigQuery accepts it, use `dbt-local --lax ...`."


@click.command(
    context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False}, no_args_is_help=True
)
@click.option(
    "--now",
    "now_text",
    metavar="TIME",
    help='Set the warehouse\'s clock, as in "2025-04-01 09:00 JST". With no zone, it is UTC.',
)
@click.option("--lax", is_flag=True, help="Skip Google's analyzer and evaluator, for valid SQL that they reject.")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def _command(now_text: str | None, lax: bool, arguments: tuple[str, ...]) -> None:
    """Run dbt on a local warehouse that is filled from samples/. No cloud account is needed.

    \b
    dbt-local build          run this or any other dbt command, with dbt's own options
    dbt-local exec COMMAND   run any command while the warehouse is up
    dbt-local reset          delete the local data, which otherwise lasts between runs
    """
    project = Project(Project.find().root, dbt_arguments.cli_vars(arguments))
    run = partial(_run_with_warehouse, project=project, now=None if now_text is None else _moment(now_text), is_lax=lax)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    try:
        match arguments:
            case ["reset"]:
                _reset(project)
            case [] | ["exec"] | ["exec", "--"] | ["reset", *_]:
                raise click.UsageError("Give a dbt command. `exec` takes a command, and `reset` takes nothing.")
            case ["exec", "--", *command] | ["exec", *command]:
                sys.exit(run(command))
            case ["docs", "serve", *_]:
                # It only serves files, so builds can go on beside it.
                sys.exit(_run(["dbt", *arguments], _environment(project, "http://127.0.0.1")))
            case _:
                sys.exit(run(["dbt", *dbt_arguments.for_local(arguments, project)]))
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)


def main() -> None:
    # The emulator gives one path both to Python and to DuckDB, which agree on a Japanese one only in UTF-8.
    if sys.getfilesystemencoding() != "utf-8":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # Python's last garbage collection would spend a quarter of a second on the emulator's imports.
    atexit.register(gc.freeze)
    # On Windows, click would expand a dbt selector such as `*` into file names.
    _command(windows_expand_args=False)


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(str(convert(text, DataType("timestamp"))))
    except ValueError:
        moment = None
    # Google's evaluator counts nanoseconds since 1970, in 64 bits.
    if moment is None or not 1970 <= moment.year <= 2261:
        raise ToolError(f'--now {text!r} is not a time from 1970 to 2261. Write it as "2025-04-01 09:00 JST".')
    return moment


def _reset(project: Project) -> None:
    with _sole_use(project):
        if (data := project.root / _STATE_FOLDER / "data").exists():
            shutil.rmtree(data)
        click.echo("The local warehouse is empty again.", err=True)


def _run_with_warehouse(command: Sequence[str], project: Project, now: datetime | None, is_lax: bool) -> int:
    with _sole_use(project), Warehouse(project.root / _STATE_FOLDER / "data", now, is_lax=is_lax) as warehouse:
        load_samples(project, warehouse, partial(click.echo, err=True))
        exit_code = _run(command, _environment(project, warehouse.endpoint) | {"DBT_LOCAL_NOW": str(now or "")})
    if doubts := warehouse.backend.doubts:
        reasons = "".join(f"\n  {node}: {reason:.150}" for node, reason in sorted(doubts.items()))
        notice = "The emulator answered for these, and not Google's evaluator. Their values may differ on BigQuery:"
        click.echo(f"\ndbt-local: {notice}{reasons}", err=True)
    for advice in sorted(warehouse.advice or [_LAX] * warehouse.backend.has_invalid) if exit_code else []:
        click.echo(f"\ndbt-local: {advice}", err=True)
    return exit_code


@contextmanager
def _sole_use(project: Project) -> Iterator[None]:
    # Two runs of one snapshot at once would write its rows twice.
    try:
        with filelock.FileLock(project.root / _STATE_FOLDER / "lock").acquire(blocking=False):
            yield
    except filelock.Timeout:
        raise ToolError(
            f"Another dbt-local is running in {project.root}. Wait for it to end, or stop it. "
            "Inside `dbt-local exec`, run plain `dbt`: it already points at the local warehouse."
        ) from None
    except OSError as error:
        raise ToolError(
            f"Cannot use {error.filename}: {error.strerror}. Check its permissions, and the free disk space."
        ) from error


def _environment(project: Project, endpoint: str) -> dict[str, str]:
    bypassed = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]))  # noqa: SIM112
    settings = {"TARGET": "local", "PROJECT_DIR": str(project.root), "PROFILES_DIR": str(project.root)}
    return {
        **os.environ,
        **{f"{prefix}{name}": value for prefix in ("DBT_", "DBT_ENGINE_") for name, value in settings.items()},
        "DBT_LOCAL_ENDPOINT": endpoint,
        # A company proxy cannot reach this machine's loopback address.
        "NO_PROXY": bypassed,
        "no_proxy": bypassed,
        # The project's own dbt comes first, even when its environment is not activated.
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")]),
        "PYTHONUTF8": "1",
    }


def _run(command: Sequence[str], environment: Mapping[str, str]) -> int:
    program = shutil.which(command[0], path=environment["PATH"])
    if program is None:
        raise ToolError(f"There is no command {command[0]!r}. Check its spelling, or run `uv sync`.")
    with subprocess.Popen([program, *command[1:]], env=environment) as process:
        try:
            exit_code = process.wait()
        except KeyboardInterrupt:
            # Ctrl-C reached the command too: give it a moment to stop while the warehouse is still up.
            with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                process.wait(timeout=3)
            process.kill()
            raise
    return exit_code if exit_code >= 0 else 128 - exit_code
