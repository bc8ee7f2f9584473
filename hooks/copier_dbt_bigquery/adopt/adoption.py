"""The steps of --adopt, in order."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import yaml

from copier_dbt_bigquery.adopt.changes import Changes
from copier_dbt_bigquery.adopt.existing import Existing
from copier_dbt_bigquery.adopt.guarding import guard_snapshots
from copier_dbt_bigquery.adopt.own_audit import make_way_for_dbt_audit
from copier_dbt_bigquery.adopt.profile import add_profile
from copier_dbt_bigquery.adopt.proof import prove
from copier_dbt_bigquery.adopt.python_project import merge_pyproject
from copier_dbt_bigquery.adopt.settings import add_run_hooks, connect_dbt, settle_ignores, spare_from_linting
from copier_dbt_bigquery.adopt.time_zone import set_time_zone, zone_of
from project_tools import git
from project_tools.project.entries import as_list
from project_tools.project.files import Project
from project_tools.project.sources import sources
from project_tools.yaml_text import dump

# The project has its own folders, and its settings are merged with the template's.
_TEAMS_FOLDERS = ("macros/", "models/", "samples/", "scenarios/", "snapshots/", "tests/")
_MERGED = ("dbt_project.yml", "profiles.yml", "pyproject.toml", ".gitignore")
# A folder, the answers that are fixed, and the defaults for the others.
Generate = Callable[[Path, Mapping[str, Any], Mapping[str, Any]], None]


def adopt(existing: Existing, generate: Generate, given: Mapping[str, Any]) -> None:
    """`given` has the answers from the command line."""
    project = existing.project
    fixed = {
        "project_name": str(project.config.get("name")),
        "examples": False,
        "source_dataset": "raw",
        "source_tables": "",
        "separate_tools": True,
    }
    defaults = existing.default_answers()
    defaults.setdefault("time_zone", zone_of(str(given.get("location") or defaults.get("location"))))
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        scratch = Path(folder).resolve()
        generate(scratch / "fresh", fixed | ({"project_folder": existing.folder} if existing.folder else {}), defaults)
        files = (path for path in sorted((scratch / "fresh").rglob("*")) if path.is_file())
        fresh = {path.relative_to(scratch / "fresh").as_posix(): project.text(path) for path in files}
        changes = _plan(existing, fresh)
        stock = guard_snapshots(changes, existing)
        nodes = prove(changes, existing, scratch, stock)
    report = _report(changes)
    changes.write()
    kept = f"All {nodes} of production's nodes keep their relation and config, apart from what is listed below."
    click.secho(f"\nAdopted. {kept}", fg="green", bold=True, err=True)
    click.echo(report, err=True)


def _plan(existing: Existing, fresh: Mapping[str, str]) -> Changes:
    changes, root = Changes(existing.project), existing.project.root
    if git.ask(root, "ls-files", "kit"):
        raise click.ClickException(f"{root / 'kit'} is where the template puts its own files. Rename yours.")
    make_way_for_dbt_audit(changes)
    for name, text in fresh.items():
        if name.startswith(_TEAMS_FOLDERS) or name in _MERGED:
            continue
        if not (root / name).exists() or changes.files.get(root / name, "") is None:
            changes.files[root / name] = text
        elif name.startswith("kit/"):
            raise click.ClickException(f"{root / name} is where the template needs to put a file. Rename yours.")
        elif name not in ("README.md", ".sqlfluffignore"):
            changes.notes.append(f"{name} is yours, so the template's was left out.")
    add_profile(changes, existing, fresh["profiles.yml"])
    connect_dbt(changes)
    set_time_zone(changes, yaml.safe_load(fresh[".copier-answers.yml"]))
    add_run_hooks(changes, as_list(yaml.safe_load(fresh["dbt_project.yml"]).get("on-run-end")))
    merge_pyproject(changes, fresh["pyproject.toml"])
    spare_from_linting(changes, fresh[".sqlfluffignore"].splitlines())
    settle_ignores(changes, fresh[".gitignore"].splitlines())
    if existing.folder:
        _lead_to_pipelines(changes, existing, fresh)
    return changes


def _lead_to_pipelines(changes: Changes, existing: Existing, fresh: Mapping[str, str]) -> None:
    """GitHub and GitLab look only at the root of the repository."""
    wanted = {
        name.replace("workflows/", "workflows/dbt-"): text
        for name, text in fresh.items()
        if name.startswith(".github/workflows/")
    }
    if ".gitlab-ci.yml" in fresh:
        wanted[".gitlab-ci.yml"] = _including(fresh[".gitlab-ci.yml"], existing.folder)
    for name, text in wanted.items():
        if (existing.top / name).exists():
            changes.notes.append(
                f"{existing.top / name} is yours. Add the pipelines in {existing.folder} to it by hand."
            )
        else:
            changes.files[existing.top / name] = text


def _including(pipeline: str, folder: str) -> str:
    """GitLab offers only the inputs of the root's file, so that repeats them and hands them on."""
    *headers, _ = yaml.safe_load_all(pipeline)
    inputs = {name: f"$[[ inputs.{name} ]]" for header in headers for name in header["spec"]["inputs"]}
    include = {"local": f"{folder}/.gitlab-ci.yml"} | ({"inputs": inputs} if inputs else {})
    return "---\n".join(map(dump, [*headers, {"include": [include]}]))


def _report(changes: Changes) -> str:
    project, groups = changes.project, dict[str, dict[str, None]]()
    for path, text in sorted(changes.files.items()):
        parts = Path(os.path.relpath(path, project.root)).parts
        if not path.exists():
            groups.setdefault("Added", {})["/".join(parts[: 1 + parts.count("..")])] = None
        elif text is None or text.encode() != path.read_bytes():
            groups.setdefault("Deleted" if text is None else "Edited", {})["/".join(parts)] = None
    lines = [f"{verb}: {', '.join(names)}" for verb, names in groups.items()]
    if first := next(sources(project), None):
        changes.notes.append(
            "Locally, a source has no rows until it has samples. To make some up from its columns' types:\n"
            f"    uv run dbt-add samples {first[1]['name']}"
        )
    commands = "\n".join(f"    {command}" for command in _next_commands(project))
    ending = f"Nothing is committed. Review it with `git status`, then:\n\n{commands}"
    return "\n\n".join(["\n".join(lines), *(f"- {note}" for note in changes.notes), ending])


def _next_commands(project: Project) -> list[str]:
    commands = [f'cd "{project.root}"']
    if any((project.root / name).exists() for name in ("packages.yml", "dependencies.yml")):
        commands.append("uv run dbt-local deps")
    if project.files("seed", ".csv"):
        commands.append("uv run dbt-local seed")
    return [*commands, "uv run dbt-local build", "uv run dbt-check"]
