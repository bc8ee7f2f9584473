"""The rules that need only the files as they are now."""

import os

import pytest

from support.commands import audit_call, audited_model, day, dbt_check, findings, rules
from support.repository import edit, run, write

MODEL = "models/marts/売上.sql"
CTE = "with final as (select 1 as id)\n"
CALL = "dbt_audit('final', '@ana', '山田 太郎', '2021-8-26', '2021/08/26')"
ONE_LINE = "{{ " + CALL + " }}"

SOUND = {
    "keywords": audited_model(),
    "positional, unpadded, Japanese": CTE + ONE_LINE,
    "mixed": CTE + "{{ dbt_audit('final', 'a', updated_date='2024-1-1', created_date='2024-1-1', updated_by='b',) }}",
    "whitespace control": CTE + "{{- " + CALL + " -}}",
    "do and break": "{% for i in [1] %}{% do log(i) %}{% break %}{% endfor %}" + audited_model(),
    "CRLF and BOM": "\ufeff" + audited_model().replace("\n", "\r\n"),
    "qualified": CTE + "{{ shop." + CALL + " }}",
    "through a variable": CTE + "{% set tail = " + CALL + " %}{{ tail }}",
    "in a branch": CTE + "{% if x %}" + ONE_LINE + "{% else %}" + ONE_LINE + "{% endif %}",
    "comment marks in strings": "with final as (select '--' as a, \"/*\" as b, 'it\\'s #' as `#c`) " + ONE_LINE,
    "quote in a comment": "-- it's\n/* \" */ # '''\n" + audited_model(),
    "bad call in a comment": "-- {{ dbt_audit('x') }}\n{# {{ dbt_audit() }} #}" + audited_model(),
    "CTE in another case and backticks": "WITH RECURSIVE a AS (select 1), `Final` -- x\nAS\n(select 1) " + ONE_LINE,
    "Japanese CTE with an alias": "with `最終` as (select 1)\n" + audit_call(cte_ref="'`最終` as f'"),
    "CTE from a macro": "{{ simple_cte([('final', 'orders')]) }}\n" + ONE_LINE,
    "CTE from a loop": "with {% for n in names %}{{ n }} as (select 1){% endfor %}" + ONE_LINE,
    "CTE in a branch": "with {% if a %}b as (select 1){% else %}final as (select 2){% endif %}" + ONE_LINE,
    "call inside a CTE": "with final as (select 1), a as (" + ONE_LINE + ") select * from a",
    "real names": audited_model(created_by="'Nana <n@example.com>'", updated_by="'@todo-team'"),
    "today in the project's zone": audited_model(updated_date=repr(day())),
    "waived": "-- dbt-check: allow missing-audit (a passthrough)\nselect 1",
    "two waived": "{#\n dbt-check: allow bad-date, unknown-cte\n#}" + audit_call(created_date="'x'"),
}
FAULTY = {
    "no call": ("select 1", 1, "missing-audit", "End it with"),
    "empty": ("", 1, "missing-audit", "exempt"),
    "line comment": (CTE + "-- " + ONE_LINE, 1, "missing-audit", ""),
    "hash comment": (CTE + "# " + ONE_LINE, 1, "missing-audit", ""),
    "block comment": (CTE + "/*\n" + audit_call() + "*/", 1, "missing-audit", ""),
    "Jinja comment": (CTE + "{# " + ONE_LINE + " #}", 1, "missing-audit", ""),
    "SQL string": ("select '''\n" + ONE_LINE + "'''", 1, "missing-audit", ""),
    "Jinja string": ('{{ "' + CALL + '" }}', 1, "missing-audit", ""),
    "raw": (CTE + "{% raw %}" + ONE_LINE + "{% endraw %}", 1, "missing-audit", ""),
    "output dropped": (CTE + "{% do " + CALL + " %}", 1, "missing-audit", ""),
    "waiver in a string": ("select '-- dbt-check: allow missing-audit'", 1, "missing-audit", ""),
    "waiver of another rule": ("-- dbt-check: allow bad-date\nselect 1", 1, "missing-audit", ""),
    "missing argument": (audited_model(updated_by=None), 2, "bad-argument", "lacks updated_by"),
    "unknown argument": (audited_model(owner="'x'"), 8, "bad-argument", "no argument owner"),
    "too many": (CTE + ONE_LINE.replace(")", ", 'x')"), 2, "bad-argument", "too many"),
    "twice": (CTE + ONE_LINE.replace(")", ", cte_ref='final')"), 2, "bad-argument", "twice"),
    "unpacked": (CTE + "{{ dbt_audit(**stamp) }}", 2, "bad-argument", "**"),
    "variable": (audited_model(updated_by="var('me')"), 5, "bad-argument", "in quotes"),
    "unquoted date": (audited_model(created_date="2024-1-5"), 6, "bad-argument", "in quotes"),
    **{
        f"author {name!r}": (audited_model(created_by=repr(name)), 4, "bad-argument", "names nobody")
        for name in ("", "\u3000", "@", "TODO", "@your_name", "<team>", "...", "未定")
    },
    **{
        f"date {text!r}": (audited_model(created_date=repr(text)), 6, "bad-date", f"{text!r} is not a date")
        for text in ("2023-02-29", "202-01-01", "01/02/2024", "２０２４-01-01", "")
    },
    "update before creation": (audited_model(updated_date="'2024-1-4'"), 7, "bad-date", "before created_date"),
    "future": (audited_model(updated_date=repr(day(2))), 7, "bad-date", "future"),
    "CRLF": (audited_model(updated_date="'x'").replace("\n", "\r\n"), 7, "bad-date", ""),
    "other CTE": (audited_model(cte_ref="'finale'"), 3, "unknown-cte", "Use one of: final."),
    "commented CTE": ("{{ config(a=1) }} -- with final as (select 1)\n" + ONE_LINE, 2, "unknown-cte", "in a CTE"),
    "nested CTE": ("with a as (with final as (select 1) select 1)\n" + ONE_LINE, 2, "unknown-cte", "one of: a."),
    "macro inside a CTE": (audited_model("select {{ star() }}", cte_ref="'x'"), 3, "unknown-cte", ""),
    "macro in captured text": ("{% set q %}{{ f() }}{% endset %}\n" + ONE_LINE, 2, "unknown-cte", ""),
    "Jinja syntax": (CTE + "\n{{ dbt_audit('final' }}", 3, "unreadable", "syntax error"),
    "open block": ("{% if x %}", 1, "unreadable", "endif"),
}


