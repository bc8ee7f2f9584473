{% macro snapshot_restore(snapshot, backup=none, apply=false) %}
    {% set request = _cdb_new_request('snapshot_restore', apply) %}
    {% set repair = _cdb_repair_of(request, _cdb_find_node(request, 'snapshot', snapshot, ['snapshot'])) %}
    {% set chosen = _cdb_stored_table(_cdb_choose_backup(repair, backup), repair.node.config) %}
    {% set has_work = not _cdb_holds_the_same(repair, chosen) %}
    {% call _cdb_say(repair) %}
        {{ snapshot }}: {{ chosen.table.row_count }} rows to restore, from {{ chosen.relation.identifier }}.
        {% if not repair.table %}
            The table is gone.
        {% elif has_work %}
            They replace the table's {{ repair.table.row_count }} rows, which are backed up first.
            BigQuery drops the row access policies of a table that is replaced.
        {% else %}
            The table holds just those already.
        {% endif %}
        {% if chosen.relation.identifier.endswith('_restored') %}
            A copy from time travel may hold people who were erased since. Erase them again.
        {% endif %}
    {% endcall %}

    {% if has_work and repair.is_applied %}
        {% if repair.table %}
            {% do _cdb_back_up_once(repair, '_before_restore') %}
            {% do _cdb_carry_column_settings(repair, chosen) %}
        {% endif %}
        {% do _cdb_copy_back(repair, chosen) %}
        {% do _cdb_restore_log(repair) %}
    {% endif %}
    {% set counts = {'restored': chosen.table.row_count, 'removed': repair.table.row_count} %}
    {% do _cdb_finish_repair(repair, has_work, counts, chosen.relation.identifier) %}
{% endmacro %}


{#- It lists them all. `given` is a name, with or without its dataset, or none for the newest. -#}
{% macro _cdb_choose_backup(repair, given) %}
    {% set copies = _cdb_copies_of(repair) %}
    {% for copy in copies %}
        {% set table = _cdb_table(copy) %}
        {% call _cdb_say(repair) %}
            {{ copy.identifier }} has {{ table.row_count }} rows.
            {% if table.expires_at %}
                It expires on {{ table.expires_at.strftime('%Y-%m-%d') }}.
            {% endif %}
        {% endcall %}
    {% endfor %}

    {% set name = (given | string | replace('`', '')).split('.')[-1] %}
    {% set chosen = copies | selectattr('identifier', 'equalto', name) | first %}
    {% if given is none %}
        {% set chosen = _cdb_default_backup(_cdb_backups_of(repair.relation).tables) %}
    {% endif %}
    {% if not chosen %}
        {% call _cdb_refuse_repair(repair) %}
            {% if not copies %}
                {{ repair.relation }} has no backup. Check --target.
                If it was dropped, follow "A table or a dataset was dropped" in docs/troubleshooting.md now.
            {% else %}
                backup is {{ given | pprint }}. Give it one of: {{ copies | join(', ', attribute='identifier') }}
            {% endif %}
        {% endcall %}
    {% endif %}
    {{ return(chosen) }}
{% endmacro %}


{% macro _cdb_holds_the_same(repair, backup) %}
    {% if not repair.table or repair.types != backup.types or repair.table.row_count != backup.table.row_count %}
        {{ return(false) }}
    {% elif repair.table.needs_partition_filter or backup.table.needs_partition_filter %}
        {{ return(false) }}
    {% endif %}
    {% set names = repair.types | reject('equalto', 'dbt_recorded_at') | join('`, `') %}
    {% set sql %}
        select count(*) from (
            select content
            from (
                select to_json_string(struct(`{{ names }}`)) as content, 1 as side from {{ repair.relation }} as dbt_a
                union all
                select to_json_string(struct(`{{ names }}`)), -1 from {{ backup.relation }} as dbt_b
            ) as dbt_both
            group by content
            having sum(side) != 0
        ) as dbt_different
    {% endset %}
    {{ return(run_query(sql)[0][0] == 0) }}
{% endmacro %}


{#- The backup gets today's tags and descriptions before it is copied, so that no row is ever without them. -#}
{% macro _cdb_carry_column_settings(repair, backup) %}
    {% set tags = dict(_cdb_policy_tags(backup.table.fields), **_cdb_policy_tags(repair.table.fields)) %}
    {% if _cdb_put_on_policy_tags(backup.relation, tags) %}
        {% call _cdb_refuse_repair(repair) %}
            it could not give the backup the table's policy tags. It needs the permission bigquery.tables.setCategory.
        {% endcall %}
    {% endif %}
    {% set today, described = _cdb_fields_by_path(repair.table.fields), {} %}
    {% for path, field in _cdb_fields_by_path(backup.table.fields).items() if path in today %}
        {% set description = today[path].schema_field.description %}
        {% if description and description != field.schema_field.description %}
            {% set column = {'description': description, 'policy_tags': tags.get(path, [])} %}
            {% do described.update({field.dotted_name: column}) %}
        {% endif %}
    {% endfor %}
    {% do alter_column_comment(backup.relation, described) %}
{% endmacro %}


{#- A copy, and not a clone, because BigQuery allows only three clones in a chain. -#}
{% macro _cdb_copy_back(repair, backup) %}
    {% set table = repair.table %}
    {% if not table %}
        {% do adapter.create_schema(repair.relation) %}
    {% elif table.layout != backup.table.layout %}
        {#- BigQuery does not replace a table with one that is laid out differently. #}
        {% do adapter.drop_relation(repair.relation) %}
    {% endif %}
    {% call statement('restore') %}
        create or replace table {{ repair.relation }} copy {{ backup.relation }}
        options (
            {% if table.description %}
            description = {{ _cdb_string_literal(table.description) }},
            {% endif %}
            expiration_timestamp = null
        )
    {% endcall %}
    {% if _cdb_table(repair.relation).expires_at %}
        {% do run_query('alter table ' ~ repair.relation ~ ' set options (expiration_timestamp = null)') %}
    {% endif %}
    {% if backup.has_recorded_at and not backup.table.needs_partition_filter %}
        {% do run_query('update ' ~ repair.relation ~ ' set dbt_recorded_at = current_timestamp() where true') %}
    {% endif %}
{% endmacro %}


{#- If the log went with its dataset, its rows come back from its own backup. -#}
{% macro _cdb_restore_log(repair) %}
    {% set run_log = _cdb_find_log() %}
    {% set backup = _cdb_default_backup(_cdb_backups_of(run_log.relation).tables) %}
    {% set sql %}
        {% if run_log.is_usable %}
            insert into {{ run_log.relation }}
            select * from {{ backup }}
            where dbt_started_at < (select min(dbt_started_at) from {{ run_log.relation }})
        {% else %}
            create table {{ run_log.relation }} as select * from {{ backup }}
        {% endif %}
    {% endset %}
    {% if backup and _cdb_attempt_query(sql) is none %}
        {% call _cdb_say(repair) %}The run log could not be filled from its backup, {{ backup }}.{% endcall %}
    {% endif %}
{% endmacro %}
