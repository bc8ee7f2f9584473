{#- What a repair says, and what it puts on record. A macro with no message argument takes a `call` block. -#}

{% macro _cdb_refuse_repair(repair) %}
    {% set reason = _cdb_message(caller()) %}
    {#- A snapshot's run goes on after a refusal, and gives the reason later. #}
    {% do repair.get('refusals', []).append(reason) %}
    {% do exceptions.raise_compiler_error(repair.macro_name ~ ' changed nothing: ' ~ reason) %}
{% endmacro %}


{% macro _cdb_say(repair) %}
    {% do print(repair.macro_name ~ ': ' ~ _cdb_message(caller())) %}
{% endmacro %}


{#- `counts` may have added, changed and removed, and the columns of _cdb_first_keys_sql. -#}
{% macro _cdb_report_rows(repair, counts) %}
    {% call _cdb_say(repair) %}
        {{ repair.node.name }}: {{ counts.added | default(0) | int }} rows to add,
        {{ counts.changed | default(0) | int }} to change, {{ counts.removed | default(0) | int }} to remove.
        {% if counts.key_count %}
            {{ _cdb_listed_keys(counts) }}
        {% endif %}
    {% endcall %}
{% endmacro %}


{#- The last step of a repair that rewrites versions. A merge into an incremental model cannot follow that. -#}
{% macro _cdb_finish_repair(repair, has_work, counts, findings=none) %}
    {% set tables = _cdb_tables_built_from([repair.node]) %}
    {% if has_work and tables | selectattr('config.materialized', 'equalto', 'incremental') | list %}
        {% do _cdb_say_how_to_rebuild(repair, tables) %}
    {% endif %}
    {% if has_work and repair.is_applied %}
        {% do _cdb_record_repair(repair, counts, findings) %}
    {% endif %}
    {% do _cdb_say_ending(repair, has_work) %}
{% endmacro %}


{% macro _cdb_say_ending(repair, has_work) %}
    {% call _cdb_say(repair) %}
        {% if not has_work %}
            Nothing to do.
        {% elif repair.is_applied %}
            Done.
        {% else %}
            This was only a report. To do it, add `apply: true` to the arguments.
        {% endif %}
    {% endcall %}
{% endmacro %}


{#- The next run compares the table with this row. So a loss from before the repair goes on record first. -#}
{% macro _cdb_record_repair(repair, counts, findings=none) %}
    {% do _cdb_record_loss(repair.node, repair.table) %}
    {% do _cdb_write_log([{
        'snapshot': repair.node.name,
        'action': repair.macro_name,
        'status': 'ok',
        'new_rows': counts.added | default(0) | int,
        'changed_rows': counts.changed | default(0) | int,
        'deleted_rows': counts.removed | default(0) | int,
        'restored_rows': counts.restored | default(0) | int,
        'findings': findings or none,
        'relation': _cdb_logged_name(repair.relation),
        'stored_rows': _cdb_table(repair.relation).row_count | default(none),
    }]) %}
{% endmacro %}
