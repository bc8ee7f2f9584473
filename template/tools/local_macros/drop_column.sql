{#- The local warehouse cannot drop a column, so the table is rebuilt without it. -#}
{% macro bigquery__alter_relation_add_remove_columns(relation, add_columns, remove_columns) %}
    {% if add_columns %}
        {% do adapter.alter_table_add_columns(relation, add_columns) %}
    {% endif %}
    {% if remove_columns %}
        {% do run_query(
            'create or replace table ' ~ relation
            ~ ' ' ~ partition_by(adapter.parse_partition_by(config.get('partition_by'))) ~ ' ' ~ cluster_by(config.get('cluster_by'))
            ~ ' as select * except (' ~ remove_columns | join(', ', attribute='quoted') ~ ') from ' ~ relation
        ) %}
    {% endif %}
{% endmacro %}
