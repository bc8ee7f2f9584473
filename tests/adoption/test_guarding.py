"""What adoption does to the snapshots that a team has."""

import shutil
from datetime import UTC, datetime

import pytest
import yaml

from copier_dbt_bigquery.adopt.changes import Changes
from copier_dbt_bigquery.adopt.existing import Existing
from copier_dbt_bigquery.adopt.guarding import GUARD_HOOK, guard_snapshots
from project_tools.data_types import DataType
from project_tools.local.warehouse import Warehouse
from project_tools.project.files import Project
from project_tools.project.snapshots import is_guarded, is_stock, read_snapshots
from support.adopting import adopt
from support.commands import findings
from support.dbt_project import DbtProject
from support.repository import write

PROFILE = """crm:
  outputs:
    prod: {type: bigquery, method: oauth, project: acme-data, dataset: crm, location: us-west2}
    dev: {type: bigquery, method: oauth, project: acme-data, dataset: ana}
    local:
      type: bigquery
      method: oauth-secrets
      token: local
      api_endpoint: "{{ env_var('DBT_LOCAL_ENDPOINT') }}"
      project: local-project
      dataset: crm
"""
SOURCES = """sources:
  - name: raw
    tables:
      - name: people
        columns: [{name: id, data_type: int64}, {name: plan, data_type: string}, {name: seen, data_type: timestamp}]
      - name: untyped
"""
PEOPLE = "select * from {{ source('raw', 'people') }}"
TIMED, CHECKED = "strategy='timestamp', updated_at='seen'", "strategy='check', check_cols='all'"


def snapshot(name, config, select=PEOPLE):
    return f"{{% snapshot {name} %}}\n{{{{ config(unique_key='id', {config}) }}}}\n{select}\n{{% endsnapshot %}}\n"


BARE = {"dbt_project.yml": "name: crm\nprofile: crm\n", "profiles.yml": PROFILE, "models/sources.yml": SOURCES}
CRM = BARE | {
    ".gitignore": "target\nlogs\n.user.yml\n",
    "snapshots/keeps_deleted.sql": snapshot("keeps_deleted", TIMED + ", cluster_by='plan'"),
    "snapshots/legacy.sql": snapshot("legacy", CHECKED + ", target_schema='past', invalidate_hard_deletes=true"),
    "snapshots/marked.yml": """snapshots:
  - name: marked
    relation: source('raw', 'people')
    config: {strategy: timestamp, updated_at: seen, unique_key: [id], hard_deletes: new_record, alias: marks}
""",
    "snapshots/old/wall_clock.sql": snapshot(
        "wall_clock", TIMED, "select id, plan, cast(seen as datetime) as seen from {{ source('raw', 'people') }}"
    ),
}
COLUMNS = {"id": DataType("int64"), "plan": DataType("string"), "seen": DataType("timestamp")}
TABLES = ["crm.keeps_deleted", "past.legacy", "crm.marks", "crm.wall_clock"]
# Each row is an id, a plan and the day of its last change.
NIGHTS = {
    10: [(1, "free", 1), (2, "free", 1), (3, "free", 1), (4, "free", 1)],
    20: [(1, "paid", 15), (3, "free", 1), (4, "free", 1)],
    30: [(1, "gold", 25), (4, "free", 1), (5, "free", 25)],
}


def play(root, data, *days):
    """Each table's layout and rows after these nights, and what the last run said."""
    with Warehouse(data) as warehouse:
        project = DbtProject(root, warehouse)
        for day in days:
            rows = [[str(id), plan, f"2025-01-{seen:02} 00:00:00"] for id, plan, seen in NIGHTS[day]]
            project.replace_table("raw.people", COLUMNS, rows)
            project.set_clock(datetime(2025, 1, day, tzinfo=UTC))
            said = project.dbt("snapshot").text
        stored = {}
        for name in TABLES:
            table = project.table(name)
            layout = project.columns(name), table.time_partitioning, table.clustering_fields
            stored[name] = layout, project.rows(name, "id, dbt_valid_from, dbt_scd_id")
        return stored, said


def test_a_guarded_snapshot_goes_on_in_its_table_as_dbts_own_would(existing, template, quick_dbt, tmp_path):
    root = existing(CRM)
    before, _ = play(root, tmp_path / "data", 10, 20)
    shutil.copytree(tmp_path / "data", tmp_path / "twin")
    unadopted, _ = play(root, tmp_path / "twin", 30)

    said = adopt(root, template)
    adopted, log = play(root, tmp_path / "data", 30)

    assert adopted == unadopted
    assert [(len(before[name][1]), len(adopted[name][1])) for name in TABLES] == [(5, 7), (5, 7), (6, 9), (5, 7)]
    assert "keeps_deleted: 1 new, 1 changed, 0 deleted" in log and "legacy: 1 new, 1 changed, 1 deleted" in log
    assert "marked: 1 new, 1 changed, 1 deleted" in log and "snapshot_guard: wall_clock" not in log
    for words in [
        "now guarded: keeps_deleted, legacy, marked.",
        "* keeps_deleted, marked: a row that changed with no later updated_at",
        "* legacy, marked: if the source is empty",
        "* legacy: runs on dev and ci now stop",
        "* wall_clock: Its updated_at is DATETIME",
        "times in America/Los_Angeles, the default for the location us-west2. To change that, set local_time_zone",
    ]:
        assert words in said
    assert Project(root).zone.key == "America/Los_Angeles"
    assert findings(root) == []


