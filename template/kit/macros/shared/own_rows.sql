{#- In a unit test, `this` is none, or the name of a CTE if the test gives its rows. -#}
{% macro _cdb_has_own_rows() %}
    {{ return(this and is_incremental()) }}
{% endmacro %}


{#-
    SQL for the min or max of a column in an incremental model's own table. It is a subquery, so it costs no job.
    None if this run builds the table afresh, or if the table lacks the column.
-#}
{% macro _cdb_from_own_rows(aggregate, column) %}
    {% if not _cdb_has_own_rows() %}
        {{ return(none) }}
    {% elif this is not string and column not in _cdb_column_types(this) | map('lower') | list %}
        {{ return(none) }}
    {% endif %}
    {% set select = 'select ' ~ aggregate ~ '(built.' ~ column ~ ') from ' ~ this ~ ' as built' %}
    {% set every_partition = _cdb_every_partition('built') %}
    {% if every_partition %}
        {% set select = select ~ ' where ' ~ every_partition | trim %}
    {% endif %}
    {{ return('(' ~ select ~ ')') }}
{% endmacro %}
