"""The descriptions and protection that a model or a snapshot takes from its source table."""

from collections.abc import Collection

from project_tools.add.descriptions import Descriptions
from project_tools.add.drafts import Entry
from project_tools.project.entries import named, section
from project_tools.project.sources import SourceTable, protection_of


def inherited(table: SourceTable, names: Collection[str], descriptions: Descriptions) -> list[Entry]:
    """An entry for each of these columns, and each field in them, that has something to pass on.

    The protection is in `meta`, as a record. BigQuery protects a view through the table that it reads.
    """
    wanted, entries = {name.lower() for name in names}, []
    for column in named(table.declared, "columns", table.path):
        if str(column["name"]).split(".")[0].lower() not in wanted:
            continue
        entry: Entry = {}
        if description := descriptions.shared(table, column):
            entry["description"] = description
        if protection := protection_of(column):
            entry["config"] = {"meta": protection}
        if entry:
            entries.append({"name": str(column["name"]), **entry})
    return entries


def with_real_tags(entry: Entry) -> Entry:
    """The entry for a snapshot. dbt sets `policy_tags`, and the guard reads the other kinds from `meta`."""
    meta = dict(section(entry, "config", "meta"))
    result = {key: value for key, value in entry.items() if key != "config"}
    if "policy_tags" in meta:
        result["policy_tags"] = meta.pop("policy_tags")
    return result | {"config": {"meta": meta}} if meta else result
