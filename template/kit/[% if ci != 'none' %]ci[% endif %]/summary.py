"""Sums up a pipeline's dbt runs from their JSON log: the nodes, the bytes billed, and what each snapshot stored.

Usage: summary.py LOG_FOLDER
"""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reporting import Event, add_to_summary, events_in, text_of

_COUNTS = re.compile(r"snapshot_guard: \S+: (\d+) new, (\d+) changed, (\d+) deleted, (\d+) restored")
_BILLED = re.compile(r"snapshot_guard: \S+ was billed (\d+) bytes\.")
_RANKS = {"skipped": 0, "success": 1, "warn": 2}
_WARNING = re.compile(r"(?s)snapshot_guard: (\S+) .*\nFix: .*")


@dataclass
class Node:
    kind: str
    name: str
    path: str
    status: str = "skipped"
    billed: int = 0
    versions: list[str] = field(default_factory=list)
    warnings: dict[str, None] = field(default_factory=dict)


def nodes_in(events: Iterable[Event]) -> list[Node]:
    nodes: dict[str, Node] = {}
    # The guard counts all of a snapshot's jobs. dbt's result has only the main one.
    guards_bills: dict[str, int] = {}
    for event in events:
        data, text = event.get("data", {}), text_of(event)
        # A warning's event does not name its node.
        if event["info"]["name"].startswith("JinjaLog") and (warning := _WARNING.search(text)):
            next(n for n in nodes.values() if (n.kind, n.name) == ("snapshot", warning[1])).warnings[warning[0]] = None
        info = data.get("node_info") or {}
        if info.get("resource_type") not in ("model", "seed", "snapshot", "test", "unit_test"):
            continue
        node = nodes.setdefault(info["unique_id"], Node(info["resource_type"], info["node_name"], info["node_path"]))
        if event["info"]["name"] == "NodeFinished":
            result = data["run_result"]
            main_bill = int(result["adapter_response"].get("bytes_billed") or 0)
            node.billed += guards_bills.pop(info["unique_id"], main_bill)
            # Production runs some nodes twice. The worst result counts.
            node.status = max(node.status, result["status"].replace("pass", "success"), key=lambda s: _RANKS.get(s, 3))
        elif not event["info"]["name"].startswith("JinjaLog"):
            continue
        elif counts := _COUNTS.match(text):
            new, changed, deleted, restored = map(int, counts.groups())
            if not node.versions or new + changed + deleted + restored:
                node.versions.append(f"{new + changed + restored:,} new versions, {changed + deleted:,} closed")
        elif bill := _BILLED.match(text):
            guards_bills[info["unique_id"]] = int(bill[1])
    return sorted(nodes.values(), key=lambda node: (node.kind != "snapshot", node.kind, node.name))


def markdown(nodes: list[Node]) -> Iterator[str]:
    built = [node for node in nodes if not node.kind.endswith("test")]
    yield (
        f"## Nodes: {len(built):,}. Tests: {len(nodes) - len(built):,}. "
        f"Bytes billed: {sum(n.billed for n in nodes):,}.\n"
    )
    yield from (f"~~~~text\n{warning}\n~~~~\n" for node in nodes for warning in node.warnings)
    yield "| Node | Kind | Result | Bytes billed | History |\n|---|---|---|--:|---|"
    for node in (node for node in nodes if not node.kind.endswith("test") or node.status != "success"):
        history = "; then ".join(node.versions) or ("not counted" if node.kind == "snapshot" else "")
        yield f"| `{node.name}` | {node.kind} | {node.status} | {node.billed:,} | {history} |"


def annotation(path: str, warning: str) -> str:
    def escaped(text: str, characters: str) -> str:
        return text.translate({ord(character): f"%{ord(character):02X}" for character in characters})

    return "::warning file={},title=snapshot_guard::{}".format(escaped(path, "%\r\n:,"), escaped(warning, "%\r\n"))


def code_quality_entry(path: str, warning: str) -> dict[str, Any]:
    place = {"location": {"path": path, "lines": {"begin": 1}}, "severity": "major", "check_name": "snapshot_guard"}
    return place | {"description": warning, "fingerprint": hashlib.sha256(warning.encode()).hexdigest()}


def main(folder: Path) -> None:
    nodes = nodes_in(events_in(folder))
    root = os.environ.get("GITHUB_WORKSPACE") or os.environ.get("CI_PROJECT_DIR") or os.curdir
    files = {node.name: next(Path().glob(f"*/{node.path}"), Path(node.path)) for node in nodes if node.warnings}
    warnings = [(os.path.relpath(files[node.name], root), text) for node in nodes for text in node.warnings]

    add_to_summary("\n".join(markdown(nodes)))
    Path("logs/warnings.json").write_text(json.dumps([code_quality_entry(*w) for w in warnings]), encoding="utf-8")
    if "GITHUB_STEP_SUMMARY" in os.environ:
        print(*(annotation(*warning) for warning in warnings), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
