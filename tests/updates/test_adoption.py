"""The recipe in docs/adopting.md, on a project that already has audited models and snapshots."""

import sys

import pytest
import yaml

from project_tools.local.warehouse import Warehouse
from support.dbt_project import DbtProject, run_dbt
from support.markdown import code_blocks
from support.repository import ROOT, commit_all, edit, git, run, write
from support.snapshots import COLUMNS, Snapshots, day, pick

RECIPE = ROOT / "docs/adopting.md"
OLD_CONFIG = "target_schema='history', strategy='timestamp', unique_key='id', updated_at='updated_at'"
THEIR_FILES = {
    "README.md": "Ours\n",
    ".gitignore": "target/\nlogs/\n.user.yml\n",
    "dbt_project.yml": "name: shop\nprofile: shop\nflags: {send_anonymous_usage_stats: false}\n",
    "models/sources.yml": "sources: [{name: raw, tables: [{name: people}]}]\n",
    "macros/dbt_audit.sql": """{% macro dbt_audit(cte_ref, created_by, updated_by, created_date, updated_date) %}
        select *, '{{ created_by }}' as created_by, '{{ updated_by }}' as updated_by,
            date '{{ created_date }}' as model_created_date, date '{{ updated_date }}' as model_updated_date,
            current_timestamp() as dbt_updated_at, current_timestamp() as dbt_created_at
        from {{ cte_ref }}
        {% endmacro %}""",
    "models/audited.sql": """{{ config(materialized='incremental', unique_key='id') }}
        with final as (select id from {{ source('raw', 'people') }})
        {{ dbt_audit(cte_ref="final", created_by="@a", updated_by="@b",
                     created_date="2021-08-26", updated_date="2021-08-26") }}""",
    **{
        f"snapshots/{name}.sql": f"{{% snapshot {name} %}} {{{{ config({config}) }}}}\n"
        "select * from {{ source('raw', 'people') }} {% endsnapshot %}"
        for name, config in {"keeping": OLD_CONFIG, "closing": OLD_CONFIG + ", invalidate_hard_deletes=true"}.items()
    },
}


def production(root):
    nodes = run_dbt(root, "parse", target="prod").result.nodes
    return {name: (node.relation_name, node.config.to_dict()) for name, node in nodes.items()}


@pytest.mark.skipif(sys.platform == "win32", reason="runs the recipe's lines in bash")
def test_adoption_overwrites_nothing_and_production_carries_on(template, tmp_path):
    root, upstream = tmp_path / "shop", tmp_path / "upstream"
    git(tmp_path, "clone", template, upstream)
    record, copy, compare = (text for _, text in code_blocks(RECIPE, "sh"))
    settings, local_target, defaults = (text for _, text in code_blocks(RECIPE, "yaml"))
    outputs = {"prod": {"type": "bigquery", "method": "oauth", "project": "acme-prod", "dataset": "dwh"}}
    profile = yaml.dump({"shop": {"target": "local", "outputs": outputs | yaml.safe_load(local_target)}})
    for name, text in {**THEIR_FILES, "profiles.yml": profile}.items():
        write(root / name, text)
    commit_all(root)

    with Warehouse(tmp_path / "warehouse") as warehouse:
        project = DbtProject(root, warehouse)
        snapshots = Snapshots(project)
        snapshots.set_rows("people", [(1, "a", day(1)), (2, "b", day(1))], COLUMNS)
        project.dbt("build")
        before, [audited, _] = production(root), project.rows("shop_local.audited")

        run("bash", "-ec", record, cwd=root)
        run("bash", "-ec", copy.replace("uvx ", "").replace("TEMPLATE_GIT_URL", f"--defaults '{upstream}'"), cwd=root)
        assert git(root, "diff", "--name-only") == ""
        (root / "macros/dbt_audit.sql").unlink()
        write(root / "dbt_project.yml", THEIR_FILES["dbt_project.yml"] + settings)
        run("bash", "-ec", compare, cwd=root)

        write(root / "dbt_project.yml", THEIR_FILES["dbt_project.yml"] + settings + defaults)
        new_snapshot = "{% snapshot new %} select * from {{ source('raw', 'people') }} {% endsnapshot %}"
        write(root / "snapshots/crm/new.sql", new_snapshot)
        commit_all(root)
        edit(upstream / "template/macros/audit/audit_now.sql", "{% macro", "{# fixed #}\n{% macro")
        commit_all(upstream)
        run("copier", "update", "--defaults", cwd=root)
        assert git(root, "diff", "--name-only").split() == [".copier-answers.yml", "macros/audit/audit_now.sql"]

        after = production(root)
        assert after.pop("snapshot.shop.new")[1]["hard_deletes"] == "invalidate"
        assert after == before

        edit(root / "snapshots/closing.sql", "config(", 'config(pre_hook="{{ snapshot_guard() }}", ')
        snapshots.set_rows("people", [(1, "a", day(1)), (3, "c", day(1))])
        project.dbt("build")

        assert pick(project.rows("history.keeping"), "id", "dbt_valid_to") == [(1, None), (2, None), (3, None)]
        assert [row["dbt_valid_to"] is None for row in project.rows("history.closing")] == [True, False, True]
        assert pick(project.rows("shop_local.audited"), "dbt_created_at") == [(audited["dbt_created_at"],)] * 3
