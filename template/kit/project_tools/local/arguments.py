"""Turns the arguments of dbt-local into those of dbt."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import yaml

from project_tools.data_types import DataType
from project_tools.errors import ToolError
from project_tools.local.runner.graph import Graph
from project_tools.local.values import convert
from project_tools.project.entries import named
from project_tools.project.files import Project
from project_tools.project.sample_files import BIGQUERY_ONLY

_SELECTING = {"build", "compile", "freshness", "generate", "list", "ls", "run", "seed", "snapshot", "test"}
_CHOOSING = ("--select", "--models", "--model", "--exclude", "-s", "-m")


def for_local(arguments: Sequence[str], project: Project, skipped: Sequence[str] = ()) -> list[str]:
    """`skipped` are selectors to leave out, beside what cannot run locally."""
    target = option(arguments, "--target", "-t")
    if target not in (None, "local"):
        raise ToolError(f"dbt-local runs the local target only. For {target}, use: uv run dbt ... --target {target}")
    if "run-operation" in arguments or _SELECTING.isdisjoint(arguments):
        return list(arguments)
    # dbt warns of an exclusion that matches nothing, so it is added only when the tag is in use.
    if _uses_tag(project):
        skipped = [*skipped, f"tag:{BIGQUERY_ONLY}+"]
    if not skipped:
        return list(arguments)
    # dbt ignores --exclude beside --selector, and a default selector beside --exclude. --select works with both.
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--selector=") else [word])]
    if "--selector" in words[:-1]:
        at = words.index("--selector")
        words[at : at + 2] = ["--select", f"selector:{words[at + 1]}"]
    elif not any(option(words, name) for name in _CHOOSING) and (default := _default_selector(project)):
        words += ["--select", f"selector:{default}"]
    return [*words, "--exclude", *skipped]


def selection(selectors: Sequence[str], project: Project) -> list[str]:
    """dbt's options for these selectors, or for the default one, without what cannot run locally."""
    chosen = [word for selector in selectors for word in ("--select", selector)]
    if not chosen and (default := _default_selector(project)):
        chosen = ["--select", f"selector:{default}"]
    return for_local(["ls", *chosen], project)[1:]


def misspelt(selectors: Sequence[str], graph: Graph) -> list[str]:
    """The selectors that match nothing. dbt reads "a b" as two."""
    return [word for selector in selectors for word in selector.split() if word in graph.unmatched]


def moment(text: str) -> datetime:
    """Raises ValueError, with the form to use."""
    try:
        found = datetime.fromisoformat(str(convert(text, DataType("timestamp"))))
    except ValueError:
        found = None
    # Google's evaluator counts nanoseconds since 1970, in 64 bits.
    if found is None or not 1970 <= found.year <= 2261:
        raise ValueError(f'{text!r} is not a time from 1970 to 2261. Write it as "2025-04-01 09:00 JST".')
    return found


def cli_vars(arguments: Sequence[str]) -> dict[str, Any]:
    """The mapping given as --vars, which may move a source. dbt reports one that is malformed."""
    try:
        given = yaml.safe_load(option(arguments, "--vars") or "")
    except yaml.YAMLError:
        return {}
    return given if isinstance(given, dict) else {}


def option(arguments: Sequence[str], *names: str) -> str | None:
    """The value of an option, spelt `--name value`, `--name=value` or `-nvalue`. The last one wins."""
    value = None
    for word, following in zip(arguments, [*arguments[1:], None], strict=False):
        for name in names:
            joined = f"{name}=" if name.startswith("--") else name
            if word == name:
                value = following
            elif word.startswith(joined):
                value = word.removeprefix(joined)
    return value


def _default_selector(project: Project) -> str | None:
    path = project.root / "selectors.yml"
    selectors = named(project.yaml(path), "selectors", path) if path.exists() else []
    return next((s["name"] for s in selectors if project.context().text(s.get("default")).lower() == "true"), None)


def _uses_tag(project: Project) -> bool:
    kinds = ("model", "snapshot", "seed", "test")
    files = [path for kind in kinds for path in project.files(kind, ".sql", ".py", ".yml", ".yaml")]
    return any(BIGQUERY_ONLY.encode() in path.read_bytes() for path in [project.root / "dbt_project.yml", *files])
