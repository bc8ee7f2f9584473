"""`dbt-local scenario`. One run plays every scenario that gets as far as a build."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest

from project_tools.errors import ToolError
from project_tools.local.runner.process import DbtProcess
from project_tools.local.samples import load_samples
from project_tools.local.scenario.planning import plans_of
from project_tools.local.scenario.reading import read_scenario, scenario_files
from project_tools.local.warehouse import Warehouse
from project_tools.project.files import Project
from support.repository import contents, run, write

pytestmark = pytest.mark.xdist_group("scenario")

VERSIONS = """{{ config(materialized='incremental', unique_key='dbt_scd_id') }}
select dbt_scd_id, name, dbt_valid_from, dbt_valid_to from {{ ref('example__customers_snapshot') }}
{% if is_incremental() %} where FILTER {% endif %}"""
KINDS = {
    "text": "string",
    "number": "numeric",
    "ratio": "float64",
    "flag": "bool",
    "day": "date",
    "tags": "array<string>",
    "place": "struct<zip string, floor int64>",
    "extra": "json",
    "blob": "bytes",
}
COLUMNS = ", ".join(f"{{name: {name}, data_type: '{kind}'}}" for name, kind in KINDS.items())
NUMBERS = "{name: numbers, columns: [{name: n, data_type: int64}]}"
TABLES = f"{{name: kinds, columns: [{COLUMNS}]}}, {{name: bare}}, {NUMBERS}"
FILES = {
    "models/lab/sources.yml": f"sources: [{{name: lab, tables: [{TABLES}]}}]",
    "models/lab/copied.sql": "{{ config(materialized='ephemeral') }} select * from {{ source('lab', 'kinds') }}",
    "models/lab/lengths.sql": "select text, length(text) as n, {{ var('v', 0) | tojson }} v from {{ ref('copied') }}",
    "models/lab/lengths.yml": """
models:
  - name: lengths
    columns: [{name: text, data_tests: [{unique: {name: once}}, {not_null: {name: filled, config: {severity: warn}}}]}]
""",
    "models/lab/piled.sql": "{{ config(materialized='incremental', full_refresh=false) }} select 1 as id",
    "models/lab/cloudy.sql": "{{ config(tags='bigquery_only') }} select st_geogpoint(1, 2) from {{ ref('copied') }}",
    "models/lab/by_start.sql": VERSIONS.replace(
        "FILTER", "dbt_valid_from > (select max(dbt_valid_from) from {{ this }})"
    ),
    "models/lab/by_either_end.sql": VERSIONS.replace(
        "FILTER",
        "coalesce(dbt_valid_to, dbt_valid_from) > (select max(coalesce(dbt_valid_to, dbt_valid_from)) from {{ this }})",
    ),
    "snapshots/recorded.yml": """
snapshots:
  - name: recorded
    relation: source('example', 'customers')
    config: {unique_key: id, meta: {recorded_at: true}}
""",
    "models/lab/by_record.sql": "{{ config(materialized='incremental', unique_key=['id', 'version_number']) }} "
    "{{ snapshot_history('recorded', changed_since=this) }}",
    "models/lab/dimension.sql": "{{ config(unique_key='id') }} {{ snapshot_dimension('recorded', columns=['name']) }}",
    "models/lab/coded.sql": "select n as code, 1 / n as part from {{ source('lab', 'numbers') }}",
    "models/lab/coded.yml": """
models:
  - name: coded
    config: {materialized: table}
    columns: [{name: code, data_tests: [{relationships: {name: known, arguments: {to: ref('codes'), field: code}}}]}]
""",
    "seeds/codes.csv": "code\n1\n",
    "models/lab/misspelt.sql": "select nope from unnest([1]) as n",
    "models/lab/undefined.sql": "select {{ no_such_macro() if execute }}",
    "models/lab/refusing.sql": "{{ exceptions.raise_compiler_error('no') if execute }} select 1",
    "snapshots/mistaken.sql": "{% snapshot mistaken %} select 1 as id, nope as updated_at {% endsnapshot %}",
    "scenarios/rows.csv": "Text;Number\r\n山田;2\r\n",
}
TWO_DAYS = """
select: [by_start, by_either_end]
steps:
  - now: 2025-04-01 09:00 JST
    given:
      example.customers:
        - &a {id: 1, name: Ito, updated_at: 2025-03-31 12:00}
        - &b {id: 2, name: Abe, updated_at: 2025-03-31 12:00}
        - &c {id: 3, name: Ono, updated_at: 2025-03-31 12:00}
        - &d {id: 4, name: Mori, updated_at: 2025-03-01 12:00}
    expect: {by_start: [{name: Ito}, {name: Abe}, {name: Ono}, {name: Mori}]}
  - now: 2025-04-02 09:00 JST
    given: {example.customers: [*a, *b, *c, LAST]}
