"""The rules about a snapshot's meta.person, which tells snapshot_forget_person where to erase."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from project_tools.check.findings import Finding, line_of
from project_tools.project.configs import Node
from project_tools.project.entries import as_list, section
from project_tools.project.files import Project
from project_tools.project.sources import protection_of

if TYPE_CHECKING:
    from project_tools.project.columns import ColumnReader

_FORM = "Write it as {kind: customer, id: customer_id, columns: [name, email]}, or a list of these."


def check_people(project: Project, snapshots: Sequence[Node]) -> Iterator[Finding]:
    for snapshot in snapshots:
        tagged = {str(column["name"]): found for column in snapshot.columns if (found := protection_of(column))}
        if tagged and not _people(snapshot) and snapshot.described_in:
            message = (
                f"{snapshot.name} protects {', '.join(tagged)}, but has no meta.person, so "
                "snapshot_forget_person leaves it out. Add one, or if it holds nobody's data, "
                "the comment `dbt-check: allow no-person`."
            )
            first_key = next(key for protection in tagged.values() for key in protection)
            line = line_of(project.text(snapshot.described_in), snapshot.name, first_key)
            yield Finding(snapshot.described_in, line, "no-person", message, is_advice=True)
    if personal := list(filter(_people, snapshots)):
        from project_tools.project.columns import ColumnReader  # sqlglot is slow to import.

        reader = ColumnReader(project)
        for snapshot in personal:
            _, path, words, _ = snapshot.settings["meta.person"]
            line = line_of(project.text(path), *words)
            for message, is_advice in _faults(snapshot, reader):
                rule = "not-checked" if is_advice else "bad-person"
                yield Finding(path, line, rule, f"The person of {snapshot.name} {message}", is_advice)


def _people(snapshot: Node) -> list[Any]:
    return as_list(section(snapshot.value("meta")).get("person"))


def _faults(snapshot: Node, reader: "ColumnReader") -> Iterator[tuple[str, bool]]:
    """Each fault, and whether it is only a doubt."""
    keys = {_plain(key) for key in as_list(snapshot.value("unique_key"))}
    described = {_plain(column["name"]) for column in snapshot.columns}
    for person in _people(snapshot):
        columns = as_list(section(person).get("columns"))
        names: list[Any] = [section(person).get("id"), *columns]
        is_named = all(isinstance(text, str) and text for text in [section(person).get("kind"), *names])
        if not is_named or ("columns" in person and not columns):
            yield f"is {person!r}. {_FORM}", False
        elif unknown := person.keys() - {"kind", "id", "columns", "keep"}:
            yield f"has the unknown key {min(map(str, unknown))!r}. {_FORM}", False
        else:
            for name in (name for name in columns if _plain(name) in keys):
                yield f"lists its key {name}, which cannot be set to null. To erase whole rows, drop `columns`.", False
            found = {name: reader.has(snapshot, _plain(name)) for name in names if _plain(name) not in described}
            fix = "list it under `columns:` in the snapshot's YAML"
            for name in (name for name, has in found.items() if has is False):
                yield f"names {name}, which the snapshot does not have. Correct it, or if it is stored, {fix}.", False
            if unseen := ", ".join(name for name, has in found.items() if has is None):
                yield f"names {unseen}, which the project's files do not show. If each exists, {fix}.", True


def _plain(name: object) -> str:
    return str(name).replace("`", "").strip().lower()
