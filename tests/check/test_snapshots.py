"""The rules about snapshots. Each check has dbt parse twice, so one change holds many cases."""

import re
from unittest import mock

import pytest

from project_tools.check import manifests
from support.commands import advice, dbt_check, findings, rules
from support.dbt_project import run_dbt
from support.repository import commit_all, edit, git, write

ORDERS, PROPERTIES = "snapshots/crm/orders.sql", "snapshots/crm/properties.yml"
PROJECT, PROFILES = "dbt_project.yml", "profiles.yml"
LAST_DEFAULT = '    +pre-hook: "{{ snapshot_guard() }}"\n'
ROW = "select 1 as id"
UNGUARDED = "unguarded-snapshot"


def snapshot(config="tags=[]", sql=ROW, name="NAME", before=""):
    """Its config is on line 2."""
    return f"{{% snapshot {name} %}}\n{before}{{{{ config({config}) }}}}\n{sql}\n{{% endsnapshot %}}\n"


def own(config):
    """For a snapshot that takes no defaults."""
    return snapshot(f"strategy='check', check_cols='all', unique_key='id', {config}")


PLAIN, FROM_ITEMS = snapshot(), "select 1 as id from {{ ref('items') }}"
# The file before and after, the line of the finding, and what it says.
BREAKING = {
    "renamed": (PLAIN, snapshot(name="sales"), 1, "table changes from 'renamed' to 'sales'"),
    "alias": (PLAIN, snapshot("alias='other'"), 2, "table changes"),
    "schema": (PLAIN, snapshot("schema='past'"), 2, "dataset changes from 'shop_snapshots' to 'shop_past'"),
    "dataset": (PLAIN, snapshot("dataset='past'"), 2, "dataset changes"),
    "database": (PLAIN, snapshot("database='other-project'"), 2, "project changes"),
    "key": (PLAIN, snapshot("unique_key=['id', 'region']"), 2, "unique_key changes"),
    "key_in_production": (PLAIN, snapshot("unique_key='code' if target.name == 'prod' else 'id'"), 2, "unique_key"),
    "key_that_only_dbt_knows": (PLAIN, snapshot("unique_key='code' if dbt_version else 'id'"), 1, "unique_key"),
    "key_of_a_paused_one": (snapshot("enabled=false"), snapshot("enabled=false, unique_key='code'"), 2, "unique_key"),
    "strategy": (PLAIN, snapshot("strategy='check', check_cols='all'"), 2, "strategy changes"),
    "markers_added": (PLAIN, snapshot("hard_deletes='new_record'"), 2, "hard_deletes changes"),
    "markers_dropped": (snapshot("hard_deletes='new_record'"), PLAIN, 1, "hard_deletes changes"),
    "end_dropped": (snapshot("dbt_valid_to_current='timestamp(\"9999-01-01\")'"), PLAIN, 1, "dbt_valid_to_current"),
    "meta_column": (PLAIN, snapshot("snapshot_meta_column_names={'dbt_valid_to': 'until'}"), 2, "until"),
    "disabled": (PLAIN, snapshot("enabled=false"), 2, "history stops"),
    "made_stock": (PLAIN, snapshot("meta={'stock_snapshot': true}"), 2, "guard changes"),
    "expiry": (PLAIN, snapshot("hours_to_expiration=24"), 2, "BigQuery would delete"),
    "partition_expiry": (PLAIN, snapshot("partition_expiration_days=90"), 2, "BigQuery would delete"),
    "updated_at": (PLAIN, snapshot("updated_at='synced_at'"), 2, "updated_at changes"),
    "other_model": (snapshot(sql=FROM_ITEMS), snapshot(sql="select * from {{ ref('parts') }}"), 1, "input changes"),
    "moved_source": (*[snapshot(sql="select * from {{ source('crm', 'leads') }}")] * 2, 1, "acme-data.crm.refunds"),
    "named_table": (snapshot(sql="select '#' from a.x"), snapshot(sql="select '#' from a.y"), 1, "'a.x' to 'a.y'"),
    "unparsed": (snapshot(sql="select ) from a.x"), snapshot(sql="select ) from a.y"), 1, "cannot be parsed"),
    "other_variable": (snapshot("alias=env_var('UNSET_A')"), snapshot("alias=env_var('UNSET_B')"), 2, "$UNSET_B"),
    "bare/guard_dropped": (own("pre_hook='{{ guarded() }}'"), own("pre_hook='{{ idle() }}'"), 2, "guard changes"),
    "bare/guard_too_late": (own("pre_hook='{{ guarded() }}'"), own("post_hook='{{ guarded() }}'"), 1, "guard changes"),
}
HARMLESS = {
    "column": (PLAIN, snapshot(sql="select 1 as id, 2 as more")),
    "joined": (PLAIN, snapshot(sql=FROM_ITEMS)),
    "spelt_out": (PLAIN, snapshot("unique_key=['`ID`'], strategy='timestamp', schema='snapshots', alias='NAME'")),
    "only_dbt_knows": (snapshot(sql=FROM_ITEMS), snapshot("unique_key='id' if dbt_version else 'code'", FROM_ITEMS)),
    "same_table": (PLAIN, snapshot("alias='NAME'", name="new_name")),
    "other_settings": (snapshot("meta={'recorded_at': true}"), snapshot("hard_deletes='ignore', tags='a'")),
    "end_added": (PLAIN, snapshot("dbt_valid_to_current='timestamp(\"9999-01-01\")'")),
    "longer_life": (snapshot("hours_to_expiration=24"), snapshot("hours_to_expiration=100")),
    "usual_meta_column": (PLAIN, snapshot("snapshot_meta_column_names={'dbt_valid_to': 'dbt_valid_to'}")),
    "legacy_replaced": (snapshot("target_schema='shop_snapshots', target_database='acme-data'"), PLAIN),
    "strings": (snapshot(sql="select 'from a.b' from a.x"), snapshot(sql="select 'from a.c' from `a.x`")),
    "unparsed_ref": (snapshot(sql=FROM_ITEMS + " )"), snapshot(sql=FROM_ITEMS + " ))")),
    "waived": (PLAIN, snapshot("unique_key='code'", before="-- dbt-check: allow history-break\n")),
    "bare/guard_in_a_macro": (own("pre_hook='{{ snapshot_guard() }}'"), own("pre_hook='{{ guarded() }}'")),
}