def guard(root, files, prod_target="prod"):
    for name, text in (BARE | files).items():
        write(root / name, text)
    changes = Changes(Project(root))
    stock = guard_snapshots(changes, Existing(changes.project, root, root / "profiles.yml", prod_target))
    return changes, stock


def macro(name):
    return f"{{% macro {name}() %}}{{% endmacro %}}"


DISPATCH = BARE["dbt_project.yml"] + "dispatch: [{macro_namespace: dbt, search_order: [theirs, dbt]}]\n"
PACKAGE = {"dbt_packages/p/dbt_project.yml": "name: theirs", "dbt_packages/p/macros/a.sql": macro("post_snapshot")}


@pytest.mark.parametrize(
    ("config", "files", "reason"),
    [
        (TIMED, {}, None),
        ("strategy='check', check_cols=['plan', '`a b`', 'a.b, 名前', '* except (id)']", {}, None),
        ("strategy='ours'", {"macros/a.sql": macro("snapshot_merge_sql")}, None),
        (CHECKED, {"macros/a.sql": macro("snapshot_timestamp_strategy")}, None),
        (CHECKED, PACKAGE, None),
        (CHECKED, PACKAGE | {"dbt_project.yml": DISPATCH}, "your macro post_snapshot"),
        (CHECKED, {"macros/a.sql": macro("bigquery__snapshot_merge_sql")}, "your macro bigquery__snapshot_merge_sql"),
        (CHECKED, {"macros/a.sql": "{% materialization snapshot, default %}{% endmaterialization %}"}, "your own"),
        ("strategy='timestamp', updated_at='coalesce(seen,\n made)'", {}, "updated_at is the expression coalesce"),
        ("strategy='check', check_cols=['id', 'lower(plan)']", {}, "the expression lower(plan)"),
        ("strategy='check', check_cols=dbt_utils.columns()", {}, "Only dbt can work out its check_cols"),
        ("strategy='check' if dbt_version else 'timestamp'", {}, "Only dbt can work out its config"),
        (CHECKED + ", updated_at='`Plan`'", {}, "updated_at is STRING"),
        (CHECKED + ", meta={'renamed': 'in 2021'}", {}, "meta has renamed"),
    ],
)
def test_a_snapshot_is_guarded_or_has_the_reason_beside_its_setting(tmp_path, config, files, reason):
    changes, stock = guard(tmp_path, files | {"snapshots/a/b.sql": snapshot("one", config)})

    [node], _ = read_snapshots(adopted := changes.changed_project())
    assert (is_guarded(adopted, node), is_stock(node), stock) == (not reason, bool(reason), ["one"] if reason else [])
    if reason:
        *_, comment, setting = changes.text(tmp_path / "dbt_project.yml").splitlines()
        assert reason in comment and "stock_snapshot" in setting and reason in changes.notes[-1]


def test_production_under_the_name_dev_is_not_stopped_by_target_schema(tmp_path):
    files = {"snapshots/a.sql": snapshot("one", CHECKED + ", target_schema='past'") + snapshot("two", CHECKED)}
    assert guard(tmp_path, files, prod_target="dev")[1] == ["one"]


def test_it_says_where_it_could_not_see_the_type_of_updated_at(tmp_path):
    unknown = snapshot("unknown", TIMED, PEOPLE.replace("people", "untyped"))
    made = snapshot("made", TIMED, "select 1 as id, current_timestamp() as seen")
    changes, stock = guard(tmp_path, {"snapshots/a.sql": unknown + made + snapshot("typed", TIMED)})
    assert stock == [] and "do not show the type of updated_at in unknown." in changes.notes[-1]


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n")])
@pytest.mark.parametrize(
    ("written", "hooks", "meta"),
    [
        ("snapshots:  # ours\n  +tags: a\n", [], {}),
        ("# ours\nsnapshots:\n  crm:\n", [], {}),
        ("snapshots: {crm: {pre_hook: a, f: {one: {meta: {k: 1}}}}}  # ours\n", ["a"], {"k": 1}),
        ("snapshots:\n  crm:\n    +pre-hook:\n      - a  # ours\n    f:\n      +meta: {k: 1}\n", ["a"], {"k": 1}),
        ("snapshots:\n  crm:  # ours\n    +pre-hook:\n      sql: a\n", [{"sql": "a"}], {}),
    ],
)
def test_the_teams_own_hooks_meta_and_comments_stay(tmp_path, start, end, written, hooks, meta):
    settings = start + f"name: crm\n{written}profile: crm\n".replace("\n", end)
    stock = "".join(snapshot(name, "strategy='timestamp', updated_at='timestamp(日付)'") for name in ("one", "two"))
    changes, _ = guard(tmp_path, {"dbt_project.yml": settings, "snapshots/f.sql": stock})

    [one, two], _ = read_snapshots(changes.changed_project())
    assert one.value("pre_hook") == [*hooks, GUARD_HOOK] and is_stock(two)
    assert one.value("meta") == meta | {"stock_snapshot": True}
    text = changes.text(tmp_path / "dbt_project.yml")
    assert text.count("# ours") == 1 and text.count("# Its updated_at") == 2 and text.count(end) == text.count("\n")
    assert text[1:].isascii() and yaml.safe_load(text)["profile"] == "crm"
