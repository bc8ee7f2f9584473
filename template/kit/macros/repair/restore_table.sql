{#- A restore writes in place, so the table keeps its policies and its layout. -#}

{% macro _cdb_require_restorable(repair, source, is_joined) %}
    {% do _cdb_require_table(repair, source, source.relation.identifier) %}
    {% if repair.table %}
        {% do _cdb_require_table(repair, repair, repair.node.name) %}
    {% endif %}
    {% set seen = run_query('select count(*) from ' ~ source.relation)[0][0] %}
    {% if seen != source.table.row_count %}
        {% call _cdb_refuse_repair(repair) %}
            this account sees only {{ seen }} of the {{ source.table.row_count }} rows in {{ source.relation }}.
            Fix: Give it a row access policy there, with the filter TRUE.
        {% endcall %}
    {% endif %}
    {% if not repair.table %}
        {{ return('') }}
    {% elif not is_joined %}
        {% set layout = repair.table.cluster_columns + [repair.table.partition_column] %}
        {% for name in _cdb_unwanted_columns(repair, source) if name in layout %}
            {% call _cdb_refuse_repair(repair) %}
                {{ name }} partitions or clusters the table, and the backup has it under another name or type.
                Fix: Change it back first, with the rename or retype of snapshot_repair.
            {% endcall %}
        {% endfor %}
        {{ return('') }}
    {% endif %}

    {% do _cdb_require_snapshot_columns(repair) %}
    {% do _cdb_require_snapshot_columns(dict(repair, **source)) %}
    {% for field in _cdb_misfit_fields(repair, source) if not _cdb_widens(field.selected_type, field.type) %}
        {% call _cdb_refuse_repair(repair) %}
            {{ field.dotted_name }} is {{ field.type }} in the table, and {{ field.selected_type }} in the backup.
            Fix: Give the table's column the backup's type, with the retype of snapshot_repair.
        {% endcall %}
    {% endfor %}
{% endmacro %}


{#- The backup's fields paired with the table's, by path. The backup's are the "selected" ones. -#}
{% macro _cdb_restored_fields(repair, source) %}
    {% set by_path = {} %}
    {% do _cdb_matched_fields(source.table.fields, _cdb_table(repair.relation).fields, by_path) %}
    {{ return(by_path) }}
{% endmacro %}


{% macro _cdb_misfit_fields(repair, source) %}
    {% set misfits = [] %}
    {% for field in _cdb_restored_fields(repair, source).values() %}
        {% if (field.kind, field.is_array) != (field.selected_kind, field.is_selected_array) %}
            {% do misfits.append(field) %}
        {% endif %}
    {% endfor %}
    {{ return(misfits) }}
{% endmacro %}


{#- The table's columns that the backup lacks, or has in another shape. -#}
{% macro _cdb_unwanted_columns(repair, source) %}
    {% set fields, names = _cdb_restored_fields(repair, source), [] %}
    {% for field in _cdb_misfit_fields(repair, source) + fields.values() | rejectattr('is_selected') | list %}
        {% do names.append(fields[field.path.split('.')[0]].name) %}
    {% endfor %}
    {{ return(names | unique | list) }}
{% endmacro %}


{#- Gives the table the columns and protection that only the backup has. Returns the backup's rows in its shape. -#}
{% macro _cdb_make_room(repair, source) %}
    {% set added = {} %}
    {% for field in _cdb_restored_fields(repair, source).values() if not field.is_stored %}
        {% if not field.parent or field.parent.is_stored %}
            {% do added.update({field.dotted_name: field.schema_field}) %}
        {% endif %}
    {% endfor %}
    {% if added %}
        {% do _cdb_add_fields(repair.relation, added) %}
    {% endif %}

    {% set own_protection = _cdb_protection_for_backup(source.table, repair.table, repair.node.config) %}
    {% do _cdb_protect(repair.relation, dict(_cdb_protection(source.table.fields), **own_protection)) %}

    {% set values = [] %}
    {% for field in _cdb_restored_fields(repair, source).values() if not field.parent %}
        {% set value = _cdb_in_table_shape('dbt_backup.`' ~ field.name ~ '`', field, 'is_selected') %}
        {% if field.path == 'dbt_recorded_at' and repair.settings.has_recorded_at %}
            {% set value = 'current_timestamp()' %}
        {% elif field.path == 'dbt_first_recorded_at' and _cdb_owns_first_recorded_at(repair) %}
            {% set value = 'current_timestamp()' %}
        {% endif %}
        {% do values.append(value ~ ' as `' ~ field.name ~ '`') %}
    {% endfor %}
    {{ return('(select ' ~ values | join(', ') ~ ' from ' ~ source.relation ~ ' as dbt_backup)') }}
{% endmacro %}


{#- The table ends with the backup's columns and rows. -#}
{% macro _cdb_replace_rows(repair, source) %}
    {% if not repair.table %}
        {% do _cdb_create_empty_table(repair, source) %}
    {% endif %}
    {#- The columns get their old names back. #}
    {% do _cdb_note_renames(repair, _cdb_renames_since(source.table) | reverse | map('reverse')) %}
    {% set unwanted = _cdb_unwanted_columns(repair, source) %}
    {% if unwanted %}
        {% do run_query('alter table ' ~ repair.relation ~ ' drop column `' ~ unwanted | join('`, drop column `') ~ '`') %}
    {% endif %}

    {% set rows = _cdb_make_room(repair, source) %}
    {% set names = '`' ~ _cdb_table(repair.relation).fields | join('`, `', attribute='name') ~ '`' %}
    {% call statement('restore') %}
        merge into {{ repair.relation }} as dbt_table
        using {{ rows }} as dbt_restored
        on false
        when not matched by source then delete
        when not matched then insert ({{ names }}) values ({{ names }})
    {% endcall %}
{% endmacro %}


{#- A copy from time travel has no layout, so that comes from the config. -#}
{% macro _cdb_create_empty_table(repair, source) %}
    {% do _cdb_provide_dataset(repair.relation.without_identifier()) %}
    {% call statement('create') %}
        create table {{ repair.relation }}
        {{ _cdb_snapshot_layout(repair.node.config, source.types, _cdb_protection(source.table.fields) | list) }}
        as select * from {{ source.relation }} where false
    {% endcall %}
    {% do _cdb_remove_inherited_expiry(repair, repair.relation) %}
{% endmacro %}
