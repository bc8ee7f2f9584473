{#- The local warehouse has no scripts or copy jobs, so one MERGE replaces the partitions. -#}
{% macro bq_insert_overwrite_sql(tmp_relation, target_relation, sql, unique_key, partition_by, partitions, dest_columns, tmp_relation_exists, copy_partitions) %}
    {% if not tmp_relation_exists %}
        {% do run_query(bq_create_table_as(partition_by, true, tmp_relation, sql)) %}
    {% endif %}

    {% set replaced = (partitions or []) | list %}
    {% if not replaced %}
        {% set touched_sql %}
            select distinct concat('(', cast({{ partition_by.render_wrapped() }} as string), ')') from {{ tmp_relation }}
        {% endset %}
        {% set touched = run_query(touched_sql).columns[0].values() %}
        {% if copy_partitions and none in touched %}
            {% do adapter.drop_relation(tmp_relation) %}
            {% do exceptions.raise_compiler_error(
                'A row has a null in ' ~ partition_by.field ~ ', and on BigQuery copy_partitions fails on the null partition. '
                ~ 'Fill in that column, or filter out those rows.'
            ) %}
        {% endif %}
        {% for value in touched if value is not none %}
            {% do replaced.append("cast('" ~ value | trim('()') ~ "' as " ~ partition_by.data_type_for_partition() ~ ')') %}
        {% endfor %}
    {% endif %}

    {% set predicate = partition_by.render_wrapped(alias='DBT_INTERNAL_DEST') ~ ' in (' ~ replaced | join(', ') ~ ')' %}
    {% do run_query(get_insert_overwrite_merge_sql(
        target_relation, '(select * from ' ~ tmp_relation ~ ')', dest_columns, [predicate if replaced else 'false']
    )) %}
    drop table if exists {{ tmp_relation }}
{% endmacro %}


{#- dbt declares _dbt_max_partition in a script. A subquery gives the same value. -#}
{% macro bq_create_table_as(partition_by, temporary, relation, compiled_code, language='sql') %}
    {% if partition_by %}
        {% set newest = '(select max(' ~ partition_by.field ~ ') from ' ~ this ~ ')' %}
        {% set compiled_code = compiled_code | replace('_dbt_max_partition', newest) %}
    {% endif %}
    {{ return(dbt.bq_create_table_as(partition_by, temporary, relation, compiled_code, language)) }}
{% endmacro %}
