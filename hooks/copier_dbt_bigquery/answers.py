"""Before generation: the answers given on the command line, and Copier's refusals of them."""

import re
from collections.abc import Sequence
from pathlib import Path

import click
import yaml


def read_answers(pairs: Sequence[str], data_file: Path | None) -> dict[str, object]:
    answers = _read_data_file(data_file) if data_file else {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise click.ClickException(f'"-d {pair}" gives no value. Write it as -d {pair}=VALUE.')
        answers[key] = value
    return answers


def one_line(refusal: Exception) -> str:
    message = " ".join(str(refusal).splitlines())
    # The first question's validator also judges the keys of the data, and names what it refuses itself.
    message = message.removeprefix("Validation error for question 'project_name': ")
    return re.sub(r"^Validation error for question '(\w+)'", r"\1", message)


def _read_data_file(path: Path) -> dict[str, object]:
    try:
        # This loader keeps every value as typed, so `no`, `010` and `2024_01` stay text.
        answers = yaml.load(path.read_bytes(), yaml.BaseLoader) or {}
    except yaml.YAMLError as error:
        cause = " ".join(str(error).replace('in "<byte string>",', "at").split())
        raise click.ClickException(
            f"{path} cannot be read: {cause}. Save it as UTF-8, with lines like: author: '@data-team'"
        ) from error
    if not isinstance(answers, dict):
        raise click.ClickException(f"{path} holds no answers. Write one to a line, like: project_name: shop")
    if isinstance(answers.get("source_tables"), list):
        answers["source_tables"] = ", ".join(map(str, answers["source_tables"]))
    return answers
