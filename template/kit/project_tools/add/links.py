"""Each source table's keys, and the tables that it refers to."""

from project_tools.add.choices import singulars, usual_key
from project_tools.add.rules import Reference, Rules, read_rules
from project_tools.project.configs import Node
from project_tools.project.files import Project
from project_tools.project.sample_files import SampleFiles
from project_tools.project.snapshots import read_snapshots
from project_tools.project.sources import SourceTable


class Links:
    def __init__(self, project: Project, found: SampleFiles) -> None:
        self._context, self._found = project.context("local"), found
        self._rules: dict[str, Rules] = {}
        self._by_row_name = {
            (filling.table.source, stem.lower() + ending): filling.table
            for filling in found.fillings.values()
            for stem in singulars(filling.table.name)
            for ending in ("_id", "id")
        }
        snapshots, unreadable = read_snapshots(project, "local")
        if unreadable:
            raise unreadable[0]
        self._snapshots: dict[str, list[Node]] = {}
        for snapshot in snapshots:
            for parts in snapshot.rendering.inputs[:1]:
                self._snapshots.setdefault(".".join(parts), []).append(snapshot)

    def rules(self, table: SourceTable) -> Rules:
        if table.label not in self._rules:
            self._rules[table.label] = read_rules(table, self._snapshots.get(table.label, []), self._context)
        return self._rules[table.label]

    def guessed(self, table: SourceTable, name: str) -> Reference | None:
        """What a column such as `customer_id` refers to, by its name in lower case."""
        parent = self._by_row_name.get((table.source, name.rpartition(".")[2]))
        if parent is None or parent is table or not (key := usual_key(parent.name, parent.column_types)):
            return None
        return Reference((parent.source, parent.name), key.lower())

    def parents(self, table: SourceTable) -> dict[str, tuple[SourceTable, str]]:
        """Each column that refers to a source table, with that table and its column in lower case."""
        parents = {}
        for name in table.column_types:
            reference = self.rules(table).references.get(name.lower()) or self.guessed(table, name.lower())
            if reference and (filling := self._found.fillings.get(".".join(reference.parent))):
                parents[name] = filling.table, reference.column
        return parents
