{#- The fields that tell whether a row changed. -#}
{% macro _cdb_compared_fields(columns, strategy, untimed_changes) %}
    {% set ignored = columns.settings.ignored %}
    {% set is_time_ignored = _cdb_column_path(columns.updated_at or '') in ignored %}
    {% if strategy == 'timestamp' and untimed_changes == 'ignore' and not is_time_ignored %}
        {{ return([]) }}
    {% elif strategy == 'timestamp' or config.get('check_cols') == 'all' %}
        {{ return(_cdb_without_ignored(columns.fields, ignored)) }}
    {% endif %}

    {% set chosen = [] %}
    {% for entry in config.get('check_cols') %}
        {% set fields = _cdb_check_cols_entry(entry, columns.by_path) %}
        {% if fields is none or fields | rejectattr('is_selected') | list %}
            {% set names = columns.fields | selectattr('is_selected') | join(', ', attribute='name') %}
            {% call _cdb_refuse_snapshot('bad setting') %}
                check_cols has {{ entry }}, which is not a column of its select.
                Fix: Use check_cols='all', or some of: {{ names }}.
                To compare an expression, add it to the select as a column, and list that.
            {% endcall %}
        {% endif %}
        {% do chosen.extend(fields) %}
    {% endfor %}

    {#- A snapshot from 0.1.0 compares nested columns by one hash, which the JSON values 1, 23 and 12, 3 share. #}
    {% set json_columns = columns.fields | selectattr('type', 'equalto', 'JSON') | list %}
    {% if 'dbt_nested_hash' in config.get('check_cols') and json_columns | length > 1 %}
        {% do chosen.extend(json_columns) %}
    {% endif %}
    {{ return(_cdb_without_ignored(chosen, ignored)) }}
{% endmacro %}
