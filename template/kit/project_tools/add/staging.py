"""Decides which staging models to write, and gives their text."""

import re
from collections.abc import Mapping, Sequence
from itertools import count
from textwrap import indent

from sqlglot.dialects.bigquery import BigQuery

from project_tools.add import loaders
from project_tools.add.choices import NeedsDecision, column_named, usable_types
from project_tools.add.descriptions import Descriptions
from project_tools.add.drafts import Drafts, Entry
from project_tools.add.inherited import inherited
from project_tools.add.links import Links
from project_tools.add.plan import Plan, selected
from project_tools.add.snapshot_files import enabled_config, jinja_call, stem_of, where
from project_tools.data_types import DataType, declared_type
from project_tools.dbt_jinja import as_output, as_string
from project_tools.names import as_typed, file_stem, on_disk
from project_tools.project.columns import ColumnReader
from project_tools.project.configs import ConfigReader, Node
from project_tools.project.files import Project
from project_tools.project.sample_files import SampleFiles
from project_tools.project.sources import SourceTable
from project_tools.yaml_text import dump

# BigQuery's own, and those that only sqlfluff reserves.
_RESERVED = BigQuery.Generator.RESERVED_KEYWORDS | {
    *("aggregate", "clone", "corresponding", "extend", "include", "pivot", "primary", "unpivot")
}


def plan_staging(project: Project, names: Sequence[str]) -> Plan:
    found, plan, drafts = SampleFiles(project), Plan(), Drafts(project)
    links, descriptions = Links(project, found), Descriptions(project, drafts)
    existing = staging_models(project)
    model_of = {label: model.name for label, model in existing.items()}
    taken = {as_typed(path.stem).lower() for path in project.files("model", ".sql")}
    wanted = []
    for label, table in selected(found, names).items():
        if label in existing:
            plan.report.append(f"{label}: already has {model_of[label]}, which is left as it is.")
            continue
        try:
            if not named_columns(usable_types(table.column_types)):
                raise NeedsDecision("it has only a loader's columns. Run `dbt-add source` first.")
        except NeedsDecision as reason:
            plan.skip(label, reason)
            continue
        model_of[label] = f"stg_{stem_of(table, distinct=f'stg_{stem_of(table)}'.lower() in taken)}"
        taken.add(model_of[label].lower())
        wanted.append(table)

    # A parent's column may have another name in a model that the team has edited.
    reader = ColumnReader(project)

    def is_in_staging(parent: SourceTable, column: str) -> bool:
        return (
            bool(reader.has(existing[parent.label], column)) if parent.label in existing else parent.label in model_of
        )

    described = ConfigReader(project, project.context()).described("model", project.files("model", ".yml", ".yaml"))
    for table in wanted:
        name = model_of[table.label]
        folder = project.folders("model")[0] / "staging" / on_disk(file_stem(table.source))
        if (path := folder / on_disk(f"{name}.yml")).exists() or name in described:
            plan.report.append(f"{table.label}: {name}. Its YAML exists, and is left as it is.")
            plan.files[path.with_suffix(".sql")] = _sql(project, table, name)
            continue
        parents = {column: parent for column, parent in links.parents(table).items() if is_in_staging(*parent)}
        key = _key(table, links)
        entry, related = _entry(table, name, key, parents, model_of, descriptions)
        # The YAML is saved first. A run that is cut short then still finds the model to be missing.
        plan.files[path] = dump({"models": [entry]})
        plan.files[path.with_suffix(".sql")] = _sql(project, table, name)
        tested = f"key {', '.join(key)}" if key else "no key is known, so none is tested"
        plan.report.append("; ".join([f"{table.label}: {name}", tested, *related]))
    plan.share(descriptions, drafts)
    return plan


def staging_models(project: Project) -> dict[str, Node]:
    """Each model that is named stg_* and reads one source table alone, under SOURCE.TABLE."""
    paths = [path for path in project.files("model", ".sql") if path.name.lower().startswith("stg_")]
    reader = ConfigReader(project, project.context("prod", environment={}))
    models = reader.models(paths, project.files("model", ".yml", ".yaml") if paths else [])
    if reader.unreadable:
        raise reader.unreadable[0]
    of_one_table = (model for model in models if len({*model.rendering.inputs}) == 1)
    # Of several, the one with the shortest name is the plain one.
    by_length = sorted(of_one_table, key=lambda model: len(model.name), reverse=True)
    return {".".join(model.rendering.inputs[0]): model for model in by_length if len(model.rendering.inputs[0]) == 2}


