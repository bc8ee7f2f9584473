"""Every link leads somewhere, the reference names everything that is public, and both languages agree."""

import re

import pytest
import yaml

from copier_dbt_bigquery.cli import main as generator
from project_tools.add.cli import main as dbt_add
from project_tools.check.cli import main as dbt_check
from project_tools.history.cli import command as dbt_history
from project_tools.local.cli import OWN_COMMANDS
from project_tools.local.cli import _command as dbt_local
from support.dbt_project import run_dbt
from support.repository import ROOT, render

# dbt calls these, and users do not.
WRAPPERS = re.compile(r"\w+__\w+|bq_\w+|bigquery_options")
GIT_COMMANDS = {"cat-file", "ls-files", "ls-tree", "merge-base", "merge-file", "rev-parse"}
PAGES = ["README", "guide", "troubleshooting", "ci"]


def text_of(*paths):
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


def links(page):
    prose = re.sub(r"(?ms)^```.*?^```$|`[^`\n]*`", "", text_of(page))
    return re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", prose)


def broken_links(pages):
    def anchors(page):
        return [
            re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"(?m)^#+ (.*)", text_of(page))
        ]

    found = [(page, page.parent / (name or page.name), anchor) for page in pages for name, anchor in links(page)]
    assert len(found) > 20
    return [
        (p.name, to.name, anchor) for p, to, anchor in found if not to.exists() or anchor and anchor not in anchors(to)
    ]


def test_the_templates_links():
    assert broken_links([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]) == []


@pytest.mark.parametrize("answers", [{"ci": "none"}, {"ci": "github", "language": "ja"}, {"ci": "gitlab"}], ids=str)
def test_a_projects_links_and_its_copy_of_the_reference(template, tmp_path, answers):
    root = render(template, tmp_path, **answers)
    assert broken_links([root / "README.md", *root.glob("docs/*.md"), *root.glob("kit/**/*.md")]) == []
    assert text_of(*sorted(root.glob("kit/docs/*"))) == text_of(*sorted(ROOT.glob("docs/reference/*")))


def test_the_reference_names_every_macro_argument_setting_rule_command_and_flag(root):
    reference = text_of(*root.glob("kit/docs/*"))
    macros = text_of(*(path for path in root.glob("kit/macros/*/*.sql") if path.parent.name != "ci"))
    public = {
        name: re.findall(r"(\w+)(?:=[^,]*)?(?:, |$)", given)
        for name, given in re.findall(r"\{% macro ([a-z]\w*)\((.*)\)", macros)
        if not WRAPPERS.fullmatch(name)
    }
    described = [
        macro for path in root.glob("kit/macros/*/macros.yml") for macro in yaml.safe_load(path.read_bytes())["macros"]
    ]
    settings = re.findall(
        r"""(?:\bvar\(|_cdb_var_names_snapshot\(|meta\.get\(|'meta'\) or \{\}\)\.get\()'(\w+)'""", macros
    )
    checks = text_of(*root.glob("kit/project_tools/check/*.py"))
    rules = set(re.findall(r'"([a-z]+-(?!paths)[a-z]+)"', checks)) - GIT_COMMANDS
    commands = [
        dbt_check,
        dbt_local,
        *OWN_COMMANDS.values(),
        *dbt_add.commands.values(),
        *dbt_history.commands.values(),
    ]
    flags = [flag for command in commands for option in command.params for flag in option.opts if flag[:2] == "--"]
    names = {
        *public,
        *sum(public.values(), []),
        *settings,
        *rules,
        *flags,
        *(f"dbt-add {name}" for name in dbt_add.commands),
    }

    assert {"snapshot_join", "extend_first", "untimed_changes", "allow_mass_deletes", "history-break", "--lax"} < names
    assert [name for name in names if not re.search(rf"[`(\s\[{{]{name}\b", reference)] == []
    assert {m["name"]: [a["name"] for a in m.get("arguments", [])] for m in described} == public | {
        "test_snapshot_is_sound": []
    }


@pytest.mark.parametrize("target", ["local", "prod"])
def test_each_macro_is_described_or_has_a_private_name(root, target):
    macros = run_dbt(root, "parse", "--warn-error", target=target, env={"DBT_LOCAL_ENDPOINT": ""}).result.macros
    public = [m for m in macros.values() if m.package_name == "shop" and not m.name.startswith("_cdb_")]
    for_pipelines = [m.name for m in public if m.original_file_path.replace("\\", "/").startswith("kit/macros/ci/")]
    undescribed = [m.name for m in public if not m.description and not WRAPPERS.fullmatch(m.name)]

    assert set(undescribed) - set(for_pipelines) == {"materialization_snapshot_bigquery"}
    assert {"snapshot_join", "snapshot_status"} < {macro.name for macro in public}


def test_the_templates_pages_name_every_question_and_option():
    pages = text_of(ROOT / "docs/generating.md", ROOT / "docs/adopting.md")
    questions = [name for name, entry in yaml.safe_load((ROOT / "copier.yml").read_bytes()).items() if "help" in entry]
    flags = [option.opts[-1] for option in generator.params[1:]]
    assert len(questions) == 13 and [name for name in questions + flags if f"`{name}" not in pages] == []


def outline(page):
    """What a translation keeps: the number of headings, rows and list items, the links and the code."""
    text = re.sub(r"(?ms)^```.*?^```$", "", text_of(page))
    return {
        "marks": re.findall(r"(?m)^ *(#+|\||-|\d+\.) ", text),
        "links": sorted(name for name, _ in links(page) if not name.startswith("README.")),
        "code": {code for code in re.findall(r"`([^`\n]+)`", text) if "<" not in code},
    }


@pytest.mark.parametrize("english", ["README.md", *(f"locales/en/{name}.md.jinja" for name in PAGES)])
def test_a_japanese_page_has_the_outline_and_the_numbers_of_the_english_one(english):
    def numbers(page):
        return set(re.findall(r"[0-9]+(?:\.[0-9]+)?", text_of(page)))

    japanese = ROOT / ("README.ja.md" if english == "README.md" else english.replace("/en/", "/ja/"))
    assert outline(japanese) == outline(ROOT / english)
    assert numbers(ROOT / english) - numbers(japanese) == set()


@pytest.mark.parametrize("language", ["en", "ja"])
def test_troubleshooting_has_each_section_that_a_message_names(language):
    macros = text_of(*ROOT.glob("template/kit/macros/*/*.sql"))
    named = set(re.findall(r'"([^"\n]+)" in docs/troubleshooting\.md', macros))
    headings = "\n".join(re.findall(r"(?m)^## .*", text_of(ROOT / f"locales/{language}/troubleshooting.md.jinja")))
    assert named and [title for title in named if title not in headings] == []
