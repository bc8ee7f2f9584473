{#-
    Every reach into a part of dbt that dbt does not promise to keep. After an upgrade of dbt, look here first.
-#}

{#- What BigQuery's API says of a table, or none if there is no such table. It costs no query job. -#}
{% macro _cdb_table(relation) %}
    {% set table = adapter.get_bq_table(relation) %}
    {% if not execute or table is none %}
        {{ return(none) }}
    {% endif %}
    {% set partitioning = table.time_partitioning or table.range_partitioning %}
    {{ return({
        'kind': table.table_type,
        'fields': table.schema,
        'column_names': table.schema | map(attribute='name') | map('lower') | list,
        'row_count': table.num_rows,
        'description': table.description,
        'labels': table.labels,
        'created_at': table.created,
        'expires_at': table.expires,
        'partition_column': partitioning.field or none,
        'partitions_expire': partitioning.expiration_ms or false,
        'needs_partition_filter': table.require_partition_filter,
        'cluster_columns': table.clustering_fields or [],
        'resource': table.to_api_repr(),
    }) }}
{% endmacro %}


{#- `fields` are by their dotted names. SQL cannot add a field to a STRUCT, but the API can. -#}
{% macro _cdb_add_fields(relation, fields) %}
    {% set added = [] %}
    {% for dotted_name, field in fields.items() %}
        {#- dbt finds a field's place by its dotted name, but would also send that as the field's own name. #}
        {% set column = api.Column(field.name, field.field_type, field.fields or [], field.mode or 'NULLABLE') %}
        {% do added.append(namespace(name=dotted_name, column_to_bq_schema=column.column_to_bq_schema)) %}
    {% endfor %}
    {% do adapter.alter_table_add_columns(relation, added) %}
{% endmacro %}


{#-
    dbt's CREATE TABLE without `or replace`, and with `layout` in place of the config's `partition by` and `cluster by`.
    None if the project's own create_table_as writes something else.
-#}
{% macro _cdb_create_new_table_sql(relation, select, layout) %}
    {% set sql = create_table_as(false, relation, select) %}
    {% set start = '(?i)create\\s+(or\\s+replace\\s+)?table(?=\\s+' ~ modules.re.escape(relation | string) ~ ')' %}
    {% if not modules.re.search(start, sql) %}
        {{ return(none) }}
    {% endif %}
    {% set sql = modules.re.sub(start, 'create table', sql, count=1) %}

    {% set before, options, after = sql.partition(bigquery_table_options(config, model, false)) %}
    {% if not options %}
        {{ return(sql) }}
    {% endif %}
    {% set partitioned = partition_by(adapter.parse_partition_by(config.get('partition_by'))) %}
    {% set before = before | replace(partitioned, '') | replace(cluster_by(config.get('cluster_by')), '') %}
    {{ return(before ~ layout ~ '\n' ~ options ~ after) }}
{% endmacro %}


{#- dbt calls this in place of its own, which escapes a description as JSON. BigQuery rejects 𠮷 in that form. -#}
{% macro bigquery_options(opts) %}
    {% set options = dict(opts) %}
    {% set as_json = (options.get('description') or '') | string %}
    {% if as_json.startswith('"""') %}
        {% set text = fromjson(as_json[2:-2]) %}
        {% if text is string %}
            {% do options.update(description=_cdb_string_literal(text)) %}
        {% endif %}
    {% endif %}
    {{ return(dbt.bigquery_options(options)) }}
{% endmacro %}


{#- `fields` are SchemaFields, by their dotted names. When dbt adds a field that the table has, it replaces that one. -#}
{% macro _cdb_replace_fields(relation, fields) %}
    {% set columns = [] %}
    {% for dotted_name, field in fields.items() %}
        {% do columns.append(namespace(name=dotted_name, column_to_bq_schema=[field].pop)) %}
    {% endfor %}
    {% do adapter.alter_table_add_columns(relation, columns) %}
{% endmacro %}


{#- A dict for each node that lasts for one run of dbt. All nodes and hooks are given the same `graph`. -#}
{% macro _cdb_notes(node_id) %}
    {{ return(graph.setdefault('cdb_notes_' ~ invocation_id, {}).setdefault(node_id, {})) }}
{% endmacro %}


{#- The zone's name is one that BigQuery knows. dbt 2.0 has no list of zones. There, BigQuery refuses a wrong one. -#}
{% macro _cdb_is_time_zone(name) %}
    {{ return(name in (modules.pytz.all_timezones_set or [name])) }}
{% endmacro %}


{#- They run once, even if dbt's own materialization follows. -#}
{% macro _cdb_run_pre_hooks() %}
    {% do run_hooks(pre_hooks, inside_transaction=false) %}
    {% do run_hooks(pre_hooks, inside_transaction=true) %}
    {% do pre_hooks.clear() %}
{% endmacro %}


{#- dbt's own snapshot, or the project's. It would replace an existing table that dbt's list of tables lacks. -#}
{% macro _cdb_stock_snapshot(existing_relation=none) %}
    {% if existing_relation %}
        {% do adapter.cache_added(existing_relation) %}
    {% endif %}
    {{ return(materialization_snapshot_default()) }}
{% endmacro %}


{#- What dbt's own first run selects, for a strategy that the project defines. -#}
{% macro _cdb_stock_first_versions(strategy_name) %}
    {% set strategy = strategy_dispatch(strategy_name)(model, 'snapshotted_data', 'source_data', model.config, false) %}
    {{ return(build_snapshot_table(strategy, model.compiled_code)) }}
{% endmacro %}


{#- persist_docs will act as if the column's YAML listed these. -#}
{% macro _cdb_declare_policy_tags(column_name, tags) %}
    {% do model.columns[column_name].update(policy_tags=tags) %}
{% endmacro %}


{#- The names of the project's own macros. -#}
{% macro _cdb_project_macro_names() %}
    {{ return(context[project_name] | list) }}
{% endmacro %}


{#- A node's SQL, from inside a run-operation. That has no `this`, and cannot ref() an ephemeral model. -#}
{% macro _cdb_rendered_sql(node) %}
    {% set path = [node.database, node.schema, node.alias] %}
    {% set names = '{% set ref, this = _cdb_ref_or_subquery, api.Relation.create(*' ~ path ~ ') %}' %}
    {{ return(render(names ~ node.raw_code)) }}
{% endmacro %}


{% macro _cdb_ref_or_subquery() %}
    {% for node in graph.nodes.values() if node.name == varargs[-1] and node.config.materialized == 'ephemeral' %}
        {{ return('(\n' ~ _cdb_rendered_sql(node) ~ '\n)') }}
    {% endfor %}
    {{ return(ref(*varargs, **kwargs)) }}
{% endmacro %}


{#-
    Runs a `call` block, and goes on if the block fails. The error is lost, so never guess at its cause. Do the step
    again without this, last of all, or give a command that does: that shows BigQuery's own error.
    Jinja has no `try`. But `is sequence` catches any error while it counts a loop, and counting runs the loop's `if`.
-#}
{% macro _cdb_attempt() %}
    {% for step in ('count', 'run') if step == 'count' or caller() is none %}
        {% do loop is sequence %}
    {% endfor %}
{% endmacro %}


{#- Attempts the macro `step` with the arguments that follow. Returns whether it ran to its end. -#}
{% macro _cdb_try(step) %}
    {% set arguments, attempt = varargs, namespace(has_worked=false) %}
    {% call _cdb_attempt() %}
        {% do step(*arguments) %}
        {% set attempt.has_worked = true %}
    {% endcall %}
    {{ return(attempt.has_worked) }}
{% endmacro %}


{#- The statement's result, or none if it failed. -#}
{% macro _cdb_attempt_query(sql) %}
    {% set attempt = namespace(result=none) %}
    {% call _cdb_attempt() %}
        {% set attempt.result = run_query(sql) %}
    {% endcall %}
    {{ return(attempt.result) }}
{% endmacro %}


{#-
    An incremental model's MERGE, in which this column keeps its stored value unless that is null. None if the MERGE
    does not set the column as dbt's does.
-#}
{% macro _cdb_merge_that_keeps(merge, column) %}
    {% set name = adapter.quote(column) %}
    {% set assignment = name ~ ' = DBT_INTERNAL_SOURCE.' ~ name %}
    {% if assignment not in merge %}
        {{ return(none) }}
    {% endif %}
    {% set kept = 'coalesce(DBT_INTERNAL_DEST.' ~ name ~ ', DBT_INTERNAL_SOURCE.' ~ name ~ ')' %}
    {{ return(merge | replace(assignment, name ~ ' = ' ~ kept)) }}
{% endmacro %}


{#- The columns of an incremental model's select. Only dbt's own script declares _dbt_max_partition. -#}
{% macro _cdb_incremental_columns(select, partition_by) %}
    {% set header = config.get('sql_header') or '' %}
    {% if partition_by %}
        {% set header = 'declare _dbt_max_partition ' ~ partition_by.data_type_for_partition() ~ ';\n' ~ header %}
    {% endif %}
    {{ return(get_column_schema_from_query(select, header)) }}
{% endmacro %}


{#- A condition that keeps every row of the model, and satisfies its require_partition_filter, if it has one. -#}
{% macro _cdb_every_partition(alias) %}
    {{ return(predicate_for_avoid_require_partition_filter(alias)) }}
{% endmacro %}


{#- In a unit test, the name of the model that it tests. -#}
{% macro _cdb_tested_model_name() %}
    {{ return(model.tested_node_unique_id.split('.')[2]) }}
{% endmacro %}


{#- Whether dbt will drop this table model's table before it builds it, because its partitioning or clustering changed. -#}
{% macro _cdb_is_dropped_before_build() %}
    {% set partition_by = adapter.parse_partition_by(config.get('partition_by')) %}
    {{ return(not adapter.is_replaceable(this, partition_by, config.get('cluster_by'))) }}
{% endmacro %}
