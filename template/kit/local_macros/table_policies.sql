{#- The local warehouse has no row access policies, and no users. -#}
{% macro bigquery__snapshot_access_rules(relation, grants) %}
    {{ return([]) }}
{% endmacro %}
