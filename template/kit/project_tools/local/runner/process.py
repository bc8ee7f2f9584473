"""Starts dbt's process, and talks to it."""

import gc
import json
import multiprocessing
import os
import shutil
import signal
import sys
import sysconfig
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from project_tools.local.runner.graph import DbtFailed, Graph, Node, Result


def environment(root: Path, endpoint: str = "", now: datetime | None = None) -> dict[str, str]:
    """The variables that point dbt at the local warehouse."""
    bypassed = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]))  # noqa: SIM112
    settings = {"TARGET": "local", "PROJECT_DIR": str(root), "PROFILES_DIR": str(root)}
    # The variable is set where the tools have an environment of their own.
    scripts = os.environ.get("KIT_PROJECT_SCRIPTS") or sysconfig.get_path("scripts")
    return {
        **_for_dbt(settings),
        "DBT_LOCAL_ENDPOINT": endpoint or "http://127.0.0.1",
        "DBT_LOCAL_NOW": str(now or ""),
        # A company proxy cannot reach this machine's loopback address.
        "NO_PROXY": bypassed,
        "no_proxy": bypassed,
        # The project's own dbt comes first, even when its environment is not activated.
        "PATH": os.pathsep.join([scripts, os.environ.get("PATH", "")]),
        "PYTHONUTF8": "1",
    }


class DbtProcess:
    """It imports dbt at once, which takes seconds. Call `aim` before anything else."""

    def __init__(self) -> None:
        self._start()

    def __enter__(self) -> "DbtProcess":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def aim(self, root: Path, endpoint: str = "", now: datetime | None = None, **settings: object) -> None:
        """`settings` are dbt's, by the names of their environment variables."""
        self._root, self._variables = root, environment(root, endpoint, now) | _for_dbt(settings)

    def command(self, arguments: Sequence[str]) -> tuple[int, list[Node]]:
        """Run dbt as its own command line would. Gives the exit code, and what passed with all upstream of it."""
        try:
            answer: tuple[int, list[Node]] = self._ask("command", list(arguments), folder=Path.cwd())
        except KeyboardInterrupt:
            # Ctrl-C reached dbt too: give it a moment to stop while the warehouse is still up.
            self._pipe.poll(3)
            raise
        self._pipe.close()
        self._process.join()
        return answer

    def parse(
        self, selection: Sequence[str] = (), vars: Mapping[str, object] | None = None, *, with_code: bool = False
    ) -> Graph:
        """`selection` is dbt's options that choose nodes."""
        graph: Graph = self._ask("parse", _vars_option(vars), list(selection), with_code)
        return graph

    def build(
        self,
        ids: Iterable[str],
        vars: Mapping[str, object] | None = None,
        on_finish: Callable[[str, Result], None] = lambda *_: None,
    ) -> dict[str, Result]:
        """Build exactly these nodes, as the last `parse` read them."""
        results: dict[str, Result] = self._ask("build", _vars_option(vars), set(ids), on_finish=on_finish)
        return results

    def _start(self) -> None:
        os.environ["PYTHONUTF8"] = "1"
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=[theirs], daemon=True)
        self._process.start()
        theirs.close()

    def _ask(self, name: str, *arguments: object, folder: Path | None = None, on_finish: Any = None) -> Any:
        if not self._process.is_alive():
            self._start()
        try:
            self._pipe.send((folder or self._root, self._variables, name, arguments))
            while True:
                # On Windows, Ctrl-C does not end a wait that has no timeout.
                while not self._pipe.poll(0.5):
                    pass
                kind, value = self._pipe.recv()
                if kind != "finished":
                    break
                on_finish(*value)
        except (ConnectionError, EOFError):
            self.stop()
            raise DbtFailed(f"dbt's process ended early, with exit code {self._process.exitcode}.") from None
        if kind == "failed":
            raise DbtFailed(value)
        return value


def writing_to(folder: Path, root: Path) -> dict[str, Any]:
    """Settings that keep dbt's files out of the project. It starts from the project's last parse."""
    folder.mkdir(parents=True)
    if (saved := root / "target" / "partial_parse.msgpack").is_file():
        shutil.copy(saved, folder)
    return {"TARGET_PATH": folder, "LOG_PATH": folder}


def _for_dbt(settings: Mapping[str, object]) -> dict[str, str]:
    return {f"{prefix}{name}": str(value) for prefix in ("DBT_", "DBT_ENGINE_") for name, value in settings.items()}


def _vars_option(vars: Mapping[str, object] | None) -> list[str]:
    return ["--vars", json.dumps(vars, ensure_ascii=False)] if vars else []


def _serve(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    from project_tools.local.runner.speed import import_dbt

    import_dbt()
    from project_tools.local.runner.inside import Dbt

    dbt, home = Dbt(lambda *message: pipe.send(message)), Path.cwd()
    try:
        while True:
            folder, variables, name, arguments = pipe.recv()
            os.environ.update(variables)
            os.chdir(folder)
            try:
                answer = "done", getattr(dbt, name)(*arguments)
            except DbtFailed as failure:
                answer = "failed", failure.message
            os.chdir(home)  # Windows cannot delete a folder that a process is in.
            pipe.send(answer)
            if name == "build":
                gc.collect()
    except (ConnectionError, EOFError):
        sys.exit()  # dbt-local has ended.
