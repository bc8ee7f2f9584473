{% macro to_local_datetime(expression, time_zone=none) -%}
    {{ _cdb_local_datetime(_cdb_operand(expression), _cdb_time_zone('to_local_datetime', time_zone)) }}
{%- endmacro %}


{#- Past these bounds some zone overflows DATETIME. They are the same for all, so that "forever" reads alike. -#}
{% macro _cdb_local_datetime(time, zone) -%}
    case
        when {{ time }} >= timestamp '9999-12-31 10:00:00+00' then datetime '9999-12-31 23:59:59.999999'
        when {{ time }} < timestamp '0001-01-01 16:00:00+00' then datetime '0001-01-01 00:00:00'
        else datetime({{ time }}, '{{ zone }}')
    end
{%- endmacro %}
