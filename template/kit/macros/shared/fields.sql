{#-
    Pairs the select's fields with the table's by name, at every depth: in the table's order, and then the new ones.
    It returns the columns, and puts every column and field in `by_path`.
-#}
{% macro _cdb_matched_fields(selected, stored, by_path, parent=none) %}
    {% set kinds = {'INTEGER': 'INT64', 'FLOAT': 'FLOAT64', 'BOOLEAN': 'BOOL', 'RECORD': 'STRUCT'} %}
    {% set pairs, fields = {}, [] %}
    {% for side, schema_fields in [('stored', stored), ('selected', selected)] %}
        {% for schema_field in schema_fields %}
            {% do pairs.setdefault(schema_field.name | lower, {}).update({side: schema_field}) %}
        {% endfor %}
    {% endfor %}

    {% for name, pair in pairs.items() %}
        {% set held = pair.get('stored') or pair['selected'] %}
        {% set given = pair.get('selected') or pair['stored'] %}
        {% set kind = kinds.get(held.field_type, held.field_type) %}
        {% set selected_kind = kinds.get(given.field_type, given.field_type) %}
        {#-
            path           `a.b` in lower case, and dotted_name is the same as the table spells it
            column         the place of its column, from 1
            within_column  the SQL that leads from its column to it
            kind, type     what the table will hold after this run, such as STRING and ARRAY<STRING>
            is_reshaped    whether a selected value must be rebuilt to fit the table
        #}
        {% set field = {
            'name': held.name, 'path': name, 'dotted_name': held.name, 'column': loop.index, 'within_column': '',
            'parent': parent, 'fields': [], 'is_in_array': false,
            'is_stored': 'stored' in pair, 'kind': kind, 'type': kind, 'is_array': held.mode == 'REPEATED',
            'is_selected': 'selected' in pair, 'selected_kind': selected_kind, 'selected_type': selected_kind,
            'is_selected_array': given.mode == 'REPEATED', 'is_reshaped': kind != selected_kind,
            'schema_field': given,
        } %}
        {% if parent %}
            {% do field.update(
                path=parent.path ~ '.' ~ name,
                dotted_name=parent.dotted_name ~ '.' ~ held.name,
                column=parent.column,
                within_column=parent.within_column ~ '.`' ~ held.name ~ '`',
                is_in_array=parent.is_array or parent.is_in_array
            ) %}
        {% endif %}
        {% do by_path.update({field.path: field}) %}

        {% if kind == 'STRUCT' %}
            {% do _cdb_match_struct(field, given.fields, held.fields, by_path) %}
        {% elif kind == 'RANGE' %}
            {% do field.update(type='RANGE<' ~ held.range_element_type.element_type ~ '>') %}
        {% endif %}
        {% if field.is_array %}
            {% do field.update(type='ARRAY<' ~ field.type ~ '>') %}
        {% endif %}
        {% if field.is_selected_array %}
            {% do field.update(selected_type='ARRAY<' ~ selected_kind ~ '>') %}
        {% endif %}
        {% do fields.append(field) %}
    {% endfor %}
    {{ return(fields) }}
{% endmacro %}


{% macro _cdb_match_struct(field, selected, stored, by_path) %}
    {% set inner_fields = _cdb_matched_fields(selected, stored, by_path, field) %}
    {% set definitions = [] %}
    {% for inner in inner_fields %}
        {% do definitions.append('`' ~ inner.name ~ '` ' ~ inner.type) %}
        {% if inner.is_reshaped or inner.is_array %}
            {% do field.update(is_reshaped=true) %}
        {% endif %}
    {% endfor %}
    {% if selected | map(attribute='name') | list != stored | map(attribute='name') | list %}
        {% do field.update(is_reshaped=true) %}
    {% endif %}
    {% do field.update(fields=inner_fields, type='STRUCT<' ~ definitions | join(', ') ~ '>') %}
{% endmacro %}


{#- Every column and field of one table, by its path. -#}
{% macro _cdb_fields_by_path(schema_fields) %}
    {% set by_path = {} %}
    {% do _cdb_matched_fields(schema_fields, schema_fields, by_path) %}
    {{ return(by_path) }}
{% endmacro %}


{#- Whether one of these paths leads into the field. -#}
{% macro _cdb_has_part_in(field, paths) %}
    {% for path in paths if path.startswith(field.path ~ '.') %}
        {{ return(true) }}
    {% endfor %}
    {{ return(false) }}
{% endmacro %}


{#-
    These fields, with a STRUCT split into its own where one of those is ignored.
    An ARRAY stays whole: compare it through _cdb_with_nulls.
-#}
{% macro _cdb_without_ignored(fields, ignored) %}
    {% set kept = [] %}
    {% for field in fields if field.is_selected and field.path not in ignored %}
        {% if field.fields and not field.is_array and _cdb_has_part_in(field, ignored) %}
            {% do kept.extend(_cdb_without_ignored(field.fields, ignored)) %}
        {% else %}
            {% do kept.append(field) %}
        {% endif %}
    {% endfor %}
    {{ return(kept) }}
{% endmacro %}
