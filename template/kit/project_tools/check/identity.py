"""What a snapshot's stored history depends on, and which changes to that are breaks."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from project_tools.project.configs import Node
from project_tools.project.context import shown
from project_tools.project.entries import as_list, section
from project_tools.project.snapshots import is_guarded

UNANSWERED_PROJECT = "my-gcp-project"
_RESTARTS, _MISREAD = "history would restart in a new table", "stored rows would be misread"


class Aspect(NamedTuple):
    settings: tuple[str, ...]
    effect: str


ASPECTS = {
    "project": Aspect(("target_database", "database", "profile_database"), _RESTARTS),
    "dataset": Aspect(("target_schema", "schema", "profile_schema"), _RESTARTS),
    "table": Aspect(("alias",), _RESTARTS),
    **{
        key: Aspect((key,), _MISREAD)
        for key in ("unique_key", "strategy", "hard_deletes", "dbt_valid_to_current", "snapshot_meta_column_names")
    },
    "updated_at": Aspect(("updated_at",), "changes would be dated against another column's stored times"),
    "guard": Aspect(("pre_hook", "meta.stock_snapshot"), "nothing would protect its history"),
    **{
        key: Aspect((key,), "BigQuery would delete its history")
        for key in ("hours_to_expiration", "partition_expiration_days")
    },
    "input": Aspect((), "another table's rows would be recorded as changes to this one"),
}


def identity(snapshot: Node, place: Sequence[str], inputs: Iterable[str]) -> dict[str, str]:
    def text(key: str) -> str:
        return "" if snapshot.value(key) is None else shown(snapshot.value(key))

    def column(name: object) -> str:
        return re.sub(r"[`\s]", "", shown(name)).lower()

    renamed = section(snapshot.value("snapshot_meta_column_names")).items()
    return {
        **{aspect: text(aspect) for aspect in ASPECTS},
        **dict(zip(("project", "dataset", "table"), map(shown, place), strict=True)),
        "unique_key": ", ".join(sorted(map(column, as_list(snapshot.value("unique_key"))))),
        "updated_at": column(text("updated_at")),
        "snapshot_meta_column_names": ", ".join(
            sorted(f"{k}: {new}".lower() for k, new in renamed if new not in (None, k))
        ),
        "guard": "on" if is_guarded(snapshot) else "off",
        "input": ", ".join(sorted(map(shown, inputs))),
    }


def is_break(aspect: str, was: str, now: str) -> bool:
    if aspect == "hard_deletes":
        return (was == "new_record") != (now == "new_record")
    if aspect == "input":
        # A table may be joined in, and the real project may be named at last.
        patterns = (re.escape(name).replace(re.escape(UNANSWERED_PROJECT), ".+") for name in was.split(", ") if name)
        return not all(any(re.fullmatch(pattern, name) for name in now.split(", ")) for pattern in patterns)
    if "expiration" in aspect:
        return now != was and now != "" and not (was.isdigit() and now.isdigit() and int(now) > int(was))
    # A null end still means open once dbt_valid_to_current is set.
    return was != now and (aspect, was) not in [
        ("dbt_valid_to_current", ""),
        ("guard", "off"),
        ("project", UNANSWERED_PROJECT),
    ]
