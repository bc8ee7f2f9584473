"""Gives the project a profiles.yml that can be committed, with the targets that the tools and pipelines need."""

import re
from collections.abc import Mapping
from typing import Any

import click
import yaml

from copier_dbt_bigquery.adopt.changes import Changes
from copier_dbt_bigquery.adopt.existing import Existing
from project_tools import git
from project_tools.project.entries import section
from project_tools.yaml_text import dump, spliced, unshared

_NO_SECRET = re.compile(
    r"type|(execution_|quota_)?project|database|dataset|schema|location|threads|priority|maximum_bytes_billed"
    r"|\w*(_seconds|retries)|impersonate_service_account|gcs_bucket|(dataproc|compute)_region|dataproc_cluster_name"
)
_MAY_BE_SECRET = re.compile(r"(?i)key|secret|token|pass|credential|://")


def without_credentials(profile: Mapping[str, Any]) -> dict[str, Any]:
    """The profile's targets in the cloud, each signing in through gcloud."""
    outputs = {
        name: {"type": "bigquery", "method": "oauth"}
        | {k: v for k, v in output.items() if _NO_SECRET.fullmatch(str(k))}
        for name, output in section(profile, "outputs").items()
        if section(output).get("type") == "bigquery" and name != "local"
    }
    return {"target": profile.get("target", "default"), "outputs": outputs}


def add_profile(changes: Changes, existing: Existing, templates_text: str) -> None:
    project, source = existing.project, existing.profiles_file
    path, name = project.root / "profiles.yml", project.config.get("profile")
    [(templates_name, templates)] = yaml.safe_load(templates_text).items()
    is_tracked = bool(git.ask(project.root, "ls-files", "profiles.yml"))
    if source != path and path.exists():
        raise click.ClickException(f"{path} is in the way of the profile {name!r}. Move it, or add that profile to it.")
    if source is None:
        changes.files[path] = templates_text.replace(f'"{templates_name}":', dump({name: {}}).replace(" {}\n", ""), 1)
        return
    if project.output("local") and "DBT_LOCAL_ENDPOINT" not in str(project.output("local")):
        raise click.ClickException(f"{source} has a target local, a name that the local warehouse needs. Rename it.")

    clean, text = without_credentials(project.profile), project.text(path)
    if source != path or (not is_tracked and _MAY_BE_SECRET.search(text)):
        if source == path:
            changes.files[source := project.root / ".profiles/profiles.yml"] = text
            changes.add_lines(project.root / ".gitignore", "The earlier profile, which may hold keys.", ["/.profiles/"])
        text = "# No secret belongs here: people sign in with gcloud.\n" + dump({name: clean})
        changes.notes.append(
            f"profiles.yml is new. It has your targets without their credentials, and dbt now reads it first. "
            f"Wherever dbt must still sign in as before, set DBT_PROFILES_DIR to the folder of {source}."
        )
    elif project.output(existing.prod_target).get("method") != "oauth" and existing.prod_target == "prod":
        changes.notes.append("The pipelines sign in without a key. Before you connect them, give prod `method: oauth`.")

    new = unshared(old := yaml.safe_load(text.removeprefix("\ufeff")))
    needed = {"prod": clean["outputs"][existing.prod_target]} | {k: templates["outputs"][k] for k in ("ci", "local")}
    outputs = new[name]["outputs"]
    if "ci" in outputs and "DBT_CI_ID" not in str(outputs["ci"]):
        changes.notes.append(f"The pipelines need the target ci to have the dataset {needed['ci']['dataset']}")
    outputs |= {target: settings for target, settings in needed.items() if target not in outputs}
    changes.files[path] = spliced(path, text, old, new) if new != old else text
