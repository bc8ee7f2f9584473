"""The rule about descriptions that BigQuery would refuse."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from project_tools.check.findings import Finding, line_of, unreadable
from project_tools.errors import FileError
from project_tools.project.entries import named
from project_tools.project.files import Project

_LIMITS = {"table": 16_384, "column": 1_024}
_DOC_BLOCK = re.compile(r"\{%-?\s*docs\s+(\w+)\s*-?%\}(.*?)\{%-?\s*enddocs", re.DOTALL)
_DOC_CALL = re.compile(r"""\{\{-?\s*doc\([^()]*?['"](\w+)['"]\s*\)\s*-?\}\}""")


def check_properties(project: Project, is_wanted: Callable[[Path], bool]) -> Iterator[Finding]:
    kinds = ["docs"] if "docs-paths" in project.config else ["model", "snapshot", "seed", "macro", "test"]
    documents = [path for kind in kinds for path in project.files(kind, ".md")]
    properties = [path for kind in ("model", "snapshot", "seed") for path in project.files(kind, ".yml", ".yaml")]
    blocks: dict[str, str] = {}
    for path in [*documents, *filter(is_wanted, properties)]:
        try:
            if path.suffix.lower() == ".md":
                blocks.update(_DOC_BLOCK.findall(project.text(path).replace("\r\n", "\n")))
            else:
                yield from _long_descriptions(project, path, blocks)
        except FileError as error:
            yield unreadable(error)


def _long_descriptions(project: Project, path: Path, blocks: Mapping[str, str]) -> Iterator[Finding]:
    properties = project.yaml(path)
    for section in ("models", "snapshots", "seeds"):
        for table in named(properties, section, path):
            # The project sends the descriptions of models and snapshots to BigQuery; those of seeds only on request.
            if section == "seeds" and "persist_docs" not in f"{project.config.get('seeds')}{table.get('config')}":
                continue
            for kind, entry in _described(table):
                text = _DOC_CALL.sub(lambda call: blocks.get(call[1], "").strip(), str(entry.get("description") or ""))
                if len(text) > _LIMITS[kind]:
                    names = dict.fromkeys([table["name"], entry.get("name", table["name"])])
                    message = (
                        f"The description of {'.'.join(map(str, names))} has {len(text):,} characters. "
                        f"Shorten it to {_LIMITS[kind]:,}, the most that BigQuery takes for a {kind}."
                    )
                    line = line_of(project.text(path), section, *names, "description")
                    yield Finding(path, line, "long-description", message)


def _described(table: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for version in [table, *_mappings(table.get("versions"))]:
        yield "table", version
        yield from (("column", column) for column in _mappings(version.get("columns")))


def _mappings(entries: object) -> list[Mapping[str, Any]]:
    return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []
