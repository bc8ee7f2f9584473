{{ config(enabled=target.name == 'local') }}

{%- set plan = {
    'settings': _cdb_snapshot_settings({'unique_key': 'id'}), 'relation': 'key_1_deleted', 'table': {'column_names': []},
    'strategy': 'timestamp', 'updated_at': 'updated_at', 'key_types': ['INT64'], 'fields': [], 'compared': [],
    'recorded': [],
} %}
{%- set source_rows = "select id, timestamp '1970-01-01' as updated_at from unnest([1, 2]) as id" %}

with key_1_deleted as (
    select 1 as id, timestamp '1970-01-01' as dbt_valid_from, current_timestamp() as dbt_valid_to, 'a hash' as dbt_scd_id
),

staged as ({{ _cdb_staged_changes(plan, source_rows) }}),

actual as (
    select key_1, event, starts_at > current_timestamp() as is_moved, new_hash != stock_hash as is_rehashed
    from ({{ _cdb_decided_changes(plan, 'staged') }})
),

expected as (
    select 1 as key_1, 'restored' as event, true as is_moved, true as is_rehashed
    union all select 2, 'new', false, false
)

{{ _cdb_differing_rows('actual', 'expected') }}
