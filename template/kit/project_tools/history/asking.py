"""Runs an operation of kit/macros/viewing/, and reads its answer."""

import json
import os
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from project_tools.errors import ToolError

Answer = dict[str, Any]
_MARK = "dbt-history: {"


def ask(root: Path, target: str, macro: str, **arguments: object) -> Answer:
    # Under `dbt-local exec`, the warehouse is already up.
    program = "dbt-local" if target == "local" and not os.environ.get("DBT_LOCAL_ENDPOINT") else "dbt"
    command = [str(Path(sysconfig.get_path("scripts"), program)), "run-operation", macro, "--target", target]
    command += ["--args", json.dumps(arguments, ensure_ascii=False), "--quiet", "--print", "--log-format", "text"]
    # dbt's log would keep the answer, which may hold values. Its run_results.json belongs to the last build.
    command += ["--log-level-file", "none", "--no-write-json"]
    try:
        done = subprocess.run(
            command, cwd=root, env=os.environ | {"PYTHONUTF8": "1"}, capture_output=True, encoding="utf-8"
        )
    except FileNotFoundError:
        raise ToolError(f"{program} is not installed. Run `uv sync`.") from None

    lines = [line for line in done.stdout.split("\n") if line.startswith(_MARK)]
    answer: Answer = json.loads(lines[-1].removeprefix("dbt-history: ")) if lines else {}
    if "refusal" in answer:
        raise ToolError(answer["refusal"])
    if done.returncode or not answer:
        raise ToolError(f"dbt could not read the history on {target}.\n{done.stdout}{done.stderr}".strip())
    return answer
