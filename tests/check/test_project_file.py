"""A dbt_project.yml that keeps dbt from loading the kit."""

import re

import yaml

from support.commands import dbt_check, findings
from support.repository import write


def test_the_printed_lines_add_the_kit_and_keep_the_teams_folders(root):
    path = root / "dbt_project.yml"
    without = re.sub(r"(?m)^(macro|test)-paths:.*\n", "", path.read_text(encoding="utf-8"))
    write(path, without + "macro-paths: [jinja, ./kit/macros/]\n")

    lines = "\n".join(re.findall("bad-project: .*Write this line: (.*)", dbt_check(root).stdout))

    assert yaml.safe_load(lines) == {
        "macro-paths": ["jinja", "./kit/macros/", "kit/{{ target.name }}_macros"],
        "test-paths": ["tests", "kit/tests"],
    }
    write(path, without + lines)
    assert findings(root) == []


def test_a_key_that_is_set_twice_is_found(root):
    path = root / "dbt_project.yml"
    write(path, "test-paths: [ours]\n" + (text := path.read_text(encoding="utf-8")))
    assert findings(root) == [("dbt_project.yml", text[: text.index("test-paths")].count("\n") + 2, "bad-project")]
