"""Reads what a table's tests and snapshots demand of its rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from project_tools.add.choices import column_named, usual_key
from project_tools.dbt_jinja import parse
from project_tools.project.configs import Node
from project_tools.project.context import Context
from project_tools.project.entries import as_list, named, section
from project_tools.project.sources import SourceTable


class Reference(NamedTuple):
    """`parent` is (source, table), or the (name,) of a model or a seed."""

    parent: tuple[str, ...]
    column: str


@dataclass
class Rules:
    """Columns and nested fields are named in lower case. Each of `keys` has no two rows alike."""

    keys: list[list[str]] = field(default_factory=list)
    required: set[str] = field(default_factory=set)
    accepted: dict[str, list[object]] = field(default_factory=dict)
    references: dict[str, Reference] = field(default_factory=dict)
    unfollowed: list[str] = field(default_factory=list)


def read_rules(table: SourceTable, snapshots: Sequence[Node], context: Context) -> Rules:
    rules, context = Rules(), table.own_context(context)
    for test, column, arguments in _tests(table):
        values, combined = arguments.get("values"), arguments.get("combination_of_columns")
        if test == "unique" and column_named(column, table.column_types):
            rules.keys.append([column])
        elif test == "not_null":
            rules.required.add(column)
        elif test == "accepted_values" and isinstance(values, list) and values:
            rules.accepted[column] = [value for value in context.value(values) if value is not None]
        elif test == "relationships" and (parent := _input(table, str(arguments.get("to")), context)):
            rules.references[column] = Reference(parent, plain(arguments.get("field")))
        elif test.endswith("unique_combination_of_columns") and isinstance(combined, list):
            rules.keys.append(list(map(plain, combined)))
        else:
            rules.unfollowed.append(f"{test} on {column}" if column else test)
    for snapshot in snapshots:
        rules.keys.append(list(map(plain, as_list(snapshot.value("unique_key")))))
        rules.required.add(plain(snapshot.value("updated_at")))
    # A snapshot's key may be an expression, or a column that its select makes.
    rules.keys = [key for key in rules.keys if key and all(column_named(name, table.column_types) for name in key)]
    if (usual := usual_key(table.name, table.column_types)) and not any(usual.lower() in key for key in rules.keys):
        rules.keys.append([usual.lower()])
    rules.required |= {name for key in rules.keys for name in key}
    return rules


def plain(name: object) -> str:
    return str(name or "").replace("`", "").strip().lower()


def _tests(table: SourceTable) -> Iterator[tuple[str, str, Mapping[str, Any]]]:
    """Each test's name, column and arguments, in each of the forms that dbt takes."""
    columns = named(table.declared, "columns", table.path)
    for column, entry in [("", table.declared), *((column["name"], column) for column in columns)]:
        for test in [*as_list(entry.get("data_tests")), *as_list(entry.get("tests"))]:
            if "test_name" in section(test):
                name, given = test["test_name"], test
            else:
                name, given = next(iter(section(test).items()), (test, None))
            arguments = section(given) | section(given, "arguments")
            yield str(name), plain(column or arguments.get("column_name")), arguments


def _input(table: SourceTable, call: str, context: Context) -> tuple[str, ...] | None:
    return next(iter(context.run(parse(table.path, call if "{{" in call else f"{{{{ {call} }}}}").body).inputs), None)
