{#-
    dbt calls the first two macros in place of its own. A model that does not end in dbt_audit gets dbt's behaviour.
    The MERGE itself is still written by get_merge_sql, so a project can replace that.
-#}

{% macro bq_generate_incremental_build_sql(
    strategy, tmp_relation, target_relation, sql, unique_key, partition_by, partitions, dest_columns
) %}
    {% set columns = dest_columns + _cdb_add_audit_columns(target_relation, dest_columns, sql, partition_by) %}
    {% set build_sql = dbt.bq_generate_incremental_build_sql(
        strategy, tmp_relation, target_relation, sql, unique_key, partition_by, partitions, columns, *varargs
    ) %}
    {% if strategy == 'merge' and unique_key and _cdb_is_audited(columns) %}
        {{ return(_cdb_keeping_origin(build_sql)) }}
    {% endif %}
    {{ return(build_sql) }}
{% endmacro %}


{#- A row that a merge rewrites is stamped, even if merge_update_columns names no audit column. -#}
{% macro bigquery__get_merge_update_columns(merge_update_columns, merge_exclude_columns, dest_columns) %}
    {#- With no `dbt.` before it, this is the project's own macro if there is one. #}
    {% set columns = default__get_merge_update_columns(merge_update_columns, merge_exclude_columns, dest_columns) %}
    {% if not _cdb_is_audited(dest_columns) %}
        {{ return(columns) }}
    {% endif %}
    {% set audit_columns, updated = _cdb_audit_columns(), [] %}
    {% for column in columns if column | trim('`') | lower not in audit_columns %}
        {% do updated.append(column) %}
    {% endfor %}
    {% set excluded = (merge_exclude_columns or []) | map('lower') | list %}
    {% for name in audit_columns if name not in excluded %}
        {% do updated.append(adapter.quote(name)) %}
    {% endfor %}
    {{ return(updated) }}
{% endmacro %}


{#- A rewritten row keeps its origin. A row from before dbt_audit has none, and takes the model's. -#}
{% macro _cdb_keeping_origin(merge) %}
    {% set excluded = (config.get('merge_exclude_columns') or []) | map('lower') | list %}
    {% set edited = namespace(merge=merge) %}
    {% for name in ('created_by', 'model_created_date') if name not in excluded %}
        {% set keeping = _cdb_merge_that_keeps(edited.merge, name) %}
        {% if keeping %}
            {% set edited.merge = keeping %}
        {% else %}
            {% set message %}
                dbt_audit in {{ model.name }}: the MERGE is not in dbt's usual form, so it may overwrite {{ name }}.
                Fix: Add {{ name }} to the model's merge_exclude_columns.
            {% endset %}
            {% do exceptions.warn(_cdb_message(message)) %}
        {% endif %}
    {% endfor %}
    {{ return(edited.merge) }}
{% endmacro %}


{#- Under on_schema_change='ignore', a table that gains dbt_audit would not get the columns. Returns the new ones. -#}
{% macro _cdb_add_audit_columns(relation, stored_columns, select, partition_by) %}
    {% set missing = _cdb_missing_audit_columns(stored_columns) %}
    {% if not missing or not _cdb_calls_dbt_audit() %}
        {{ return([]) }}
    {% endif %}
    {#- The call may be in a CTE whose audit columns the model leaves out. #}
    {% if _cdb_missing_audit_columns(_cdb_incremental_columns(select, partition_by)) %}
        {{ return([]) }}
    {% endif %}
    {% call statement('add_audit_columns') %}
        alter table {{ relation.render() }}
        {%- for column in missing %}
        add column if not exists {{ column.name }} {{ column.data_type }}{{ ',' if not loop.last }}
        {%- endfor %}
    {% endcall %}
    {{ return(missing) }}
{% endmacro %}


{% macro _cdb_missing_audit_columns(columns) %}
    {% set present = columns | map(attribute='name') | map('lower') | list %}
    {% set missing = [] %}
    {% for name, data_type in _cdb_audit_columns().items() if name not in present %}
        {% do missing.append(api.Column.create(name, data_type)) %}
    {% endfor %}
    {{ return(missing) }}
{% endmacro %}


{% macro _cdb_calls_dbt_audit() %}
    {{ return(_cdb_audit_mark() in model.get('compiled_code', '')) }}
{% endmacro %}


{% macro _cdb_is_audited(columns) %}
    {{ return(_cdb_calls_dbt_audit() and not _cdb_missing_audit_columns(columns)) }}
{% endmacro %}
