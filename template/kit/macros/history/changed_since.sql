{#- In place of the snapshot's table: all the rows of each key that has a row written after `since`. -#}
{% macro _cdb_rows_of_changed_keys(history, since) -%}
    {%- do _cdb_require_recorded_at(history, 'changed_since', 'dbt_recorded_at') %}
    {%- if not since %}
        {{- return(history.relation) }}
    {%- endif -%}
(
    select dbt_stored.*
    from {{ history.relation }} as dbt_stored
    inner join (
        select distinct
            {%- for key in history.settings.key_columns %}
            {{ key }} as dbt_changed_key_{{ loop.index }}{{ ',' if not loop.last }}
            {%- endfor %}
        from {{ history.relation }} as dbt_written
        where dbt_written.dbt_recorded_at > coalesce({{ since }}, {{ _cdb_start_of_time() }})
            or dbt_written.dbt_recorded_at is null
    ) as dbt_changed
        {%- set conditions = [] %}
        {%- for key in history.settings.key_columns %}
            {%- do conditions.append('(' ~ key ~ ') = dbt_changed.dbt_changed_key_' ~ loop.index) %}
        {%- endfor %}
        on {{ conditions | join(' and ') }}
)
{%- endmacro %}


{#- SQL for a TIMESTAMP, or none if every key is wanted. -#}
{% macro _cdb_changed_since_time(history, changed_since, columns, prefix) %}
    {% if changed_since is none %}
        {{ return(none) }}
    {% elif changed_since | string not in (this | string, 'this') %}
        {% set advice %}
            Give it SQL for a TIMESTAMP, such as "timestamp '2025-04-01 09:00:00+09'", or give it this.
        {% endset %}
        {{ return(_cdb_timestamp_argument(history.macro_name, 'changed_since', changed_since, advice)) }}
    {% endif %}

    {% set newest = _cdb_from_own_rows('max', 'dbt_recorded_at') %}
    {% if execute and not _cdb_is_unit_test() and config.get('materialized') == 'incremental' %}
        {% do _cdb_require_sound_merge(history, columns, prefix) %}
        {% if _cdb_has_own_rows() and not newest and flags.WHICH in ('run', 'build', 'retry') %}
            {% set message %}
                the model's table has no column dbt_recorded_at, so it is not known what has changed.
                Fix: Select that column, and run: {{ _cdb_dbt_command('run --full-refresh --select ' ~ model.name) }}
            {% endset %}
            {% do _cdb_refuse_call(history.macro_name, message) %}
        {% endif %}
    {% endif %}
    {{ return(newest) }}
{% endmacro %}


{% macro _cdb_require_recorded_at(history, argument, column) %}
    {% if not execute or _cdb_is_unit_test() %}
        {{ return(none) }}
    {% endif %}
    {% if not history.settings.has_recorded_at %}
        {% set message %}
            {{ argument }} needs to know when each row of {{ history.snapshot }} was written.
            Set recorded_at: true in that snapshot's meta, and run it.
        {% endset %}
        {% do _cdb_refuse_call(history.macro_name, message) %}
    {% elif history.config.meta.get('stock_snapshot') %}
        {% set message %}
            {{ history.snapshot }} has stock_snapshot: true, and dbt's own snapshot does not write {{ column }}.
            Remove that setting, or leave out {{ argument }}.
        {% endset %}
        {% do _cdb_refuse_call(history.macro_name, message) %}
    {% elif history.types and column not in history.types and flags.WHICH in ('run', 'build') %}
        {% set message %}
            {{ history.snapshot }} has no column {{ column }} yet. Its next run adds it:
            {{ _cdb_dbt_command('snapshot --select ' ~ history.snapshot) }}
            {% if history.config.get('contract', {}).get('enforced') %}
                First list that column in its contract, as a timestamp.
            {% endif %}
        {% endset %}
        {% do _cdb_refuse_call(history.macro_name, message) %}
    {% endif %}
{% endmacro %}
