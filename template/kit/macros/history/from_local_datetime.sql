{% macro from_local_datetime(expression, time_zone=none) %}
    {% set zone = _cdb_time_zone('from_local_datetime', time_zone) %}
    {% set operand = _cdb_sql_argument('from_local_datetime', 'expression', expression, "'ordered_on'") %}
    {% set sql = _cdb_timestamp_of_local(operand, zone) %}
    {% if execute %}
        {% do _cdb_local_time_operands().update({sql: operand}) %}
    {% endif %}
    {{ return(sql) }}
{% endmacro %}


{#- What each result of from_local_datetime was made from. versions_from_log asks, since it is given only the SQL. -#}
{% macro _cdb_local_time_operands() %}
    {{ return(_cdb_notes('from_local_datetime')) }}
{% endmacro %}


{#- The bounds are those of to_local_datetime. -#}
{% macro _cdb_timestamp_of_local(time, zone) -%}
    case
        when {{ time }} > datetime(timestamp '9999-12-31 09:59:59.999999+00', '{{ zone }}')
            then {{ _cdb_end_of_time() }}
        when {{ time }} < datetime(timestamp '0001-01-01 16:00:00+00', '{{ zone }}')
            then {{ _cdb_start_of_time() }}
        else timestamp({{ time }}, '{{ zone }}')
    end
{%- endmacro %}


{% macro _cdb_start_of_time() -%}
    timestamp '0001-01-01 00:00:00+00'
{%- endmacro %}


{% macro _cdb_end_of_time() -%}
    timestamp '9999-12-31 23:59:59.999999+00'
{%- endmacro %}
