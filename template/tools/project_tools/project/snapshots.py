"""A project's snapshots, from SQL blocks and from YAML."""

from jinja2 import nodes

from project_tools.dbt_jinja import parse
from project_tools.errors import FileError
from project_tools.project.configs import ConfigReader, Node
from project_tools.project.entries import section
from project_tools.project.files import Project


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


def is_guarded(snapshot: Node) -> bool:
    return "snapshot_guard" in str(snapshot.value("pre_hook")) and not section(snapshot.value("meta")).get(
        "stock_snapshot"
    )
