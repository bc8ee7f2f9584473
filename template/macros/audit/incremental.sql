{#- dbt calls these in place of its own. A model that does not end in dbt_audit gets dbt's behaviour. -#}

{#- Under on_schema_change='ignore', a table that gains dbt_audit would never get the columns. -#}
{% macro bq_generate_incremental_build_sql(strategy, tmp_relation, target_relation, sql, unique_key, partition_by, partitions, dest_columns) %}
    {% set present = dest_columns | map(attribute='name') | map('lower') | list %}
    {% set missing = [] %}
    {% for name, data_type in _audit_columns().items() if name not in present and _ends_in_dbt_audit() %}
        {% do missing.append(api.Column.create(name, data_type)) %}
    {% endfor %}
    {% if missing %}
        {% do adapter.alter_table_add_columns(target_relation, missing) %}
    {% endif %}
    {{ return(dbt.bq_generate_incremental_build_sql(
        strategy, tmp_relation, target_relation, sql, unique_key, partition_by, partitions, dest_columns + missing, *varargs
    )) }}
{% endmacro %}


{#- A row that a merge rewrites is stamped, even if merge_update_columns names no audit column. -#}
{% macro bigquery__get_merge_update_columns(merge_update_columns, merge_exclude_columns, dest_columns) %}
    {% set columns = dbt.default__get_merge_update_columns(merge_update_columns, merge_exclude_columns, dest_columns) %}
    {% if not _ends_in_dbt_audit() %}
        {{ return(columns) }}
    {% endif %}
    {% set updated = [] %}
    {% for column in columns if column | trim('`') | lower not in _audit_columns() %}
        {% do updated.append(column) %}
    {% endfor %}
    {% for name in _audit_columns() if name not in (merge_exclude_columns or []) | map('lower') %}
        {% do updated.append(adapter.quote(name)) %}
    {% endfor %}
    {{ return(updated) }}
{% endmacro %}


{#- It keeps its origin, though. A row from before the macro has none, and takes the model's. -#}
{% macro bigquery__get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) %}
    {% set merge = dbt.default__get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates) %}
    {% if not _ends_in_dbt_audit() %}
        {{ return(merge) }}
    {% endif %}
    {{ return(modules.re.sub(
        '(`created_by`|`model_created_date`) = DBT_INTERNAL_SOURCE[.]\\1',
        '\\1 = coalesce(DBT_INTERNAL_DEST.\\1, DBT_INTERNAL_SOURCE.\\1)',
        merge
    )) }}
{% endmacro %}


{#- An audited ephemeral parent is in the SQL too, but inside a CTE, whose parenthesis closes after it. -#}
{% macro _ends_in_dbt_audit() %}
    {% set _, call, rest = model.get('compiled_code', '').rpartition('\n) as dbt_audit') %}
    {% set code = modules.re.sub("--.*|'[^'\n]*'", '', rest) %}
    {{ return(call and code.count(')') <= code.count('(')) }}
{% endmacro %}