"""
ROW = "{text: no, number: 1.50, ratio: NaN, flag: no, day: 2025/4/1, tags: [010, 9:00], blob: AAE=, "
ROW += "place: {zip: 010, floor: 010}, extra: {b: [1, no, '2'], a: null}}"
SCENARIOS = {
    "delete": TWO_DAYS.replace(", LAST", ""),
    "late": TWO_DAYS.replace("LAST", "{<<: *d, name: Late, updated_at: 2025-03-15 12:00}"),
    "macros": TWO_DAYS.replace("by_either_end", "dimension")
    .replace("by_start", "by_record")
    .replace("*c, LAST", "{<<: *d, name: Late, updated_at: 2025-03-15 12:00}")
    + """
    expect:
      dimension:
        - {name: Ito, dbt_valid_to: null}
        - {name: Abe, dbt_valid_to: null}
        - {name: Ono, dbt_valid_to: 2025-04-02 09:00 JST}
        - {name: Mori, dbt_valid_to: 2025-03-15 12:00 UTC}
        - {name: Late, dbt_valid_to: null}
""",
    "values": f"""
keeps_more: piled
steps:
  - now: 2025-04-01
    given: {{lab.kinds: [{ROW}, {{text: 010}}, {{text: 9:00}}, {{text: "null"}}, {{text: ""}}]}}
    vars: {{v: 010}}
    expect:
      lengths: [{{n: 2, v: 010}}, {{n: 3, v: 010}}, {{n: 4, v: 010}}, {{n: 4, v: 010}}, {{N: 0, v: 010}}]
      piled: [{{id: 1}}]
      copied:
        - {{text: "no", number: 1.5, ratio: nan, flag: false, day: 2025-04-01, tags: '["010", "9:00"]', blob: AAE=,
           place: {{floor: 10, zip: "010"}}, extra: '{{"a": null, "b": [1.0, "no", "2"]}}'}}
        - {{text: "010"}}
        - {{text: "9:00"}}
        - {{text: "null"}}
        - {{text: ""}}
  - now: 2025-04-02
    given: {{lab.kinds: scenarios/rows.csv}}
    expect: {{copied: scenarios/rows.csv, lengths: [{{text: 山田, v: 0}}]}}
  - now: 2025-04-02
    given: {{lab.kinds: [{{text: a}}, {{text: a}}, {{text: null}}]}}
    fails: once
    warns: [filled]
""",
    "rows": """
steps:
  - now: 2025-04-01
    given: {lab.kinds: [{text: a, number: 1}, {text: b, number: 1}]}
    expect:
      copied: [{number: 1}]
      lengths: [{texr: a}, {texr: b}]
      piled: []
""",
    "outcomes": """
steps:
  - now: 2025-04-01
    given:
      lab.kinds: [{text: a}, {text: a}, {flag: y}]
      lab.numbers: [{n: 2}]
    fails: [lengths, misspelt, undefined, mistaken]
""",
    "expected": """
select: coded
steps:
  - now: 2025-04-01
    given:
      lab.numbers: [{n: 0}]
      example.customers: [{id: 1, name: Ito, updated_at: 2025-03-31}, {id: null, updated_at: 2025-03-31}]
    fails: [coded, refusing, recorded]
