{#- Today's name for each old name in meta.renamed, by the old one in lower case. A name that is selected is today's. -#}
{% macro _cdb_renamed_columns(snapshot_config, selected_names) %}
    {% set given, renamed = {}, {} %}
    {% for old, new in ((snapshot_config.get('meta') or {}).get('renamed') or {}).items() %}
        {% do given.update({old | lower | trim('`'): new | trim('`')}) %}
    {% endfor %}
    {% for old, new in given.items() %}
        {% set latest = namespace(name=new) %}
        {% for _ in given if latest.name | lower not in selected_names %}
            {% set latest.name = given.get(latest.name | lower, latest.name) %}
        {% endfor %}
        {% if latest.name | lower != old %}
            {% do renamed.update({old: latest.name}) %}
        {% endif %}
    {% endfor %}
    {{ return(renamed) }}
{% endmacro %}


{#- Without the old names that the select has again, which are other columns now. -#}
{% macro _cdb_current_renames(snapshot_config, selected_names) %}
    {% set renamed = _cdb_renamed_columns(snapshot_config, selected_names) %}
    {{ return(dict(renamed.items() | rejectattr(0, 'in', selected_names))) }}
{% endmacro %}


{#- The other names that a column or a field has had, or has now, by meta.renamed. -#}
{% macro _cdb_other_names(path, renamed) %}
    {% set column, dot, inside = path.partition('.') %}
    {% set today, names = renamed.get(column, column) | lower, [] %}
    {% for old, new in renamed.items() if new | lower == today %}
        {% do names.extend([today ~ dot ~ inside, old ~ dot ~ inside]) %}
    {% endfor %}
    {{ return(names | unique | reject('equalto', path) | list) }}
{% endmacro %}


{#- Whether every value of one type is also a value of the other. -#}
{% macro _cdb_widens(narrow, wide) %}
    {{ return(narrow in _cdb_narrower_types().get(wide, [])) }}
{% endmacro %}


{% macro _cdb_narrower_types() %}
    {{ return({'NUMERIC': ['INT64'], 'BIGNUMERIC': ['INT64', 'NUMERIC'], 'DATETIME': ['DATE']}) }}
{% endmacro %}
