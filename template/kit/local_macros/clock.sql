{#- The time of `dbt-local --now`, for the audit columns of a view. -#}
{% macro bigquery__audit_build_time() %}
    {{ return((execute and env_var('DBT_LOCAL_NOW', '')) or default__audit_build_time()) }}
{% endmacro %}
