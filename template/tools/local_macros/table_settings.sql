{#- Settings that change no row, and that the local warehouse refuses. -#}

{% macro bigquery__persist_docs(relation, model, for_relation, for_columns) %}
{% endmacro %}


{% macro bigquery__apply_grants(relation, grant_config, should_revoke=true) %}
{% endmacro %}


{% macro bigquery_table_options(config, node, temporary) %}
    {% set options = adapter.get_table_options(config, node, temporary) %}
    {% do options.pop('require_partition_filter', none) %}
    {{ return(bigquery_options(options)) }}
{% endmacro %}
