{#-
    What to do about each row of staging.sql. It reads no other table, so the findings and the MERGE get the same answer.

    event    what to store: new, changed, deleted or restored
    fault    why the key stays as it is, and the run fails
    warning  what the run must say
-#}
{% macro _cdb_decided_changes(plan, staged) %}
    {%- set key, latest = _cdb_staged_key(plan), _cdb_snapshot_latest_time('run_at') %}
    {%- set is_recording = plan.untimed_changes == 'record' %}
    {%- set is_hash_taken = 'starts_at = dated_at and is_hash_taken' %}
with dbt_bounded as (
    select
        *,
        {%- if plan.resumed_at %}
        coalesce(open_from, if(last_end > {{ plan.resumed_at }}, last_end, {{ plan.resumed_at }})) as boundary,
        {%- else %}
        coalesce(open_from, last_end) as boundary,
        {%- endif %}
        {%- if is_recording %}
        if(dated_at > {{ latest }} or (is_live and dated_at <= open_dated_at), run_at, dated_at) as wanted_start,
        {%- else %}
        dated_at as wanted_start,
        {%- endif %}
        -- A delete ends a version now, or a microsecond after its start. A later end once meant "open".
        last_end > run_at and timestamp_sub(last_end, interval 1 microsecond) > last_start as has_stale_end
    from {{ staged }} as dbt_staged
),

dbt_dated as (
    select
        *,
        -- A change that is dated inside stored history happens now, so that no two versions overlap.
        case
            when row_fault is not null or wanted_event is null or has_stale_end then null
            when wanted_start <= boundary then greatest(run_at, timestamp_add(boundary, interval 1 microsecond))
            else wanted_start
        end as starts_at
    from dbt_bounded
),

dbt_checked as (
    select
        *,
        case
            when row_fault is not null then row_fault
            when has_stale_end then 'stale end'
            {%- if is_recording %}
            when wanted_event != 'deleted' and starts_at > {{ latest }} then 'frozen'
            {%- endif %}
        end as fault,
        -- It is null if the event adds no row.
        case
            when starts_at is null or (wanted_event = 'deleted' and {{ not plan.settings.is_version }}) then null
            when starts_at = dated_at then stock_hash
            else {{ snapshot_hash_arguments(['stock_hash', 'starts_at']) }}
        end as own_hash
    from dbt_dated
)

select
    *,
    case when fault is not null then null when last_end is not null then 'restored' else wanted_event end as event,
    case
        when fault is not null or copies is null then cast(null as string)
        {%- if is_recording and plan.updated_at %}
        when changed_columns != '' and dated_at <= open_dated_at then 'many untimed'
        {%- elif plan.untimed_changes == 'warn' %}
        when wanted_event is null and changed_columns != '' then if(open_from > {{ latest }}, 'frozen', 'untimed')
        when wanted_event is not null and dated_at > {{ latest }} then 'future'
            {%- if plan.strategy == 'check' and plan.updated_at %}
        when wanted_event = 'changed' and dated_at < open_dated_at then 'backdated'
            {%- endif %}
        {%- endif %}
    end as warning,
    if(own_hash is null, null, {{ _cdb_unshared_hash(key, 'own_hash', is_hash_taken) }}) as new_hash
from dbt_checked
{% endmacro %}
