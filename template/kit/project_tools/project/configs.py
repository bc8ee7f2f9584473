"""Works out the config of each snapshot and model on a target, and where each setting is written."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import nodes

from project_tools.dbt_jinja import parse
from project_tools.errors import FileError, ToolError
from project_tools.names import as_typed
from project_tools.project.context import Context, Rendering
from project_tools.project.entries import as_list, named, section
from project_tools.project.files import Project

_SYNONYMS = {"project": "database", "dataset": "schema", "pre-hook": "pre_hook", "post-hook": "post_hook"}
_SYNONYMS |= {"target_project": "target_database", "target_dataset": "target_schema"}
# Where a setting may be written, by rank.
_IN_PROFILE, _IN_PROJECT_FILE, _IN_PROPERTIES, _IN_SQL = range(4)


class Setting(NamedTuple):
    """A setting of higher `rank` overrides one of lower. `words` lead to its line in its file."""

    rank: int
    path: Path
    words: tuple[str, ...]
    value: Any


@dataclass
class Node:
    """A snapshot or a model. `columns` are those in the YAML file that it is `described_in`.

    `steps` are the keys that lead to it in dbt_project.yml, below the project's name.
    A setting that only dbt can work out is absent, or is as it was written.
    """

    kind: str
    name: str
    path: Path
    rendering: Rendering = field(default_factory=Rendering)
    settings: dict[str, Setting] = field(default_factory=dict)
    described_in: Path | None = None
    columns: list[dict[str, Any]] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)

    def value(self, key: str) -> Any:
        return self.settings[key].value if key in self.settings else None

    @property
    def is_enabled(self) -> bool:
        return str(self.value("enabled")).strip().lower() != "false"


class ConfigReader:
    """`unreadable` gathers the files that had to be left out."""

    def __init__(self, project: Project, context: Context) -> None:
        self._project, self._context = project, context
        self._project_file_context = replace(context, vars=project.outside_vars)
        self.unreadable: list[FileError] = []

    def described(self, kind: str, paths: Iterable[Path]) -> dict[str, tuple[Path, dict[str, Any]]]:
        """The entries under `snapshots:` or `models:` in these YAML files."""
        entries: dict[str, tuple[Path, dict[str, Any]]] = {}
        for path in paths:
            try:
                if f"{kind}s" in self._project.text(path):
                    entries |= {str(e["name"]): (path, e) for e in named(self._project.yaml(path), f"{kind}s", path)}
            except FileError as error:
                self.unreadable.append(error)
        return entries

    def parsed(self, paths: Iterable[Path]) -> Iterator[tuple[Path, nodes.Template]]:
        for path in paths:
            try:
                yield path, parse(path, self._project.text(path))
            except FileError as error:
                self.unreadable.append(error)

    def models(self, paths: Iterable[Path], properties: Iterable[Path]) -> list[Node]:
        described = self.described("model", properties)
        return [
            self.node("model", as_typed(path.stem), path, tree.body, described) for path, tree in self.parsed(paths)
        ]

    def node(
        self, kind: str, name: str, path: Path, body: Sequence[nodes.Node], described: Mapping[str, tuple[Path, Any]]
    ) -> Node:
        node, root = Node(kind, name, path, self._context.run(body)), self._project.root
        if node.rendering.problem:
            node.rendering.inputs += _plain_inputs(body)

        for key in ("database", "schema"):
            spelt = next((k for k in self._context.output if _SYNONYMS.get(k, k) == key), key)
            words: tuple[str, ...] = ("outputs", self._context.target_name, spelt)
            node.settings[f"profile_{key}"] = Setting(
                _IN_PROFILE, root / "profiles.yml", words, self._context.target.get(key)
            )
        folders = [*self._project.folders(kind), *self._project.folders("model")]
        folder = next((f for f in folders if path.is_relative_to(f)), path.parent)
        steps = [as_typed(part) for part in path.relative_to(folder).with_suffix("").parts]
        if kind == "snapshot":
            # In dbt_project.yml, a snapshot stands under its SQL file's name, but not under its YAML file's.
            steps = [*steps, name] if path.suffix.lower() == ".sql" else [*steps[:-1], name]
        node.steps = steps
        for words, given in self._project.defaults(kind, *steps):
            self._apply(node, _IN_PROJECT_FILE, root / "dbt_project.yml", words, given)
        if name in described:
            properties, entry = described[name]
            node.described_in = properties
            node.columns = [column for column in as_list(entry.get("columns")) if "name" in section(column)]
            self._apply(
                node, _IN_PROPERTIES, properties, (name,), {"meta": section(entry, "meta")} if "meta" in entry else {}
            )
            self._apply(node, _IN_PROPERTIES, properties, (name,), section(entry, "config"))
        for given in node.rendering.configs:
            self._apply(node, _IN_SQL, path, (name,), given)
        return node

    def _apply(self, node: Node, rank: int, path: Path, words: tuple[str, ...], given: Mapping[str, Any]) -> None:
        for spelt, value in given.items():
            key = _SYNONYMS.get(spelt, spelt)
            # Hooks add up, and dbt renders them only when they run. A config() call has been rendered already.
            if key.endswith("_hook"):
                value = [*as_list(node.value(key)), *as_list(value)]
            elif rank != _IN_SQL:
                with suppress(ToolError):  # It stays as it was written.
                    value = (self._project_file_context if rank == _IN_PROJECT_FILE else self._context).value(value)
            if key == "meta" and isinstance(value, dict):
                # Each key may come from another file.
                node.settings |= {f"meta.{k}": Setting(rank, path, (*words, spelt, k), v) for k, v in value.items()}
                value = section(node.value(key)) | value
            elif key == "tags":
                value = [*as_list(node.value(key)), *as_list(value)]
            node.settings[key] = Setting(rank, path, (*words, spelt), value)


def _plain_inputs(body: Sequence[nodes.Node]) -> Iterator[tuple[str, ...]]:
    """Each ref() and source() with plain names, which can be read without running the Jinja."""
    for call in nodes.Template(list(body)).find_all(nodes.Call):
        called = call.node.name if isinstance(call.node, nodes.Name) else None
        if called in ("ref", "source") and all(isinstance(part, nodes.Const) for part in call.args):
            parts = tuple(str(part.as_const()) for part in call.args)
            yield parts[-1:] if called == "ref" else parts
