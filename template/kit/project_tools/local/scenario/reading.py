"""Reads a scenario's file. Every value stays the text that was typed, and knows its line."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NoReturn

import yaml

from project_tools.errors import FileError, ToolError
from project_tools.local.arguments import moment
from project_tools.names import as_typed
from project_tools.tabular import file_bytes

_SUFFIXES = (".yml", ".yaml")
_STEP_KEYS = ("now", "given", "expect", "vars", "warns", "fails")
_MOST_VALUES = 1_000_000


@dataclass(frozen=True)
class Item:
    """A part of the file."""

    path: Path
    node: Any

    @property
    def line(self) -> int:
        return int(self.node.start_mark.line) + 1

    @property
    def is_text(self) -> bool:
        return isinstance(self.node, yaml.ScalarNode) and not self.node.tag.endswith(":null")

    def refuse(self, problem: str) -> NoReturn:
        raise FileError(self.path, f"line {self.line}: {problem}", self.line)

    def refuse_unknown(self, what: str, known: Collection[str]) -> NoReturn:
        close = get_close_matches(self.text(), known, n=1)
        choices = f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(sorted(known)[:20]) or '(none)'}"
        self.refuse(f"{self.text()!r} is no {what}. {choices}")

    def text(self) -> str:
        return str(self.node.value) if self.is_text else self.refuse("write one name or value here.")

    def items(self, what: str) -> list["Item"]:
        if not isinstance(self.node, yaml.SequenceNode):
            self.refuse(f"write a list of {what} here. An empty one is [].")
        return [Item(self.path, node) for node in self.node.value]

    def names(self) -> list["Item"]:
        return [self] if self.is_text else self.items("names")

    def pairs(self, what: str) -> list[tuple["Item", "Item"]]:
        if not isinstance(self.node, yaml.MappingNode):
            self.refuse(f"write {what} here, with a space after each colon.")
        found: dict[str, tuple[Item, Item]] = {}
        merged: dict[str, tuple[Item, Item]] = {}
        for key, value in ((Item(self.path, key), Item(self.path, value)) for key, value in self.node.value):
            if key.node.tag.endswith(":merge"):
                for part in value.items(what) if isinstance(value.node, yaml.SequenceNode) else [value]:
                    merged = {pair[0].text(): pair for pair in part.pairs(what)} | merged
            elif found.setdefault(key.text(), (key, value))[0] is not key:
                key.refuse(f"{key.text()!r} is here twice. Remove one.")
        return list((merged | found).values())

    def settings(self, *known: str) -> dict[str, "Item"]:
        pairs = self.pairs(f"{known[0]}: ...")
        for key, _ in pairs:
            if key.text() not in known:
                key.refuse_unknown("key that may stand here", known)
        return {key.text(): value for key, value in pairs}

    def value(self, *, as_json: bool = False) -> Any:
        """Text, None, a list or a dict. `as_json` also reads what JSON would: true, false and numbers."""
        if isinstance(self.node, yaml.SequenceNode):
            return [item.value(as_json=as_json) for item in self.items("values")]
        if isinstance(self.node, yaml.MappingNode):
            return {key.text(): item.value(as_json=as_json) for key, item in self.pairs("name: value")}
        if as_json and self.is_text and not self.node.style:
            try:
                return json.loads(self.text().lower() if self.text() in ("True", "False") else self.text())
            except ValueError:
                return self.text()
        return self.text() if self.is_text else None


@dataclass(frozen=True)
class Step:
    """`given` and `expect` pair a table's name with its rows."""

    item: Item
    now: datetime
    now_text: str
    given: list[tuple[Item, Item]]
    expect: list[tuple[Item, Item]]
    vars: dict[str, Any]
    warns: list[Item]
    fails: list[Item]


@dataclass(frozen=True)
class Scenario:
    path: Path
    steps: list[Step]
    select: list[Item]
    keeps_more: list[Item]


def scenario_files(root: Path, names: Sequence[str]) -> list[Path]:
    folder = root / "scenarios"
    paths = [path for path in sorted(folder.rglob("[!.~#]*")) if path.suffix.lower() in _SUFFIXES]

    def spellings(path: Path) -> list[str]:
        short = path.relative_to(folder)
        return [as_typed(form.as_posix()) for form in (short.with_suffix(""), short, "scenarios" / short)]

    wanted = [as_typed(Path(name).as_posix()) for name in names]
    if unknown := set(wanted).difference(*map(spellings, paths)):
        known = ", ".join(spellings(path)[0] for path in paths) or "none"
        raise ToolError(f"There is no scenario {min(unknown)!r} in {folder}. It has: {known}")
    return [path for path in paths if not names or set(wanted) & set(spellings(path))]


def read_scenario(path: Path) -> Scenario:
    top = _document(path)
    settings = top.settings("steps", "select", "keeps_more")
    steps = list(map(_step, settings["steps"].items("steps"))) if "steps" in settings else []
    for earlier, step in zip(steps, steps[1:], strict=False):
        if step.now < earlier.now:
            problem = f"time goes backwards: {step.now_text} is before {earlier.now_text}. Put the steps in order."
            step.item.settings(*_STEP_KEYS)["now"].refuse(problem)
    if not any(step.expect or step.warns or step.fails for step in steps):
        top.refuse("this scenario checks nothing. Give a step `expect`, `warns` or `fails`.")
    return Scenario(path, steps, _names(settings, "select"), _names(settings, "keeps_more"))


def _document(path: Path) -> Item:
    try:
        node = yaml.compose(file_bytes(path), yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = "Indent with spaces, and quote a value that holds a comma, a bracket or a colon."
        raise FileError(path, f"line {line}: this is not valid YAML: {error.problem}. {advice}", line) from error
    except yaml.YAMLError as error:
        raise FileError(path, "is not text in UTF-8. Save it as UTF-8.") from error
    if node is None:
        raise FileError(path, "is empty. Write its `steps`, or delete it.")
    # An alias may repeat a part without end.
    waiting, count = [(node, 0)], 0
    while waiting:
        part, depth = waiting.pop()
        if (count := count + 1) > _MOST_VALUES or depth > 50:
            raise FileError(path, f"is over the limit of {_MOST_VALUES:,} values, or 50 levels. Keep it smaller.")
        if not isinstance(part, yaml.ScalarNode):
            waiting += [(inner[1] if isinstance(inner, tuple) else inner, depth + 1) for inner in part.value]
    return Item(path, node)


def _step(item: Item) -> Step:
    settings = item.settings(*_STEP_KEYS)
    if "now" not in settings:
        item.refuse("this step has no time. Give it one, as in `now: 2025-04-01 09:00 JST`.")
    try:
        now = moment(settings["now"].text())
    except ValueError as error:
        settings["now"].refuse(str(error))
    given, expect, vars = (
        settings[key].pairs(form) if key in settings else []
        for key, form in [("given", "`source.table: rows`"), ("expect", "`model: rows`"), ("vars", "`name: value`")]
    )
    values = {name.text(): value.value(as_json=True) for name, value in vars}
    warns, fails = _names(settings, "warns"), _names(settings, "fails")
    return Step(item, now, settings["now"].text(), given, expect, values, warns, fails)


def _names(settings: dict[str, Item], key: str) -> list[Item]:
    return settings[key].names() if key in settings else []
