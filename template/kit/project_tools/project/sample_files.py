"""Works out what fills each source table on the local warehouse: its samples, a seed, or nothing."""

from dataclasses import dataclass, field
from pathlib import Path

from project_tools.csv_header import name_key
from project_tools.errors import ToolError
from project_tools.names import as_typed, file_stem
from project_tools.project.context import Context
from project_tools.project.files import Project
from project_tools.project.sources import SourceTable, source_tables

BIGQUERY_ONLY = "bigquery_only"
# The suffix of a wildcard table's shard, where no sample gives one. Models often read it as a date.
DEFAULT_SHARD = "20240101"


@dataclass
class Filling:
    """`place` is None for a table that is not local. `samples` are under their shard's suffix, or else under ""."""

    table: SourceTable
    place: tuple[str, str, str] | None = None
    problem: str | None = None
    samples: dict[str, list[Path]] = field(default_factory=dict)
    seed: Path | None = None

    @property
    def shard_prefix(self) -> str | None:
        return self.place[2][:-1] if self.place and self.place[2].endswith("*") else None

    @property
    def is_empty(self) -> bool:
        return not self.samples and not self.seed

    @property
    def sample_name(self) -> str:
        """What its sample is called, without the ending."""
        return self.table.name if self.shard_prefix is None else self.shard_prefix + DEFAULT_SHARD


class SampleFiles:
    """`fillings` are under SOURCE.TABLE. `strays` are the files in samples/ that belong to no table."""

    def __init__(self, project: Project) -> None:
        self.folder = project.root / "samples"
        context = project.context("local")
        self.fillings = {table.label: _placed(context, table) for table in source_tables(project)}
        self._alike = {_key(f.table.source, f.table.name): f for f in self.fillings.values()}
        self._wildcards = [filling for filling in self.fillings.values() if filling.shard_prefix is not None]
        self.strays: list[Path] = []
        for path in sorted(self.folder.rglob("[!.~]*.*")):
            filling, shard = self.owner(path)
            if filling and path.suffix.lower() in (".csv", ".tsv", ".txt"):
                filling.samples.setdefault(shard, []).append(path)
            elif path.suffix.lower() != ".md":
                self.strays.append(path)

        self.seeds = {
            as_typed(p.stem): p for owner in [*project.packages, project] for p in owner.files("seed", ".csv")
        }
        for filling in self.fillings.values():
            # Types say that the team means another table than the seed. A package's types are not the team's.
            is_typed = any(filling.table.column_types.values()) and not filling.table.package
            if filling.place and not filling.samples and not is_typed:
                filling.seed = self.seeds.get(filling.place[2])

    def owner(self, path: Path) -> tuple[Filling | None, str]:
        """The table that a file is a sample of, and the suffix of its shard."""
        source, stem = as_typed(path.parent.name), as_typed(path.stem)
        if filling := self.fillings.get(f"{source}.{stem}") or self._alike.get(_key(source, stem)):
            return filling, "" if filling.shard_prefix is None else DEFAULT_SHARD
        # events_intraday_1 belongs to events_intraday_*, before events_*.
        for filling in sorted(self._wildcards, key=lambda filling: len(filling.sample_name), reverse=True):
            length = len(prefix := filling.shard_prefix or "")
            if _key(source, stem[:length]) == _key(filling.table.source, prefix) and stem[length:]:
                return filling, stem[length:]
        return None, ""


def _placed(context: Context, table: SourceTable) -> Filling:
    own = table.own_context(context)
    try:
        if own.text(table.setting("enabled")).strip().lower() == "false" or BIGQUERY_ONLY in own.value(table.tags):
            return Filling(table)
        gcp_project, dataset, name = map(context.text, table.place(context))
    except ToolError as error:
        return Filling(table, problem=error.message)
    return Filling(table, (gcp_project, dataset, name))


def _key(source: str, table: str) -> tuple[str, ...]:
    return tuple(file_stem(name_key(name)) for name in (source, table))
