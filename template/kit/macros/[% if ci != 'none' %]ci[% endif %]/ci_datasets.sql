{#- Drops one pull request's datasets: the target's own, and those that add `_<schema>` to its name. -#}
{% macro drop_ci_datasets() %}
    {% if not _cdb_is_request_target() %}
        {% set request = env_var('DBT_CI_ID', '') %}
        {% set message %}
            drop_ci_datasets dropped nothing: {{ target.schema }} is not the dataset of pull request "{{ request }}".
            Use the ci target, with the request's number in DBT_CI_ID.
        {% endset %}
        {% do exceptions.raise_compiler_error(_cdb_message(message)) %}
    {% endif %}

    {% for dataset in adapter.list_schemas(target.database) %}
        {% if _cdb_is_request_dataset(dataset) %}
            {% do adapter.drop_schema(api.Relation.create(target.database, dataset)) %}
            {% do log('Dropped ' ~ dataset, info=true) %}
        {% endif %}
    {% endfor %}
{% endmacro %}


{#- Gives a pull request empty, closed datasets. Their tables expire, because nothing may run when the request closes. -#}
{% macro _cdb_start_ci_datasets() %}
    {% do drop_ci_datasets() %}

    {% set built_nodes = graph.nodes.values() | selectattr('relation_name') %}
    {% for name in built_nodes | map(attribute='schema') | unique(case_sensitive=true) %}
        {% if _cdb_is_request_dataset(name) %}
            {% set dataset = api.Relation.create(target.database, name).without_identifier() %}
            {% call statement('create_dataset') %}
                create schema {{ dataset }}
                options (default_table_expiration_days = {{ _cdb_request_days() }})
            {% endcall %}
            {% do _cdb_close_dataset(dataset) %}
        {% endif %}
    {% endfor %}
{% endmacro %}


{#- How long a pull request's tables live after its last build. -#}
{% macro _cdb_request_days() %}
    {{ return(7) }}
{% endmacro %}


{% macro _cdb_is_request_dataset(dataset) %}
    {{ return(dataset == target.schema or dataset.startswith(target.schema ~ '_')) }}
{% endmacro %}
