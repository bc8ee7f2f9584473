{#-
    Before a run, the table is given the names and types that the code asks for: `renamed` and `retyped` in the meta,
    and a type that the select has widened. What is left to do is read from the table, so each change is made once.
    If a change fails, the run still stores what it can. Returns the table as it then is.
-#}
{% macro _cdb_follow_column_changes(table) %}
    {% set node, meta = graph.nodes[model.unique_id], model.config.get('meta') or {} %}
    {% do _cdb_check_declared_changes(meta) %}
    {% set request = {'macro_name': 'snapshot_repair', 'is_applied': true} %}
    {% if not table and _cdb_table(_cdb_draft_of(this)) %}
        {% do _cdb_finish_rebuild(_cdb_repair_of(request, node)) %}
        {% set table = _cdb_table(this) %}
    {% endif %}
    {% if not table or table.kind != 'TABLE' or (_cdb_row_hiding_flags() and table.row_count) %}
        {{ return(table) }}
    {% endif %}

    {#- If the select is broken, the plan says so, after the run has looked for lost history. #}
    {% set notes, new_names = _cdb_notes(model.unique_id), (meta.get('renamed') or {}).values() | list %}
    {% call _cdb_attempt() %}
        {% set known = {'column_names': table.column_names + new_names} %}
        {% do notes.update(select=_cdb_probe_select(known, config.get('strategy'))) %}
    {% endcall %}
    {% if 'select' not in notes %}
        {{ return(table) }}
    {% endif %}

    {#- A pull request's table is itself only a clone. #}
    {% set shared = {'backups': [this] if _cdb_is_request_target() else [], 'refusals': []} %}
    {% set selected = _cdb_plain_types(notes.select.fields) %}
    {% set renamed = _cdb_renames_to_follow(table, selected) %}
    {#- Several old names may lead to one column. Each takes a round. #}
    {% set work = namespace(table=table, is_stuck=false) %}
    {% for _ in range(renamed | length or 1) if not work.is_stuck %}
        {% set pending = _cdb_pending_changes(work.table, selected, renamed, meta.get('retyped') or {}) %}
        {% if pending.rename or pending.retype %}
            {% set work.is_stuck = not _cdb_try(_cdb_make_changes, request, node, shared, pending) %}
            {% set work.table = _cdb_table(this) %}
            {% if work.is_stuck %}
                {% do _cdb_report_failed_changes(pending, shared.refusals) %}
            {% endif %}
        {% endif %}
    {% endfor %}
    {% if not work.table %}
        {% call _cdb_refuse_snapshot('unfinished repair') %}
            its table was being made anew, and its rows are now in {{ _cdb_draft_of(this) }}.
            Fix: Run it again.
        {% endcall %}
    {% endif %}
    {{ return(work.table) }}
{% endmacro %}


{% macro _cdb_check_declared_changes(meta) %}
    {% for name, example in [('renamed', "{'qty': 'quantity'}"), ('retyped', "{'code': 'STRING'}")] %}
        {% set given = meta.get(name) or {} %}
        {% if given is not mapping or (given.keys() | list + given.values() | list) | reject('string') | list %}
            {% do _cdb_refuse_meta(meta, name, 'Write it as ' ~ example ~ ', with quotes around each name.') %}
        {% endif %}
    {% endfor %}
{% endmacro %}


{#- Each column's type as a repair spells it, by its name in lower case. -#}
{% macro _cdb_plain_types(fields) %}
    {% set types = {} %}
    {% for field in _cdb_matched_fields(fields, fields, {}) %}
        {% do types.update({field.path: 'BOOLEAN' if field.type == 'BOOL' else field.type}) %}
    {% endfor %}
    {{ return(types) }}
{% endmacro %}


{#- Leaves out, with a warning, an entry that would mix two columns or give one a name that nothing has. -#}
{% macro _cdb_renames_to_follow(table, selected) %}
    {% set renamed, stored = {}, table.column_names %}
    {% set written = selected | list + _cdb_snapshot_settings(model.config).meta_names %}
    {% for old, new in _cdb_renamed_columns(model.config, selected).items() %}
        {% if old in selected and (new | lower in stored or new | lower not in selected) %}
            {% call _cdb_warn_later('bad setting', [old]) %}
                still selects {{ old }}, so it does not rename it to {{ new }}.
                Fix: If {{ old }} is now another column, remove it from 'renamed' in the snapshot's meta.
                If it is not, leave it out of the select.
            {% endcall %}
        {% elif new | lower in written + stored %}
            {% do renamed.update({old: new}) %}
        {% elif old in stored %}
            {% call _cdb_warn_later('bad setting', [old]) %}
                does not rename {{ old }} to {{ new }}, because its select has no such column.
                Fix: Correct 'renamed' in the snapshot's meta.
            {% endcall %}
        {% endif %}
    {% endfor %}
    {{ return(renamed) }}
{% endmacro %}


{#- `rename` and `retype`, as snapshot_repair takes them. -#}
{% macro _cdb_pending_changes(table, selected, renamed, retyped) %}
    {% set stored, declared = _cdb_plain_types(table.fields), {} %}
    {% for name, given in retyped.items() %}
        {% do declared.update({renamed.get(name | lower, name) | lower: given}) %}
    {% endfor %}
    {% set old_names, rename, retype = {}, {}, {} %}
    {% for old, new in renamed.items() if old in stored and new | lower not in old_names %}
        {% do old_names.update({new | lower: old}) %}
        {% do rename.update({old: new}) %}
    {% endfor %}

    {% for name in (selected | list + declared | list + old_names | list) | unique %}
        {% set draft = 'dbt_retyped_' ~ name %}
        {% set held = stored.items() | selectattr(0, 'in', [old_names.get(name), name, draft]) | map('last') | list %}
        {% set wanted = held and _cdb_wanted_type(held, selected.get(name), declared.get(name)) %}
        {#- Any other draft is from a repair by hand, which may have more left to do. #}
        {% set is_own_draft = draft in stored and (name in declared or stored[draft] in _cdb_narrower_types()) %}
        {% if wanted and (held | reject('equalto', wanted) | list or is_own_draft) %}
            {% do retype.update({name: wanted}) %}
        {% endif %}
    {% endfor %}
    {{ return({'rename': rename, 'retype': retype}) }}
{% endmacro %}


{#- None if no type is sure to hold every value. An entry of `retyped` that the select has outgrown is passed over. -#}
{% macro _cdb_wanted_type(held, selected, declared) %}
    {% if declared %}
        {% set data_type = declared | upper %}
        {% if data_type not in held + [selected] %}
            {% set data_type = _cdb_type_name({'macro_name': 'snapshot_guard'}, declared) %}
        {% endif %}
        {% if selected in (none, data_type) or _cdb_widens(selected, data_type) %}
            {{ return(data_type) }}
        {% endif %}
    {% endif %}
    {% set types = (held + [selected]) | select | unique | list %}
    {% set widest = namespace(type=types[0]) %}
    {% for data_type in types[1:] %}
        {% if _cdb_widens(widest.type, data_type) %}
            {% set widest.type = data_type %}
        {% elif not _cdb_widens(data_type, widest.type) %}
            {{ return(none) }}
        {% endif %}
    {% endfor %}
    {{ return(widest.type) }}
{% endmacro %}


{% macro _cdb_make_changes(request, node, shared, pending) %}
    {% set before = dict(_cdb_repair_of(request, node), **shared) %}
    {% do _cdb_require_table(before, before, model.name) %}
    {% set columns = _cdb_column_changes(before, pending.rename, pending.retype) %}
    {% set repair = dict(before, **_cdb_stored_table(before.relation, before.node.config, columns.types)) %}
    {% if columns.touches_layout or before.table.row_count %}
        {% do _cdb_require_no_row_policy(before) %}
    {% endif %}
    {% if columns.touches_layout %}
        {% do _cdb_plan_rebuild(repair, columns) %}
    {% endif %}
    {% do _cdb_join_split_versions(before, pending.rename, columns) %}
    {% do _cdb_write_columns(repair, columns, pending.rename, is_rebuilt=columns.touches_layout) %}
    {% do _cdb_finish_repair(repair, true, {'changed': columns.row_count}, columns.changes | join(', ', 'name')) %}
{% endmacro %}


{% macro _cdb_report_failed_changes(pending, refusals) %}
    {% set names = (pending.rename | list + pending.retype | list) | unique | list %}
    {% call _cdb_fail_later('column not changed', names) %}
        could not rename or retype {{ names | join(', ') }} in its table:
        {% if refusals %}
            {{ refusals[0] | replace('\n', '\n> ') }}
            Fix: Mend that, or correct 'renamed' or 'retyped' in the snapshot's meta. The next run tries again.
        {% else %}
            a statement failed.
            Fix: The next run tries again. BigQuery's error is in the job history, and in logs/dbt.log.
        {% endif %}
    {% endcall %}
{% endmacro %}
