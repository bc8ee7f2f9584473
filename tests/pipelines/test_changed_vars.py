"""Which nodes a changed var selects."""

import shutil
import sys

from support.dbt_project import run_dbt
from support.repository import edit, run, write

READERS = {
    "plain": "select {{ var('rate') }}",
    "joined": "select {{ var('ra' ~ 'te') }}",
    "renamed": "{% set setting = var %} select {{ setting('rate') }}",
    "wrapped": "select {{ setting('rate') }}",
    "hooked": "{{ config(post_hook='select {{ var(\"rate\") }}') }} select 1",
}
OTHERS = {
    "quoted": "select 'rate' {# var('rate') #}",
    "another": "select {{ var('source_project') }}, {{ 'rate' }}",
    "audited": "with a as (select 1) {{ dbt_audit('a', 'me', 'me', '2025-01-01', '2025-01-01') }}",
}
TEST = "models: [{name: quoted, columns: [{name: n, data_tests: [{accepted_values: %s}]}]}]"


def test_it_selects_the_nodes_that_may_read_the_var_and_no_others(rendered, tmp_path):
    root = rendered(tmp_path / "shop", examples=False)
    (tmp_path / "base").mkdir()
    shutil.copy(root / "dbt_project.yml", tmp_path / "base")
    edit(root / "dbt_project.yml", "vars:\n", "vars:\n  rate: 8\n")
    write(root / "macros/setting.sql", "{% macro setting(name) %}{{ var(name) }}{% endmacro %}")
    write(root / "models/tests.yml", TEST % "{name: tested, arguments: {values: [\"{{ var('rate') }}\"]}}")
    write(root / "snapshots/guarded.sql", "{% snapshot guarded %}select 1 as id{% endsnapshot %}")
    for name, sql in (READERS | OTHERS).items():
        write(root / f"models/{name}.sql", sql)
    run_dbt(root, "parse", "--write-json", "--target-path", str(tmp_path / "base/after"), target="ci")

    selected = run(sys.executable, "kit/ci/changed_vars.py", tmp_path / "base", cwd=root).stdout.split()

    assert selected == sorted([*READERS, "tested"])