""",
    "more/piling": "steps: [{now: 2025-04-01, expect: {piled: [{id: 1}]}}, {now: 2025-04-02}]",
}


@pytest.fixture(scope="module")
def lab(rendered, tmp_path_factory):
    root = rendered(tmp_path_factory.mktemp("scenario") / "分析 shop")
    for name, text in (FILES | {f"scenarios/{name}.yml": text for name, text in SCENARIOS.items()}).items():
        write(root / name, text)
    return root


@pytest.fixture(scope="module")
def played(lab):
    """What was printed of each scenario, with runs of spaces as one."""
    before = contents(lab)
    done = run("dbt-local", "scenario", *SCENARIOS, cwd=lab, check=False)
    assert done.returncode == 1 and done.stdout.endswith("3 passed, 5 failed.\n"), done.stdout + done.stderr
    assert contents(lab) == before
    reports = re.split(r"(?m)^(?=PASS |FAIL )", re.sub(" +", " ", done.stdout))[1:]
    return {re.search(r"scenarios/(.*)\.yml", report)[1]: report for report in reports}


def test_the_example_passes_and_with_none_the_command_says_so(root):
    assert "PASS scenarios/example.yml (4 steps)" in run("dbt-local", "scenario", cwd=root).stdout
    shutil.rmtree(root / "scenarios")
    assert "none was played" in run("dbt-local", "scenario", cwd=root).stdout


def test_a_filter_on_the_start_of_a_version_misses_a_delete(played):
    assert "after the last step\n by_start does not have the rows of its own full refresh" in played["delete"]
    assert re.findall(r"\| (\w+) \| \w+ \| (\w+) \|[^|]+\| (.*) \|", played["delete"].partition("dbt_valid_to")[2]) == [
        ("unexpected", "Mori", "null"),
        ("missing", "Mori", "2025-04-02 00:00:00 UTC"),
    ]
    assert "by_either_end" not in played["delete"]


def test_a_filter_on_either_end_misses_a_change_that_is_loaded_late(played):
    assert re.search(r"(?s)by_either_end does not have.*\| missing \| \w+ \| Late \|", played["late"])


def test_changed_since_and_a_dimension_follow_both(played):
    assert played["macros"].startswith("PASS scenarios/macros.yml (2 steps)")


def test_values_keep_their_spelling_and_a_step_may_expect_a_warning_or_a_failure(played):
    assert played["values"].startswith("PASS scenarios/values.yml (3 steps)")


def test_a_duplicate_a_misspelt_column_and_a_table_that_is_not_empty_all_fail(played):
    assert played["rows"].startswith("FAIL scenarios/rows.yml:3, step 1 (2025-04-01)")
    assert "copied does not have the rows of line 6:\n | | number |\n | unexpected | 1 |\n" in played["rows"]
    assert "line 7: 'texr' is no column of lengths. Did you mean text?" in played["rows"]
    assert "piled does not have the rows of line 8" in played["rows"]


def test_any_other_warning_or_failure_fails_and_so_does_one_that_is_absent(played):
    for words in ("once failed", "filled warned", "lengths must fail, but did not"):
        assert words in played["outcomes"]


def test_a_test_is_run_even_if_it_reads_a_seed_that_no_model_needs(played):
    assert "known failed" in played["outcomes"]


def test_rows_or_a_macro_may_cause_an_expected_failure_but_an_error_in_the_sql_may_not(played):
    assert played["expected"].startswith("PASS")
    mistakes = re.findall(r"(\w+) failed\n(?:(?!.* failed\n).*\n)*? That is an error in its SQL", played["outcomes"])
    assert sorted(mistakes) == ["misspelt", "mistaken", "undefined"]


def test_a_model_that_forbids_a_full_refresh_is_still_compared_with_one(played):
    assert (
        "piled does not have the rows of its own full refresh:\n | | id |\n | unexpected | 1 |" in played["more/piling"]
    )


@pytest.fixture(scope="module")
def check(lab, tmp_path_factory):
    """Does all that comes before the first build."""
    folder = tmp_path_factory.mktemp("mistakes")
    with DbtProcess() as dbt, Warehouse(folder / "warehouse") as warehouse:
        dbt.aim(lab, TARGET_PATH=shutil.copytree(lab / "target", folder / "target"))
        graph = dbt.parse(["--exclude", "tag:bigquery_only+"])
        load_samples(Project(lab), warehouse, print)

        def parse(selectors, _):
            return dbt.parse(["--select", *selectors]) if selectors else graph

        def read(data):
            (folder / "wrong.yml").write_bytes(data.encode() if isinstance(data, str) else data)
            return plans_of(lab, read_scenario(folder / "wrong.yml"), parse, warehouse)

        yield read


@pytest.mark.parametrize(
    ("third_line", "words"),
    [
        ("    expects: {}", "Did you mean expect?"),
        ("    given: {lab.kind: []}", "'lab.kind' is no source table. Did you mean lab.kinds?"),
        ("    given: {lab.bare: []}", "columns of lab.bare are not known"),
        ("    given: {lab.kinds: [{txet: a}]}", "'txet' is no column of lab.kinds"),
        ("    given: {lab.kinds: [{number: one}]}", "'one' does not fit number, which is NUMERIC"),
        ("    given: {lab.kinds: [{day: 1/5/2024}]}", "year first"),
        ("    given: {lab.kinds: [{text: [a]}]}", "holds one value"),
        ("    given: {lab.kinds: [{text: a, text: b}]}", "'text' is here twice"),
        ("    given: {lab.kinds: samples/none.csv}", "there is no file"),
        ("    given: {lab.kinds: }", "An empty one is []"),
        ("    expect: {length: []}", "'length' is no model, snapshot or seed"),
        ("    expect: {lengths: [{}]}", "would compare nothing"),
        ("    expect: {cloudy: []}", "bigquery_only"),
        ("    warns: [nobody]", "'nobody' is no model"),
        ("    now: 2025-05-01", "'now' is here twice"),
        ("  - now: 2025-04-01 08:59 JST", "time goes backwards"),
        ("  - now: tomorrow", "is not a time"),
        ("  - given: {}", "has no time"),
        ("\texpect: {}", "not valid YAML"),
    ],
)
def test_a_mistake_is_refused_with_its_line(check, third_line, words):
    with pytest.raises(ToolError) as refusal:
        check(f"steps:\n  - now: 2025-04-01\n{third_line}\n  - {{now: 2026-01-01, expect: {{piled: []}}}}\n")
    assert "wrong.yml: line 3: " in refusal.value.message and words in refusal.value.message


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ("", "is empty"),
        ("steps: []", "checks nothing"),
        ("steps: [{now: 2025-04-01, given: {lab.kinds: []}, expect: {}}]", "checks nothing"),
        ("{keeps_more: lengths, steps: [{now: 2025-04-01, fails: once}]}", "is no incremental model"),
        ("{select: [lengths, typo], steps: [{now: 2025-04-01, fails: once}]}", "'typo' in `select` matches nothing"),
        ("{select: lengths typo+, steps: [{now: 2025-04-01, fails: once}]}", "'typo.' in `select` matches nothing"),
        ("steps: &steps [*steps]", "over the limit"),
        ("# 山田\nsteps: []".encode("cp932"), "Save it as UTF-8"),
    ],
)
def test_a_file_that_cannot_test_anything_is_refused(check, data, words):
    with pytest.raises(ToolError, match=words):
        check(data)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_gives_the_same_rows(check, encoding):
    [plan] = check(
        "steps:\r\n- {now: 2025-04-01, fails: once, given: {lab.kinds: [{text: 山田}]}}\r\n".encode(encoding)
    )
    assert plan.given[0].cells == [["山田", *[None] * 8]]


def test_a_scenario_is_found_by_its_name_or_path_and_an_unknown_one_is_refused(lab):
    assert scenario_files(lab, ["late", "scenarios/late.yml"]) == [lab / "scenarios/late.yml"]
    with pytest.raises(ToolError, match="no scenario 'lat'"):
        scenario_files(lab, ["late", "lat"])


@pytest.mark.skipif(sys.platform == "win32", reason="sends Ctrl-C as a POSIX signal")
def test_an_interrupted_run_leaves_nothing_behind(lab, tmp_path):
    before, variables = contents(lab), os.environ | {"TMPDIR": str(tmp_path)}
    command = ["dbt-local", "scenario", "delete"]
    with subprocess.Popen(command, cwd=lab, env=variables, start_new_session=True, stderr=subprocess.PIPE) as process:
        while not list(tmp_path.glob("dbt-local-*/target/compiled")):
            assert process.poll() is None
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", 130)
    assert contents(lab) == before and list(tmp_path.glob("dbt-local-*")) == []
