"""dbt's Jinja context, as far as a project's settings depend on it."""

import datetime
import hashlib
import itertools
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NoReturn

import pytz
from jinja2 import ChainableUndefined, UndefinedError, nodes

from project_tools.dbt_jinja import JINJA
from project_tools.errors import ToolError

_NO_DEFAULT: Any = object()
_ONLY_IN_DBT = ("adapter", "dbt_version", "flags", "graph", "invocation_args_dict", "model", "run_started_at", "this")
_AT_PARSE_TIME: dict[str, Any] = {
    "execute": False,
    "is_incremental": lambda: False,
    "modules": {"datetime": datetime, "itertools": itertools, "pytz": pytz, "re": re},
    "local_md5": lambda text: hashlib.md5(text.encode(), usedforsecurity=False).hexdigest(),
    "fromjson": json.loads,
    "tojson": json.dumps,
    "zip": zip,
    **dict.fromkeys(["log", "print"], lambda *_, **__: ""),
}


class _Symbol(str):
    """A value that only dbt knows. It is its own name, with an invisible mark after it that `shown` removes."""

    def __new__(cls, name: str) -> "_Symbol":
        return super().__new__(cls, f"{name}\N{INVISIBLE SEPARATOR}")

    def __bool__(self) -> NoReturn:
        raise UndefinedError(f"only dbt can work out {shown(self):.80}")

    def __iter__(self) -> NoReturn:
        self.__bool__()


class _Unknown(ChainableUndefined):
    """A name that is not defined here. dbt, or a package, may define it."""

    def __call__(self, *arguments: object, **keywords: object) -> _Symbol:  # type: ignore[override]
        return _Symbol(f"{self._undefined_name}({', '.join(map(repr, [*arguments, *keywords.values()]))})")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("alters_data", "jinja_pass_arg", "unsafe_callable"):
            raise AttributeError(name)
        return _Unknown(name=f"{self._undefined_name}.{name}")

    def __str__(self) -> str:
        return str(_Symbol(str(self._undefined_name)))

    def __bool__(self) -> bool:
        return str(self._undefined_name).split(".")[0] in _ONLY_IN_DBT and bool(_Symbol(str(self._undefined_name)))


class _Return(Exception):
    """dbt's `return` ends a macro with a value."""


_LENIENT = JINJA.overlay(undefined=_Unknown)


@dataclass
class Rendering:
    """What a model's or a snapshot's Jinja gave. With a `problem`, it stopped there."""

    sql: str = ""
    configs: list[dict[str, Any]] = field(default_factory=list)
    inputs: list[tuple[str, ...]] = field(default_factory=list)
    problem: str | None = None


@dataclass(frozen=True)
class Context:
    """`output` is a target's settings in the profile, and `find_macro` gives the project's own macro of a name."""

    target_name: str
    output: Mapping[str, Any]
    vars: Mapping[str, Any]
    project_name: str
    environment: Mapping[str, str]
    find_macro: Callable[[str], nodes.Macro | None]

    @cached_property
    def target(self) -> dict[str, Any]:
        bare = replace(self, output={})
        target = {key: bare._value_or_symbol(text) for key, text in self.output.items() if isinstance(text, str | int)}
        for names in [("project", "database"), ("dataset", "schema")]:
            target |= {name: target[given] for given in names if given in target for name in names}
        return {"type": "bigquery", **target, "name": self.target_name, "target_name": self.target_name}

    def value(self, setting: Any) -> Any:
        """A setting with its Jinja filled in. What only dbt knows stays in it as a symbol. Raises ToolError."""
        if isinstance(setting, list):
            return list(map(self.value, setting))
        if isinstance(setting, dict):
            return {key: self.value(inner) for key, inner in setting.items()}
        if not isinstance(setting, str) or not re.search(r"\{[{%#]", setting):
            return setting
        try:
            return self._render(_LENIENT.parse(setting).body, {})
        except Exception as error:  # A team's Jinja may fail in any way.
            raise ToolError(f"Cannot work out {setting!r}: {error}. Give it a value or a default.") from error

    def text(self, setting: object) -> str:
        """A setting that must be known in full, such as a name."""
        if (text := str(self.value(setting))) != shown(text):
            raise ToolError(f"Cannot work out {setting!r}: it gives {shown(text)}. Give that a value or a default.")
        return text

    def run(self, body: Sequence[nodes.Node], **names: Any) -> Rendering:
        """A source is the input (source, table), and a model (name,). In the SQL, each is a table in backticks."""
        done = Rendering()

        def note_input(*parts: object, **_: object) -> str:
            done.inputs.append(tuple(map(str, parts)))
            return f"`input {len(done.inputs) - 1}`"

        def config(given: Any = (), **more: Any) -> str:
            done.configs.append(dict(given, **more))
            return ""

        config.get = _Unknown(name="config.get")  # type: ignore[attr-defined]
        calls = {"config": config, "source": note_input, "ref": lambda *parts, **_: note_input(parts[-1])}
        try:
            done.sql = shown(self._render(body, calls | names))
        except Exception as error:  # A team's Jinja may fail in any way.
            done.problem = str(error) or type(error).__name__
        return done

    def _value_or_symbol(self, setting: object) -> Any:
        try:
            return self.value(setting)
        except ToolError:
            return _Symbol(str(setting))

    def _render(self, body: Sequence[nodes.Node], names: Mapping[str, Any]) -> str:
        template, known = self._compile(body, names)
        return str(template.render(known))

    def _compile(self, body: Sequence[nodes.Node], names: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
        def give_back(value: object) -> NoReturn:
            raise _Return(value)

        (tree := nodes.Template(list(body))).set_environment(_LENIENT)
        known = {"project_name": self.project_name, "var": self._var, "env_var": self._env_var, "return": give_back}
        known |= _AT_PARSE_TIME | ({"target": self.target} if self.output else {"target": {"name": self.target_name}})
        for name in {call.node.name for call in tree.find_all(nodes.Call) if isinstance(call.node, nodes.Name)}:
            if name not in known and name not in names and (macro := self.find_macro(name)):
                known[name] = partial(self._call, macro, names)
        return _LENIENT.from_string(tree), known | dict(names)

    def _call(self, macro: nodes.Macro, names: Mapping[str, Any], /, *arguments: Any, **keywords: Any) -> Any:
        template, known = self._compile([macro], names)
        try:
            return vars(template.make_module(known)).get(macro.name, _Unknown(name=macro.name))(*arguments, **keywords)
        except _Return as returned:
            return returned.args[0]

    def _var(self, name: str, default: Any = _NO_DEFAULT) -> Any:
        value = self.vars.get(name, default)
        return _Symbol(f"var({name!r})") if value is _NO_DEFAULT else self.value(value)

    def _env_var(self, name: str, default: Any = _NO_DEFAULT) -> Any:
        value = self.environment.get(name, default)
        return _Symbol(f"env_var({name!r})") if value is _NO_DEFAULT else value


def shown(value: object) -> str:
    """A value as plain text. Where only dbt knows a part, its name shows: `shop_env_var('STAGE')`."""
    return str(value).replace("\N{INVISIBLE SEPARATOR}", "").replace("\\u2063", "")
