{#-
    Judges the source where nothing is staged: on a first run, and before dbt runs a strategy that the project defines.
    It returns the findings. Only the key and updated_at are read.
-#}
{% macro _cdb_check_source(plan) %}
    {% set found = _cdb_findings_by_name(_cdb_source_findings_sql(plan)) %}
    {% do _cdb_report_findings(plan, found) %}
    {% do _cdb_accepts_deletes(plan, found) %}
    {{ return(found) }}
{% endmacro %}


{% macro _cdb_source_findings_sql(plan) %}
    {%- set now, settings = snapshot_get_time() | trim, plan.settings %}
    {%- set key = _cdb_staged_key(plan) %}
{{ plan.header }}
with {{ _cdb_staged_source(plan, model.compiled_code, []) }}

select
    finding,
    count(*) as row_count,
    count(*) as source_rows,
    0 as missing_rows,
    0 as live_rows,
    {{ _cdb_first_keys_sql("if(finding = 'new', '', " ~ key.label ~ ")") }},
    min(timestamp_diff(dated_at, {{ now }}, minute)) as minutes_ahead
from dbt_source
cross join unnest([
    {%- if plan.untimed_changes == 'warn' and not plan.is_custom %}
    if(dated_at > {{ _cdb_snapshot_latest_time() }}, 'future', null),
    {%- endif %}
    case {{ _cdb_source_faults(key) }} else 'new' end
]) as finding
where finding is not null
group by finding
    {%- if plan.table and settings.closes_missing_rows %}
        {%- set stored_key = _cdb_snapshot_key(settings.key_columns, plan.key_types) %}

union all

select 'deleted', count(*), 0, count(*), max(live_rows), {{ _cdb_first_keys_sql('label') }}, 0
from (
    select {{ stored_key.identity }} as key_identity, {{ stored_key.label }} as label, count(*) over () as live_rows
    from {{ plan.relation }} as dbt_table
    where {{ _cdb_is_open(settings, 'dbt_table') }} and {{ settings.is_version or 'true' }}
) as dbt_live
where key_identity not in (select {{ key.identity }} from dbt_source)
having count(*) > 0
    {%- endif %}
{% endmacro %}
