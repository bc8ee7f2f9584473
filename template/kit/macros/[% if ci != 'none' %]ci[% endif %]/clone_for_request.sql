{#-
    `dbt clone` is the one command that gives each selected node its table in production, as `defer_relation`, and goes
    on when one node fails. So a pull request uses it twice: to clone before its build, and to compare after it.
-#}
{% materialization clone, adapter='bigquery' %}
    {% if not _cdb_is_request_target() %}
        {{ return(materialization_clone_default()) }}
    {% elif env_var('DBT_CI_COMPARE', '') %}
        {% do _cdb_compare_with_production(defer_relation) %}
    {% else %}
        {% do _cdb_clone_from_production(defer_relation) %}
    {% endif %}
    {{ return({'relations': []}) }}
{% endmaterialization %}


{#-
    Copies only snapshots and incremental tables, so that the change meets their rows. dbt's own clone would put a view
    in place of a table that production lacks, and could clear policy tags.
-#}
{% macro _cdb_clone_from_production(production) %}
    {% set keeps_rows = model.config.materialized in ('snapshot', 'incremental') %}
    {#- Under a new name, production too would start a new table. -#}
    {% set keeps_name = production and production.identifier == this.identifier %}
    {% if not (keeps_rows and keeps_name and _cdb_is_request_dataset(this.schema)) %}
        {{ return(none) }}
    {% endif %}

    {% set table = _cdb_table(production) %}
    {% if table and table.kind == 'TABLE' %}
        {% do adapter.drop_relation(this.incorporate(type='table')) %}
        {% set clone %}
            create table {{ this }} clone {{ production }}
            options (expiration_timestamp = timestamp_add(current_timestamp(), interval {{ _cdb_request_days() }} day))
        {% endset %}
        {% call _cdb_with_hint(_cdb_clone_hint(production)) %}
            {% call statement('main') %}{{ clone }}{% endcall %}
        {% endcall %}
    {% endif %}
{% endmacro %}
