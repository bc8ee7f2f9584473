{#- What a repair needs in order to compare versions with each other, and with the source. -#}

{#- The fields whose change starts a version, among the columns that are named in `available`. -#}
{% macro _cdb_tracked_fields(repair, available) %}
    {% set config, by_path = repair.node.config, _cdb_fields_by_path(repair.table.fields) %}
    {% set columns = [] %}
    {% for name in repair.value_columns | map('lower') if name not in _cdb_recorded_columns() %}
        {#- A column that this call renames is not in the table yet. #}
        {% do columns.append(by_path.setdefault(name, {'path': name, 'is_selected': true, 'fields': []})) %}
    {% endfor %}

    {% set chosen = columns %}
    {% if config.strategy == 'check' and config.check_cols != 'all' %}
        {% set chosen = [] %}
        {% for entry in config.check_cols %}
            {% do chosen.extend(_cdb_check_cols_entry(entry, by_path) or columns) %}
        {% endfor %}
    {% endif %}

    {% set tracked, names = [], columns | map(attribute='path') | select('in', available) | list %}
    {% for field in chosen if field.path.split('.')[0] in names %}
        {% do tracked.append(field) %}
    {% endfor %}
    {{ return(_cdb_without_ignored(tracked, repair.settings.ignored)) }}
{% endmacro %}


{#- Text that two rows share if they are equal in these fields. -#}
{% macro _cdb_row_content(alias, fields, ignored) -%}
    to_json_string(struct(0 as c0
    {%- for field in fields %}
        {%- set value = alias ~ '.`' ~ field.path | replace('.', '`.`') ~ '`' -%}
        , {{ _cdb_with_nulls(value, field, ignored) }} as c{{ loop.index }}
    {%- endfor -%}
    ))
{%- endmacro %}


{#-
    The snapshot's own select, as `rows`, with the `header` that goes before a statement that reads it.
    `paths` has its plain columns and fields. None, with a message, if BigQuery cannot run it from here.
-#}
{% macro _cdb_snapshot_select(repair, purpose) %}
    {% set select = {'header': repair.node.config.get('sql_header') or '', 'column_names': []} %}
    {% call _cdb_attempt() %}
        {% set rows = '(\n' ~ _cdb_rendered_sql(repair.node) ~ '\n)' %}
        {% set columns = get_column_schema_from_query(rows, select.header) %}
        {% set paths = columns | map(attribute='name') | map('lower') | list %}
        {% for path in paths %}
            {% do select.column_names.append(path.split('.')[0]) %}
        {% endfor %}
        {% do select.update(rows=rows, paths=paths) %}
    {% endcall %}
    {% if 'rows' in select %}
        {{ return(select) }}
    {% endif %}
    {% call _cdb_say(repair) %}
        Could not read the select of {{ repair.node.name }} to {{ purpose }}.
        Check that the tables which it reads exist, and that the snapshot itself compiles.
    {% endcall %}
    {{ return(none) }}
{% endmacro %}
