"""The text of a table's snapshot, its two views, and their descriptions and test."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from project_tools.add.choices import Choice
from project_tools.add.descriptions import Descriptions
from project_tools.add.inherited import inherited, with_real_tags
from project_tools.dbt_jinja import as_output, as_string
from project_tools.names import file_stem, on_disk
from project_tools.project.entries import section
from project_tools.project.files import Project
from project_tools.project.snapshots import GUARD, hooks_call
from project_tools.project.sources import SourceTable
from project_tools.yaml_text import dump

VIEW_COLUMNS = {
    "history": ("version_number", "valid_from", "valid_to", "is_current", "deleted_at"),
    "latest": ("deleted_at",),
}
HIDDEN_PARTITION_COLUMNS = ("_PARTITIONTIME", "_PARTITIONDATE")
_RESERVED_BY_DBT = re.compile(
    r"dbt_(scd_id|updated_at|valid_from|valid_to|is_deleted|change_type|unique_key(_\d+)?|version_number|next_from"
    r"|deleted_time|moved_to|nested_hash|(first_)?recorded_at)",
    re.IGNORECASE,
)
_LEGACY_SETTINGS = ("target_schema", "target_database", "invalidate_hard_deletes")
_LONGEST_STEM = 60
_KEEP_EVERY_ROW = "Keep every row: one that is filtered out is recorded as deleted."


class _Jinja(str):
    """An expression, to be written without quotes."""


def stem_of(table: SourceTable, *, distinct: bool = False) -> str:
    """What the names of a table's snapshot and views start with. A hash sets apart two tables of like names."""
    stem = file_stem(f"{table.source}__{table.name}")
    if distinct or len(stem) > _LONGEST_STEM:
        return f"{stem[: _LONGEST_STEM - 9]}_{_hash(f'{table.source}.{table.name}')}"
    return stem


def snapshot_name(stem: str) -> str:
    """dbt takes only ASCII as a block's name. An alias gives the table its real one."""
    name = stem if stem.isascii() else re.sub("[^A-Za-z0-9_]", "", stem) + _hash(stem)
    return re.sub(r"^(?=\d)", "_", f"{name}_snapshot")


def kept_protection(table: SourceTable, choice: Choice) -> dict[str, dict[str, Any]]:
    return {path: found for path, found in table.protection.items() if path.split(".")[0] not in choice.excluded}


def snapshot_files(
    project: Project, table: SourceTable, choice: Choice, stem: str, descriptions: Descriptions
) -> dict[Path, str]:
    folder, table_name = file_stem(table.source), f"{stem}_snapshot"
    name = snapshot_name(stem)
    defaults = {k: v for _, level in project.defaults("snapshot", folder, table_name, name) for k, v in level.items()}
    enabled = enabled_config(table.setting("enabled"))
    config = enabled | ({"alias": table_name} if name != table_name else {}) | _config(project, table, choice, defaults)
    select = _select(table, choice) + where(table, choice.deleted_when, _KEEP_EVERY_ROW)
    body = re.sub("(?m)^(?=.)", "    ", f"{jinja_call('config', **config)}\n\n{select}")
    entry: dict[str, Any] = {"name": name, "description": _doc("snapshot_table"), "data_tests": ["snapshot_is_sound"]}
    stored = [name for name in table.column_types if name not in choice.excluded]
    described = [column | {"name": stored_name(column["name"])} for column in inherited(table, stored, descriptions)]
    if described:
        entry["columns"] = list(map(with_real_tags, described))
    # dbt sets a column's tags together with its description.
    if kept_protection(table, choice) and not section(defaults, "persist_docs").get("columns"):
        entry["config"] = {"persist_docs": {"columns": True}}
    snapshots = project.folders("snapshot")[0] / on_disk(folder)
    models = project.folders("model")[0] / "history" / on_disk(folder)
    files = {snapshots / on_disk(f"{table_name}.yml"): dump({"snapshots": [entry]})}

    taken = {column.lower() for column in table.column_types}
    prefixes = ("snapshot_" * times for times in count())
    prefix = next(p for p in prefixes if taken.isdisjoint(p + column for column in VIEW_COLUMNS["history"]))
    views = []
    for view, added in VIEW_COLUMNS.items():
        call = jinja_call(f"snapshot_{view}", name, **({"prefix": prefix} if prefix else {}))
        if enabled:
            call = f"{jinja_call('config', **enabled)}\n\n{call}"
        files[models / on_disk(f"{stem}_{view}.sql")] = f"{call}\n"
        columns = [{"name": prefix + column, "description": _doc(f"history_{column}")} for column in added]
        views.append({"name": f"{stem}_{view}", "description": _doc(f"{view}_view"), "columns": [*described, *columns]})
    files[models / on_disk(f"{stem}.yml")] = dump({"models": views})
    # The snapshot is saved last, so that the next run finishes one that was cut short.
    files[snapshots / on_disk(f"{table_name}.sql")] = f"{{% snapshot {name} %}}\n\n{body}\n\n{{% endsnapshot %}}\n"
    return files


