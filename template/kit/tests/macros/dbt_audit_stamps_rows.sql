{{ config(enabled=target.name == 'local') }}

with input as (
    select 1 as id, timestamp '1900-01-01' as dbt_updated_at
),

audited as (
    {{ dbt_audit('input', "O'Brien", 'CORP\\山田', '2024-2-29', '2025-09-10') }}
)

select count(*) as right_rows
from audited
where
    id = 1
    and created_by = "O'Brien"
    and updated_by = 'CORP\\山田'
    and model_created_date = date '2024-02-29'
    and model_updated_date = date '2025-09-10'
    and dbt_updated_at >= timestamp '1970-01-01'
    and dbt_created_at = dbt_updated_at
having count(*) != 1
