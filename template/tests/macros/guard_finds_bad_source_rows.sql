{{ config(enabled=target.name == 'local') }}

{%- set source_rows %}
    select 1 as id, current_timestamp() as updated_at
    union all select 2, current_timestamp()
    union all select 2, current_timestamp()
    union all select 3, null
    union all select null, current_timestamp()
{%- endset %}

with actual as (
    select fault, key_text from ({{ _snapshot_source_faults(source_rows, ['id'], 'updated_at') }})
    where fault != 'none'
),

expected as (
    select 'duplicate key' as fault, '2' as key_text
    union all select 'null updated_at', '3'
    union all select 'null key', 'null'
)

{{ _differing_rows('actual', 'expected') }}
