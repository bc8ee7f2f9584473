{#- A finding is an event, a fault or a warning of decisions.sql. This file counts and reports them. -#}

{% macro _cdb_staged_findings(plan, staged) %}
    {% set sql %}
with dbt_found as (
    select
        finding,
        if(finding in ('new', 'changed', 'restored', 'unrecorded'), '', {{ _cdb_staged_key(plan).label }}) as label,
        case
            when finding = 'rounded' then rounded_columns
            when finding in (warning, 'frozen') then changed_columns
            else ''
        end as column_list,
        if(open_hash is null, 0, 1) + if(new_hash is null, 0, 1) as writes,
        copies, is_live, dated_at, last_end, run_at, live_rows
    from ({{ _cdb_decided_changes(plan, staged) }}) as dbt_decided
    cross join unnest([event, fault, warning, if(is_unrecorded, 'unrecorded', null)]) as finding
    where finding is not null
)

select
    finding,
    countif(place = 0) as row_count,
    countif(place = 0 and copies is not null) as source_rows,
    countif(place = 0 and copies is null and is_live) as missing_rows,
    {{ _cdb_first_keys_sql('label') }},
    string_agg(distinct column_name, ',') as columns,
    sum(if(place = 0, writes, 0)) as writes,
    {%- if plan.is_partitioned_by_end %}
    {{ _cdb_later_ends(plan) }} as later_ends,
    {%- endif %}
    max(live_rows) as live_rows,
    min(timestamp_diff(dated_at, run_at, minute)) as minutes_ahead,
    cast(max(last_end) as string) as last_end
from dbt_found
cross join unnest(split(column_list)) as column_name with offset as place
group by finding
    {% endset %}
    {{ return(_cdb_findings_by_name(sql)) }}
{% endmacro %}


{% macro _cdb_findings_by_name(sql) %}
    {% set found = {} %}
    {% for row in _cdb_billed_query(sql) %}
        {% do found.update({row.finding: row.dict()}) %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}


{% macro _cdb_report_findings(plan, found, staged=none) %}
    {% if 'stale end' in found %}
        {% call _cdb_refuse_snapshot('stale end', staged=staged) %}
            {{ _cdb_fault_message(plan, found['stale end']) }}
        {% endcall %}
    {% endif %}
    {% do _cdb_report_held_keys(plan, found) %}
    {% do _cdb_report_warnings(plan, found) %}

    {% set has_rows = found or (plan.table and plan.table.row_count != 0) %}
    {% if not has_rows and not plan.may_be_empty and not _cdb_row_hiding_flags() %}
        {% do _cdb_report_no_rows() %}
    {% endif %}
{% endmacro %}


{% macro _cdb_report_held_keys(plan, found) %}
    {% set faults = [
        'null key', 'duplicate key', 'null updated_at', 'two open versions', 'unsound open version', 'rounded'
    ] %}
    {% if plan.untimed_changes == 'record' %}
        {% do faults.append('frozen') %}
    {% endif %}

    {% set held = found.values() | selectattr('finding', 'in', faults) | sum(attribute='source_rows') | int %}
    {% for fault in faults if fault in found %}
        {% set paths = _cdb_found_paths(plan, found[fault]) %}
        {% if plan.is_custom %}
            {#- dbt's own code stores the rows, and cannot leave a key out. #}
            {% call _cdb_refuse_snapshot(fault) %}
                {{ _cdb_fault_message(plan, found[fault], paths) }}
            {% endcall %}
        {% endif %}
        {% call _cdb_fail_later(fault, paths) %}
            held back some keys and stored the others, because {{ _cdb_fault_message(plan, found[fault], paths) }}
        {% endcall %}
    {% endfor %}
    {% do _cdb_notes(model.unique_id).update(held_rows=held) %}
{% endmacro %}


{% macro _cdb_report_warnings(plan, found) %}
    {% set warnings = [] %}
    {% set untimed = found.get('many untimed') %}
    {% if plan.untimed_changes == 'warn' %}
        {% set warnings = ['untimed', 'frozen', 'future', 'backdated'] %}
    {% elif untimed and untimed.row_count > 10 and untimed.row_count > untimed.live_rows / 2 %}
        {% set warnings = ['many untimed'] %}
    {% endif %}

    {% for warning in warnings if warning in found %}
        {% set paths = _cdb_found_paths(plan, found[warning]) %}
        {% call _cdb_warn_later(warning, paths) %}
            {{ _cdb_warning_message(plan, found[warning], paths) }}
        {% endcall %}
    {% endfor %}
{% endmacro %}


{#- The columns that a finding names, in the table's order. -#}
{% macro _cdb_found_paths(plan, found) %}
    {{ return(plan.by_path | select('in', (found.get('columns') or '').split(',')) | list) }}
{% endmacro %}


{#- Where the history is meant to last, this may be a night that was lost. -#}
{% macro _cdb_report_no_rows() %}
    {% set report = _cdb_fail_later %}
    {% if target.name == 'local' or _cdb_is_throwaway_target() %}
        {% set report = _cdb_warn_later %}
    {% endif %}
    {% call report('empty') %}
        has no rows, and neither has its source. An account that row-level security hides rows from sees the same.
        {% if target.name == 'local' %}
            Fix: Give the source a sample. `uv run dbt-add samples SOURCE` makes one up.
        {% else %}
            Fix: Load the source, or add this account to a row access policy that shows every row.
        {% endif %}
        If it is meant to be empty, list the snapshot in the var allow_empty_snapshots.
    {% endcall %}
{% endmacro %}