def make_shop(root):
    """With a production project, a SQL snapshot and a YAML one."""
    edit(root / PROFILES, "my-gcp-project", "acme-data")
    write(root / ORDERS, snapshot("tags='crm'", name="orders"))
    write(root / "models/staging/items.sql", ROW)
    stock = "- name: stock\n  relation: ref('items')\n  config: {tags: a}\n"
    write(root / PROPERTIES, f"snapshots:\n- name: orders\n{stock}")
    return root


@pytest.fixture
def shop(root):
    commit_all(make_shop(root))
    return root


def breaks(root):
    """Each history break's file, line and cause."""
    result = dbt_check(root, "--base", "main")
    found = re.findall(r"(?m)^(.+?):(\d+): history-break: (.*?)(?:, so |\. )", result.stdout)
    assert result.exit_code == int(bool(result.stdout)), result.output
    return [(path, int(line), cause) for path, line, cause in found]


def line_in(path, text):
    """The last line that holds a text. The template's own lines move."""
    whole = path.read_text(encoding="utf-8")
    return whole.count("\n", 0, whole.rindex(text) + len(text)) + 1


@pytest.fixture(scope="module")
def checked(rendered, tmp_path_factory):
    """dbt-check's answer to a change with a snapshot for each case."""
    root = make_shop(rendered(tmp_path_factory.mktemp("cases") / "shop"))
    hook = LAST_DEFAULT.strip()
    edit(root / PROJECT, hook, f"crm: {{{hook}}}\n    cases: {{{hook}}}")
    write(root / "models/staging/parts.sql", ROW)
    write(root / "models/crm.yml", "sources: [{name: crm, tables: [{name: leads}]}]")
    macros = {"guarded": "{{ inner() }}", "inner": "{{ snapshot_guard() }}", "idle": "{# snapshot_guard() #}"}
    write(root / "macros/a.sql", "".join(f"{{% macro {k}() %}}{v}{{% endmacro %}}" for k, v in macros.items()))

    def write_cases(side):
        for case, texts in (BREAKING | HARMLESS).items():
            write(root / file_of(case), texts[side].replace("NAME", case.rpartition("/")[2]))

    write_cases(0)
    commit_all(root)
    write_cases(1)
    edit(root / "models/crm.yml", "name: leads", "name: leads, identifier: refunds")
    result = dbt_check(root, "--base", "main")
    assert git(root, "status", "--porcelain", "--", ":!snapshots", ":!models") == ""
    return result


