"""Every value of every choice gives a project that parses, with nothing of the template left in it."""

import re
from itertools import cycle

import pytest
import yaml

from support.dbt_project import run_dbt
from support.repository import ROOT, git

QUESTIONS = yaml.safe_load((ROOT / "copier.yml").read_bytes())
LANGUAGES = list(QUESTIONS["language"]["choices"].values())
MIXES = [
    {"ci": ci, "language": language, "examples": examples, "time_zone": zone}
    for (language, examples), ci, zone in zip(
        [(language, examples) for language in LANGUAGES for examples in (True, False)],
        cycle(QUESTIONS["ci"]["choices"]),
        cycle(["Asia/Tokyo", "America/New_York", "UTC"]),
    )
]
JAPANESE = re.compile("[ぁ-んァ-ン一-龥]")
ILLEGAL_ON_WINDOWS = re.compile(r'[<>:"|?*\\]|[. ](/|$)|(^|/)(con|prn|aux|nul|com\d|lpt\d)([./]|$)', re.IGNORECASE)


@pytest.mark.parametrize("answers", MIXES, ids=lambda answers: "-".join(map(str, answers.values())))
def test_the_project_parses_and_reads_as_if_written_by_hand(copie, answers):
    result = copie.copy(extra_answers={"project_name": "shop", **answers})
    assert result.exception is None
    root = result.project_dir

    files = {path.relative_to(root).as_posix(): path for path in root.rglob("*") if not path.is_dir()}
    for name, path in files.items():
        text = path.read_text(encoding="utf-8")
        assert not path.is_symlink() and not ILLEGAL_ON_WINDOWS.search(name), name
        assert not name.endswith((".jinja", ".sh")) and "[" not in name, name
        assert not re.search(r"(?<!\$)\[\[ [\w'(]|\[% |\[# | %\]", text), name
        assert not re.search(r"\A\n|\n\n\Z|\n{4}|[ \t]\n|[^\n]\Z", text), name
    assert any(name.startswith(".github/") for name in files) == (answers["ci"] == "github")
    assert (".gitlab-ci.yml" in files) == (answers["ci"] == "gitlab")
    assert ("samples/example/customers.csv" in files) == answers["examples"]
    assert len([name for name in files if not name.startswith("kit/")]) <= 40
    assert sorted(name for name in files if name.startswith(("macros/", "tests/"))) == [
        "macros/.gitkeep",
        "tests/.gitkeep",
    ]
    # dbt reads this one in the locale's encoding.
    assert files["dbt_project.yml"].read_bytes().isascii()

    # The examples are enabled on local alone. Without any, local has no node, and dbt notes that.
    target = "local" if answers["examples"] else "prod"
    manifest = run_dbt(root, "parse", "--warn-error", target=target, env={"DBT_LOCAL_ENDPOINT": ""}).result

    assert yaml.safe_load(files["dbt_project.yml"].read_bytes())["vars"]["local_time_zone"] == answers["time_zone"]
    macros = [macro for macro in manifest.macros.values() if macro.package_name == "shop" and macro.patch_path]
    nodes = [
        node
        for node in [*manifest.nodes.values(), *manifest.sources.values()]
        if node.resource_type not in ("test", "operation")
    ]
    described = [
        *macros,
        *nodes,
        *(a for m in macros for a in m.arguments),
        *(c for n in nodes for c in n.columns.values()),
    ]
    prose = [item.description for item in described]
    prose += [
        files[name].read_text(encoding="utf-8")[:300] for name in files if re.fullmatch(r"README.md|docs/[^/]*", name)
    ]
    assert all(prose)
    assert {bool(JAPANESE.search(text)) for text in prose} == {answers["language"] == "ja"}


def test_every_language_has_every_file_and_phrase():
    def outline(language):
        folder = ROOT / "locales" / language
        text = yaml.safe_load((folder / "text.yml").read_bytes())
        headings = {
            path.name: re.findall(r"(?m)^#+ |^```\w+", path.read_text(encoding="utf-8"))
            for path in folder.glob("*.jinja")
        }
        words = yaml.safe_load((folder / "report_words.yml").read_bytes())
        names = {name: list(entry) if isinstance(entry, dict) else None for name, entry in words.items()}
        return headings, {group: list(phrases) for group, phrases in text.items()}, names

    assert sorted(folder.name for folder in (ROOT / "locales").iterdir()) == sorted(LANGUAGES)
    for language in LANGUAGES:
        assert outline(language) == outline("en")


def test_the_template_can_be_checked_out_on_windows(template):
    names = git(template, "ls-files", "-z").strip("\0").split("\0")
    assert [name for name in names if ILLEGAL_ON_WINDOWS.search(name) or len(name) > 140] == []
    assert not any((template / name).is_symlink() for name in names)
