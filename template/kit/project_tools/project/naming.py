"""Runs a team's own generate_database_name, generate_schema_name and generate_alias_name."""

from typing import Any, NoReturn

from jinja2 import UndefinedError, nodes

from project_tools.dbt_jinja import JINJA, names_read
from project_tools.errors import FileError
from project_tools.project.configs import Node
from project_tools.project.context import shown
from project_tools.project.entries import as_list, section
from project_tools.project.files import Project

# For each part of a table's name: the setting that dbt passes to its macro, and the one that overrules the macro.
_PARTS = {"database": "target_database", "schema": "target_schema", "alias": ""}
_SAME_EVERYWHERE = {"exceptions", "execute", "log", "modules", "print", "project_name", "return", "target", "var"}


class _Facts(dict[str, Any]):
    """A node, as far as its files tell. Asking for more is an error, and so never a wrong answer."""

    def __missing__(self, key: str) -> NoReturn:
        raise UndefinedError(f"only dbt knows a node's {key}")


class Naming:
    """`macros` are the team's naming macros, and those that they call. With a `problem`, none could be read."""

    def __init__(self, project: Project) -> None:
        self._project, self._context = project, project.context("prod", environment={})
        self.problem: FileError | None = None
        try:
            self._entries = {part: name for part in _PARTS if (name := self._entry(part))}
            self.macros = project.macros_reached(self._entries.values())
        except FileError as error:
            self._entries, self.macros, self.problem = {}, {}, error
        trees = [macro.tree for macro in self.macros.values()]
        self._outside = set().union(*map(names_read, trees)) - {*self.macros, *_SAME_EVERYWHERE, *self._of_dbt()}
        self._words = {str(word.value) for tree in trees for word in tree.find_all(nodes.Const)}
        self._words |= {word.attr for tree in trees for word in tree.find_all(nodes.Getattr)}
        calls = (call for tree in trees for call in tree.find_all(nodes.Call))
        self._may_read_any_var = bool(self._outside - {"env_var"}) or any(map(_works_out_a_var, calls))

    def place(self, node: Node) -> tuple[str, str, str] | None:
        """Its project, dataset and table. None if that depends on a package, the environment or dbt itself."""
        if self._outside:
            return None
        place = dict(zip(_PARTS, node.place, strict=True))
        for part, macro in self._entries.items():
            if not node.value(_PARTS[part]):
                call = JINJA.parse(f"{{{{ {macro}(custom, node) }}}}").body
                done = self._context.run(call, custom=node.value(part), node=self._facts(node), **self._of_dbt())
                if done.problem:
                    return None
                place[part] = done.sql.strip()
        return place["database"], place["schema"], place["alias"]

    def inputs(self, node: Node) -> dict[str, str]:
        """The vars and the facts of this node that the macros may read, on any of their paths."""
        facts = self._facts(node)
        known = {**facts.pop("config"), **facts, "path": facts["fqn"], "original_file_path": facts["fqn"]}
        variables = self._project.vars.items()
        return {
            **{f"var {key}": str(value) for key, value in variables if self._may_read_any_var or key in self._words},
            **{key: shown(value) for key, value in known.items() if key in self._words},
        }

    def _entry(self, part: str) -> str | None:
        names = (f"{prefix}generate_{part}_name" for prefix in ("", "bigquery__", "default__"))
        return next(filter(self._project.macro, names), None)

    def _facts(self, node: Node) -> _Facts:
        settings = {key: setting.value for key, setting in node.settings.items()}
        common = {"tags": as_list(node.value("tags")), "meta": section(node.value("meta"))}
        return _Facts(
            common,
            name=node.name,
            resource_type=node.kind,
            package_name=self._project.name,
            fqn=[self._project.name, *node.steps],
            config=_Facts({**dict.fromkeys(_PARTS), **settings, **common}),
            **({"version": None} if node.kind == "snapshot" else {}),
        )

    def _of_dbt(self) -> dict[str, Any]:
        """The macros of dbt's that a team's own most often hands over to."""

        def by_default(custom_schema_name: str | None, node: object) -> str:
            return "_".join([schema, *([] if custom_schema_name is None else [custom_schema_name.strip()])])

        def for_env(custom_schema_name: str | None, node: object) -> str:
            return schema if custom_schema_name is None else custom_schema_name

        schema = str(self._context.target.get("schema"))
        macros = {"default__generate_schema_name": by_default, "generate_schema_name_for_env": for_env}
        return {name: macro for name, macro in macros.items() if name not in self.macros}


def _works_out_a_var(call: nodes.Call) -> bool:
    return getattr(call.node, "name", "") == "var" and not (call.args and isinstance(call.args[0], nodes.Const))