def _config(project: Project, table: SourceTable, choice: Choice, defaults: Mapping[str, Any]) -> dict[str, Any]:
    key = [_config_name(name) for name in choice.key]
    wanted: dict[str, Any] = {
        "strategy": choice.strategy,
        "unique_key": key if len(key) > 1 else key[0],
        "updated_at": _config_name(choice.updated_at) if choice.updated_at else "",
    }
    if choice.strategy == "check":
        wanted["check_cols"] = "all"
    config = {name: value for name, value in wanted.items() if value != (defaults.get(name) or "")}

    # An adopted project may have no defaults on this folder, or those of an older dbt.
    config |= {name: None for name in _LEGACY_SETTINGS if defaults.get(name) is not None}
    if not {"schema", "dataset"} & defaults.keys():
        config["schema"] = "snapshots"
    if "hard_deletes" not in defaults or (choice.deleted_when and defaults["hard_deletes"] == "ignore"):
        config["hard_deletes"] = "invalidate"
    if not hooks_call(project, defaults.get("pre-hook") or defaults.get("pre_hook"), GUARD):
        config["pre_hook"] = "{{ snapshot_guard() }}"
    meta: dict[str, Any] = {"stock_snapshot": False} if section(defaults, "meta").get("stock_snapshot") else {}
    meta |= {"recorded_at": section(defaults, "meta").get("recorded_at", True)}
    meta |= {"ignore_columns": choice.ignored} if choice.ignored else {}
    return config | {"tags": table.source, "meta": meta}


def _select(table: SourceTable, choice: Choice) -> str:
    stored = (name for name in table.column_types if name not in choice.excluded)
    renamed = {name: _sql_name(name) for name in stored if stored_name(name) != name}
    replaced = ""
    if choice.updated_at and choice.zone:
        converted = f"timestamp({_sql_name(choice.updated_at)}, '{choice.zone}')"
        if choice.updated_at in renamed:
            renamed[choice.updated_at] = converted
        else:
            replaced = f" replace ({converted} as {_sql_name(choice.updated_at)})"
    left_out = list(map(_sql_name, [*choice.excluded, *renamed]))
    star = "*"
    if len(", ".join(left_out)) >= 60:
        star += " except (\n        " + ",\n        ".join(left_out) + "\n    )"
    elif left_out:
        star += f" except ({', '.join(left_out)})"
    items = [star + replaced, *(f"{value} as {stored_name(name)}" for name, value in renamed.items())]
    source = jinja_call("source", table.source, table.name)
    if len(items) > 1 or "\n" in star:
        return "select\n    " + ",\n    ".join(items) + f"\nfrom {source}"
    if items == ["*"] and len(source) <= 90:
        return f"select * from {source}"
    return f"select {items[0]}\nfrom {source}"


def where(table: SourceTable, deleted_when: Sequence[str], advice: str = "") -> str:
    """The clause that leaves out deleted rows, and passes a required partition filter."""
    conditions = [f"({as_output(text)}) is not true" for text in deleted_when]
    note = ""
    if column := table.partition_filter:
        note = f"\n-- The table needs a partition filter. {advice}".rstrip()
        is_hidden, always = column.upper() in HIDDEN_PARTITION_COLUMNS, every_partition(column)
        # A sample has no such column.
        conditions.append(f"{{{{ 'true' if target.name == 'local' else '{always}' }}}}" if is_hidden else always)
    if len(conditions) > 1:
        return f"{note}\nwhere\n    " + "\n    and ".join(conditions)
    return f"{note}\nwhere {conditions[0]}" if conditions else ""


def every_partition(column: str) -> str:
    """A filter on the partition column that keeps every row."""
    name = column.lower() if column.upper() in HIDDEN_PARTITION_COLUMNS else _sql_name(column)
    return f"({name} is null or {name} is not null)"


def enabled_config(setting: object) -> dict[str, Any]:
    """A snapshot of a source that is enabled on some targets must follow it."""
    if expression := re.fullmatch(r"\s*\{\{\s*([^{}]*?)\s*\}\}\s*", str(setting)):
        return {"enabled": _Jinja(expression[1])}
    return {"enabled": False} if setting is False else {}


def jinja_call(macro: str, *values: Any, **keywords: Any) -> str:
    def written(value: Any) -> str:
        if isinstance(value, list):
            items = list(map(written, value))
            is_long = len(", ".join(items)) > 80
            return "[\n        " + ",\n        ".join(items) + "\n    ]" if is_long else f"[{', '.join(items)}]"
        if isinstance(value, dict):
            pairs = [f"{written(key)}: {written(inner)}" for key, inner in value.items()]
            is_long = len(line := ", ".join(pairs)) > 80 or "\n" in line
            return "{\n        " + ",\n        ".join(pairs) + "\n    }" if is_long else f"{{{line}}}"
        if isinstance(value, str):
            return value if isinstance(value, _Jinja) else as_string(value)
        return str(value).lower()

    arguments = [*map(written, values), *(f"{name}={written(value)}" for name, value in keywords.items())]
    line = f"{{{{ {macro}({', '.join(arguments)}) }}}}"
    if len(keywords) <= 2 and len(line) <= 105 and "\n" not in line:
        return line
    return f"{{{{ {macro}(\n    " + ",\n    ".join(arguments) + "\n) }}"


def stored_name(name: str) -> str:
    return f"source_{name}" if _RESERVED_BY_DBT.fullmatch(name) else name


def _config_name(name: str) -> str:
    """The guard quotes a plain name itself, and takes anything else for an expression."""
    return stored_name(name) if re.fullmatch(r"(?!\d+$)\w+", name) else f"`{name}`"


def _sql_name(name: str) -> str:
    # Of BigQuery's reserved words, none that could name a column has an underscore.
    if re.fullmatch("[A-Za-z][A-Za-z0-9]*_[A-Za-z0-9_]*", name):
        return name
    return as_output("`" + re.sub(r"[`\\]", r"\\\g<0>", name) + "`")


def _doc(block: str) -> str:
    return f'{{{{ doc("{block}") }}}}'


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
