"""What is written in several languages says the same in each."""

import json
import os
import random
from unittest import mock

import jinja2
import yaml
from jinja2_ansible_filters import AnsibleCoreFiltersExtension

from project_tools.add.snapshot_files import VIEW_COLUMNS
from project_tools.add.wrapping import AUDIT_COLUMNS
from project_tools.check.audit import parse_date
from project_tools.project.configs import ConfigReader
from project_tools.project.files import Project
from project_tools.project.snapshots import is_guarded, read_snapshots
from project_tools.project.sources import source_tables
from support.commands import audited_model, dbt_add
from support.dbt_project import run_dbt
from support.repository import ROOT, edit, write

FILES = {
    "macros/ours.sql": "{% macro key_of(table) %}{{ return([table ~ '_id', 'region']) }}{% endmacro %}",
    "models/crm/sources.yml": """
sources:
  - name: crm
    database: "{{ env_var('CRM_PROJECT', target.project) }}"
    schema: "{{ target.dataset }}_{{ target.type }}_{{ var('stage') }}"
    tables: [{name: orders, identifier: "orders_{{ target.name }}"}, {name: items}]
snapshots:
  - name: in_models
    relation: source('crm', 'items')
    config: {unique_key: "{{ var('absent', 'sku') }}"}
""",
    "models/crm/deep/report.sql": "{{ config(alias=target.name ~ '_report') }} select * from {{ ref('orders') }}",
    "snapshots/crm/eu/two.sql": """
{% snapshot orders %}
    {% set since = modules.datetime.date(2024, 1, 31) + modules.datetime.timedelta(1) %}
    {{ config(alias='orders_' ~ since.month, unique_key=key_of('order')) }}
    select * from {{ source('crm', 'orders') }}
{% endsnapshot %}
{% snapshot stock %}
    {{ config(enabled=target.name != 'ci', strategy='check', check_cols='all', database=env_var('NONE', 'acme-x')) }}
    {{ config(schema=modules.re.sub('[aeiou]', '', var('stage')), meta={'stock_snapshot': true}) }}
    select * from {{ ref('report') }}
{% endsnapshot %}
""",
    "snapshots/crm/eu/more.yml": """
snapshots:
  - {name: orders, config: {updated_at: changed_at, alias: overruled}}
  - {name: in_yaml, relation: "ref('report')", config: {hard_deletes: new_record}}
""",
}
FOLDERS = """    crm:
      +schema: "{{ 'crm' if target.name == 'prod' else var('stage', 'unseen_here') }}"
      eu: {+updated_at: seen_at, +hard_deletes: ignore}
"""
SETTINGS = ("unique_key", "strategy", "updated_at", "hard_deletes")


def listed(root, target, *kinds):
    arguments = [word for kind in kinds for word in ("--resource-type", kind)]
    keys = ["--output", "json", "--output-keys", "name", "database", "schema", "alias", "identifier", "config"]
    return list(map(json.loads, run_dbt(root, "ls", *keys, *arguments, target=target).result))


def test_the_reader_finds_what_dbt_lists(rendered, tmp_path):
    root = rendered(tmp_path / "shop", examples=False)
    for name, text in FILES.items():
        write(root / name, text)
    edit(root / "dbt_project.yml", "vars:\n", "vars:\n  stage: raw\n")
    edit(root / "dbt_project.yml", 'guard() }}"\n', 'guard() }}"\n' + FOLDERS)

    for target in ("prod", "ci"):
        with mock.patch.dict(os.environ, CRM_PROJECT="acme-crm"):
            nodes = {node["name"]: node for node in listed(root, target, "snapshot", "model")}
            context = (project := Project(root)).context(target)
            places = {
                table.name + "/source": tuple(map(context.text, table.place(context)))
                for table in source_tables(project)
            }
            sources = listed(root, target, "source")
        assert places == {s["name"] + "/source": (s["database"], s["schema"], s["identifier"]) for s in sources}
        snapshots, unreadable = read_snapshots(project, target)
        models = ConfigReader(project, context).models(project.files("model", ".sql"), [])
        read = {node.name: node for node in [*snapshots, *models] if node.value("enabled") is not False}
        compared = [*SETTINGS, "database", "schema", "alias"]
        assert not unreadable and len(read) == (5 if target == "prod" else 4)
        assert {name: [node.value(key) for key in compared] for name, node in read.items()} == {
            name: [node["config"].get(key) for key in compared] for name, node in nodes.items()
        }
        assert [node.name for node in snapshots if not is_guarded(project, node)] == ["stock"]


def test_dbt_add_writes_the_projects_snapshot_defaults_where_there_are_none(root):
    def config():
        [snapshot] = read_snapshots(Project(root))[0]
        return {key: snapshot.value(key) for key in (*SETTINGS, "schema", "pre_hook")}

    shipped = config()
    settings = yaml.safe_load((root / "dbt_project.yml").read_bytes())
    write(root / "dbt_project.yml", yaml.dump(settings | {"snapshots": None}))
    (root / "snapshots/example/example__customers_snapshot.sql").unlink()
    dbt_add(root, "snapshot", "example.customers")
    assert config() == shipped


def test_the_question_the_check_and_the_macro_read_dates_alike(root):
    chance = random.Random(12)
    parts = (["2024", "2100", "2000", "0999", "24"], ["-", "/", "-", "."], ["2", "02", "12", "13", "0"], ["-", "/"])
    texts = ["".join(map(chance.choice, [*parts, ["1", "29", "30", "31", "32", "00", "1 ", "１"]])) for _ in range(400)]
    expected = [str(parse_date(text) or "") for text in texts]
    options = yaml.safe_load((ROOT / "copier.yml").read_bytes())["_envops"] | {"undefined": jinja2.StrictUndefined}
    copier = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ROOT), extensions=[AnsibleCoreFiltersExtension], **options
    )
    date_fault = copier.get_template("partials/answers.jinja").module.date_fault
    days = (
        "{% set days = [] %}{% for text in TEXTS %}"
        "{% do days.append((_cdb_parse_date(text) or '') | string) %}{% endfor %}"
    )
    write(root / "models/days.sql", days.replace("TEXTS", repr(texts)) + "{{ config(meta={'days': days}) }} select 1")

    assert 20 < sum(map(bool, expected)) < 380
    assert [not date_fault(text).strip() for text in texts] == list(map(bool, expected))
    assert run_dbt(root, "parse", target="prod").result.nodes["model.shop.days"].config.meta["days"] == expected


def test_the_added_columns_are_the_same_in_sql_in_dbt_add_and_in_each_language(start_project):
    project = start_project(examples=True)
    project.write("models/audited.sql", audited_model())
    project.load_samples()
    project.dbt("build", "--select", "audited", "example__customers_snapshot+", "--indirect-selection=empty")

    assert [(name, kind.lower()) for name, kind in project.columns("shop_local.audited")[1:]] == [
        *AUDIT_COLUMNS.items()
    ]
    for view, added in VIEW_COLUMNS.items():
        assert tuple(dict(project.columns(f"shop_local.example__customers_{view}")[4:])) == added
    for path in ROOT.glob("locales/*/text.yml"):
        text = yaml.safe_load(path.read_bytes())
        assert list(text["audit_columns"]) == list(AUDIT_COLUMNS)
        assert [*text["history_docs"]][3:] == [f"history_{name}" for name in VIEW_COLUMNS["history"]]
