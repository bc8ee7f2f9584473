"""A project's snapshots, from SQL blocks and from YAML."""

from functools import cache

from jinja2 import TemplateSyntaxError, nodes

from project_tools.dbt_jinja import JINJA, called, parse
from project_tools.errors import FileError
from project_tools.project.configs import ConfigReader, Node
from project_tools.project.entries import as_list, section
from project_tools.project.files import Project

GUARD = "snapshot_guard"


def read_snapshots(project: Project, target: str = "prod") -> tuple[list[Node], list[FileError]]:
    """The snapshots, and the files that could not be read. The result is the same on every machine."""
    reader = ConfigReader(project, project.context(target, environment={}))
    properties = [path for kind in ("snapshot", "model") for path in project.files(kind, ".yml", ".yaml")]
    described = reader.described("snapshot", properties)
    snapshots = [
        reader.node("snapshot", block.name, path, block.body, described)
        for path, tree in reader.parsed(project.files("snapshot", ".sql"))
        for block in tree.find_all(nodes.Block)
    ]
    for name, (path, entry) in described.items():
        if "relation" in entry:
            try:
                body = parse(path, f"select * from {{{{ {entry['relation']} }}}}").body
                snapshots.append(reader.node("snapshot", name, path, body, described))
            except FileError as error:
                reader.unreadable.append(error)
    return snapshots, reader.unreadable


def is_guarded(project: Project, snapshot: Node) -> bool:
    return not is_stock(snapshot) and hooks_call(project, snapshot.value("pre_hook"), GUARD)


def is_stock(snapshot: Node) -> bool:
    """Whether it turns the guard off by name."""
    return bool(section(snapshot.value("meta")).get("stock_snapshot"))


def hooks_call(project: Project, hooks: object, macro: str) -> bool:
    """Whether a setting such as `pre-hook` calls a macro, itself or through one of the project's."""
    names = called_by_hooks(hooks)
    return macro in names or macro in project.macros_reached(names)


def called_by_hooks(hooks: object) -> set[str]:
    """The macros that a setting such as `pre-hook` calls."""
    return {name for hook in as_list(hooks) for name in _called_by(str(section(hook).get("sql", hook)))}


@cache
def _called_by(hook: str) -> set[str]:
    try:
        return called(JINJA.parse(hook))
    except TemplateSyntaxError:  # dbt cannot run this hook either.
        return set()
