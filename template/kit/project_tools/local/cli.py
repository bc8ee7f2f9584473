"""The dbt-local command. It imports the warehouse late, so that dbt's process can start first."""

import atexit
import gc
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

import click

from project_tools.errors import ToolError
from project_tools.local.runner.process import DbtProcess, environment

if TYPE_CHECKING:
    from project_tools.project.files import Project

_INTERRUPTED = 130
_SELECT = click.option(
    "--select", "-s", "selectors", multiple=True, metavar="SELECTOR", help="Only these nodes, in dbt's syntax."
)
_FORMAT = click.option(
    "--format", "format_name", type=click.Choice(["text", "json"]), default="text", help="How to print."
)


class _Options(NamedTuple):
    now_text: str | None
    is_lax: bool

    @property
    def now(self) -> datetime | None:
        from project_tools.local.arguments import moment

        try:
            return None if self.now_text is None else moment(self.now_text)
        except ValueError as error:
            raise ToolError(f"--now {error}") from error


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
    dbt-local watch          build again whenever you save a file, and show the rows
    dbt-local scenario       play the days in scenarios/, and check the rows
    dbt-local diff           show what your change does to the rows
    dbt-local sql [SQL]      run a query on the local data, or list its tables
    dbt-local serve          keep the warehouse up for a notebook, an editor or plain dbt
    dbt-local exec COMMAND   run any command while the warehouse is up
    dbt-local reset          delete the local data, which otherwise lasts between runs
    """
    options = _Options(now_text, lax)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    try:
        match arguments:
            case ["reset"]:
                from project_tools.local.session import reset

                reset(_project())
            case [] | ["exec"] | ["exec", "--"] | ["reset", *_]:
                raise click.UsageError("Give a dbt command. `exec` takes a command, and `reset` takes nothing.")
            case ["exec", "--", *command] | ["exec", *command]:
                sys.exit(_exec(command, options))
            case ["docs", "serve", *_]:
                # It only serves files, so builds can go on beside it.
                sys.exit(_run(["dbt", *arguments], environment(_project().root)))
            case [name, *rest] if name in OWN_COMMANDS:
                with OWN_COMMANDS[name].make_context(f"dbt-local {name}", rest, obj=options) as context:
                    sys.exit(OWN_COMMANDS[name].invoke(context))
            case _:
                sys.exit(_dbt(arguments, options))
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)


@click.command()
@_SELECT
@click.pass_obj
def _watch(options: _Options, selectors: tuple[str, ...]) -> None:
    """Build, then build again whatever a saved file affects, and show its rows. Ctrl-C ends it."""
    if hang_up := getattr(signal, "SIGHUP", None):
        signal.signal(hang_up, signal.default_int_handler)
    with DbtProcess() as dbt:
        from project_tools.local.watch.loop import watch

        watch(_project().root, dbt, selectors, options.now, options.is_lax)


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--keep", is_flag=True, help="Make the last state of one scenario the local data, to look at.")
@click.pass_obj
def _scenario(options: _Options, names: tuple[str, ...], keep: bool) -> int:
    """Play scenarios/NAME.yml, or all of them. The exit code is 1 if one fails."""
    if options.now:
        raise ToolError("A scenario sets the clock itself, with `now` in each step. Leave out --now.")
    if keep and len(names) != 1:
        raise ToolError("--keep needs the name of one scenario: dbt-local scenario NAME --keep")
    with DbtProcess() as dbt:
        from project_tools.local.scenario.playing import play_all

        return 0 if play_all(_project(), dbt, names, options.is_lax, is_kept=keep) else 1


@click.command()
@click.option("--base", metavar="REF", help="The commit to compare with. By default, where you left the main branch.")
@_SELECT
@_FORMAT
@click.pass_obj
def _diff(options: _Options, base: str | None, selectors: tuple[str, ...], format_name: str) -> int:
    """Show how the working tree's models differ from those of REF, on the same samples and clock."""
    with DbtProcess() as dbt:
        from project_tools.local.diff.building import compare_with_base
        from project_tools.local.diff.report import as_json, as_text, failures_text

        outcome = compare_with_base(_project(), dbt, base, selectors, options.now, options.is_lax)
    for failure in failures_text(outcome) if format_name == "json" else []:
        click.echo(failure, err=True)
    click.echo(as_json(outcome) if format_name == "json" else as_text(outcome))
    return int(bool(outcome.failures))


