"""What a snapshot's stored history depends on, as dbt's manifest gives it, and which changes to that are breaks."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from project_tools.project.entries import as_list, section
from project_tools.project.snapshots import GUARD, called_by_hooks

PLACE = ("project", "dataset", "table")
_UNANSWERED_PROJECT = "my-gcp-project"
_RESTARTS = "history would restart in a new table"
_MISREAD = "stored rows would be misread"
_EXPIRES = "BigQuery would delete its history"


class Aspect(NamedTuple):
    """`settings` are those that may have changed it, and `effect` is the harm of a change."""

    settings: tuple[str, ...]
    effect: str


ASPECTS = {
    "project": Aspect(("target_database", "database", "profile_database"), _RESTARTS),
    "dataset": Aspect(("target_schema", "schema", "profile_schema"), _RESTARTS),
    "table": Aspect(("alias",), _RESTARTS),
    "unique_key": Aspect(("unique_key",), _MISREAD),
    "strategy": Aspect(("strategy",), _MISREAD),
    "hard_deletes": Aspect(("hard_deletes",), _MISREAD),
    "dbt_valid_to_current": Aspect(("dbt_valid_to_current",), _MISREAD),
    "snapshot_meta_column_names": Aspect(("snapshot_meta_column_names",), _MISREAD),
    "updated_at": Aspect(("updated_at",), "changes would be dated against another column's stored times"),
    "guard": Aspect(("pre_hook", "meta.stock_snapshot"), "nothing would protect its history"),
    "hours_to_expiration": Aspect(("hours_to_expiration",), _EXPIRES),
    "partition_expiration_days": Aspect(("partition_expiration_days",), _EXPIRES),
    "input": Aspect((), "another table's rows would be recorded as changes to this one"),
}


@dataclass(frozen=True)
class Identity:
    """`path` is the snapshot's file in the project, and is empty for a package's. `aspects` lacks only `input`."""

    name: str
    path: str
    is_enabled: bool
    aspects: dict[str, str]
    inputs: frozenset[str]

    @property
    def place(self) -> tuple[str, ...]:
        return tuple(self.aspects[part] for part in PLACE)

    def with_input(self, more_tables: Iterable[str]) -> dict[str, str]:
        return self.aspects | {"input": ", ".join(sorted({*self.inputs, *more_tables}))}


def identities(manifest: Any) -> list[Identity]:
    """Every snapshot. A disabled one may have a table too, from before it was paused."""
    disabled = [node for nodes in manifest.disabled.values() for node in nodes if node.unique_id not in manifest.nodes]
    snapshots = [node for node in [*manifest.nodes.values(), *disabled] if node.resource_type == "snapshot"]
    return [_identity(manifest, node) for node in sorted(snapshots, key=lambda node: node.name)]


def is_break(aspect: str, was: str, now: str) -> bool:
    if was == now:
        return False
    if aspect == "hard_deletes":
        return "new_record" in (was, now)
    if aspect == "input":
        # Another table may be joined in, but each earlier one must still be read.
        return not all(_is_among(table, now.split(", ")) for table in was.split(", ") if table)
    if "expiration" in aspect:
        is_longer = was.isdigit() and now.isdigit() and int(now) > int(was)
        return now != "" and not is_longer
    if aspect == "dbt_valid_to_current":
        # A null end still means open once this is set.
        return was != ""
    if aspect == "guard":
        return now == "off"
    return (aspect, was) != ("project", _UNANSWERED_PROJECT)


def _is_among(table: str, tables: list[str]) -> bool:
    """The placeholder for the Google Cloud project matches the real one that replaces it."""
    pattern = re.escape(table).replace(re.escape(_UNANSWERED_PROJECT), ".+")
    return any(re.fullmatch(pattern, other) for other in tables)


def _identity(manifest: Any, node: Any) -> Identity:
    config = node.config.to_dict()
    renamed = section(config, "snapshot_meta_column_names").items()
    is_guarded = GUARD in _reached_by_pre_hook(manifest, node) and not section(config, "meta").get("stock_snapshot")
    aspects = {
        aspect: "" if config.get(aspect) is None else str(config[aspect]) for aspect in ASPECTS.keys() - {"input"}
    }
    aspects |= {
        "project": node.database,
        "dataset": node.schema,
        "table": node.alias,
        "unique_key": ", ".join(sorted(map(_column, as_list(config.get("unique_key"))))),
        "updated_at": _column(aspects["updated_at"]),
        "snapshot_meta_column_names": ", ".join(
            sorted(f"{usual}: {name}".lower() for usual, name in renamed if name not in (None, usual))
        ),
        "guard": "on" if is_guarded else "off",
    }
    path = node.original_file_path if node.package_name == manifest.metadata.project_name else ""
    return Identity(node.name, path, node.config.enabled, aspects, frozenset(_inputs(manifest, node)))


def _column(name: object) -> str:
    return re.sub(r"[`\s]", "", str(name)).lower()


def _inputs(manifest: Any, node: Any) -> Iterator[str]:
    """A source is known by its table. A model is known by its name, because dbt builds it anew wherever it moves."""
    yield from (ref.name for ref in node.refs)
    for source in filter(None, map(manifest.sources.get, node.depends_on.nodes)):
        yield f"{source.database}.{source.schema}.{source.identifier}"


def _reached_by_pre_hook(manifest: Any, node: Any) -> set[str]:
    """The names of the macros that it calls, also through other macros."""
    called = called_by_hooks([hook.sql for hook in node.config.pre_hook])
    waiting = [id for id in node.depends_on.macros if manifest.macros[id].name in called]
    reached = set()
    while waiting:
        if (id := waiting.pop()) not in reached:
            reached.add(id)
            waiting += manifest.macros[id].depends_on.macros
    return {manifest.macros[id].name for id in reached}
