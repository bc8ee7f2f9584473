"""Faster forms of the parts of dbt that take most of a local build's time. No result changes.

These are private parts of dbt-core and dbt-common, so both have an upper bound in the dependencies.
"""

import json
import os
from collections import ChainMap
from collections.abc import Callable, Mapping
from importlib import import_module
from types import SimpleNamespace
from typing import Any, TextIO

import jinja2
import requests
import urllib3

Names = Mapping[str, Any]


def faster_parts() -> list[tuple[Any, str, Any]]:
    """Each is a class or module of dbt's, the name of a part of it, and a faster one to put there."""
    # Not at the top: it imports dbt, which must wait for speed.py.
    from project_tools.local.runner.kept_templates import compile_once, syntax_tree

    environment = import_module("dbt_common.clients.jinja").MacroFuzzEnvironment
    connection = import_module("google.cloud._http").JSONConnection

    def dump(value: object, file: TextIO, **options: Any) -> None:
        file.write(json.dumps(value, **options))

    return [
        (environment, "compile", compile_once),
        (environment, "parse", lambda _, source: syntax_tree(source)),
        (jinja2.runtime.Context, "resolve_or_missing", _resolve_or_missing),
        (import_module("dbt_common.events.functions"), "env_secrets", _env_secrets),
        (connection, "_do_request", _straight_to_the_warehouse(connection._do_request)),
        # For each flag, dbt reads the source of every frame on the stack, only to name a module in a warning.
        (import_module("dbt_common.behavior_flags").BehaviorFlagRendered, "_default_source", lambda _: "dbt"),
        # dbt checks its configs against schemas that it builds at each start. Most of that time goes to writing each
        # default value into them, which no check reads.
        (import_module("mashumaro.jsonschema.schema"), "_default", lambda *_: None),
        # Only `dumps` uses the encoder that is written in C, and dbt writes its whole manifest twice.
        (import_module("dbt_common.clients.system"), "json", SimpleNamespace(**vars(json) | {"dump": dump})),
    ]


def _resolve_or_missing(context: jinja2.runtime.Context, name: str) -> Any:
    """dbt keeps a macro's names in ChainMaps inside ChainMaps, which raise and catch a KeyError at every level."""
    if name in context.vars:
        return context.vars[name]
    for names, owner in _plain_dicts(context.parent):
        if name in names:
            return owner[name]
    return jinja2.utils.missing


def _plain_dicts(names: Names) -> list[tuple[Names, Names]]:
    """The dicts in the order of the search, each with the mapping to read it through. A subclass may wrap values."""
    if not isinstance(names, ChainMap):
        return [(names, names)]
    if "_plain_dicts" not in vars(names):
        found = [pair for inner in names.maps for pair in _plain_dicts(inner)]
        if type(names) is not ChainMap:
            found = [(inner, names) for inner, _ in found]
        vars(names)["_plain_dicts"] = found
    kept: list[tuple[Names, Names]] = vars(names)["_plain_dicts"]
    return kept


def _env_secrets() -> list[str]:
    """For each line of its log, dbt reads the value of every variable in the environment."""
    values = [os.environ[name] for name in os.environ if name.startswith("DBT_ENV_SECRET")]
    return [value for value in values if value.strip()]


def _straight_to_the_warehouse(do_request: Callable[..., requests.Response]) -> Callable[..., requests.Response]:
    """Google's client spends most of a request on cookies, proxies and credentials. The warehouse needs none."""
    pool = urllib3.PoolManager(maxsize=64)

    def request(self: object, method: str, url: str, headers: Any, data: Any, target: object, timeout: Any) -> Any:
        if not url.startswith("http://127.0.0.1:"):
            return do_request(self, method, url, headers, data, target, timeout)
        try:
            answer = pool.urlopen(method, url, body=data, headers=headers, retries=False, timeout=timeout)
        except urllib3.exceptions.HTTPError as error:
            raise requests.ConnectionError(error) from error  # The client tries again after this one.
        response = requests.Response()
        response.status_code, response._content = answer.status, answer.data
        response.request = requests.PreparedRequest()
        response.request.method, response.request.url = method, url
        return response

    return request
