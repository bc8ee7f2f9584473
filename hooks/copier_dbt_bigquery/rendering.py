"""Makes Copier faster. No result changes."""

from contextlib import AbstractContextManager
from typing import Any
from unittest import mock

from jinja2 import Environment, Template
from jinja2.sandbox import SandboxedEnvironment


def compiling_each_text_once() -> AbstractContextManager[object]:
    """Copier compiles each part of each path as a template, again for every file. That is half of its time."""
    return mock.patch.object(SandboxedEnvironment, "from_string", _from_string)


def _from_string(environment: Environment, source: Any, *arguments: Any, **options: Any) -> Template:
    if arguments or options or not isinstance(source, str):
        return Environment.from_string(environment, source, *arguments, **options)
    compiled: dict[str, Template] = vars(environment).setdefault("_compiled_texts", {})
    if source in compiled:
        environment.preprocess(source)  # Copier resets its `yield` tag there.
    else:
        compiled[source] = Environment.from_string(environment, source)
    return compiled[source]
