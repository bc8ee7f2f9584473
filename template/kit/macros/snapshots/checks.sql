{#- Checks of the snapshot's `meta` and of its stored table. They read no row. -#}

{% macro _cdb_check_meta(meta, is_custom) %}
    {% if meta.get('untimed_changes') not in (none, 'warn', 'record', 'ignore') %}
        {% do _cdb_refuse_meta(meta, 'untimed_changes', "Use 'warn', 'record' or 'ignore'.") %}
    {% endif %}

    {% set share = _cdb_max_deleted_share(meta) %}
    {% if share is not number or share is boolean or not 0 <= share <= 1 %}
        {% do _cdb_refuse_meta(meta, 'max_deleted_share', 'Use a number from 0 to 1, such as 0.3, or none for no limit.') %}
    {% endif %}

    {% if _cdb_as_list(meta.get('ignore_columns')) | reject('string') | list %}
        {% do _cdb_refuse_meta(meta, 'ignore_columns', "Use a list of column names, such as ['synced_at'].") %}
    {% endif %}

    {% set recorded_at = meta.get('recorded_at') %}
    {% if recorded_at is true and is_custom %}
        {% do _cdb_refuse_meta(meta, 'recorded_at', 'Remove it. Only the timestamp and check strategies can.') %}
    {% elif recorded_at is not none and recorded_at is not boolean %}
        {% call _cdb_warn_later('bad setting') %}
            sets recorded_at to {{ recorded_at | pprint }} in its meta, which does not add dbt_recorded_at.
            Fix: Use true or false, without quotes.
        {% endcall %}
    {% endif %}
{% endmacro %}


{% macro _cdb_refuse_meta(meta, name, fix) %}
    {% call _cdb_refuse_snapshot('bad setting') %}
        its meta sets {{ name }} to {{ meta[name] | pprint }}.
        Fix: {{ fix }}
    {% endcall %}
{% endmacro %}


{% macro _cdb_check_table(table, settings, is_custom) %}
    {% if table.kind != 'TABLE' %}
        {% call _cdb_refuse_snapshot('not a table') %}
            {{ this }} is a {{ table.kind }}, and not a table.
            Fix: Give the snapshot another name or alias.
        {% endcall %}
    {% endif %}

    {% for flag in _cdb_row_hiding_flags() if table.row_count != 0 %}
        {% call _cdb_refuse_snapshot('hidden rows') %}
            --{{ flag }} hides source rows, which would be recorded as deleted.
            Fix: Run it without --{{ flag }}, or add --exclude resource_type:snapshot.
        {% endcall %}
    {% endfor %}

    {% for name in table.column_names if name.startswith('dbt_retyped_') %}
        {% call _cdb_refuse_snapshot('unfinished repair') %}
            a repair that retypes {{ name | replace('dbt_retyped_', '', 1) }} did not finish.
            Fix: If the snapshot's meta or its select asked for that type, run the snapshot again.
            Otherwise run that snapshot_repair again, with the same arguments.
        {% endcall %}
    {% endfor %}

    {#- The run itself adds dbt_updated_at, which a table from an old dbt may lack. #}
    {% for role, name in settings.meta_name.items() if name not in table.column_names and role != 'dbt_updated_at' %}
        {% set column = settings.meta[role] %}
        {% call _cdb_refuse_snapshot('missing column', [name]) %}
            its table has no column {{ column }}.
            {% if role == 'dbt_is_deleted' and role not in table.column_names %}
                Fix: Put hard_deletes back, or run: alter table {{ this }} add column {{ column }} string
            {% else %}
                Fix: Check that {{ this }} is this snapshot. Its columns are: {{ table.column_names | join(', ') }}.
                If you renamed its meta columns, put this one's old name in place of OLD_NAME,
                and {{ _cdb_meta_to_add('renamed', {'OLD_NAME': column}) }}
            {% endif %}
        {% endcall %}
    {% endfor %}

    {% set times = _cdb_time_column_names(settings) %}
    {% for field in table.fields if field.name | lower in times and field.field_type != 'TIMESTAMP' and not is_custom %}
        {% call _cdb_refuse_snapshot('changed type', [field.name]) %}
            its table holds {{ field.name }} as {{ field.field_type }}, and not as TIMESTAMP.
            Fix: If those times are in UTC, {{ _cdb_meta_to_add('retyped', {field.name: 'TIMESTAMP'}) }}
        {% endcall %}
    {% endfor %}
{% endmacro %}


{% macro _cdb_row_hiding_flags() %}
    {% set given = [] %}
    {% for flag in ('empty', 'sample') if invocation_args_dict.get(flag) %}
        {% do given.append(flag) %}
    {% endfor %}
    {{ return(given) }}
{% endmacro %}


{#- The end of a sentence. The setting is written so that both config() and YAML take it. -#}
{% macro _cdb_meta_to_add(name, entries) %}
    {{ return("add this to the snapshot's meta: '" ~ name ~ "': " ~ entries | string | replace('`', '')) }}
{% endmacro %}
