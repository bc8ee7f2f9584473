{#- Risks that lie outside the rows. None is a refusal, since that would only lose more history. -#}
{% macro _cdb_check_surroundings(plan) %}
    {% set removal = _cdb_expiry_removal(plan.relation, plan.table, model.config) %}
    {% if removal %}
        {% call _cdb_fail_later('expiry') %}
            is set to expire, so BigQuery will delete its history.
            Fix: {{ removal }}
        {% endcall %}
    {% endif %}

    {#- The dbt platform ignores require-dbt-version. #}
    {% if not dbt_version.startswith('1.12.') %}
        {% call _cdb_warn_later('untested dbt') %}
            ran on dbt {{ dbt_version }}, and the guard is tested only with dbt 1.12.
            Fix: Use dbt 1.12, or update the template.
        {% endcall %}
    {% endif %}

    {% if not plan.is_custom %}
        {% do _cdb_mention_unused_overrides(plan) %}
    {% endif %}
{% endmacro %}


{#- The guard writes this SQL itself. It is no warning, because the project's other snapshots may need these macros. -#}
{% macro _cdb_mention_unused_overrides(plan) %}
    {% set own_macros = _cdb_project_macro_names() %}
    {% set replaced = [
        'snapshot_merge_sql', 'snapshot_staging_table', 'build_snapshot_table',
        'snapshot_' ~ plan.strategy ~ '_strategy',
    ] %}
    {% set unused = ['materialization_snapshot_default'] | select('in', own_macros) | list %}
    {% for name in replaced %}
        {% do unused.extend([name, 'default__' ~ name, 'bigquery__' ~ name] | select('in', own_macros)) %}
    {% endfor %}
    {% if unused %}
        {% set message %}
            snapshot_guard: {{ model.name }} does not use this project's own {{ unused | join(', ') }}.
            If it must, set 'stock_snapshot': true in its meta.
        {% endset %}
        {% do log(_cdb_message(message), info=true) %}
    {% endif %}
{% endmacro %}