def file_of(case):
    return f"snapshots/{case}.sql" if "/" in case else f"snapshots/cases/{case}.sql"


@pytest.mark.xdist_group("history breaks")
@pytest.mark.parametrize("case", BREAKING)
def test_a_breaking_change_is_one_finding_where_it_was_made(checked, case):
    *_, line, words = BREAKING[case]
    [finding] = [
        text for text in checked.stdout.splitlines() if text.startswith(file_of(case)) and UNGUARDED not in text
    ]
    assert f":{line}: history-break: " in finding and words in finding


@pytest.mark.xdist_group("history breaks")
def test_harmless_changes_pass_and_sql_that_cannot_be_parsed_is_said(checked):
    assert {text.split(":")[0] for text in checked.stdout.splitlines()} == set(map(file_of, BREAKING))
    unchecked = re.findall(r"(?m)^(.*):\d+: not-checked", checked.stderr)
    assert unchecked == [file_of("only_dbt_knows"), file_of("unparsed_ref")]


def test_an_edit_outside_the_sql_is_one_finding_that_names_the_tables_that_dbt_uses(shop):
    edit(shop / PROJECT, LAST_DEFAULT, '    +pre-hook: "{# snapshot_guard() #}"\n    crm:\n      schema: crm\n')
    edit(shop / PROPERTIES, "tags: a", "unique_key: code")
    edit(shop / PROFILES, "acme-data", "acme-prod")
    edit(shop / PROFILES, "shop_ci_", "shop_pr_")

    project_line, hook_line = line_in(shop / PROFILES, 'project: "acme-prod"'), line_in(shop / PROJECT, "+pre-hook")
    assert breaks(shop) == [
        (PROJECT, hook_line, "orders, stock: the guard changes from 'on' to 'off'"),
        (PROJECT, hook_line + 2, "orders, stock: the dataset changes from 'shop_snapshots' to 'shop_crm'"),
        (PROFILES, project_line, "orders, stock: the project changes from 'acme-data' to 'acme-prod'"),
        (PROPERTIES, 5, "stock: the unique_key changes from 'id' to 'code'"),
    ]


def test_a_naming_macro_is_a_break_only_where_it_moves_a_table(shop):
    names = (
        "{% macro generate_schema_name(custom, node) %}{{ target.schema }}_{{ area(custom) }}{% endmacro %}\n"
        "{% macro area(custom) %}{{ var('area', custom) if target.name == 'prod' else 'any' }}{% endmacro %}"
    )
    write(shop / "macros/names.sql", names)
    assert breaks(shop) == []
    commit_all(shop)
    cause = "orders, stock: the dataset changes from 'shop_snapshots' to 'shop_west'"
    edit(shop / "macros/names.sql", "'area', custom", "'area', 'west'")
    assert breaks(shop) == [("macros/names.sql", 2, cause)]
    git(shop, "restore", ".")
    edit(shop / PROJECT, "vars:\n", "vars:\n  area: west\n")
    assert breaks(shop) == [(PROJECT, line_in(shop / PROJECT, "area: west"), cause)]


def test_a_deleted_snapshot_is_a_break_unless_it_never_reached_production_also_in_a_moved_project(shop):
    git(shop, "rm", "-r", "snapshots/example", "models/history/example", PROPERTIES)
    git(shop, "mv", ORDERS, "snapshots/moved.sql")
    (shop / "dbt").mkdir()
    git(shop, "mv", *{name.split("/")[0] for name in git(shop, "ls-files").splitlines()}, "dbt")
    root = shop / "dbt"
    line = line_in(root / PROJECT, "\nsnapshots:")
    assert breaks(root) == [(PROJECT, line, "stock: the snapshot is deleted or disabled")]
    edit(root / PROJECT, "\nsnapshots:\n", "\nsnapshots:  # dbt-check: allow history-break\n")
    write(root / "snapshots/crm/other.sql", snapshot(name="other"))
    assert breaks(root) == []