def test_a_fresh_project_is_clean(root, rendered, tmp_path):
    assert dbt_check(root).stderr == "Models: 3. Findings: 0.\n"
    assert findings(rendered(tmp_path / "bare", examples=False)) == []


@pytest.mark.parametrize("case", SOUND)
def test_a_sound_model_passes(root, case):
    write(root / MODEL, SOUND[case])
    assert findings(root) == []


@pytest.mark.parametrize("case", FAULTY)
def test_a_fault_is_one_finding_at_its_line(root, case):
    sql, line, rule, words = FAULTY[case]
    write(root / MODEL, sql)
    assert findings(root) == [(MODEL, line, rule)]
    assert words in dbt_check(root).stdout


def test_the_future_begins_in_the_projects_zone(root):
    # These two zones are 25 hours apart, so never on the same day.
    write(root / MODEL, audited_model(updated_date=repr(day(zone="Pacific/Kiritimati"))))
    environment = {**os.environ, "TZ": "Pacific/Pago_Pago"}
    edit(root / "dbt_project.yml", "Asia/Tokyo", "Pacific/Kiritimati")
    run("dbt-check", MODEL, cwd=root, env=environment)
    edit(root / "dbt_project.yml", "Pacific/Kiritimati", "Pacific/Pago_Pago")
    assert "bad-date" in run("dbt-check", MODEL, cwd=root, env=environment, check=False).stdout


