"""What the names in a request's statements stand for."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Self

from project_tools.data_types import DataType
from project_tools.local.warehouse import combining, information_schema
from project_tools.local.warehouse.emulator import Emulator
from project_tools.local.warehouse.errors import NotFound, Rejected, Unsupported
from project_tools.local.warehouse.reference import GoogleSql, Path
from project_tools.local.warehouse.syntax import Node
from project_tools.local.warehouse.tables import SCRATCH, Table, TableId, evaluated_type, function_id
from project_tools.local.warehouse.turns import Turns


@dataclass
class Script:
    """What lasts until a request ends, by lower-case name. A variable is a table with one `value`."""

    variables: dict[str, Table] = field(default_factory=dict)
    tables: dict[str, TableId] = field(default_factory=dict)
    functions: dict[str, Node] = field(default_factory=dict)
    # Gives the table for any other name that has no dataset.
    find_table: Callable[[str], TableId] | None = None


@dataclass
class Transaction:
    """`drafts` gives, for each table that it changes, the scratch table that holds the changes until the commit."""

    is_open: bool = False
    drafts: dict[TableId, TableId] = field(default_factory=dict)


@dataclass
class Scope:
    emulator: Emulator
    google_sql: GoogleSql
    turns: Turns
    now: datetime
    is_lax: bool
    project: str
    dataset: str | None = None
    script: Script = field(default_factory=Script)
    transaction: Transaction = field(default_factory=Transaction)
    # The tables that were read, by what each says of its guessed types.
    guesses: dict[str, Table] = field(default_factory=dict)

    def table_id(self, path: Path) -> TableId:
        id = self._named(path)
        return self.transaction.drafts.get(id, id)

    def _named(self, path: Path) -> TableId:
        *place, table = ".".join(path).split(".")
        if ".".join(place).lower() in ("", "_session") and table.lower() in self.script.tables:
            return self.script.tables[table.lower()]
        if not place and self.script.find_table:
            return self.script.find_table(table)
        if len(place) == 1 and self.script.find_table:
            return TableId(self._project_of(place[0]), place[0], table)
        if not (place or self.dataset):
            raise Rejected(f'Table "{table}" must be qualified with a dataset (e.g. dataset.table).')
        return TableId(".".join(place[:-1]) or self.project, (place or [self.dataset or ""])[-1], table)

    def _project_of(self, dataset: str) -> str:
        """A source's dataset is often in another project. That can be left out, if only one has such a dataset."""
        projects = {table.id.project for table in self.emulator.tables.within() if table.id.dataset == dataset}
        if len(projects) == 1 and dataset not in self.emulator.datasets(self.project):
            return projects.pop()
        return self.project

    def target(self, path: Path) -> TableId:
        """The table that this statement changes. Ask before you read it."""
        self.turns.claim(id := self._named(path))
        if self.transaction.is_open and id not in self.transaction.drafts:
            self._start_draft(id)
        return self.table_id(path)

    def _start_draft(self, id: TableId) -> None:
        tables = self.emulator.tables
        table = tables.get(id)
        is_temporary = id[:2] == SCRATCH
        if is_temporary or (table and not table.is_view):
            self.transaction.drafts[id] = draft = tables.new_scratch_id()
            if table:
                tables.write(draft, table.resource, [table.rows])

    def require_dataset(self, project: str, dataset: str) -> None:
        if not self.emulator.tables.has_any(project, dataset) and dataset not in self.emulator.datasets(project):
            raise NotFound(f"Not found: Dataset {project}:{dataset}")

    def table(self, path: Path) -> Table:
        if view := information_schema.view(self.emulator, self.project, ".".join(path)):
            return self.emulator.tables.scratch(view)
        if (id := self.table_id(path)).table.endswith("*"):
            return self._wildcard(id)
        if table := self.emulator.tables.get(id):
            self._note_guess(table)
            return table
        if "$" in id.table:
            raise Unsupported(f"a partition in the table name {id.table}")
        self.require_dataset(*id[:2])
        raise NotFound(f"Not found: Table {id}")

    def _wildcard(self, id: TableId) -> Table:
        tables = self.emulator.tables
        for shard in combining.shards_of(tables, id):
            if shard.id in self.transaction.drafts:
                raise Unsupported(f"the wildcard {id}, in a transaction that has changed one of its tables")
            self._note_guess(shard)
        return tables.scratch(combining.wildcard(tables, id))

    def _note_guess(self, table: Table) -> None:
        if guess := table.resource.get("guess"):
            self.guesses[guess] = table

    def outside_script(self) -> Self:
        """For a view or a function, which does not see what a script declares."""
        return replace(self, script=Script())

    def variables(self) -> dict[str, tuple[DataType, Any]]:
        run = self.emulator.tables.connection.execute
        return {
            name: (evaluated_type(table.columns["value"]), run(table.rows.select).fetchall()[0][0])
            for name, table in self.script.variables.items()
        }

    def _functions(self, statement: Node) -> dict[Path, Node]:
        """The CREATE of each SQL function that a statement calls, even through another."""
        found, calls = dict[Path, Node](), statement.find("FunctionCall")
        while calls:
            path = calls.pop().function.parts
            path = path[1:] if path[0].lower() == "safe" else path
            if "." not in ".".join(path):
                function = self.script.functions.get(".".join(path).lower())
            else:
                stored = self.emulator.tables.get(function_id(self.table_id(path)))
                function = self.google_sql.parse(stored.resource["function"])[0] if stored else None
            if function and path not in found:
                found[path] = function
                calls += function.find("FunctionCall")
        return found

    def _table_paths(self, statement: Node) -> set[Path]:
        """Google's list costs a second parse. It is needed only if a name is neither a CTE nor a table's full name."""
        has_short_names = self.dataset or self.script.tables or self.script.find_table
        ctes = {(cte.alias.id_string.lower(),) for cte in statement.find("AliasedQuery") if not has_short_names}
        named = {table.path_expr.parts for table in statement.find("TablePathExpression") if table.path_expr}
        paths = {path for path in named if tuple(map(str.lower, path)) not in ctes}
        is_plain = all("-" in path[0] and ".".join(path).count(".") == 2 for path in paths)
        if is_plain and not (statement.find("TableClause") or statement.find("TVF")):
            return paths
        return self.google_sql.table_paths(statement)
