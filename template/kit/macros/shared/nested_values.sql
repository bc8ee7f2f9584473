{#- SQL that rebuilds a value. Each `field` comes from _cdb_matched_fields. -#}

{#-
    A value in the shape that the table will hold. `side` is 'is_selected' or 'is_stored'.
    BigQuery assigns a STRUCT's fields by position, and stores a null array as an empty one.
-#}
{% macro _cdb_in_table_shape(value, field, side) %}
    {% if not (field.is_selected and field[side]) %}
        {{ return(_cdb_no_value(field)) }}
    {% elif field.is_array and not field.is_reshaped %}
        {{ return('coalesce(' ~ value ~ ', [])') }}
    {% elif not field.is_reshaped %}
        {{ return(value) }}
    {% elif field.kind != 'STRUCT' %}
        {{ return('cast(' ~ value ~ ' as ' ~ field.type ~ ')') }}
    {% endif %}
    {{ return(_cdb_rebuilt_struct(value, field, _cdb_in_table_shape, side)) }}
{% endmacro %}


{#- A value with nothing in the fields that have these paths. -#}
{% macro _cdb_with_nulls(value, field, paths) %}
    {% if field.path in paths %}
        {{ return(_cdb_no_value(field)) }}
    {% elif field.fields and _cdb_has_part_in(field, paths) %}
        {{ return(_cdb_rebuilt_struct(value, field, _cdb_with_nulls, paths)) }}
    {% endif %}
    {{ return(value) }}
{% endmacro %}


{% macro _cdb_no_value(field) %}
    {% if field.is_array %}
        {{ return('cast([] as ' ~ field.type ~ ')') }}
    {% endif %}
    {{ return('cast(null as ' ~ field.type ~ ')') }}
{% endmacro %}


{#- A STRUCT, or an ARRAY of them, in which each field has gone through the macro `rebuild`. -#}
{% macro _cdb_rebuilt_struct(value, field, rebuild, argument) -%}
    {%- set depth = field.path.count('.') %}
    {%- set item = value %}
    {%- if field.is_array %}
        {%- set item = 'dbt_item_' ~ depth %}
    {%- endif %}
    {%- set parts = [] %}
    {%- for inner in field.fields %}
        {%- set name = '`' ~ inner.name ~ '`' %}
        {%- do parts.append(rebuild(item ~ '.' ~ name, inner, argument) ~ ' as ' ~ name) %}
    {%- endfor %}
    {%- if field.is_array -%}
        array(
            select struct({{ parts | join(', ') }})
            from unnest({{ value }}) as {{ item }} with offset as dbt_offset_{{ depth }}
            order by dbt_offset_{{ depth }}
        )
    {%- else -%}
        if({{ value }} is null, null, struct({{ parts | join(', ') }}))
    {%- endif %}
{%- endmacro %}