def test_a_hidden_snapshot_and_a_change_inside_a_package_are_breaks(shop):
    write(shop / "packages.yml", "packages: [{local: vendor}]")
    write(shop / "vendor/dbt_project.yml", "name: vendor")
    write(shop / "vendor/snapshots/theirs.sql", own("schema='a'").replace("NAME", "theirs"))
    run_dbt(shop, "deps")
    commit_all(shop)
    edit(shop / "vendor/snapshots/theirs.sql", "'id'", "'code'")
    write(shop / ".dbtignore", f"{PROPERTIES}\n")
    assert [(path, cause) for path, _, cause in breaks(shop)] == [
        (".dbtignore", "stock: the snapshot is deleted or disabled"),
        (PROJECT, "theirs: the unique_key changes from 'id' to 'code'"),
    ]


def test_in_a_git_hook_installing_the_bases_packages_leaves_the_index_alone(shop, tmp_path, monkeypatch):
    write(tmp_path / "vendor/dbt_project.yml", "name: vendor")
    revision = commit_all(tmp_path / "vendor")
    write(shop / "packages.yml", f"packages: [{{git: '{(tmp_path / 'vendor').as_uri()}', revision: '{revision}'}}]")
    commit_all(shop)
    git(shop, "rm", "packages.yml")
    staged = git(shop, "ls-files", "--stage")
    monkeypatch.setenv("GIT_INDEX_FILE", str(shop / ".git/index"))
    assert breaks(shop) == [] and git(shop, "ls-files", "--stage") == staged


def test_a_project_that_dbt_refuses_fails_with_dbts_reason(shop):
    write(shop / "models/staging/rival.sql", "{{ config(schema='snapshots', alias='orders') }} select 1 as id")
    edit(shop / ORDERS, ROW, "select 2 as id")
    result = dbt_check(shop, "--base", "main")
    assert result.exit_code == 1 and "history-break: `dbt parse" in result.stdout and "rival" in result.stdout
    assert "allow history-break" not in result.stdout


def test_naming_the_real_project_for_the_first_time_is_no_break(root):
    write(root / ORDERS, snapshot(sql="select * from {{ source('crm', 'leads') }}"))
    write(root / "models/crm.yml", "sources: [{name: crm, tables: [{name: leads}]}]")
    commit_all(root)
    edit(root / PROFILES, "my-gcp-project", "acme-data")
    assert rules(root, "--base", "main") == []


def test_dbt_is_not_asked_about_a_change_that_cannot_move_a_snapshot(shop):
    edit(shop / "models/staging/items.sql", "1", "2")
    write(shop / "models/staging/items.yml", "models: [{name: items}]")
    with mock.patch.object(manifests, "_dbt", side_effect=AssertionError):
        assert rules(shop, "--base", "main") == []


@pytest.mark.parametrize(
    ("name", "old", "new", "line"),
    [
        (ORDERS, "tags='crm'", "\ntarget_schema='shop_snapshots'", "target_schema"),
        (ORDERS, "tags='crm'", "target_database='acme-data'", "target_database"),
        (ORDERS, "tags='crm'", "invalidate_hard_deletes=false", "invalidate"),
        (PROPERTIES, "tags: a", "target_dataset: shop_snapshots", "target_dataset"),
        (PROJECT, LAST_DEFAULT, LAST_DEFAULT + "    +invalidate_hard_deletes: true\n", "+invalidate"),
    ],
)
def test_a_legacy_setting_is_found(root, name, old, new, line):
    edit(make_shop(root) / name, old, new)
    assert findings(root) == [(name, line_in(root / name, line), "legacy-snapshot")]


def test_a_snapshot_needs_the_guard_or_stock_snapshot_even_where_it_is_exempt(root):
    edit(make_shop(root) / PROJECT, LAST_DEFAULT, f"    example: {{{LAST_DEFAULT.strip()}}}\n")
    edit(root / "pyproject.toml", "exempt = [", 'exempt = ["snapshots", ')
    fine = {
        "guarded": snapshot("pre_hook='{{ snapshot_guard() }}'"),
        "by_name": snapshot("meta={'stock_snapshot': true}"),
        "paused": snapshot("enabled=false"),
        "unknown": snapshot("pre_hook='{{ snapshot_guard() }}' if dbt_version else ''"),
    }
    for name, text in fine.items():
        write(root / f"snapshots/{name}.sql", text.replace("NAME", name))

    assert findings(root) == [(ORDERS, 1, UNGUARDED), (PROPERTIES, 3, UNGUARDED)]
    assert advice(root) == ["not-checked"]
