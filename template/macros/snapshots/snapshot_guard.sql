{% macro snapshot_guard() %}
    {% if not execute or (model.config.get('meta') or {}).get('stock_snapshot') %}
        {{ return('') }}
    {% endif %}

    {% set settings = _snapshot_settings(model.config) %}
    {% set table = adapter.get_bq_table(this) %}
    {% do _guard_config(table) %}

    {#- Two queries at most. A first run looks at the columns first, to explain a missing one. A later
        run reads the rows first, since an empty source needs its second query for the open rows. -#}
    {% if table is none %}
        {% set columns = _snapshot_select_columns() %}
        {% set updated_at = _snapshot_updated_at(columns) %}
        {% do _guard_columns(columns, settings, updated_at) %}
        {% do _guard_rows(settings, updated_at) %}
    {% else %}
        {% do _warn_of_expiry(table) %}
        {% set updated_at = _snapshot_updated_at(table.schema) %}
        {% set source_has_rows = _guard_rows(settings, updated_at) %}
        {% if not source_has_rows and _snapshot_closes_unasked() %}
            {% do _guard_open_rows(settings) %}
        {% else %}
            {% set columns = _snapshot_select_columns() %}
            {% do _guard_columns(columns, settings, updated_at) %}
            {% do _guard_delete_markers(table.schema, columns, settings) %}
        {% endif %}
    {% endif %}

    {#- strategies.sql and staging.sql act only on a snapshot that carries this. -#}
    {% if config.get('strategy') in ('timestamp', 'check') %}
        {% do model.update({'guarded': dict(settings, updated_at=updated_at)}) %}
    {% endif %}
    {{ return('') }}
{% endmacro %}


{% macro _guard_config(table) %}
    {% if config.get('invalidate_hard_deletes') is not none and config.get('hard_deletes') %}
        {% do _refuse_snapshot(
            'it sets invalidate_hard_deletes, which dbt rejects beside hard_deletes.',
            "Delete that setting. hard_deletes='invalidate' does the same as true, and 'ignore' as false."
        ) %}
    {% endif %}
    {% if target.name in ('dev', 'ci') and config.get('target_schema') and not this.schema.startswith(target.schema) %}
        {% do _refuse_snapshot(
            'target_schema makes this ' ~ target.name ~ ' run write to ' ~ this ~ ', which production shares.',
            'Replace target_schema with schema, or set it for production alone.'
        ) %}
    {% endif %}
    {% for flag in ('empty', 'sample') if invocation_args_dict.get(flag) and table is not none and table.num_rows != 0 %}
        {% do _refuse_snapshot(
            '--' ~ flag ~ ' hides source rows, which would be recorded as deleted.',
            'Run it without --' ~ flag ~ ', or add --exclude resource_type:snapshot.'
        ) %}
    {% endfor %}
{% endmacro %}


{% macro _guard_columns(columns, settings, updated_at) %}
    {% set types = {} %}
    {% for column in columns %}
        {% set name = column.name.split('.')[0] | lower %}
        {% if name in settings.meta_names or modules.re.fullmatch('dbt_change_type|dbt_unique_key(_[0-9]+)?', name) %}
            {% do _refuse_snapshot(
                'its select has a column ' ~ name ~ ', and dbt adds one of that name.',
                'Rename it, or leave it out: select * except (' ~ name ~ ').'
            ) %}
        {% endif %}
        {% do types.update({name: 'STRUCT', column.name | lower: column.data_type}) %}
    {% endfor %}

    {% for key in settings.key_columns if modules.re.fullmatch('`[^`]+`', key) and key | trim('`') | lower not in types %}
        {% do _refuse_snapshot(
            'its select has no column ' ~ key ~ ', the unique_key.',
            "Name the column or columns that identify a row: config(unique_key=['a', 'b'])."
        ) %}
    {% endfor %}

    {% set data_type = types.get(updated_at | replace('`', '') | lower) %}
    {% if data_type is none and config.get('strategy') == 'timestamp' %}
        {% do _refuse_snapshot(
            'its select has no column ' ~ updated_at ~ ', the updated_at.',
            "Name a TIMESTAMP column of the select in config(updated_at='...'), or use strategy='check', check_cols='all'."
        ) %}
    {% elif data_type not in (none, 'TIMESTAMP') %}
        {% do _refuse_snapshot(
            'its updated_at, ' ~ updated_at ~ ', is ' ~ data_type ~ ' and not TIMESTAMP.',
            'Convert it in the select, from the zone that the source writes in: select * replace (timestamp('
            ~ updated_at ~ ", 'Asia/Tokyo') as " ~ updated_at ~ ').' ~ _check_strategy_hint()
        ) %}
    {% endif %}
{% endmacro %}


{#- Only hard_deletes='new_record' tells its markers from versions. -#}
{% macro _guard_delete_markers(stored_columns, columns, settings) %}
    {% set marker = settings.delete_marker | lower %}
    {% set known = settings.meta_names + columns | map(attribute='name') | map('lower') | list %}
    {% if marker in stored_columns | map(attribute='name') | map('lower') and marker not in known %}
        {% do _refuse_snapshot(
            'its table marks deletes in ' ~ marker ~ ', and those rows would now be taken for live ones.',
            "Put hard_deletes='new_record' back. Or back the table up, delete the rows where " ~ marker
            ~ " is 'True', and drop the column."
        ) %}
    {% endif %}
{% endmacro %}


{#- Returns whether the source has any row. -#}
{% macro _guard_rows(settings, updated_at) %}
    {% set found = run_query(
        (config.get('sql_header') or '') ~ _snapshot_source_faults(model.compiled_code, settings.key_columns, updated_at)
    ) %}
    {% set key_names = settings.key_columns | join(', ') %}
    {% set explanations = {
        'null key': ('a null in the unique_key (' ~ key_names ~ ')', 'Mend or filter out those rows.'),
        'duplicate key': (
            'more than one row for a unique_key (' ~ key_names ~ ')',
            'Remove the duplicates in the source or the select, or add the missing column to unique_key.'
        ),
        'null updated_at': (
            'a null updated_at (' ~ updated_at ~ '), and such a row would never update',
            'Fill it in the source or the select, as with coalesce(updated_at, created_at).' ~ _check_strategy_hint()
        ),
    } %}
    {% for fault, (cause, fix) in explanations.items() %}
        {% set rows = found.rows | selectattr('fault', 'equalto', fault) | list %}
        {% if rows %}
            {% set more = rows[0].key_count | int - rows | length %}
            {% do _refuse_snapshot(
                'the source has ' ~ cause ~ '. Keys: ' ~ rows | join(', ', attribute='key_text')
                ~ ((' and ' ~ more ~ ' more.') if more else '.'),
                fix
            ) %}
        {% endif %}
    {% endfor %}
    {{ return(found.rows | length > 0) }}
{% endmacro %}


{% macro _guard_open_rows(settings) %}
    {% set open_rows_sql %}
        select count(*) from {{ this }} where {{ settings.valid_to }} is null and {{ settings.is_version or 'true' }}
    {% endset %}
    {% set open_rows = run_query(open_rows_sql)[0][0] %}
    {% if open_rows > 0 %}
        {% do _refuse_snapshot(
            'the source is empty, so all ' ~ open_rows ~ ' open rows would be recorded as deleted.',
            'Reload the source. If it really was emptied, run once with --vars "{allow_empty_snapshots: [' ~ model.name ~ ']}".'
        ) %}
    {% endif %}
{% endmacro %}


{% macro _snapshot_select_columns() %}
    {{ return(get_column_schema_from_query(model.compiled_code, config.get('sql_header'))) }}
{% endmacro %}


{#- The check strategy inherits the project's updated_at, and does without it if there is no such column. -#}
{% macro _snapshot_updated_at(columns) %}
    {% set name = config.get('updated_at') %}
    {% set is_absent_default = name == 'updated_at' and name not in columns | map(attribute='name') | map('lower') %}
    {% if not name or (is_absent_default and config.get('strategy') != 'timestamp') %}
        {{ return(none) }}
    {% endif %}
    {{ return(_quote_plain_names([name])[0]) }}
{% endmacro %}


{% macro _snapshot_closes_unasked() %}
    {% set allowed = var('allow_empty_snapshots', []) or [] %}
    {% set allowed_names = [allowed] if allowed is string else allowed %}
    {{ return(adapter.get_hard_deletes_behavior(config) != 'ignore' and model.name not in allowed_names) }}
{% endmacro %}


{% macro _check_strategy_hint() %}
    {{ return(" Or set updated_at='', to date versions by the run." if config.get('strategy') == 'check' else '') }}
{% endmacro %}


{% macro _refuse_snapshot(cause, fix) %}
    {% do exceptions.raise_compiler_error(_snapshot_refusal(cause, fix)) %}
{% endmacro %}


{% macro _snapshot_refusal(cause, fix) %}
    {{ return('snapshot_guard stopped ' ~ model.name ~ ' before it wrote anything: ' ~ cause ~ '\nFix: ' ~ fix) }}
{% endmacro %}
