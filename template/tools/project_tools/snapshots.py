"""Works out each snapshot's settings as production would see them, and where each one is written."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import ChainableUndefined, nodes

from project_tools.dbt_jinja import JINJA, parse
from project_tools.errors import FileError
from project_tools.project import Project, named, section

_SYNONYMS = {
    "project": "database",
    "dataset": "schema",
    "target_project": "target_database",
    "target_dataset": "target_schema",
}


class Setting(NamedTuple):
    """A setting of higher `rank` overrides one of lower. `words` lead to its line in its file."""

    rank: int
    path: Path
    words: tuple[str, ...]
    value: Any


@dataclass(frozen=True)
class Snapshot:
    name: str
    path: Path
    selects_from: list[str]
    settings: dict[str, Setting]

    def value(self, key: str) -> Any:
        return self.settings[key].value if key in self.settings else None


class _Unknown(ChainableUndefined):
    """A macro that only dbt has. Its call stands for itself, so that a changed call is still seen."""

    def __call__(self, *arguments: object, **keywords: object) -> str:  # type: ignore[override]
        return f"{self._undefined_name or 'macro'}({', '.join(map(str, [*arguments, *keywords.values()]))})"


_JINJA = JINJA.overlay(undefined=_Unknown)


class SnapshotReader:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.unreadable: list[FileError] = []
        self._context: dict[str, Any] = {
            "execute": False,
            "var": lambda name, default=None: self._rendered(project.vars.get(name, default)),
            "env_var": lambda name, default=None: f"${name}" if default is None else default,
            "target": {"name": "prod"},
        }
        self._profile = self._settings(0, project.root / "profiles.yml", ("outputs", "prod"), project.output("prod"))
        for name, key in _SYNONYMS.items():
            if key in self._profile:
                self._context["target"] |= dict.fromkeys([name, key], self._profile[key].value)

    def snapshots(self) -> list[Snapshot]:
        described: dict[str, dict[str, Setting]] = {}
        defined: list[tuple[str, Path, list[str], dict[str, Setting]]] = []
        files = [
            *self._project.files("snapshot", ".sql", ".yml", ".yaml"),
            *self._project.files("model", ".yml", ".yaml"),
        ]
        for path in files:
            try:
                if path.suffix.lower() == ".sql":
                    defined.extend(self._blocks(path))
                elif "snapshots" in self._project.text(path):
                    for entry in named(self._project.yaml(path), "snapshots", path):
                        name = str(entry["name"])
                        described[name] = self._settings(2, path, (name,), section(entry, "config"))
                        if "relation" in entry:
                            defined.append((name, path, [str(entry["relation"])], {}))
            except FileError as error:
                self.unreadable.append(error)

        profile = {f"prod_{key}": setting for key, setting in self._profile.items()}
        return [
            Snapshot(name, path, inputs, profile | self._defaults(name, path) | described.get(name, {}) | own)
            for name, path, inputs, own in defined
        ]

    def _blocks(self, path: Path) -> Iterator[tuple[str, Path, list[str], dict[str, Setting]]]:
        for block in parse(path, self._project.text(path)).find_all(nodes.Block):
            config, inputs = self._run(block)
            yield block.name, path, inputs, self._settings(3, path, (block.name,), config)

    def _run(self, block: nodes.Block) -> tuple[dict[str, Any], list[str]]:
        config: dict[str, Any] = {}
        inputs: list[str] = []
        calls = dict.fromkeys(["ref", "source"], lambda *names, **_: inputs.append(".".join(map(str, names))))
        # Without dbt, a team's Jinja may fail in any way. The config that it gave until then still holds.
        with suppress(Exception):
            tree = nodes.Template(block.body)
            tree.set_environment(_JINJA)
            template = _JINJA.from_string(tree)
            template.render(self._context | calls, config=lambda given=(), **more: config.update(given, **more))
        return config, inputs

    def _defaults(self, name: str, path: Path) -> dict[str, Setting]:
        folder = next(
            (folder for folder in self._project.folders("snapshot") if path.is_relative_to(folder)), path.parent
        )
        *subfolders, file_name = path.relative_to(folder).parts
        steps = [*subfolders, Path(file_name).stem] if path.suffix.lower() == ".sql" else subfolders
        settings: dict[str, Setting] = {}
        for words, defaults in self._project.snapshot_defaults(*steps, name):
            settings |= self._settings(1, self._project.root / "dbt_project.yml", words, defaults)
        return settings

    def _settings(self, rank: int, path: Path, words: tuple[str, ...], given: Mapping[str, Any]) -> dict[str, Setting]:
        return {
            _SYNONYMS.get(key, key): Setting(rank, path, (*words, key), self._rendered(value))
            for key, value in given.items()
            if "hook" not in str(key)
        }

    def _rendered(self, value: object) -> object:
        if isinstance(value, str) and ("{{" in value or "{%" in value):
            with suppress(Exception):
                return _JINJA.from_string(value).render(self._context)
        return value