def named_columns(types: Mapping[str, DataType]) -> list[str]:
    """The columns that a staging model selects. A log of changes means nothing without the loader's."""
    left_out = [] if loaders.is_change_log(types) else loaders.metadata_columns(types)
    return [name for name in types if name not in left_out]


def sql_name(name: str) -> str:
    is_plain = re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name) and name.lower() not in _RESERVED
    return name if is_plain else as_output(f"`{name}`")


def column_entry(name: str) -> Entry:
    return {"name": as_output(name)} if sql_name(name) == name else {"name": as_output(name), "quote": True}


def _sql(project: Project, table: SourceTable, name: str) -> str:
    types = usable_types(table.column_types)
    config = enabled_config(table.setting("enabled"))
    levels = [level for _, level in project.defaults("model", "staging", file_stem(table.source), name)]
    note = ""
    if table.protection or table.row_access_policies:
        note = "-- Keep this a view: a table would not inherit the source's protection.\n"
    if note or any(level.get("materialized", "view") != "view" for level in levels):
        config["materialized"] = "view"
    head = f"{note}{jinja_call('config', **config)}\n\n" if config else ""
    # BigQuery would take a column that is named like its table for the whole row.
    cte = next(n for n in ("source" + "_rows" * times for times in count()) if not column_named(n, types))
    conditions = where(table, [] if loaders.is_change_log(types) else loaders.soft_deletes(types))
    source = jinja_call("source", table.source, table.name)
    rows = f"select * from {source}{conditions}" if len(source) <= 90 else f"select *\nfrom {source}{conditions}"
    columns = list(map(sql_name, named_columns(types)))
    listed = f"select {columns[0]}" if len(columns) == 1 else "select\n" + indent(",\n".join(columns), "    ")
    renamed = indent(f"{listed}\nfrom {cte}", "    ")
    return f"{head}with {cte} as (\n{indent(rows, '    ')}\n),\n\nrenamed as (\n{renamed}\n)\n\nselect * from renamed\n"


def _key(table: SourceTable, links: Links) -> list[str]:
    types, keys = usable_types(table.column_types), links.rules(table).keys
    if loaders.is_change_log(types) or not keys:
        return []
    # A snapshot's key, or `id`, comes after the columns that are only tested to be unique.
    key = [column_named(name, named_columns(types)) for name in keys[-1]]
    return list(filter(None, key)) if all(key) else []


def _entry(
    table: SourceTable,
    name: str,
    key: Sequence[str],
    parents: Mapping[str, tuple[SourceTable, str]],
    model_of: Mapping[str, str],
    descriptions: Descriptions,
) -> tuple[Entry, list[str]]:
    """The model's YAML, and a remark on each relationship in it."""
    types = usable_types(table.column_types)
    entry: Entry = {"name": name}
    if description := descriptions.shared(table, table.declared):
        entry["description"] = description
    columns = {as_output(column): column_entry(column) for column in named_columns(types)}
    for column in inherited(table, named_columns(types), descriptions):
        columns[column["name"]] = columns.get(column["name"], {}) | column
    for part in key:
        columns[as_output(part)]["data_tests"] = ["unique", "not_null"] if len(key) == 1 else ["not_null"]
    if len(key) > 1:
        whole_key = f"to_json_string(struct({', '.join(map(sql_name, key))}))"
        entry["data_tests"] = [{"unique": {"name": f"unique_key_{name}", "arguments": {"column_name": whole_key}}}]
    related = []
    for child, (parent, field) in parents.items():
        parent_types = {column: declared_type(text) for column, text in parent.column_types.items()}
        target = column_named(field, named_columns(parent_types))
        if as_output(child) not in columns or not target or parent_types[target].kind != types[child].kind:
            continue
        test: Entry = {"arguments": {"to": f"ref({as_string(model_of[parent.label])})", "field": sql_name(target)}}
        if loaders.soft_deletes(parent_types):
            # A row may outlive a parent that the source has deleted.
            test["config"] = {"severity": "warn"}
        columns[as_output(child)].setdefault("data_tests", []).append({"relationships": test})
        related.append(f"{child} refers to {parent.name}")
    return entry | {"columns": list(columns.values())}, related
