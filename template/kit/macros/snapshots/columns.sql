{#- The select's columns beside the table's, and which of them are the key and date a change. -#}
{% macro _cdb_snapshot_columns(table, strategy, is_dated) %}
    {% set select = _cdb_notes(model.unique_id).get('select') or _cdb_probe_select(table, strategy) %}
    {% set selected_names = select.fields | map(attribute='name') | map('lower') | list %}
    {% set settings = _cdb_snapshot_settings(model.config, selected_names) %}
    {% do _cdb_check_names(settings, selected_names, table) %}

    {% set stored, recorded = select.fields, _cdb_columns_to_record(settings, selected_names, table) %}
    {% if table %}
        {% set stored = [] %}
        {% for field in table.fields if field.name | lower not in settings.meta_names + recorded %}
            {% do stored.append(field) %}
        {% endfor %}
    {% endif %}

    {% set by_path = {} %}
    {% set fields = _cdb_matched_fields(select.fields, stored, by_path) %}
    {% set updated_at = _cdb_updated_at(strategy, by_path, selected_names) if is_dated else none %}
    {% set key_types = _cdb_key_types(settings, by_path, select) %}
    {% if is_dated %}
        {% do _cdb_check_updated_at(strategy, updated_at, _cdb_selected_type(updated_at, by_path, select)) %}
    {% endif %}
    {{ return({
        'settings': settings,
        'fields': fields,
        'by_path': by_path,
        'key_types': key_types,
        'updated_at': updated_at,
        'recorded': recorded,
    }) }}
{% endmacro %}


{#- Once the table has one of these columns, it is kept right even with the setting off. -#}
{% macro _cdb_columns_to_record(settings, selected_names, table) %}
    {% set wanted = _cdb_recorded_columns() if settings.has_recorded_at else [] %}
    {#- A contract allows no column that it does not list. #}
    {% if wanted and config.get('contract').enforced and 'dbt_first_recorded_at' not in model.columns | map('lower') %}
        {% do wanted.remove('dbt_first_recorded_at') %}
    {% endif %}
    {% set kept = (table.column_names or []) | reject('in', selected_names) | list %}
    {{ return(_cdb_recorded_columns() | select('in', wanted + kept) | list) }}
{% endmacro %}


{#- The select's `fields`, and the `types` of the expressions in its unique_key and updated_at. -#}
{% macro _cdb_probe_select(table, strategy) %}
    {% set given = _cdb_as_list(config.get('unique_key')) %}
    {% if strategy != 'timestamp' %}
        {% set given = given + _cdb_as_list(config.get('updated_at')) %}
    {% endif %}

    {#- Only the columns' names tell whether `order id` or `a-b` is one of them, or an expression. #}
    {% set column_names = table.column_names or [] %}
    {% if not table and _cdb_expressions_among(given, []) %}
        {% set column_names = _cdb_probed_fields([]) | map(attribute='name') | list %}
    {% endif %}
    {% set expressions = _cdb_expressions_among(given, column_names) %}

    {% set probed, types = _cdb_probed_fields(expressions), {} %}
    {% set column_count = probed | length - expressions | length %}
    {% for sql, field in zip(expressions, _cdb_matched_fields(probed[column_count:], [], {})) %}
        {% do types.update({sql: field.selected_type}) %}
    {% endfor %}
    {{ return({'fields': probed[:column_count], 'types': types}) }}
{% endmacro %}


{% macro _cdb_expressions_among(given, column_names) %}
    {% set expressions = [] %}
    {% for sql in _cdb_quote_plain_names(given, column_names) if not _cdb_column_path(sql) %}
        {% do expressions.append(sql) %}
    {% endfor %}
    {{ return(expressions) }}
{% endmacro %}


{#- Through an empty table, since dbt flattens the STRUCTs of a query's own result. It reads no data. -#}
{% macro _cdb_probed_fields(expressions) %}
    {% set probe = make_temp_relation(this.incorporate(type='table')) %}
    {% set create %}
        {{ config.get('sql_header') or '' }}
        create table {{ probe }} {{ bigquery_table_options(config, model, true) }} as
        select *{% for sql in expressions %}, {{ sql }} as dbt_probed_{{ loop.index }}{% endfor %}
        from (
            {{ model.compiled_code }}
        ) as dbt_select
        where false
        limit 0
    {% endset %}
    {% do _cdb_run_billed(create) %}
    {% set fields = _cdb_table(probe).fields %}
    {% do adapter.drop_relation(probe) %}
    {{ return(fields) }}
{% endmacro %}


{#- The type of a column, a field or a probed expression. None if the select has no such thing. -#}
{% macro _cdb_selected_type(sql, by_path, select) %}
    {% set field = by_path.get(_cdb_column_path(sql or '')) %}
    {% if field and field.is_selected %}
        {{ return(field.selected_type) }}
    {% endif %}
    {{ return(select.types.get(sql)) }}
{% endmacro %}


{% macro _cdb_check_names(settings, selected_names, table) %}
    {% for name in selected_names if name in settings.meta_names %}
        {% call _cdb_refuse_snapshot('reserved column', [name]) %}
            its select has a column {{ name }}, and dbt adds one of that name.
            Fix: Rename it, or leave it out: select * except ({{ name }}).
        {% endcall %}
    {% endfor %}

    {#- Only hard_deletes='new_record' tells its markers from versions. #}
    {% set marker = settings.delete_marker | trim('`') | lower %}
    {% if table and marker in table.column_names and marker not in selected_names and not settings.is_version %}
        {% call _cdb_refuse_snapshot('changed setting', [marker]) %}
            its table marks deletes in {{ marker }}, and those rows would now be taken for live ones.
            Fix: Put hard_deletes='new_record' back.
            Or back the table up, delete the rows where {{ marker }} is 'True', and drop the column.
            Then run once with --vars "{accept_lost_history: [{{ model.name }}]}".
        {% endcall %}
    {% endif %}
{% endmacro %}


{% macro _cdb_key_types(settings, by_path, select) %}
    {% set types = [] %}
    {% for key in settings.key_columns %}
        {% set data_type, path = _cdb_selected_type(key, by_path, select), _cdb_column_path(key) %}
        {% if data_type is none %}
            {% call _cdb_refuse_snapshot('missing column', [path]) %}
                its select has no column {{ key }}, the unique_key.
                Fix: Name the column or columns that identify a row: config(unique_key=['a', 'b']).
            {% endcall %}
        {% elif path and not by_path[path].is_stored %}
            {% call _cdb_refuse_snapshot('missing column', [path]) %}
                its table has no column {{ key }}, the unique_key.
                Fix: Put the old unique_key back.
                {% set lost = by_path.values() | rejectattr('is_selected') | rejectattr('parent') | list %}
                {% if lost %}
                    If it is the new name of one of {{ lost | join(', ', attribute='name') }},
                    put that in place of OLD_NAME, and {{ _cdb_meta_to_add('renamed', {'OLD_NAME': key}) }}
                {% endif %}
            {% endcall %}
        {% endif %}
        {% do types.append(data_type) %}
    {% endfor %}
    {{ return(types) }}
{% endmacro %}


{#- The check strategy inherits the project's updated_at, and does without it if there is no such column. -#}
{% macro _cdb_updated_at(strategy, by_path, selected_names) %}
    {% set updated_at = _cdb_quote_plain_names([config.get('updated_at') or ''], selected_names)[0] %}
    {% set column = by_path.get('updated_at', {}) %}
    {% if strategy != 'timestamp' and updated_at == '`updated_at`' and not (column.is_selected and column.is_stored) %}
        {{ return(none) }}
    {% endif %}
    {{ return(updated_at or none) }}
{% endmacro %}


{% macro _cdb_check_updated_at(strategy, updated_at, data_type) %}
    {% if data_type is none and (updated_at or strategy == 'timestamp') %}
        {% call _cdb_refuse_snapshot('bad updated_at') %}
            its select has no column {{ updated_at }}, the updated_at.
            Fix: Name a TIMESTAMP column of the select in config(updated_at='...'),
            or use strategy='check', check_cols='all', updated_at=''.
        {% endcall %}
    {% elif data_type not in (none, 'TIMESTAMP') %}
        {% call _cdb_refuse_snapshot('bad updated_at') %}
            its updated_at, {{ updated_at }}, is {{ data_type }} and not TIMESTAMP.
            Fix: Convert it in the select.
            {% if data_type in ('DATE', 'DATETIME', 'STRING') %}
                Use timestamp({{ updated_at }}, 'ZONE'), where ZONE is the time zone that the source writes in,
                such as {{ [var('local_time_zone', 'UTC'), 'UTC'] | unique | join(' or ') }}.
            {% endif %}
            {{ _cdb_check_strategy_hint(strategy) }}
        {% endcall %}
    {% endif %}
{% endmacro %}


{% macro _cdb_check_strategy_hint(strategy) %}
    {% if strategy == 'check' %}
        Or set updated_at='', to date versions by the run.
    {% endif %}
{% endmacro %}
