{#-
    After a loss, it joins the history from before the loss to the nights since. Otherwise it puts a backup's rows in
    the place of the table's. The files restore_*.sql have its steps.
-#}
{% macro snapshot_restore(snapshot, backup=none, apply=false) %}
    {% set request = _cdb_new_request('snapshot_restore', apply) %}
    {% set repair = _cdb_repair_of(request, _cdb_find_node(request, 'snapshot', snapshot, ['snapshot'])) %}
    {% set loss = _cdb_loss_of(repair.node, repair.table) %}
    {% set sources = _cdb_restore_sources(repair, loss, _cdb_named_backup(repair, backup)) %}
    {% set newest = sources[-1] %}
    {% for source in sources %}
        {% do _cdb_require_restorable(repair, source, is_joined=loss.is_open) %}
    {% endfor %}

    {% set has_work = loss.is_open or not _cdb_holds_the_same(repair, newest) %}
    {% do _cdb_say_restore(repair, loss, sources, has_work) %}
    {% if has_work and repair.is_applied %}
        {% for source in sources %}
            {% do _cdb_require_unmasked(repair, source) %}
        {% endfor %}
        {% do _cdb_record_loss(repair.node, repair.table) %}
        {% if repair.table %}
            {% do _cdb_back_up_once(repair, '_before_restore') %}
        {% endif %}
        {% if loss.is_open and repair.table %}
            {% do _cdb_join_sources(repair, sources) %}
        {% else %}
            {% do _cdb_replace_rows(repair, newest) %}
            {% do _cdb_join_sources(repair, sources[:-1], next_source=newest) %}
        {% endif %}
        {% if _cdb_backups_of(repair.relation) %}
            {#- Otherwise the next restore would start from a backup of what this one has just mended. #}
            {% do _cdb_back_up(repair.relation, _cdb_backup_keep_days()) %}
        {% endif %}
        {% do _cdb_restore_log() %}
    {% endif %}

    {% set counts = {'restored': sources | sum(attribute='table.row_count')} %}
    {% if repair.table and not loss.is_open %}
        {% do counts.update(removed=repair.table.row_count) %}
    {% endif %}
    {% do _cdb_finish_repair(repair, has_work, counts, sources | join(', ', attribute='relation.identifier')) %}
    {% if has_work and repair.is_applied %}
        {% do _cdb_release_backups(repair.node) %}
    {% endif %}
{% endmacro %}


{#- It lists them all. `given` is a name, with or without its dataset. Returns none if no name was given. -#}
{% macro _cdb_named_backup(repair, given) %}
    {% set copies = _cdb_copies_of(repair) %}
    {% for relation in _cdb_earlier_relations(repair.node) %}
        {% do copies.extend(_cdb_copies_of(dict(repair, relation=relation, table=none))) %}
    {% endfor %}
    {% for copy in copies %}
        {% set table = _cdb_table(copy) %}
        {% call _cdb_say(repair) %}
            {{ copy.identifier }} has {{ table.row_count }} rows.
            {% if table.expires_at %}
                It expires on {{ table.expires_at.strftime('%Y-%m-%d') }}.
            {% endif %}
        {% endcall %}
    {% endfor %}
    {% if given is none %}
        {{ return(none) }}
    {% endif %}

    {% set name = (given | string | replace('`', '')).split('.')[-1] %}
    {% for copy in copies if copy.identifier == name %}
        {{ return(copy) }}
    {% endfor %}
    {% call _cdb_refuse_repair(repair) %}
        backup is {{ given | pprint }}.
        {% if copies %}
            Give it one of: {{ copies | join(', ', attribute='identifier') }}
        {% else %}
            But {{ repair.relation }} has no backup. Check --target.
        {% endif %}
    {% endcall %}
{% endmacro %}


{#- The tables to restore from, oldest first. -#}
{% macro _cdb_restore_sources(repair, loss, named) %}
    {% set relations = [_cdb_default_backup(_cdb_backups_of(repair.relation))] | select | list %}
    {% if loss.is_open %}
        {% set backups = _cdb_backups_kept_for_loss(repair.relation) + _cdb_backups_before(loss) %}
        {% set relations = backups | unique | list + _cdb_tables_left_behind(repair.node, loss) %}
    {% endif %}
    {% set sources = [] %}
    {% for relation in relations %}
        {% do sources.append(_cdb_restore_source(repair, loss, relation)) %}
    {% endfor %}
    {% set sources = sources | sort(attribute='made_at') %}

    {% if named and named not in relations %}
        {#- It stands in for what would mend the last loss. An earlier loss still needs its own backup. #}
        {% if sources and (loss.losses | length < 2 or sources[-1].made_at > loss.losses[-2].found_at) %}
            {% do sources.pop() %}
        {% endif %}
        {% do sources.append(_cdb_restore_source(repair, loss, named)) %}
    {% endif %}
    {% if not sources or (loss.losses and not named and sources[0].made_at > loss.losses[0].found_at) %}
        {% call _cdb_refuse_repair(repair) %}
            {{ repair.relation }} has no backup{{ ' from before its loss' if loss.is_open }}. Check --target.
            If history was lost, follow "History was lost" in docs/troubleshooting.md now.
        {% endcall %}
    {% endif %}
    {{ return(sources) }}
{% endmacro %}


{#- As _cdb_stored_table gives it, with the time `made_at`. Any table but a backup is taken to end at its loss. -#}
{% macro _cdb_restore_source(repair, loss, relation) %}
    {% set losses = loss.losses | selectattr('relation', 'equalto', relation) | list or loss.losses %}
    {% set made_at = losses[-1].found_at if losses else run_started_at %}
    {% if '__backup_' in relation.identifier %}
        {% set made_at = _cdb_backup_time(relation) %}
    {% endif %}
    {{ return(dict(_cdb_stored_table(relation, repair.node.config), made_at=made_at)) }}
{% endmacro %}


{% macro _cdb_holds_the_same(repair, backup) %}
    {% if not repair.table or repair.types != backup.types or repair.table.row_count != backup.table.row_count %}
        {{ return(false) }}
    {% endif %}
    {% set names = repair.types | reject('in', _cdb_recorded_columns()) | join('`, `') %}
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


{#- If the log went with its dataset, its older rows come back from its own backups. -#}
{% macro _cdb_restore_log() %}
    {% set run_log = _cdb_find_log() %}
    {% if not run_log.table %}
        {{ return('') }}
    {% endif %}
    {% for backup in _cdb_backups_of(run_log.relation) | reverse %}
        {% set table = _cdb_table(backup) %}
        {% if table.created_at <= run_log.table.created_at %}
            {% call statement('restore_log') %}
                insert into {{ run_log.relation }} ({{ table.column_names | join(', ') }})
                select * from {{ backup }}
                where dbt_started_at < (select min(dbt_started_at) from {{ run_log.relation }})
            {% endcall %}
        {% endif %}
    {% endfor %}
{% endmacro %}
