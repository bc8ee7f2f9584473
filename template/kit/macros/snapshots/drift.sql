{#- Columns and fields that the select has gained, has lost, or gives another type. -#}

{% macro _cdb_check_drift(table, columns) %}
    {% for field in columns.by_path.values() %}
        {% if field.kind != field.selected_kind or field.is_array != field.is_selected_array %}
            {% do _cdb_check_changed_type(field) %}
        {% endif %}
    {% endfor %}
    {% do _cdb_warn_of_lost_fields(table, columns) %}

    {#- A new table on dev or ci never had a column that production's once had. #}
    {% for name in columns.settings.ignored if name not in columns.by_path and not _cdb_is_throwaway_target() %}
        {% call _cdb_warn_later('unknown ignored column', [name]) %}
            has {{ name }} in ignore_columns, but neither its select nor its table has that column.
            Fix: Correct the name, or remove it.
        {% endcall %}
    {% endfor %}
{% endmacro %}


{% macro _cdb_check_changed_type(field) %}
    {% set is_scalar = not field.is_array and not field.is_selected_array %}
    {% set may_round = field.kind == 'FLOAT64' and field.selected_kind in ('INT64', 'NUMERIC', 'BIGNUMERIC') %}
    {% set fits = is_scalar and (may_round or _cdb_widens(field.selected_kind, field.kind)) %}
    {% set can_retype = is_scalar and not field.parent and 'STRUCT' not in (field.kind, field.selected_kind) %}
    {% if not fits %}
        {% call _cdb_refuse_snapshot('changed type', [field.path]) %}
            its table holds {{ field.path }} as {{ field.type }}, and its select now gives {{ field.selected_type }}.
            Fix: Cast it back in the select, or select it under a new name.
            {% if can_retype %}
                Or, to change the stored type, {{ _cdb_meta_to_add('retyped', {field.name: field.selected_type}) }}
            {% endif %}
        {% endcall %}
    {% endif %}
{% endmacro %}


{% macro _cdb_warn_of_lost_fields(table, columns) %}
    {% set accepted = columns.settings.ignored + ['dbt_nested_hash'] %}
    {% set lost = [] %}
    {% for field in columns.by_path.values() if not field.is_selected %}
        {% if field.path not in accepted and field.path.split('.')[0] not in accepted %}
            {% do lost.append(field) %}
        {% endif %}
    {% endfor %}
    {% if not lost %}
        {{ return('') }}
    {% endif %}

    {% set newer = _cdb_newer_fields(table, columns) %}
    {% set paths = lost | map(attribute='path') | list %}
    {% call _cdb_warn_later('lost column', paths) %}
        no longer selects {{ paths | join(', ') }}, so new versions hold null there.
        Fix: If a column is gone for good, add it to 'ignore_columns' in the snapshot's meta.
        If it was renamed, select it under its old name.
        {% set candidates = newer | rejectattr('parent') | join(', ', attribute='name') %}
        {% set renamable = lost | rejectattr('parent') | list %}
        {% if candidates and renamable %}
            {#- Only the team knows which new column, if any, is the old one. #}
            Or, if its new name is one of {{ candidates }}, put that in place of NEW_NAME,
            and {{ _cdb_meta_to_add('renamed', {}.fromkeys(renamable | map(attribute='name'), 'NEW_NAME')) }}
        {% endif %}
    {% endcall %}
{% endmacro %}


{#- The fields that came after the first run. BigQuery adds a column at the end, after dbt's own. -#}
{% macro _cdb_newer_fields(table, columns) %}
    {% set end_of_first_columns = table.column_names.index(columns.settings.meta_name.dbt_valid_to) %}
    {% set added_names = table.column_names[end_of_first_columns:] %}
    {% set newer = [] %}
    {% for field in columns.by_path.values() if field.is_selected %}
        {% if not field.is_stored or field.path in added_names %}
            {% do newer.append(field) %}
        {% endif %}
    {% endfor %}
    {{ return(newer) }}
{% endmacro %}


{% macro _cdb_add_new_fields(plan) %}
    {% set added = {} %}
    {% for field in plan.by_path.values() if not field.is_stored %}
        {% do added.update({field.dotted_name: field.schema_field}) %}
    {% endfor %}
    {% set times = [plan.settings.meta.dbt_updated_at | trim('`')] + plan.recorded %}
    {% for name in times if name | lower not in plan.table.column_names %}
        {% do added.update({name: {'name': name, 'field_type': 'TIMESTAMP'}}) %}
    {% endfor %}
    {% if added %}
        {% do _cdb_add_fields(plan.relation, added) %}
    {% endif %}
{% endmacro %}
