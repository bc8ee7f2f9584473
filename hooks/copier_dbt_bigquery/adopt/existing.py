"""Finds the team's project and profile, and the answers that they imply."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from dotenv import load_dotenv

from project_tools import git
from project_tools.project.entries import section
from project_tools.project.files import Project


@dataclass(frozen=True)
class Existing:
    """`top` is the root of the git repository. `project` reads `profiles_file` as its own, wherever that is."""

    project: Project
    top: Path
    profiles_file: Path | None
    prod_target: str

    @property
    def folder(self) -> str:
        """Where the project is in its repository. At the root, this is empty."""
        return "/".join(self.project.root.relative_to(self.top).parts)

    def default_answers(self) -> dict[str, Any]:
        project = self.project
        prod = self._target(self.prod_target)
        dev = self._target("dev") or self._target(project.context().text(project.profile.get("target"))) or prod
        is_gitlab = (self.top / ".gitlab-ci.yml").exists() or "gitlab" in git.ask(
            self.top, "remote", "get-url", "origin"
        )
        found = {
            "gcp_project": dev.get("project"),
            "gcp_project_prod": prod.get("project") if prod.get("project") != dev.get("project") else None,
            "dataset": prod.get("dataset"),
            "location": prod.get("location") or dev.get("location") or ("US" if prod else None),
            "time_zone": project.zone.key if "local_time_zone" in project.vars else None,
            "ci": "gitlab" if is_gitlab else None,
        }
        return {question: answer for question, answer in found.items() if answer}

    def _target(self, name: str) -> dict[str, str]:
        context = self.project.context(name)
        given = {key: context.target[key] for key in ("project", "dataset", "location") if key in context.target}
        is_known = all(str(value).isprintable() for value in given.values())
        return (
            {key: context.text(value) for key, value in given.items()} if is_known or name == self.prod_target else {}
        )


def find_existing(dest: Path, profiles_dir: Path | None, prod_target: str | None, *, may_ask: bool) -> Existing:
    if not dest.is_dir() or not (top := git.ask(dest, "rev-parse", "--show-toplevel")):
        raise click.ClickException(f"{dest} is not in a git repository. Run `git init` there, and commit the project.")
    root = _project_folder(dest)
    if (root / ".copier-answers.yml").exists():
        raise click.ClickException(f"{root} already comes from a Copier template. To update it: uvx copier update")
    if changed := git.ask(root, "status", "--porcelain", "--untracked-files=normal"):
        raise click.ClickException(f"The git tree is not clean. Commit or stash these first:\n{changed}")
    load_dotenv(root / ".env")

    bare = Project(root)
    named = os.environ.get("DBT_ENGINE_PROFILES_DIR") or os.environ.get("DBT_PROFILES_DIR")
    folders = (
        [profiles_dir] if profiles_dir else [root, *([Path(named)] if named else []), Path(top), Path.home() / ".dbt"]
    )
    paths = (folder.resolve() / "profiles.yml" for folder in folders)
    path = next((path for path in paths if path.is_file() and bare.config.get("profile") in bare.yaml(path)), None)
    if path is None:
        if profiles_dir:
            raise click.ClickException(
                f"{profiles_dir} has no profiles.yml with the profile {bare.config.get('profile')!r}."
            )
        return Existing(bare, Path(top).resolve(), None, "prod")
    project = Project(root, overlay={root / "profiles.yml": path.read_bytes()})
    return Existing(project, Path(top).resolve(), path, _production(project, path, prod_target, may_ask))


def _project_folder(dest: Path) -> Path:
    if (dest / "dbt_project.yml").is_file():
        return dest
    names = filter(None, git.ask(dest, "ls-files", "-z", ":(glob)**/dbt_project.yml").split("\0"))
    folders = [(dest / name).parent for name in names]
    outermost = [folder for folder in folders if not any(other in folder.parents for other in folders)]
    if len(outermost) != 1:
        found = f"It holds several: {', '.join(map(str, outermost))}." if outermost else "It holds none."
        raise click.ClickException(f"DEST must be the folder of a dbt_project.yml, and {dest} is not. {found}")
    return outermost[0]


def _production(project: Project, path: Path, given: str | None, may_ask: bool) -> str:
    targets = list(map(str, section(project.profile, "outputs")))
    if given is None and "prod" not in targets and may_ask:
        given = click.prompt("Which target is production?", type=click.Choice(targets), err=True)
    if (name := given or "prod") not in targets:
        raise click.ClickException(
            f"{path} has no target {name!r}. Name the production target with --prod-target: {', '.join(targets)}"
        )
    if name != "prod" and "prod" in targets:
        raise click.ClickException(
            f"{path} has a target prod, which the pipelines would take for production. Rename it."
        )
    if (kind := project.output(name).get("type")) != "bigquery":
        raise click.ClickException(f"{path}: the target {name} has the type {kind!r}. This template is for bigquery.")
    return name
