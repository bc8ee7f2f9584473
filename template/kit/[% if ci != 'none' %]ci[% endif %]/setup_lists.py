"""Prints the lists that the setup script in docs/ci.md needs. It parses the project, and does not connect.

Usage: uv run python kit/ci/setup_lists.py
"""

import shlex
import sys

from dbt.cli.main import dbtRunner
from dbt.contracts.graph.manifest import Manifest


def setup_lists(manifest: Manifest) -> dict[str, set[str]]:
    built = [node for node in manifest.nodes.values() if node.relation_name]
    datasets = {f"{node.database}:{node.schema}" for node in [*built, *manifest.functions.values()]}
    sources = {f"{source.database}:{source.schema}" for source in manifest.sources.values()}

    lists = {"SOURCES": sources - datasets, "DATASETS": datasets}
    lists |= {"POLICY_TAGS": set(), "GOVERNANCE_TAGS": set(), "DATA_POLICY_PROJECTS": set()}
    for columns in [node.columns for node in built] + [source.columns for source in manifest.sources.values()]:
        for column in columns.values():
            settings = column.meta | column.config.meta | column.to_dict()
            lists["POLICY_TAGS"].update(_as_list(settings.get("policy_tags")))
            lists["DATA_POLICY_PROJECTS"].update(map(_project_of, _as_list(settings.get("data_policies"))))
            for key, value in (settings.get("data_governance_tags") or {}).items():
                lists["GOVERNANCE_TAGS"].add(f"{key}/{value}")
    return lists


def _as_list(names: str | list[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else names or []


def _project_of(data_policy: str) -> str:
    """It is named as acme.region-us.mask in SQL, and as projects/acme/locations/us/dataPolicies/mask in the API."""
    return data_policy.split("/")[1] if data_policy.startswith("projects/") else data_policy.rsplit(".", 2)[0]


if __name__ == "__main__":
    parsed = dbtRunner().invoke(["parse", "--target", "prod", "--quiet", "--no-write-json"])
    if not isinstance(parsed.result, Manifest):
        sys.exit("dbt could not parse the project for the prod target, so there are no lists.")
    for name, items in setup_lists(parsed.result).items():
        print(f"{name}={shlex.quote(' '.join(sorted(items)))}")
