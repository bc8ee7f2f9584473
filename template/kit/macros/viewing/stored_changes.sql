{#- dbt-history show and changes. Both read the rows of snapshot_changes. -#}

{% macro _cdb_view_key(snapshot, key) %}
    {% set history = _cdb_viewed_history(_cdb_viewed_nodes([snapshot])[0]) %}
    {% if not history.columns %}
        {% do _cdb_refuse_view(snapshot ~ ' has no table on ' ~ target.name ~ ' yet. Run the snapshot first.') %}
    {% elif key | length != history.key.texts | length %}
        {% set columns = history.settings.key_columns | join(', ') %}
        {% do _cdb_refuse_view('Give one value for each column of the key of ' ~ snapshot ~ ': ' ~ columns) %}
    {% endif %}
    {% set sql %}
select
    cast(dbt_changed_at as string) as changed_at,
    dbt_change_type as change_type,
    array(select column_name from unnest(dbt_changes)) as changed,
    [
        {%- for name, data_type in history.columns.items() %}
        {{ _cdb_value_as_text('`' ~ name ~ '`', data_type | replace('TIMESTAMP', 'DATETIME'), history.zone) }}
        {{- ',' if not loop.last }}
        {%- endfor %}
    ] as cells
from ({{ _cdb_changes_of(history, 'dbt_') }}) as dbt_events
where true
        {%- for text in history.key.texts %}
    and {{ text }} = {{ _cdb_string_literal(key[loop.index0]) }}
        {%- endfor %}
    {% endset %}
    {% do _cdb_answer({'zone': history.zone, 'columns': history.columns | list, 'events': _cdb_json_rows(sql)}) %}
{% endmacro %}


{#- `since` is a time as _cdb_moment_argument takes it, or none for each snapshot's last run. -#}
{% macro _cdb_view_changes(snapshots, since) %}
    {% set zone, run_log = _cdb_time_zone('dbt-history', none), _cdb_find_log() if _cdb_snapshot_nodes() else {} %}
    {% set start = since and _cdb_moment_argument({'macro_name': 'dbt-history', 'zone': zone}, 'since', since) %}
    {% set logged, answers = [], [] %}
    {% if run_log.table and _cdb_keeps_log() %}
        {% set logged = _cdb_json_rows(_cdb_logged_changes_sql(_cdb_readable_log(run_log), start)) %}
    {% endif %}
    {% for node in _cdb_viewed_nodes(snapshots) %}
        {% set history = _cdb_viewed_history(node) %}
        {% set runs = logged | selectattr('snapshot', 'equalto', node.name) | first or none %}
        {% set answer = {'name': node.name, 'has_table': history.columns | length > 0, 'runs': runs} %}
        {% if history.columns and start %}
            {% do answer.update(_cdb_changes_between(history, start, _cdb_end_of_time())) %}
        {% elif history.columns and runs and runs.total != 0 %}
            {% do answer.update(_cdb_changes_between(history, runs.after, runs.until)) %}
        {% endif %}
        {% do answers.append(answer) %}
    {% endfor %}
    {% do _cdb_answer({'zone': zone, 'snapshots': answers}) %}
{% endmacro %}


{#- For each snapshot, what the log counts after `start`, or else in the last run. `after` and `until` are SQL. -#}
{% macro _cdb_logged_changes_sql(run_log, start) %}
with runs as (
    select
        *,
        first_value(run_at) over (partition by snapshot order by dbt_started_at desc, run_at desc) as last_at
    from {{ run_log }} as run_log
    where action = 'snapshot' and status != 'skipped'
),

marked as (
    select *, run_at {{ '> ' ~ start if start else '= last_at' }} as is_wanted from runs
)

select
    snapshot,
    {{ _cdb_local_text('max(last_at)') }} as last_at,
    logical_or(run_at = last_at and status = 'failed') as has_failed,
    sum(if(is_wanted, new_rows + changed_rows + deleted_rows + restored_rows, null)) as total,
    'timestamp_micros(' || cast(unix_micros(max(last_at)) as string) || ')' as until,
    'timestamp_micros('
        || cast(unix_micros(max(if(run_at < last_at, run_at, {{ _cdb_start_of_time() }}))) as string) || ')' as after
from marked
group by snapshot
{% endmacro %}


{#- A table that does not record when its rows were written has only the times that the changes are dated. -#}
{% macro _cdb_changes_between(history, after, until) %}
    {% set is_recorded = history.settings.has_recorded_at and 'dbt_first_recorded_at' in history.types %}
    {% set stored_at = 'dbt_changed_at' %}
    {% if is_recorded %}
        {% set history = dict(history, columns=dict(history.columns, dbt_first_recorded_at='TIMESTAMP')) %}
        {#- A delete is dated by the run that found it. #}
        {% set stored_at = "coalesce(if(dbt_change_type = 'delete', null, dbt_first_recorded_at), dbt_changed_at)" %}
    {% endif %}
    {% set sql %}
with dbt_wanted as (
    select
        {{ history.key.label }} as key,
        cast(dbt_changed_at as string) as changed_at,
        dbt_change_type as change_type,
        array(
            select as struct column_name, old_value, new_value
            from unnest(dbt_changes) with offset as place
            where column_name != 'dbt_first_recorded_at'
            order by place
        ) as changes
    from ({{ _cdb_changes_of(history, 'dbt_') }}) as dbt_events
    where {{ stored_at }} > {{ _cdb_local_datetime(after, history.zone) }}
        and {{ stored_at }} <= {{ _cdb_local_datetime(until, history.zone) }}
)

select
    array(select as struct change_type as name, count(*) as total from dbt_wanted group by change_type) as kinds,
    array(
        select as struct column_name as name, count(*) as total
        from dbt_wanted
        cross join unnest(changes)
        group by column_name
    ) as columns,
    array(select as struct * from dbt_wanted order by changed_at desc, key limit 5) as newest
    {% endset %}
    {{ return(dict(_cdb_json_rows(sql)[0], is_recorded=is_recorded)) }}
{% endmacro %}


{#- The snapshots with these names, or all of them. -#}
{% macro _cdb_viewed_nodes(names) %}
    {% set nodes = _cdb_snapshot_nodes() %}
    {% set known = nodes | map(attribute='name') | list %}
    {% for name in names if name not in known %}
        {% do _cdb_refuse_view('There is no snapshot ' ~ name ~ '. The project has: ' ~ known | join(', ')) %}
    {% endfor %}
    {{ return(nodes | selectattr('name', 'in', names or known) | list) }}
{% endmacro %}


{#- As _cdb_history_of, which only a model can call. -#}
{% macro _cdb_viewed_history(node) %}
    {% set table = _cdb_relation_of(node) %}
    {% set columns = _cdb_column_types(table) if _cdb_table(table) else {} %}
    {% set history = _cdb_described_history(table.render(), {'config': node.config, 'columns': columns}) %}
    {% set zone = _cdb_time_zone('dbt-history', none) %}
    {% do history.update(macro_name='dbt-history', snapshot=node.name, zone=zone, table=table) %}
    {% do _cdb_require_bounds(history) %}
    {{ return(history) }}
{% endmacro %}


{% macro _cdb_refuse_view(message) %}
    {% do _cdb_answer({'refusal': message}) %}
    {% do exceptions.raise_compiler_error(message) %}
{% endmacro %}
