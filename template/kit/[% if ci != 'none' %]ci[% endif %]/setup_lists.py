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

    policy_tags: set[str] = set()
    for columns in [node.columns for node in built] + [source.columns for source in manifest.sources.values()]:
        for column in columns.values():
            # dbt-add records a source's tags in `meta`.
            for settings in (column.to_dict(), column.meta, column.config.meta):
                policy_tags.update(settings.get("policy_tags") or [])
    return {"SOURCES": sources - datasets, "DATASETS": datasets, "POLICY_TAGS": policy_tags}


if __name__ == "__main__":
    parsed = dbtRunner().invoke(["parse", "--target", "prod", "--quiet", "--no-write-json"])
    if not isinstance(parsed.result, Manifest):
        sys.exit("dbt could not parse the project for the prod target, so there are no lists.")
    for name, items in setup_lists(parsed.result).items():
        print(f"{name}={shlex.quote(' '.join(sorted(items)))}")
