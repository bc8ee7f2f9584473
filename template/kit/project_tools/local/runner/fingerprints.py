"""A digest for each node of all that dbt can read to build it, apart from the rows of its parents.

Compiled SQL would not do: it leaves out hooks, materializations and seeds, and it changes with the warehouse's tables.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from dbt.adapters.factory import get_adapter_by_type, get_adapter_package_names
from dbt_common.clients.jinja import get_environment
from jinja2 import TemplateSyntaxError, nodes

from project_tools.local.runner.graph import digest, reached
from project_tools.local.runner.manifest import members

# These differ between two parses of the same files, or follow from other nodes.
_LEFT_OUT = ("created_at", "root_path", "depends_on", "primary_key")
_GRAPH_PARTS = ("exposures", "functions", "groups", "metrics", "nodes", "saved_queries", "semantic_models", "sources")
_CODE_FIELDS = {"raw_code", "checksum"}
# Stands for a name that is worked out while the Jinja runs, as in context[name]. It could be any macro, or `graph`.
_ANY_NAME = "*"
# The names in the Jinja of a node, by the digest of its definition. Most nodes stay the same from save to save.
_names_by_definition: dict[str, frozenset[str]] = {}


def fingerprints_of(manifest: Any) -> dict[str, str]:
    """Call it right after the parse that gave the manifest."""
    reader = _Reader(manifest)
    return {id: reader.fingerprint(node) for id, node in members(manifest).items()}


class _Reader:
    def __init__(self, manifest: Any) -> None:
        self._manifest = manifest
        adapter = get_adapter_by_type("bigquery")  # type: ignore[no-untyped-call]
        self._projects = adapter.config.load_dependencies()
        self._packages = frozenset(self._projects)
        self._digest_of = cache(self._digest_of_names)
        # The text of the team's and the packages' macros, by each name that can lead to them.
        self._macros: dict[str, list[str]] = defaultdict(list)
        # dbt's macros and the template's count for every node.
        self._common_names, self._common_texts = set[str](), list[str]()
        built_in = get_adapter_package_names("bigquery")
        for _, macro in sorted(manifest.macros.items()):
            if macro.package_name in built_in:
                self._common_names |= _names_of(macro.name)
            elif macro.original_file_path.startswith(("kit/", "kit\\")):
                self._common_names |= _names_of(macro.name)
                self._common_texts.append(macro.macro_sql)
            else:
                for name in _names_of(macro.name):
                    self._macros[name].append(macro.macro_sql)

    def fingerprint(self, node: Any) -> str:
        definition = _definition(node, *_LEFT_OUT)
        own = _json_digest(definition)
        if own not in _names_by_definition:
            _names_by_definition[own] = self._names_in(_templates(definition)) | _called_by_dbt(node.config)
        # dbt takes no checksum of a large seed, and that of a small one ignores spaces at its ends.
        rows = self._file_digest(node.package_name, node.original_file_path) if node.resource_type == "seed" else ""
        return digest(self._shared, own, rows, self._digest_of(_names_by_definition[own]))

    @cached_property
    def _shared(self) -> str:
        """What can change any node: the settings, the run's hooks, and macros that replace dbt's or the template's."""
        root = self._manifest.metadata.project_name
        settings = [self._file_digest(package, "dbt_project.yml") for package in sorted(self._packages)]
        settings += [self._file_digest(root, name) for name in ("profiles.yml", "vars.yml")]
        hooks = [node for node in self._manifest.nodes.values() if node.resource_type == "operation"]
        first = [hook.raw_code for hook in hooks if "on-run-start" in hook.tags]
        last = [hook.raw_code for hook in hooks if "on-run-end" in hook.tags]
        in_vars = _templates([project.vars.to_dict() for project in self._projects.values()])
        names = self._names_in([*first, *in_vars]) | (self._common_names & self._macros.keys())
        # The team may have edited a macro of the template's to call one of its own. Parsing them all would be slow.
        for text in self._common_texts if self._macros else []:
            if not self._macros.keys().isdisjoint(_words(text)):
                names |= _calls_in(text) & self._macros.keys()
        # Packages read the whole graph at the end of a run, to log it. Every edit would count for every node.
        after_run = self._texts_of(self._reached(self._names_in(last)))
        return digest(settings, self._common_texts, self._digest_of(names), after_run)

    def _digest_of_names(self, written: frozenset[str]) -> str:
        """Of all that Jinja can reach from these names."""
        names = self._reached(written)
        if _ANY_NAME in names:
            return digest(self._texts_of(self._macros), self._graph)
        graph = self._graph if names & {"graph", "primary_key"} else ""
        code = self._code if graph and names & _CODE_FIELDS else ""
        return digest(self._texts_of(names), graph, code)

    @cached_property
    def _graph(self) -> str:
        """Without the nodes' SQL, which few macros read and most saves change."""
        every = (item for part in _GRAPH_PARTS for item in getattr(self._manifest, part).items())
        definitions = {id: _definition(node, "created_at", "root_path", *_CODE_FIELDS) for id, node in every}
        return _json_digest(sorted(definitions.items()))

    @cached_property
    def _code(self) -> str:
        return digest(sorted((id, node.raw_code) for id, node in self._manifest.nodes.items()))

    def _reached(self, names: Iterable[str]) -> set[str]:
        return reached(names, lambda name: self._names_in(self._macros.get(name, [])))

    def _texts_of(self, names: Iterable[str]) -> list[list[str]]:
        return [self._macros[name] for name in sorted(names) if name in self._macros]

    def _names_in(self, templates: Iterable[str]) -> frozenset[str]:
        return frozenset().union(*(_names_in(text, self._packages) for text in templates))

    def _file_digest(self, package: str, name: str) -> str:
        path = Path(self._projects[package].project_root, name)
        if not path.is_file():
            return ""
        status = path.stat()
        return _bytes_digest(path, status.st_mtime_ns, status.st_size, status.st_ino)


