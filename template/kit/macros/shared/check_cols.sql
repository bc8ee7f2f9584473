{#-
    The fields that one entry of check_cols stands for: `a`, `a.b`, `a, b`, `*` or `* except (a, b)`.
    None for anything else. dbt also takes `lower(a) as a`, but then compares `a` itself.
-#}
{% macro _cdb_check_cols_entry(entry, by_path) %}
    {% set star = modules.re.fullmatch('(?is)(?:subq[.])?[*](?:\\s*except\\s*[(](.+)[)])?', entry | trim) %}
    {% if not star %}
        {{ return(_cdb_fields_named(entry, by_path)) }}
    {% endif %}
    {% set left_out = _cdb_fields_named(star[1] or '', by_path) %}
    {% if left_out is none %}
        {{ return(none) }}
    {% endif %}
    {% set columns = by_path.values() | rejectattr('parent') | selectattr('is_selected') %}
    {{ return(columns | rejectattr('path', 'in', left_out | map(attribute='path') | list) | list) }}
{% endmacro %}


{% macro _cdb_fields_named(names, by_path) %}
    {% set fields = [] %}
    {% for name in names.split(',') | map('trim') | select %}
        {% set field = by_path.get(name | replace('`', '') | lower) %}
        {% if not field or field.is_in_array %}
            {{ return(none) }}
        {% endif %}
        {% do fields.append(field) %}
    {% endfor %}
    {{ return(fields) }}
{% endmacro %}
