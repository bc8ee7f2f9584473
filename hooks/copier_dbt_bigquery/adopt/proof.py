"""Proves, on two copies of the project, that production's nodes are the same after adoption."""

import json
import shutil
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import click

from copier_dbt_bigquery.adopt.changes import Changes
from copier_dbt_bigquery.adopt.existing import Existing
from copier_dbt_bigquery.adopt.guarding import GUARD_HOOK
from copier_dbt_bigquery.adopt.profile import without_credentials
from copier_dbt_bigquery.steps import StepFailed, run_step
from project_tools import git
from project_tools.project.files import Project
from project_tools.yaml_text import dump

_LISTED = "unique_id original_file_path relation_name config"
_PINS_CONFLICT = """
uv found no versions that suit both your pins and dbt 1.12, which the macros need. Its message above names the package.
Only dbt's own needs count here, because the template's tools get an environment of their own.
Loosen or delete that pin in pyproject.toml or requirements.txt, commit, and run this command again."""


def prove(changes: Changes, existing: Existing, scratch: Path, stock: Collection[str]) -> int:
    """The number of nodes that were compared. The new lock file joins the changes.

    The project's own snapshots may gain the guard, and those named in `stock` the setting that turns it off.
    """
    root = existing.project.root
    before = _copy(existing.project, scratch / "before")
    after = shutil.copytree(before, scratch / "after")
    ours = {path.relative_to(root): text for path, text in changes.files.items() if path.is_relative_to(root)}
    Changes(existing.project, {after / path: text for path, text in ours.items()}).write()
    for folder, project in [
        (before, existing.project if existing.profiles_file else Project(after)),
        (after, Project(after)),
    ]:
        profile = {project.config["profile"]: without_credentials(project.profile)}
        (folder / "profiles.yml").write_text(dump(profile), encoding="utf-8")

    _run("Installing dbt", ["dbt", "--help"], after)
    old = _nodes("Listing production's nodes", before, after, existing.prod_target)
    for target in dict.fromkeys([existing.prod_target, "prod"]):
        new = _nodes(f"Listing them after the change, on the target {target}", after, after, target)
        for id in old.keys() & new.keys():
            if id.startswith(f"snapshot.{existing.project.name}."):
                _take_out_guard(old[id]["config"], new[id]["config"], is_stock=id.rpartition(".")[2] in stock)
        added = {id for id in new.keys() - old.keys() if Path(new[id]["original_file_path"]) in ours}
        if differences := list(_differences(old, {id: node for id, node in new.items() if id not in added})):
            fix = f"The pipelines use the name prod. Make the project treat it as it does {existing.prod_target}."
            lines = [*differences[:10], *([fix] if target != existing.prod_target else [])]
            raise click.ClickException("Nothing was changed, because production would differ:\n  " + "\n  ".join(lines))
    if (after / "uv.lock").exists():
        changes.files[root / "uv.lock"] = (after / "uv.lock").read_text(encoding="utf-8")
    return len(old)


def _take_out_guard(old: Mapping[str, Any], new: dict[str, Any], *, is_stock: bool) -> None:
    new["pre-hook"] = [hook for hook in new["pre-hook"] if hook["sql"] != GUARD_HOOK]
    if is_stock and "stock_snapshot" not in old["meta"]:
        del new["meta"]["stock_snapshot"]


def _copy(project: Project, folder: Path) -> Path:
    for name in [*git.ask(project.root, "ls-files", "-z").split("\0"), ".env"]:
        if (project.root / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(project.root / name, folder / name)
    installed = Project(folder).packages_folder
    if installed == project.packages_folder:  # An absolute path serves the copy too.
        return folder
    if project.packages_folder.is_dir():
        shutil.copytree(project.packages_folder, installed, dirs_exist_ok=True)
    else:
        # A package from a folder needs no download.
        for path in filter(Path.exists, (project.root / "packages.yml", project.root / "dependencies.yml")):
            for number, package in enumerate(project.yaml(path).get("packages") or []):
                if "local" in package:
                    shutil.copytree(project.root / package["local"], installed / f"local_{number}")
    return folder


def _nodes(label: str, folder: Path, python_project: Path, target: str) -> dict[str, Any]:
    places = [word for option in ("--project-dir", "--profiles-dir") for word in (option, str(folder))]
    command = ["dbt", "ls", "--quiet", "--output", "json", "--output-keys", _LISTED, "--target", target, *places]
    lines = _run(label, command, python_project).splitlines()
    return {node["unique_id"]: node for node in (json.loads(line) for line in lines if line.startswith("{"))}


def _run(label: str, command: list[str], folder: Path) -> str:
    try:
        return run_step(label, ["uv", "run", "--no-dev", *command], folder, {"DO_NOT_TRACK": "1"})
    except StepFailed as failure:
        click.echo(failure.output, err=True)
        advice = _PINS_CONFLICT if "No solution found" in failure.output else ""
        raise click.ClickException(f'Nothing was changed, because the step "{label}" {failure}.{advice}') from failure


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    yield from (f"{id} would {'disappear' if id in old else 'appear'}" for id in sorted(old.keys() ^ new.keys()))
    for id in sorted(old.keys() & new.keys()):
        was, now = ({"relation": side[id].get("relation_name"), **side[id].get("config", {})} for side in (old, new))
        yield from (
            f"{id}: {k} {was.get(k)!r} would become {now.get(k)!r}" for k in {**was, **now} if was.get(k) != now.get(k)
        )