def _definition(node: Any, *left_out: str) -> dict[str, Any]:
    definition: dict[str, Any] = node.to_dict()
    for key in left_out:
        definition.pop(key, None)
    return definition


def _json_digest(value: object) -> str:
    """The order of keys counts, because Jinja can loop over a node's columns or its meta."""
    return hashlib.sha256(json.dumps(value, default=str, check_circular=False).encode()).hexdigest()


def _names_of(macro: str) -> set[str]:
    """bigquery__cents is also called as cents, and materialization_view_bigquery as materialization_view."""
    if macro.startswith("materialization_"):
        return {macro, macro.rpartition("_")[0]}
    return {macro, macro.split("__", 1)[-1]}


def _called_by_dbt(config: Any) -> set[str]:
    """The macros that dbt finds through a node's config."""
    return {
        f"materialization_{config.get('materialized')}",
        f"get_incremental_{config.get('incremental_strategy')}_sql".replace("+", "_"),
        f"snapshot_{str(config.get('strategy')).rpartition('.')[2]}_strategy",
    }


def _templates(value: object) -> Iterator[str]:
    """Each string with Jinja in it, at any depth."""
    if isinstance(value, str):
        if "{{" in value or "{%" in value:
            yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _templates(part)


@lru_cache(maxsize=8192)
def _names_in(template: str, packages: frozenset[str]) -> frozenset[str]:
    """Every name, attribute and string in the Jinja. Some name no macro, which only makes more nodes count."""
    try:
        tree = get_environment().parse(template)
    except TemplateSyntaxError:
        return frozenset([_ANY_NAME])
    names = {name.name for name in tree.find_all(nodes.Name)} | {part.attr for part in tree.find_all(nodes.Getattr)}
    strings = [constant.value for constant in tree.find_all(nodes.Const) if isinstance(constant.value, str)]
    # A string may be a macro's name for adapter.dispatch, or a hook that dbt renders later.
    names = names.union(strings, *(_names_in(text, packages) for text in _templates(strings)))
    if _works_out_a_name(tree, packages):
        names.add(_ANY_NAME)
    return frozenset(names)


def _works_out_a_name(tree: nodes.Template, packages: frozenset[str]) -> bool:
    # In `shop.cents`, the name is written out. In `shop[name]` and `shop.get(name)`, it is not.
    before_a_name = {
        id(part.node) for part in tree.find_all(nodes.Getattr) if part.attr not in ("get", "items", "values")
    }
    for name in tree.find_all(nodes.Name):
        if name.name == "render" or (name.name in {"builtins", "context", *packages} and id(name) not in before_a_name):
            return True
    for call in tree.find_all(nodes.Call):
        if isinstance(call.node, nodes.Getattr) and call.node.attr in ("dispatch", "execute_macro"):
            given = call.args[:1] or [keyword.value for keyword in call.kwargs if keyword.key == "macro_name"]
            if not (given and isinstance(given[0], nodes.Const)):
                return True
    return False


@lru_cache(maxsize=8192)
def _calls_in(macro: str) -> frozenset[str]:
    called = [call.node for call in get_environment().parse(macro).find_all(nodes.Call)]
    return frozenset(getattr(part, "name", None) or getattr(part, "attr", "") for part in called)


@lru_cache(maxsize=8192)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text))


@lru_cache(maxsize=8192)
def _bytes_digest(path: Path, *_version: int) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
