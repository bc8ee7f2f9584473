{#- The command dbt-history runs the operations in this folder. Each prints its answer as one line of JSON. -#}

{% macro _cdb_answer(answer) %}
    {% do print('dbt-history: ' ~ tojson(answer)) %}
{% endmacro %}


{#- The rows of a select, in no order. -#}
{% macro _cdb_json_rows(sql) %}
    {% set result = run_query('select to_json_string(dbt_answer) as answer from (\n' ~ sql ~ '\n) as dbt_answer') %}
    {{ return(fromjson('[' ~ result.rows | join(',', attribute='answer') ~ ']')) }}
{% endmacro %}


{#- SQL for a TIMESTAMP as local text. -#}
{% macro _cdb_local_text(time, format='%F %H:%M') %}
    {{ return("format_timestamp('" ~ format ~ "', " ~ time ~ ", '" ~ _cdb_time_zone('dbt-history', none) ~ "')") }}
{% endmacro %}
