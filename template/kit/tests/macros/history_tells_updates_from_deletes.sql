{{ config(enabled=target.name == 'local') }}

{%- set description = {'config': {'unique_key': 'id'}, 'columns': {'id': 'INT64'}} %}
{%- set history = dict(_cdb_described_history('updated_deleted_restored', description), zone='Asia/Tokyo') %}

with updated_deleted_restored as (
    select 1 as id, timestamp '2024-01-01 15:00:00' as dbt_valid_from, timestamp '2024-01-02' as dbt_valid_to
    union all select 1, timestamp '2024-01-02', timestamp '2024-01-03'
    union all select 1, timestamp '2024-01-04', null
),

actual as (
    select version_number, valid_from, is_current, deleted_at
    from ({{ _cdb_history_view(history, '') }})
),

expected as (
    select 1 as version_number, datetime '2024-01-02' as valid_from, false as is_current, cast(null as datetime) as deleted_at
    union all select 2, datetime '2024-01-02 09:00:00', false, datetime '2024-01-03 09:00:00'
    union all select 3, datetime '2024-01-04 09:00:00', true, null
)

{{ _cdb_differing_rows('actual', 'expected') }}
