{#- A finding is an event, a fault or a warning of staging.sql. This file counts them, and has their messages. -#}

{% macro _cdb_staged_findings_sql(staged) %}
with dbt_found as (
    select
        finding,
        if(finding in ('new', 'changed', 'restored', 'unrecorded'), '', key_label) as label,
        case
            when finding = 'rounded' then rounded_columns
            when finding = warning then changed_columns
            else ''
        end as column_list,
        if(open_hash is null, 0, 1) + if(new_hash is null, 0, 1) as writes,
        dated_at, boundary, run_at, live_rows
    from {{ staged }} as dbt_staged
    cross join unnest([
        event, fault, warning, if(rounded_columns != '', 'rounded', null), if(is_unrecorded, 'unrecorded', null)
    ]) as finding
    where finding is not null
)

select
    finding,
    countif(place = 0) as row_count,
    {{ _cdb_first_keys_sql('label') }},
    string_agg(distinct column_name, ',') as columns,
    sum(if(place = 0, writes, 0)) as writes,
    max(live_rows) as live_rows,
    min(timestamp_diff(dated_at, run_at, minute)) as minutes_ahead,
    cast(max(boundary) as string) as boundary,
    cast(max(run_at) as string) as run_at
from dbt_found
cross join unnest(split(column_list)) as column_name with offset as place
group by finding
{% endmacro %}


{% macro _cdb_findings_by_name(rows) %}
    {% set found = {} %}
    {% for row in rows %}
        {% do found.update({row.finding: row.dict()}) %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}


{% macro _cdb_report_findings(plan, found, staged=none) %}
    {% set faults = [
        'null key', 'duplicate key', 'null updated_at', 'two open versions', 'unsound open version', 'stale end'
    ] %}
    {% for fault in faults if fault in found %}
        {% call _cdb_refuse_snapshot(fault, staged=staged) %}
            {{ _cdb_fault_message(plan, found[fault]) }}
        {% endcall %}
    {% endfor %}

    {% for warning in ['untimed', 'frozen', 'future', 'backdated', 'rounded'] if warning in found %}
        {% set named = (found[warning].get('columns') or '').split(',') %}
        {% set paths = plan.by_path | select('in', named) | list %}
        {% call _cdb_warn_later(warning, paths) %}
            {{ _cdb_warning_message(plan, found[warning], paths) }}
        {% endcall %}
    {% endfor %}

    {% set has_rows = found or (plan.table and plan.table.row_count != 0) %}
    {% if not has_rows and not plan.may_be_empty and not _cdb_row_hiding_flags() %}
        {% call _cdb_warn_later('empty') %}
            has no rows, and neither has its source. An account that row-level security hides rows from sees the same.
            {% if target.name == 'local' %}
                Fix: Give the source a sample. `uv run dbt-add samples SOURCE` makes one up.
            {% else %}
                Fix: Load the source, or add this account to a row access policy that shows every row.
            {% endif %}
            If it is meant to be empty, list the snapshot in the var allow_empty_snapshots.
        {% endcall %}
    {% endif %}
{% endmacro %}


{% macro _cdb_fault_message(plan, found) %}
    {% set key, keys = plan.settings.key_columns | join(', '), _cdb_listed_keys(found) %}
    {% if found.finding == 'null key' %}
        the source has a null in the unique_key ({{ key }}). {{ keys }}
        Fix: Fix or filter out those rows.
    {% elif found.finding == 'duplicate key' %}
        the source has more than one row for a unique_key ({{ key }}). {{ keys }}
        Fix: Remove the duplicates in the source or the select, or add the missing column to unique_key.
        If the source is a log with a row for each change, use versions_from_log in a model, and no snapshot.
    {% elif found.finding == 'null updated_at' %}
        the source has a null updated_at ({{ plan.updated_at }}), and such a row would never update. {{ keys }}
        Fix: Fill it in the source or the select, as with coalesce(updated_at, created_at).
        {{ _cdb_check_strategy_hint(plan.strategy) }}
    {% elif found.finding == 'two open versions' %}
        its table has more than one open version of a key. {{ keys }}
        Fix: {{ _cdb_repair_command('snapshot_repair', model.name) }}
    {% elif found.finding == 'unsound open version' %}
        its table has an open version with no key, no start or no dbt_scd_id. {{ keys }}
        Fix: {{ _cdb_repair_command('snapshot_repair', model.name) }}
    {% elif found.finding == 'stale end' %}
        stored versions end at {{ found.boundary }}, after this run.
        dbt_valid_to_current does not name that time, so they are not seen as open. {{ keys }}
        Fix: Put dbt_valid_to_current back, or in the table set {{ plan.settings.meta.dbt_valid_to }} to null
        where it has that value. If you set the clock back, set it forward.
    {% endif %}
{% endmacro %}


{% macro _cdb_warning_message(plan, found, paths) %}
    {% set time = plan.updated_at %}
    {% set record = "set 'untimed_changes': 'record' in the snapshot's meta" %}
    {% set repair = _cdb_repair_command('snapshot_repair', model.name) %}
    {% set rows %}
        {{ _cdb_listed_keys(found) }}
        {% if paths %}
            Columns: {{ paths | join(', ') }}.
        {% endif %}
    {% endset %}

    {% if found.finding == 'untimed' %}
        did not store changes, because their {{ time }} is not later than the stored one. {{ rows }}
        Fix: Make the source set {{ time }} on every change. Or {{ record }}, to store them at the time of the run.
        Or list those columns in its 'ignore_columns'.
    {% elif found.finding == 'frozen' %}
        did not store changes, because the stored version starts in the future. {{ rows }}
        Fix: Correct {{ time }} in the source, and free those rows with the command below.
        With 'untimed_changes': 'record' in the snapshot's meta, no version starts in the future.
        > {{ repair }}
    {% elif found.finding == 'future' %}
        stored versions that start in the future, by their {{ time }}.
        Until that time, an earlier change may not be stored.
        {% if found.minutes_ahead | int <= 14 * 60 %}
            They are only hours ahead, so a local time may have been read as UTC.
        {% endif %}
        {{ rows }}
        Fix: Correct {{ time }} in the source or the select, or {{ record }}. Then run: {{ repair }}
    {% elif found.finding == 'backdated' %}
        stored changes whose {{ time }} is earlier than the stored one. The older values are now current. {{ rows }}
        Fix: If an old file was loaded, load the newest one again. If this is expected, {{ record }}.
    {% elif found.finding == 'rounded' %}
        {% set column = plan.by_path[paths[0]] %}
        rounded values, because its table holds them as FLOAT64. {{ rows }}
        Fix: Cast them to FLOAT64 in the select,
        or run: {{ _cdb_column_command('retype', column.name, column.selected_kind) }}
    {% endif %}
{% endmacro %}