# SQL may start with a comment, which looks like an option.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("sql", required=False)
@_FORMAT
@click.pass_obj
def _sql(options: _Options, sql: str | None, format_name: str) -> int:
    """Run SQL on the local data, or with no SQL, list the tables. `-` reads the SQL from standard input.

    A name with no dataset means that model, snapshot or seed.
    """
    from project_tools.local.querying import print_answer, read_standard_input

    sql = read_standard_input() if sql == "-" else sql
    return 0 if print_answer(_project(), sql, options.now, options.is_lax, as_json=format_name == "json") else 1


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=9050, show_default=True, help="0 takes any free port.")
@click.pass_obj
def _serve(options: _Options, port: int) -> None:
    """Keep the warehouse up on 127.0.0.1, and print how to connect. Ctrl-C ends it."""
    from project_tools.local.serving import serve

    serve(_project(), options.now, options.is_lax, port)


OWN_COMMANDS: dict[str, click.Command] = {
    "watch": _watch,
    "scenario": _scenario,
    "diff": _diff,
    "sql": _sql,
    "serve": _serve,
}


def main() -> None:
    # The emulator gives one path both to Python and to DuckDB, which agree on a Japanese one only in UTF-8.
    if sys.getfilesystemencoding() != "utf-8":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # On Windows, a pipe would get the locale's encoding, which may not hold the rows.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors=stream.errors)  # type: ignore[union-attr]
    # For its first parameter, DuckDB would import pandas if it could. That takes seconds in a new environment.
    sys.modules.setdefault("pandas", None)  # type: ignore[arg-type]
    # Python's last garbage collection would spend a quarter of a second on the emulator's imports.
    atexit.register(gc.freeze)
    # On Windows, click would expand a dbt selector such as `*` into file names.
    _command(windows_expand_args=False)


def _project(arguments: Sequence[str] = ()) -> "Project":
    from project_tools.local.arguments import cli_vars
    from project_tools.project.files import Project
    from project_tools.project.generated_files import warnings_about_ignored_files

    project = Project(Project.find().root, cli_vars(arguments))
    for warning in warnings_about_ignored_files(project):
        click.echo(f"dbt-local: {warning}", err=True)
    return project


def _dbt(arguments: Sequence[str], options: _Options) -> int:
    with DbtProcess() as dbt:
        from project_tools.local.arguments import for_local
        from project_tools.local.macro_tests import MacroTests
        from project_tools.local.session import data_folder, filled_warehouse, say_notices

        project, now = _project(arguments), options.now
        macro_tests = MacroTests(project.root, data_folder(project)) if list(arguments) == ["build"] else None
        arguments = for_local(arguments, project, macro_tests.skipped() if macro_tests else [])
        with filled_warehouse(project, now, options.is_lax) as warehouse:
            dbt.aim(project.root, warehouse.endpoint, now)
            exit_code, used = dbt.command(arguments)
            if macro_tests and not exit_code:
                macro_tests.note_green_build(used)
            say_notices(warehouse, used, has_failed=bool(exit_code))
    return exit_code


def _exec(command: Sequence[str], options: _Options) -> int:
    from project_tools.local.serving import Server

    project, now = _project(command), options.now
    with Server(project, now, options.is_lax) as server:
        exit_code = _run(command, environment(project.root, server.endpoint, now), server.tend)
        server.say_notices(has_failed=bool(exit_code))
    return exit_code


def _run(command: Sequence[str], variables: Mapping[str, str], meanwhile: Callable[[], None] | None = None) -> int:
    program = shutil.which(command[0], path=variables["PATH"])
    if program is None:
        raise ToolError(f"There is no command {command[0]!r}. Check its spelling, or run `uv sync`.")
    try:
        process = subprocess.Popen([program, *command[1:]], env={**os.environ, **variables})
    except OSError as error:
        raise ToolError(
            f"{command[0]} cannot be started: {error.strerror}. A script needs a first line that names an installed "
            f"program, such as #!/bin/sh. Or name the program yourself: dbt-local exec sh {command[0]}"
        ) from error
    with process:
        try:
            while meanwhile and process.poll() is None:
                meanwhile()
            exit_code = process.wait()
        except KeyboardInterrupt:
            # Ctrl-C reached the command too: give it a moment to stop while the warehouse is still up.
            with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                process.wait(timeout=3)
            process.kill()
            raise
    return exit_code if exit_code >= 0 else 128 - exit_code
