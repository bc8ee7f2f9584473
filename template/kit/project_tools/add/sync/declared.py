"""Brings the entries of a source's tables in line with its dataset."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from project_tools.add.choices import NeedsDecision
from project_tools.add.descriptions import set_meta
from project_tools.add.drafts import CannotEdit
from project_tools.add.export import Table
from project_tools.add.plan import Plan
from project_tools.add.sources import Match, SourceDraft, as_meta
from project_tools.add.sync.changes import Changes, Decision, find_changes
from project_tools.add.sync.properties import follow_names, set_protection
from project_tools.data_types import declared_type
from project_tools.dbt_jinja import as_output
from project_tools.errors import ToolError
from project_tools.project.context import Context
from project_tools.project.entries import meta_of
from project_tools.project.sources import protection_of


def follow_dataset(
    draft: SourceDraft,
    context: Context,
    tables: Mapping[str, Table],
    decisions: Sequence[Decision],
    plan: Plan,
    check: Callable[[str, Changes], None],
) -> dict[str, Changes]:
    """The changes under SOURCE.TABLE, for each table that is now in line. `check` may raise NeedsDecision."""
    matches = {context.text(match.entry["name"]): match for match in draft.matches(tables)}
    for decision in decisions:
        if decision.table not in matches:
            raise ToolError(
                f"{decision}: {draft.name} has no table {decision.table!r}. It has: {', '.join(matches):.300}"
            )
    followed = {}
    for name, match in matches.items():
        label = f"{draft.name}.{name}"
        if match.table is None:
            entry = draft.drafts.place_of(match.path, match.entry)
            plan.skip(label, f"the table was not found. If it is gone, delete {entry} and what reads it.")
            continue
        declared = {
            context.text(column["name"]).strip("`"): declared_type(context.text(column.get("data_type") or ""))
            for key, column in draft.columns(match).items()
            if "." not in key
        }
        try:
            changes = find_changes(name, declared, match.table, [d for d in decisions if d.table == name])
            check(label, changes)
            with draft.drafts.editing(match.path, match.entry):
                lines = [*changes.lines(), *_edit(draft, match, match.table, changes)]
                old_names = {new.lower(): old.lower() for old, new in changes.renamed.items()}
                described = draft.descriptions.follow(match.entry, match.table, old_names)
        except NeedsDecision as reason:
            plan.skip(label, reason)
            continue
        except CannotEdit as error:
            plan.skip(label, error.problem)
            continue
        draft.descriptions.rewrite(described.blocks)
        lines += [f"{column or 'the table'} has a new description" for column in described.changed]
        lines += [
            f"your description of {column or 'the table'} is kept. The source's is now {text!r}"
            for column, text in described.kept.items()
        ]
        plan.report += [f"{label}: {line}." for line in lines]
        if not declared or not all(data_type.kind for data_type in declared.values()):
            # Without types, a team lists only some columns. The others are not new to its models.
            changes.added = []
        followed[label] = changes
    for name in draft.add_tables(tables, plan):
        plan.report.append(f"{draft.name}.{name}: the table is new. It has no staging model, snapshot or sample yet.")
    return followed


def _edit(draft: SourceDraft, match: Match, table: Table, changes: Changes) -> Iterator[str]:
    """Yields a line for each change of protection. None is ever removed, since the history still holds the values."""
    follow_names(match.entry, changes)
    columns = draft.columns(match)
    for name, (_, data_type) in changes.retyped.items():
        columns[name.lower()]["data_type"] = as_output(str(data_type))
    for path, protection in table.protection.items():
        for kind, value in as_meta(protection).items():
            if protection_of(columns.get(path.lower(), {})).get(kind) != value:
                yield f"{path} has new {kind}"
                if path.lower() in columns:
                    set_protection(columns[path.lower()], kind, value)
    policies = as_meta(table.row_access_policies)
    known = meta_of(match.entry).get("row_access_policies") or []
    if policies:
        # An account that may not see the grantees must not erase them.
        by_name = {policy.get("name"): policy for policy in known}
        if (merged := [by_name.get(policy["name"], {}) | policy for policy in policies]) != known:
            set_meta(match.entry, "row_access_policies", merged)
            yield "it has new row access policies"
    draft.fill(match, table)