def test_model_paths_exemptions_and_dbtignore_decide_what_needs_a_call(root):
    edit(root / "dbt_project.yml", "macro-paths:", "model-paths: [models, ./変換]\nmacro-paths:")
    edit(root / "pyproject.toml", '"models/history"', "'models\\history\\', '*/tmp_*'")
    write(root / ".dbtignore", "drafts/\n")
    for name in ("変換/a", "変換/tmp_b", "変換/drafts/c", "models/staging/d", "models/staging_2/e", "analyses/f"):
        write(root / f"{name}.sql", "select 1")
    write(root / "models/staging/g.sql", audited_model(created_date="'x'"))

    assert findings(root) == [
        ("models/staging/g.sql", 6, "bad-date"),
        ("models/staging_2/e.sql", 1, "missing-audit"),
        ("変換/a.sql", 1, "missing-audit"),
    ]
    assert findings(root / "変換", ".", "../README.md") == [("a.sql", 1, "missing-audit")]


def test_unreadable_files_are_named_and_the_rest_is_still_checked(root):
    (root / "models/marts/a.sql").write_text("select\n'山田'", encoding="cp932")
    (root / "models/marts/b.sql").symlink_to("nowhere")
    write(root / "models/marts/c.yml", "models:\n  - name: a\n   description: x")
    write(root / "models/marts/d.sql", "select 1")
    write(root / "snapshots/e.sql", "{% snapshot e %}\nselect 1")

    assert findings(root) == [
        ("models/marts/a.sql", 2, "unreadable"),
        ("models/marts/b.sql", 1, "unreadable"),
        ("models/marts/c.yml", 3, "unreadable"),
        ("models/marts/d.sql", 1, "missing-audit"),
        ("snapshots/e.sql", 1, "unreadable"),
    ]


@pytest.mark.parametrize("over", [0, 1])
def test_descriptions_may_be_as_long_as_bigquery_allows(root, over):
    write(root / "models/docs.md", "{% docs long %}\n" + "あ" * 1023 + "\n{% enddocs %}")
    write(
        root / "models/long.yml",
        f"models:\n- name: a\n  description: {'あ' * (16384 + over)}\n  columns:\n  - name: b\n    description: ok\n"
        f"  - name: c\n    description: \"{{{{ doc('shop', 'long') }}}}{'.' * (1 + over)}\"\n"
        f"snapshots:\n- name: s\n  columns:\n  - name: c\n    description: {'x' * (1024 + over)}\n"
        f"sources:\n- name: never_sent\n  tables:\n  - name: t\n    description: {'x' * 20000}\n",
    )
    assert findings(root) == [("models/long.yml", line, "long-description") for line in (3, 8, 13) if over]


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("dbt_project.yml", "Asia/Tokyo", "JST", "'JST', which is no time zone"),
        ("dbt_project.yml", "vars:", "vars: [", "dbt_project.yml: is not valid YAML"),
        ("pyproject.toml", '["models/staging", "models/history"]', '"models"', "Make it a list"),
        ("pyproject.toml", "exempt =", "exempt", "pyproject.toml: is not valid TOML"),
    ],
)
def test_a_bad_setting_stops_the_check(root, name, old, new, words):
    edit(root / name, old, new)
    result = dbt_check(root)
    assert (result.exit_code, words in result.stderr) == (2, True)


def test_a_path_that_cannot_be_checked_is_not_passed_over(root):
    assert [dbt_check(root, path).exit_code for path in ("models/nowhere", "..")] == [2, 2]
    assert "no dbt_project.yml" in dbt_check(root.parent).stderr


def test_github_annotations_escape_the_users_text_under_any_locale(root):
    write(root / "models/marts/a,b::売%.sql", "with `100%` as (select 1)\n" + audit_call(cte_ref="'x\\n::stop::売'"))
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "GITHUB_WORKSPACE": str(root.parent)}

    done = run("dbt-check", "--format", "github", cwd=root, env=os.environ | locale, check=False)

    assert done.stdout == (
        "::error file=分析 shop/models/marts/a%2Cb%3A%3A売%25.sql,line=3,title=unknown-cte::"
        "cte_ref 'x\\n::stop::売' is no CTE of this model. Use one of: 100%25.\n"
    )
    assert rules(root) == ["unknown-cte"]
