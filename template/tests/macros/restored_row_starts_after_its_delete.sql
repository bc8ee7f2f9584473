{{ config(enabled=target.name == 'local') }}

{%- set settings = _snapshot_settings({'unique_key': 'id'}) %}
{%- set staged_rows %}
    select
        'insert' as dbt_change_type,
        id as dbt_unique_key,
        timestamp '2024-01-01' as dbt_valid_from,
        cast(null as timestamp) as dbt_valid_to,
        'stock hash' as dbt_scd_id
    from unnest([1, 2]) as id
{%- endset %}

with key_1_deleted as (
    select 1 as id, timestamp '2024-01-01' as dbt_valid_from, timestamp '2024-02-01' as dbt_valid_to, 'stock hash' as dbt_scd_id
),

actual as (
    select dbt_unique_key, dbt_valid_from > timestamp '2024-02-01' as is_moved, dbt_scd_id != 'stock hash' as is_rehashed
    from ({{ _keep_versions_apart(staged_rows, 'key_1_deleted', 'id', settings.meta, settings.valid_to) }})
),

expected as (
    select 1 as dbt_unique_key, true as is_moved, true as is_rehashed
    union all select 2, false, false
)

{{ _differing_rows('actual', 'expected') }}
