{#-
    A row for each key on which the select and the table differ, with what to do about it and what to say:

    event    what to store: new, changed, deleted or restored
    fault    why the run must stop
    warning  what the run must say

    The source's columns travel in one STRUCT as value_1, value_2 and so on, so that none can clash with a name here.
-#}
{% macro _cdb_staged_changes(plan, select) %}
    {%- set now, latest = snapshot_get_time() | trim, _cdb_snapshot_latest_time() %}
    {%- set key = _cdb_staged_key(plan) %}
    {%- set has_markers = plan.settings.is_version is not none %}
    {%- set is_recording = plan.untimed_changes == 'record' %}
    {%- set is_hash_taken = 'false' %}
    {%- if key.may_clash %}
        {%- set is_hash_taken = 'taken_hash is not null' %}
    {%- endif %}
with {{ _cdb_staged_source(plan, select, plan.fields) }},

{{ _cdb_staged_table(plan) }},

dbt_paired as (
    select
        {{ key.names | join(', ') }},
        {%- if has_markers %}
        if(copies is null, open_row, source_row) as new_row,
        {%- else %}
        source_row as new_row,
        {%- endif %}
        copies, rounded_columns, open_versions, boundary, last_start, is_unrecorded,
        open_hash, open_from, open_dated_at,
        if(copies is null, {{ now }}, dated_at) as dated_at,
        coalesce(is_live, false) as is_live,
        if(copies is not null and is_live, {{ _cdb_changed_columns(plan) }}, '') as changed_columns
    from dbt_source
    full join dbt_stored using ({{ key.names | join(', ') }})
),

dbt_judged as (
    select
        *,
        case
            {{ _cdb_source_faults(key) }}
            when open_versions > 1 then 'two open versions'
            when open_versions = 1 and (open_from is null or open_hash is null) then 'unsound open version'
        end as row_fault,
        case
            when copies is null then if(is_live and {{ plan.settings.closes_missing_rows }}, 'deleted', null)
            when not is_live then if(open_versions is null, 'new', 'restored')
            when {{ _cdb_is_changed(plan, now) }} then 'changed'
        end as wanted_event,
        {%- if is_recording %}
        if(dated_at > {{ latest }} or (is_live and dated_at <= open_dated_at), {{ now }}, dated_at) as wanted_start,
        {%- else %}
        dated_at as wanted_start,
        {%- endif %}
        -- A delete ends a version now, or a microsecond after its start. A later end once meant "open".
        boundary > {{ now }} and timestamp_sub(boundary, interval 1 microsecond) > last_start as has_stale_end
    from dbt_paired
),

dbt_dated as (
    select
        *,
        -- A change that is dated inside stored history happens now, so that no two versions overlap.
        case
            when wanted_event is null or has_stale_end then null
            when wanted_start <= boundary then greatest({{ now }}, timestamp_add(boundary, interval 1 microsecond))
            else wanted_start
        end as starts_at,
        if(
            wanted_event = 'deleted',
            {{ snapshot_hash_arguments(['open_hash', now]) }},
            {{ _cdb_version_hash(key, 'dated_at') }}
        ) as stock_hash
    from dbt_judged
    where coalesce(wanted_event, row_fault) is not null
        or changed_columns != '' or rounded_columns != '' or is_unrecorded
),

dbt_decided as (
    select
        {{ key.names | join(', ') }}, new_row, dated_at, starts_at, boundary, open_hash, open_from, stock_hash,
        changed_columns, rounded_columns, is_unrecorded,
        coalesce(row_fault, if(has_stale_end and wanted_event is not null, 'stale end', null)) as fault,
        {%- if is_recording %}
        if(wanted_event != 'deleted' and starts_at > {{ latest }}, null, wanted_event) as event,
        if(wanted_event != 'deleted' and starts_at > {{ latest }}, 'frozen', null) as warning,
        {%- elif plan.untimed_changes == 'ignore' %}
        wanted_event as event,
        cast(null as string) as warning,
        {%- else %}
        wanted_event as event,
        case
            when copies is null then null
            when wanted_event is null and changed_columns != '' then if(open_from > {{ latest }}, 'frozen', 'untimed')
            when wanted_event is not null and dated_at > {{ latest }} then 'future'
            {%- if plan.strategy == 'check' and plan.updated_at %}
            when wanted_event = 'changed' and dated_at < open_dated_at then 'backdated'
            {%- endif %}
        end as warning,
        {%- endif %}
        -- It is null if the event adds no row.
        case
            when wanted_event is null or (wanted_event = 'deleted' and not {{ has_markers }}) then null
            when starts_at = dated_at then stock_hash
            else {{ snapshot_hash_arguments(['stock_hash', 'starts_at']) }}
        end as own_hash
    from dbt_dated
)

select
    dbt_decided.*,
    {{ key.label }} as key_label,
    if(own_hash is null, null, {{ _cdb_unshared_hash(key, 'own_hash', is_hash_taken) }}) as new_hash,
    live_rows,
    {{ now }} as run_at
from dbt_decided
cross join (select countif(is_live) as live_rows from dbt_open) as dbt_totals
    {%- if key.may_clash %}
left join (
    select distinct {{ plan.settings.meta.dbt_scd_id }} as taken_hash from {{ plan.relation }} as dbt_table
) as dbt_taken on taken_hash = own_hash
    {%- endif %}
{% endmacro %}


{#- The first branches of a CASE on the rows of dbt_source. -#}
{% macro _cdb_source_faults(key) -%}
            when copies is not null and {{ key.has_null }} then 'null key'
            when copies > 1 then 'duplicate key'
            when dated_at is null then 'null updated_at'
{%- endmacro %}


{#- SQL for the compared columns that differ, with commas between their names. -#}
{% macro _cdb_changed_columns(plan) -%}
        array_to_string(array<string>[
    {%- for field in plan.compared %}
        {%- set inside = '.value_' ~ field.column ~ field.within_column %}
        {%- set new, old = 'source_row' ~ inside, 'open_row' ~ inside %}
        {%- if field.fields %}
            {%- set new = _cdb_with_nulls(new, field, plan.settings.ignored) %}
            {%- set old = _cdb_with_nulls(old, field, plan.settings.ignored) %}
        {%- endif %}
            if({{ _cdb_values_differ(new, old, field.type) }}, {{ _cdb_string_literal(field.path) }}, null)
        {%- if not loop.last %},{% endif %}
    {%- endfor %}
        ], ',')
{%- endmacro %}


{#- SQL for whether a live row gets a new version. -#}
{% macro _cdb_is_changed(plan, now) %}
    {% set differs = "changed_columns != ''" %}
    {% set new_columns = plan.compared | rejectattr('is_stored') | rejectattr('parent') | list %}
    {% if plan.strategy == 'check' and new_columns %}
        {#- As in dbt, a new column that is checked starts a version of every row. #}
        {{ return('true') }}
    {% elif plan.strategy == 'check' %}
        {{ return(differs) }}
    {% endif %}

    {#- A version that was moved out of the future keeps its updated_at, and yields to any other. #}
    {% set was_moved = 'open_dated_at > ' ~ now ~ ' and open_dated_at > open_from' %}
    {% set is_newer = '(dated_at > open_dated_at or (' ~ was_moved ~ ' and dated_at != open_dated_at))' %}
    {% set is_time_ignored = _cdb_column_path(plan.updated_at) in plan.settings.ignored %}
    {% if is_time_ignored and plan.untimed_changes == 'record' %}
        {{ return(differs) }}
    {% elif is_time_ignored %}
        {{ return(is_newer ~ ' and ' ~ differs) }}
    {% elif plan.untimed_changes == 'record' %}
        {{ return(is_newer ~ ' or ' ~ differs) }}
    {% endif %}
    {{ return(is_newer) }}
{% endmacro %}
