"""Keeps each description in one place, and tells the source's words from the team's."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from project_tools.add.drafts import CannotEdit, Drafts, Entry, doc_name, is_removed
from project_tools.add.export import Table
from project_tools.dbt_jinja import as_output
from project_tools.names import file_stem, on_disk
from project_tools.project.entries import meta_of, named, section
from project_tools.project.files import Project
from project_tools.project.sources import SourceTable

_BLOCK = re.compile(r"(?s)(\{%-?\s*docs\s+(\w+)\s*-?%\})(.*?)(\{%-?\s*enddocs)")
_HASHES = "description_hashes"


class Followed(NamedTuple):
    """`blocks` are for `rewrite`. `kept` has the source's words where the team has its own. The table is ""."""

    blocks: dict[str, str]
    changed: list[str]
    kept: dict[str, str]


class Descriptions:
    """Texts are as they stand in the files, with any Jinja in them."""

    def __init__(self, project: Project, drafts: Drafts) -> None:
        self._project, self._drafts = project, drafts
        self._changed: dict[Path, dict[str, str]] = {}
        self._entries: dict[Path, dict[tuple[str, str], Entry]] = {}

    def fill(self, entry: Entry, table: Table) -> None:
        """Gives a table's entry the descriptions that it lacks.

        Its `meta` keeps a hash of each description that the source gave. A text with no hash is the team's.
        """
        known, hashes = _hashes(entry), []
        for name, described, theirs in _pairs(entry, table):
            if theirs and not described.get("description"):
                described["description"] = theirs
            if _hash(name, ours := self._text(described)) in known or (ours and ours == theirs):
                hashes.append(_hash(name, ours))
        if set(hashes) - set(known):
            set_meta(entry, _HASHES, " ".join(hashes))

    def follow(self, entry: Entry, table: Table, old_names: Mapping[str, str]) -> Followed:
        """Replaces the descriptions that the source has changed, but not the team's. Names are in lower case."""
        known, hashes, followed = _hashes(entry), [], Followed({}, [], {})
        for name, described, theirs in _pairs(entry, table):
            ours, old_name = self._text(described), old_names.get(name, name)
            is_the_sources = not ours or _hash(old_name, ours) in known
            if theirs or (ours and is_the_sources):
                hashes.append(_hash(name, theirs or ours))
            if not theirs or theirs == ours:
                continue
            if not is_the_sources:
                if _hash(old_name, theirs) not in known:
                    followed.kept[name] = theirs
                continue
            followed.changed.append(name)
            if (block := doc_name(described.get("description"))) and block in self._blocks:
                followed.blocks[block] = theirs
            else:
                described["description"] = theirs
        if set(hashes) - set(known):
            set_meta(entry, _HASHES, " ".join(hashes))
        return followed

    def rewrite(self, blocks: Mapping[str, str]) -> None:
        for name, text in blocks.items():
            self._write_block(self._blocks[name][0], name, text)

    def shared(self, table: SourceTable, described: Mapping[str, object]) -> str:
        """What another file writes for the description of a table or of one of its columns.

        Plain text moves into a doc block. Jinja, and text in a file that cannot be edited, is repeated as it is.
        """
        text = str(described.get("description") or "")
        if not text or table.package or re.search(r"\{[{%#]", text.replace('{{ "{" }}', "")):
            return text
        entry = self._entry(table)
        column = "" if described is table.declared else str(described["name"])
        draft = next((c for c in named(entry, "columns", table.path) if str(c["name"]) == column), entry)
        if doc_name(draft["description"]):
            return str(draft["description"])
        name = self._free_name([table.source, table.name, column], text.strip())
        try:
            with self._drafts.editing(table.path, entry):
                draft["description"] = f'{{{{ doc("{name}") }}}}'
        except CannotEdit:
            return text
        if name not in self._blocks:
            self._write_block(self._file_for(table), name, text.strip())
        return str(draft["description"])

    def changed_files(self) -> dict[Path, str]:
        return {path: self._file_text(path, dict(blocks)) for path, blocks in self._changed.items()}

    def _file_text(self, path: Path, blocks: dict[str, str]) -> str:
        text = self._project.text(path) if self._project.has(path) else ""
        line_end = "\r\n" if "\r\n" in text else "\n"

        def rewritten(found: re.Match[str]) -> str:
            return f"{found[1]}\n{blocks.pop(found[2])}\n{found[4]}" if found[2] in blocks else found[0]

        kept = _BLOCK.sub(rewritten, text.replace("\r\n", "\n")).rstrip("\n")
        added = [f"{{% docs {name} %}}\n{words}\n{{% enddocs %}}" for name, words in blocks.items()]
        return ("\n\n".join(filter(None, [kept, *added])) + "\n").replace("\n", line_end)

    def _write_block(self, path: Path, name: str, text: str) -> None:
        self._blocks[name] = path, text
        self._changed.setdefault(path, {})[name] = text

    def _text(self, described: Entry) -> str:
        text = str(described.get("description") or "")
        return self._blocks[name][1] if (name := doc_name(text)) and name in self._blocks else text.strip()

    def _free_name(self, parts: list[str], text: str) -> str:
        """dbt takes only ASCII as a block's name."""
        whole = "__".join(filter(None, parts))
        name = re.sub(r"^(?=\d)", "_", re.sub("[^A-Za-z0-9_]", "", whole))
        if name != whole:
            name += f"_{_hash(whole, '')}"
        while name in self._blocks and self._blocks[name][1] != text:
            name += "_"
        return name

    def _file_for(self, table: SourceTable) -> Path:
        folder = self._project.folders("docs")[0] if "docs-paths" in self._project.config else table.path.parent
        return folder / on_disk(f"{file_stem(table.source)}__descriptions.md")

    def _entry(self, table: SourceTable) -> Entry:
        if table.path not in self._entries:
            self._entries[table.path] = {
                (str(source["name"]), str(entry["name"])): entry
                for source in named(self._drafts.content(table.path), "sources", table.path)
                for entry in named(source, "tables", table.path)
            }
        return self._entries[table.path][str(table.source_declared["name"]), str(table.declared["name"])]

    @cached_property
    def _blocks(self) -> dict[str, tuple[Path, str]]:
        kinds = ["docs"] if "docs-paths" in self._project.config else ["model", "snapshot", "seed", "macro"]
        return {
            found[2]: (path, found[3].replace("\r\n", "\n").strip())
            for kind in kinds
            for path in self._project.files(kind, ".md")
            for found in _BLOCK.finditer(self._project.text(path))
        }


def _pairs(entry: Entry, table: Table) -> Iterator[tuple[str, Entry, str]]:
    """The table's and each column's name, entry, and description in the source."""
    columns = {str(c["name"]).strip("`").lower(): c for c in entry.get("columns") or [] if not is_removed(c)}
    given = {"": table.description} | {as_output(name).lower(): text for name, _, text in table.columns}
    for name, described in {"": entry, **columns}.items():
        yield name, described, as_output(given.get(name, "").replace("\r\n", "\n"))


def _hashes(entry: Entry) -> list[str]:
    return str(meta_of(entry).get(_HASHES, "")).split()


def set_meta(entry: Entry, key: str, value: object) -> None:
    # dbt refuses a `meta` in both places.
    if section(entry, "meta"):
        entry["meta"] = entry["meta"] | {key: value}
    else:
        entry["config"] = section(entry, "config") | {"meta": section(entry, "config", "meta") | {key: value}}


def _hash(name: str, text: str) -> str:
    return hashlib.sha256(f"{name}\n{text}".encode()).hexdigest()[:6]
