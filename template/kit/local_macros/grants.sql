{#- The local warehouse has no users. -#}
{% macro bigquery__apply_grants(relation, grant_config, should_revoke=true) %}
{% endmacro %}
