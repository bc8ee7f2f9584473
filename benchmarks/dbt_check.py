"""dbt-check on audited models of about 30 lines, each with a YAML file."""

from collections.abc import Iterator
from pathlib import Path

from measure import Figure, best_of, cold_parse, new_project, run

_MODEL = """\
{{{{ config(materialized='table') }}}}

with orders as (
    select * from {parent}
),

final as (
    -- One row per customer.
    select
        customer_id,
{sums}
    from orders
    {{% if target.name == 'dev' %}}where ordered_on > '2024-01-01'{{% endif %}}
    group by customer_id
)

{{{{ dbt_audit(
    cte_ref="final",
    created_by="@data-team",
    updated_by="@data-team",
    created_date="2024-01-05",
    updated_date="2024-02-05"
) }}}}
"""


def figures(scratch: Path) -> Iterator[Figure]:
    small, large = (_project(scratch / str(models), models) for models in (1_000, 10_000))
    on_small, on_large, parse = best_of(
        3, lambda: run(["dbt-check"], small), lambda: run(["dbt-check"], large), lambda: cold_parse(small)
    )
    yield Figure("dbt-check, 1,000 models", on_small, "a cold dbt parse", parse, 1 / 20)
    yield Figure("dbt-check, 10,000 models", on_large, "1,000 models", on_small, 12, most_megabytes=200)


def _project(folder: Path, models: int) -> Path:
    marts = new_project(folder) / "models" / "marts"
    sums = ",\n".join(f"        sum(amount_{column}) as total_{column}" for column in range(8))
    for number in range(models):
        parent = f"{{{{ ref('m{number // 2}') }}}}" if number else "orders"
        (marts / f"m{number}.sql").write_text(_MODEL.format(parent=parent, sums=sums), encoding="utf-8")
        properties = f"models:\n  - name: m{number}\n    description: One row per customer.\n"
        (marts / f"m{number}.yml").write_text(properties, encoding="utf-8")
    return folder
