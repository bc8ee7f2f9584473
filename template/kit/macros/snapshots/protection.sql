{#-
    BigQuery does not copy a column's protection from a select. So a protected table is made empty, then protected, and
    then filled. shared/column_protection.sql says what a protection is.
-#}

{% macro _cdb_without_rows(select) %}
    select * from ({{ select }}) as dbt_rows
    where false
    limit 0
{% endmacro %}


{#- What must be in place before a row is stored: what the YAML asks for, and what a new column has upstream. -#}
{% macro _cdb_required_protection(table, by_path) %}
    {% set required = {} %}
    {% set stored = _cdb_fields_by_path(table.fields or []) %}
    {% for path, protection in _cdb_upstream_protection().items() if path in by_path and path not in stored %}
        {% do required.update({path: protection}) %}
    {% endfor %}
    {{ return(dict(required, **_cdb_declared_protection())) }}
{% endmacro %}


{#- As in dbt, the policy tags in the snapshot's YAML count only with persist_docs. -#}
{% macro _cdb_declared_protection() %}
    {% set declared = {} %}
    {% for name, column in graph.nodes[model.unique_id].columns.items() %}
        {% set meta = dict(column.get('meta') or {}, **(column.get('config') or {}).get('meta') or {}) %}
        {% set protection = _cdb_only_given({
            'policy_tags': config.persist_column_docs() and _cdb_as_list(column.get('policy_tags')),
            'data_policies': _cdb_as_list(meta.get('data_policies')),
            'data_governance_tags': meta.get('data_governance_tags'),
        }) %}
        {% if protection.get('data_governance_tags', {}) is not mapping %}
            {% call _cdb_refuse_snapshot('bad setting') %}
                the data_governance_tags of its column {{ name }} are {{ meta.data_governance_tags | pprint }}.
                Fix: Write them as {PROJECT/KEY: VALUE}.
            {% endcall %}
        {% elif protection %}
            {% do declared.update({name | lower: protection}) %}
        {% endif %}
    {% endfor %}
    {{ return(declared) }}
{% endmacro %}


{% macro _cdb_protection_fix() %}
    Fix: BigQuery's audit log has the error. Check this account against "Permissions" in kit/docs/protection.md.
{% endmacro %}


{#- An account that never had to protect anything may not be allowed to. That must not cost it a night of history. -#}
{% macro _cdb_protect_staging_table(plan, staged) %}
    {% do _cdb_protect(staged, _cdb_staged_protection(plan, plan.protection)) %}
    {% set wanted = dict(_cdb_protection(plan.table.fields), **plan.protection) %}
    {% if not _cdb_try(_cdb_protect, staged, _cdb_staged_protection(plan, wanted)) %}
        {% call _cdb_fail_later('unprotected staging', wanted | list) %}
            could not protect the columns of its staging table, so changed rows lay open there during the run.
            It stored its rows.
            {{ _cdb_protection_fix() }}
        {% endcall %}
    {% endif %}
    {% do _cdb_require_clear_values(staged) %}
{% endmacro %}


{#-
    A masked reader gets hashes or nulls with no error. But BigQuery refuses it a copy job, so this copies a table that
    has the same protection and is still empty.
-#}
{% macro _cdb_require_clear_values(empty_table) %}
    {% if _cdb_is_throwaway_target() %}
        {{ return('') }}
    {% endif %}
    {% set copy = make_temp_relation(this).incorporate(type='table') %}
    {% set hint %}
        snapshot_guard: {{ model.name }} could not copy its protected columns, so this account
        may see only masked values. It needs roles/datacatalog.categoryFineGrainedReader on each policy tag, and raw
        access under each data policy.
    {% endset %}
    {% call _cdb_with_hint(hint) %}
        {% do adapter.copy_table(empty_table, copy, 'table') %}
    {% endcall %}
    {% do adapter.drop_relation(copy) %}
{% endmacro %}


{#- A backup has the protection that its table had at the time. -#}
{% macro _cdb_protect_backups() %}
    {% set table, results = _cdb_table(this), [] %}
    {% set is_listed = _cdb_try(_cdb_protect_each_backup, table, results) %}
    {% if not is_listed or false in results %}
        {% call _cdb_fail_later('unprotected backup', _cdb_protection(table.fields) | list) %}
            stored its rows, but could not give its backups the protection of its columns.
            {{ _cdb_protection_fix() }}
        {% endcall %}
    {% endif %}
{% endmacro %}


{% macro _cdb_protect_each_backup(table, results) %}
    {% for backup in _cdb_all_backups_of(graph.nodes[model.unique_id]) %}
        {% set found = _cdb_table(backup) %}
        {% set wanted = _cdb_protection_for_backup(found, table, model.config) %}
        {% do results.append(_cdb_try(_cdb_protect, backup, wanted, found)) %}
    {% endfor %}
{% endmacro %}


{#- The same protection, under the names that staging.sql gives their values. -#}
{% macro _cdb_staged_protection(plan, by_path) %}
    {% set staged = {} %}
    {% for path, protection in by_path.items() if path in plan.by_path %}
        {% set field = plan.by_path[path] %}
        {% set inside = field.within_column | replace('`', '') | lower %}
        {% do staged.update({'new_row.value_' ~ field.column ~ inside: protection}) %}
        {% for column in plan.settings.key_columns %}
            {#- An expression may hold any column's value. #}
            {% if _cdb_column_path(column) in (path, none) %}
                {% do staged.update({'key_' ~ loop.index: protection}) %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {{ return(staged) }}
{% endmacro %}


{#- persist_docs clears the policy tags of a documented column that lists none. So each is given those that it has. -#}
{% macro _cdb_keep_policy_tags(table) %}
    {% set tags = _cdb_policy_tags(table.fields or []) %}
    {% for name, column in model.columns.items() if name | lower in tags and 'policy_tags' not in column %}
        {% do _cdb_declare_policy_tags(name, tags[name | lower]) %}
    {% endfor %}
{% endmacro %}
