{{ config(enabled=target.name == 'local') }}

with versions as (
    select 'sound' as id, timestamp '2024-01-01' as dbt_valid_from, timestamp '2024-01-02' as dbt_valid_to
    union all select 'sound', timestamp '2024-01-02', null
    union all select 'twice open', timestamp '2024-01-01', null
    union all select 'twice open', timestamp '2024-01-02', null
    union all select 'overlapping', timestamp '2024-01-01', timestamp '2024-01-03'
    union all select 'overlapping', timestamp '2024-01-02', null
    union all select 'backwards', timestamp '2024-01-02', timestamp '2024-01-01'
),

actual as (
    select snapshot_key, fault from ({{ _cdb_snapshot_faults('versions', _cdb_snapshot_settings({'unique_key': 'id'}), _cdb_snapshot_key(['id'], ['STRING'])) }})
),

expected as (
    select 'twice open' as snapshot_key, 'more than one open version' as fault
    union all select 'overlapping', 'overlaps the next version'
    union all select 'backwards', 'ends before it begins'
)

{{ _cdb_differing_rows('actual', 'expected') }}
