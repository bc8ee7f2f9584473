{{ config(enabled=target.name == 'local') }}

{%- set plan = {
    'settings': _cdb_snapshot_settings({'unique_key': 'id'}), 'updated_at': 'updated_at', 'key_types': ['INT64'],
} %}
{%- set source_rows %}
    select 1 as id, current_timestamp() as updated_at
    union all select 2, current_timestamp()
    union all select 2, current_timestamp()
    union all select 3, null
    union all select null, current_timestamp()
{%- endset %}

with {{ _cdb_staged_source(plan, source_rows, []) }},

actual as (
    select key_1, case {{ _cdb_source_faults(_cdb_staged_key(plan)) }} end as fault from dbt_source
),

expected as (
    select 1 as key_1, null as fault
    union all select 2, 'duplicate key'
    union all select 3, 'null updated_at'
    union all select null, 'null key'
)

{{ _cdb_differing_rows('actual', 'expected') }}
