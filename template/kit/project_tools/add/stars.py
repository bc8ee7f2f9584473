"""Follows `select *` through a model, to find which tables give it their columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.scope import Scope, build_scope

from project_tools.project.context import Rendering
from project_tools.project.sql_file import sql_words

Input = tuple[str, ...]


@dataclass
class Columns:
    """`names` are listed by the model. It takes all columns of `starred`, and those of `in_unions` must line up.

    `words` are the tokens of its SQL, as written and as rendered.
    """

    words: list[str]
    names: set[str] = field(default_factory=set)
    starred: set[Input] = field(default_factory=set)
    in_unions: set[Input] = field(default_factory=set)
    has_semicolon: bool = False
    is_followed: bool = True


def columns_of(*branches: Rendering, written: Sequence[str] = ()) -> Columns:
    """The model's own table is the input (). `written` are the tokens of its file.

    Where the SQL cannot be followed, any word may be a column, and any input may be starred.
    """
    found = Columns(list(written))
    for branch in branches:
        inputs = {f"input {number}": parts for number, parts in enumerate(branch.inputs)} | {"this": ()}
        found.words += (rendered := sql_words(branch.sql))
        found.has_semicolon |= ";" in rendered
        if (root := _outermost_select(branch)) is None:
            found.is_followed = False
            found.names |= {word.strip("`") for word in found.words}
            found.starred |= {*branch.inputs}
            found.in_unions |= {*branch.inputs} if {"union", "intersect"} & {*found.words} else set()
            continue
        for item in _selected(root):
            if isinstance(item, str):
                found.names.add(item)
            elif item.name in inputs:
                found.starred.add(inputs[item.name])
        sides = (side for scope in root.traverse() for side in scope.set_operation_scopes)
        tables = (item for side in sides for item in _selected(side) if isinstance(item, exp.Table))
        found.in_unions |= {inputs[table.name] for table in tables if table.name in inputs}
        # An input that is no table here was given to a macro, such as dbt_utils.star.
        texts = [literal.name for literal in root.expression.find_all(exp.Literal)]
        found.starred |= {parts for name, parts in inputs.items() if f"`{name}`" in texts}
    return found


def _outermost_select(branch: Rendering) -> Scope | None:
    try:
        return None if branch.problem else build_scope(sqlglot.parse_one(branch.sql, "bigquery"))
    except sqlglot.errors.SqlglotError:
        return None


def _selected(scope: Scope) -> Iterator[str | exp.Table]:
    """The names that a select gives, and the tables of which it gives every column."""
    if scope.set_operation_scopes:
        yield from _selected(scope.set_operation_scopes[0])
        return
    if isinstance(scope.expression, exp.Subquery):
        yield from (item for inner in [*scope.subquery_scopes, *scope.table_scopes] for item in _selected(inner))
        return
    for column in scope.expression.selects if isinstance(scope.expression, exp.Select) else []:
        if not column.is_star:
            yield column.alias_or_name.lower()
            continue
        star = column.find(exp.Star)
        dropped = {name.name.lower() for name in (star and star.args.get("except_")) or []}
        for alias, (_, source) in scope.selected_sources.items():
            if column.text("table").lower() in ("", alias.lower()):
                items = _selected(source) if isinstance(source, Scope) else iter([source])
                yield from (item for item in items if not isinstance(item, str) or item not in dropped)
