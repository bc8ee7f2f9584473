{#- BigQuery does not copy policy tags from a select. So a tagged table is made empty, then tagged, and then filled. -#}

{% macro _cdb_without_rows(select) %}
    select * from ({{ select }}) as dbt_rows
    where false
    limit 0
{% endmacro %}


{#- The tags in the snapshot's YAML, by path. As in dbt, they count only with persist_docs. -#}
{% macro _cdb_declared_policy_tags() %}
    {% set tags = {} %}
    {% for name, column in model.columns.items() if column.get('policy_tags') and config.persist_column_docs() %}
        {% do tags.update({name | lower: column.policy_tags | list}) %}
    {% endfor %}
    {{ return(tags) }}
{% endmacro %}


{#- If BigQuery refuses, its error stops the run before a row lies untagged. -#}
{% macro _cdb_require_policy_tags(relation, tags) %}
    {% set changes = tags and _cdb_policy_tag_changes(relation, tags) %}
    {% if changes %}
        {% do alter_column_comment(relation, changes) %}
    {% endif %}
{% endmacro %}


{#- An account that never had to tag anything may not be allowed to. That must not cost it a night of history. -#}
{% macro _cdb_tag_staging_table(plan, staged) %}
    {% do _cdb_require_policy_tags(staged, _cdb_staged_tags(plan, plan.policy_tags)) %}
    {% set tags = dict(_cdb_policy_tags(plan.table.fields), **plan.policy_tags) %}
    {% if tags != plan.policy_tags and _cdb_put_on_policy_tags(staged, _cdb_staged_tags(plan, tags)) %}
        {% call _cdb_fail_later('untagged staging', tags | list) %}
            could not copy its policy tags to its staging table, so changed rows lay there untagged during the run.
            It stored its rows.
            Fix: Check that this account has the permission bigquery.tables.setCategory, and run it again.
        {% endcall %}
    {% endif %}
{% endmacro %}


{#- The same tags, under the names that staging.sql gives their values. -#}
{% macro _cdb_staged_tags(plan, tags) %}
    {% set staged_tags = {} %}
    {% for path, names in tags.items() if path in plan.by_path %}
        {% set field = plan.by_path[path] %}
        {% set inside = field.within_column | replace('`', '') | lower %}
        {% do staged_tags.update({'new_row.value_' ~ field.column ~ inside: names}) %}
        {% for column in plan.settings.key_columns %}
            {#- An expression may hold any column's value. #}
            {% if _cdb_column_path(column) in (path, none) %}
                {% do staged_tags.update({'key_' ~ loop.index: names}) %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {{ return(staged_tags) }}
{% endmacro %}


{#- persist_docs clears the policy tags of a documented column that lists none. So each is given those that it has. -#}
{% macro _cdb_keep_policy_tags(table) %}
    {% set tags = _cdb_policy_tags(table.fields or []) %}
    {% for name, column in model.columns.items() if name | lower in tags and 'policy_tags' not in column %}
        {% do _cdb_declare_policy_tags(name, tags[name | lower]) %}
    {% endfor %}
{% endmacro %}
