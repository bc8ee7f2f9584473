"""The rule about descriptions that BigQuery would refuse."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from project_tools.check.findings import Finding, line_of
from project_tools.errors import FileError
from project_tools.project import Project, named

_LIMITS = {"table": 16_384, "column": 1_024}
_DOC_BLOCK = re.compile(r"\{%-?\s*docs\s+(\w+)\s*-?%\}(.*?)\{%-?\s*enddocs", re.DOTALL)
_DOC_CALL = re.compile(r"""\{\{-?\s*doc\([^()]*?['"](\w+)['"]\s*\)\s*-?\}\}""")


def doc_blocks(project: Project) -> dict[str, str]:
    kinds = ["docs"] if "docs-paths" in project.config else ["model", "snapshot", "seed", "macro", "test"]
    blocks: dict[str, str] = {}
    for path in (path for kind in kinds for path in project.files(kind, ".md")):
        with suppress(FileError):
            blocks.update(_DOC_BLOCK.findall(project.text(path).replace("\r\n", "\n")))
    return blocks


def check_descriptions(project: Project, path: Path, blocks: Mapping[str, str]) -> Iterator[Finding]:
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
