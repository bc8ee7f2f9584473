{#-
    The one query that reads the source and the open versions. It gives a row for each key on which they differ:

    wanted_event   new, changed, deleted or restored
    row_fault      why the key must stay as it is
    last_end       for a key with no open version, when its last one ended: see closed_versions.sql

    decisions.sql says what to store for each. The source's columns travel in one STRUCT as value_1, value_2 and so on,
    so that none can clash with a name here.
-#}
{% macro _cdb_staged_changes(plan, select) %}
    {%- set now, key = snapshot_get_time() | trim, _cdb_staged_key(plan) %}
    {%- set keys = key.names | join(', ') %}
with {{ _cdb_staged_source(plan, select, plan.fields) }},

{{ _cdb_staged_open_versions(plan) }},

dbt_paired as (
    select
        {{ keys }},
        {%- if plan.settings.is_version %}
        if(copies is null, open_row, source_row) as new_row,
        {%- else %}
        source_row as new_row,
        {%- endif %}
        copies, rounded_columns, open_versions, is_unrecorded, open_hash, open_from, open_dated_at,
        if(copies is null, {{ now }}, dated_at) as dated_at,
        coalesce(is_live, false) as is_live,
        if(copies is not null and is_live, {{ _cdb_changed_columns(plan) }}, '') as changed_columns
    from dbt_source
    full join dbt_open using ({{ keys }})
),

dbt_judged as (
    select
        *,
        case
            {{ _cdb_source_faults(key) }}
            when open_versions > 1 then 'two open versions'
            when open_versions = 1 and ({{ key.has_null }} or open_from is null or open_hash is null)
                then 'unsound open version'
            when rounded_columns != '' then 'rounded'
        end as row_fault,
        case
            when copies is null then if(is_live and {{ plan.settings.closes_missing_rows }}, 'deleted', null)
            when not is_live then if(open_versions is null, 'new', 'restored')
            when {{ _cdb_is_changed(plan, now) }} then 'changed'
        end as wanted_event,
        if(
            copies is null,
            {{ snapshot_hash_arguments(['open_hash', now]) }},
            {{ _cdb_version_hash(key, 'dated_at') }}
        ) as stock_hash
    from dbt_paired
)

select
    dbt_judged.*,
    {%- if key.may_clash %}
    taken_hash is not null as is_hash_taken,
    {%- endif %}
    {%- if plan.is_partitioned_by_end %}
    cast(null as timestamp) as last_end,
    cast(null as timestamp) as last_start,
    {%- else %}
    if(open_versions is null, dbt_closed.last_end, null) as last_end,
    dbt_closed.last_start,
    {%- endif %}
    live_rows,
    {{ now }} as run_at
from dbt_judged
    {%- if not plan.is_partitioned_by_end %}
left join ({{ _cdb_last_closed_versions(plan) }}) as dbt_closed using ({{ keys }})
    {%- endif %}
    {%- if key.may_clash %}
left join (select distinct open_hash as taken_hash from dbt_open) as dbt_taken on taken_hash = stock_hash
    {%- endif %}
cross join (select countif(is_live) as live_rows from dbt_open) as dbt_totals
where coalesce(wanted_event, row_fault) is not null or changed_columns != '' or is_unrecorded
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
