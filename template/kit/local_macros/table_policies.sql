{#- The local warehouse has no row access policies, and counts no bytes. -#}
{% macro bigquery__snapshot_has_row_policy(relation, column) %}
    {{ return(false) }}
{% endmacro %}
