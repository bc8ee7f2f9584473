"""The columns that Fivetran, Datastream and Airbyte add to the tables that they load."""

import re
from collections.abc import Mapping

from project_tools.data_types import DataType

_METADATA = re.compile(r"(?i)_fivetran_\w+|datastream_metadata|_airbyte_\w+|_ab_(cdc|source_file)_\w+")
_DELETED_WHEN = {
    "_fivetran_deleted": "_fivetran_deleted",
    # In history mode a key has many rows, and at most one is active.
    "_fivetran_active": "not _fivetran_active",
    "datastream_metadata.is_deleted": "datastream_metadata.is_deleted",
    "_ab_cdc_deleted_at": "_ab_cdc_deleted_at is not null",
}
# Datastream's times are those of the source's changes, and not of the load.
_LOADED_AT = ("_fivetran_synced", "_airbyte_extracted_at")


def loaded_at(types: Mapping[str, DataType]) -> str | None:
    """The column that says when the loader last brought each row."""
    return next((name for name in types if name.lower() in _LOADED_AT and types[name].kind == "timestamp"), None)


def metadata_columns(types: Mapping[str, DataType]) -> list[str]:
    return list(filter(_METADATA.fullmatch, types))


def soft_deletes(types: Mapping[str, DataType]) -> list[str]:
    """The conditions under which the loader keeps a row that its source has deleted."""
    return [condition for path, condition in _DELETED_WHEN.items() if path in _paths(types)]


def is_change_log(types: Mapping[str, DataType]) -> bool:
    return "datastream_metadata.change_type" in _paths(types)


def _paths(types: Mapping[str, DataType]) -> set[str]:
    names = metadata_columns(types)
    return {path.lower() for name in names for path in (name, *(f"{name}.{part}" for part, _ in types[name].parts))}
