{#-
    A backup keeps the names that its columns had. So its description lists each rename since, and protection that a
    column gets under a later name still finds it. A rename is a pair of the old and the new name, in lower case.
-#}

{#- Oldest first. -#}
{% macro _cdb_renames_since(backup_table) %}
    {{ return(modules.re.findall('Renamed since this backup: `(.+)` to `(.+)`', backup_table.description or '')) }}
{% endmacro %}


{#- Call it before the table's columns are renamed. `renames` are pairs, in any case. -#}
{% macro _cdb_note_renames(repair, renames) %}
    {% set added = [] %}
    {% for old, new in renames %}
        {% do added.append((old | lower, new | lower)) %}
    {% endfor %}
    {% if not added %}
        {{ return('') }}
    {% endif %}
    {% for backup in _cdb_all_backups_of(repair.node) %}
        {% set noted, lines = _cdb_renames_since(_cdb_table(backup)), [] %}
        {#- A rename that failed is tried again. #}
        {% if noted[-(added | length):] != added %}
            {% for old, new in noted + added %}
                {% do lines.append('Renamed since this backup: `' ~ old ~ '` to `' ~ new ~ '`') %}
            {% endfor %}
            {% set text = lines | join('\n') %}
            {% do adapter.update_table_description(backup.database, backup.schema, backup.identifier, text) %}
        {% endif %}
    {% endfor %}
{% endmacro %}


{#- The protection of a snapshot's table, and the same under the names that this backup has for its columns. -#}
{% macro _cdb_protection_for_backup(backup_table, table, snapshot_config) %}
    {% set protection = _cdb_protection(table.fields or []) %}
    {#- A table that began again under the new names was never renamed. #}
    {% set declared = _cdb_current_renames(snapshot_config, table.column_names or []).items() | list %}
    {% set renames, wanted = _cdb_renames_since(backup_table) + declared, dict(protection) %}
    {% for path in _cdb_fields_by_path(backup_table.fields or []) %}
        {% set column, dot, inside = path.partition('.') %}
        {% set names = [column.removeprefix('dbt_retyped_')] %}
        {% for old, new in renames if old in names %}
            {% do names.append(new | lower) %}
        {% endfor %}
        {% for name in names if name ~ dot ~ inside in protection %}
            {% do wanted.update({path: protection[name ~ dot ~ inside]}) %}
        {% endfor %}
    {% endfor %}
    {{ return(wanted) }}
{% endmacro %}
