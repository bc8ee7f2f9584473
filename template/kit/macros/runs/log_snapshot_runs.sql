{#- The on-run-end hook. It adds a row to snapshot_runs for each guarded snapshot in this run. -#}
{% macro log_snapshot_runs(results) %}
    {% if not execute or not _cdb_keeps_log() %}
        {{ return('') }}
    {% endif %}
    {% set statuses = {'success': 'ok', 'skipped': 'skipped'} %}
    {% set entries = [] %}
    {% for result in results if result.node.resource_type == 'snapshot' %}
        {% set node = graph.nodes[result.node.unique_id] %}
        {% set notes = _cdb_notes(node.unique_id) %}
        {% if (notes.get('is_guarded') or _cdb_is_guarded(node)) and not notes.get('is_logged') %}
            {% do entries.append(_cdb_run_entry(node, statuses.get(result.status | string, 'failed'))) %}
        {% endif %}
    {% endfor %}
    {% if not entries %}
        {{ return('') }}
    {% endif %}
    {{ return(_cdb_write_runs(entries) | join(';\n')) }}
{% endmacro %}


{#- Returns the statements that it could not run. Whoever runs those again gets BigQuery's own error. -#}
{% macro _cdb_write_runs(entries) %}
    {% set work = namespace(left=[_cdb_log_insert(_cdb_log_places()[0], entries)]) %}
    {% call _cdb_attempt() %}
        {% set work.left = _cdb_log_statements(entries) %}
        {% for sql in work.left | list %}
            {% do run_query(sql) %}
            {% do work.left.pop(0) %}
        {% endfor %}
    {% endcall %}
    {% if not work.left and not _cdb_try(_cdb_back_up_log_if_due) %}
        {% set command = _cdb_dbt_command('run-operation snapshot_backup') %}
        {% do log('snapshot_runs could not be backed up. To see why, run: ' ~ command, info=true) %}
    {% endif %}
    {{ return(work.left) }}
{% endmacro %}


{#- An update cannot add that hook to a team's own on-run-end. Until they do, each snapshot writes its own row. -#}
{% macro _cdb_log_run_unless_hooked(status) %}
    {% set hooks = graph.nodes.values() | selectattr('resource_type', 'equalto', 'operation') %}
    {% for hook in hooks if _cdb_calls_macro(hook, 'log_snapshot_runs') %}
        {{ return('') }}
    {% endfor %}
    {% do _cdb_notes(model.unique_id).update(is_logged=true) %}
    {% if _cdb_keeps_log() %}
        {% set left = _cdb_write_runs([_cdb_run_entry(graph.nodes[model.unique_id], status)]) %}
        {#- A run that is failing must go on to its own error. #}
        {% for sql in left if status == 'ok' %}
            {% do run_query(sql) %}
        {% endfor %}
    {% endif %}
{% endmacro %}


{% macro _cdb_run_entry(node, status) %}
    {% set notes = _cdb_notes(node.unique_id) %}
    {% set entry = {
        'snapshot': node.name,
        'action': 'snapshot',
        'status': status,
        'findings': notes.get('findings', []) | join('; ') or none,
        'relation': _cdb_logged_name(_cdb_relation_of(node)),
        'held_rows': notes.get('held_rows'),
        'bytes_billed': notes.get('bytes_billed'),
        'max_age_hours': _cdb_max_age(node).hours,
    } %}
    {#- The next run compares the table with this number, so a run that could not look for a loss must not lower it. #}
    {% if notes.get('is_loss_recorded') %}
        {% do entry.update(stored_rows=notes.get('stored_rows')) %}
    {% endif %}
    {% for event, count in notes.get('counts', {}).items() %}
        {% do entry.update({event ~ '_rows': count}) %}
    {% endfor %}
    {% if status == 'ok' and notes.get('warnings') %}
        {% do entry.update(status='warned') %}
    {% elif status == 'failed' and not entry.findings %}
        {% do entry.update(findings='error') %}
    {% endif %}
    {{ return(entry) }}
{% endmacro %}


{% macro _cdb_is_guarded(node) %}
    {{ return(_cdb_calls_macro(node, 'snapshot_guard') and not (node.config.get('meta') or {}).get('stock_snapshot')) }}
{% endmacro %}


{% macro _cdb_calls_macro(node, name) %}
    {{ return('macro.' ~ project_name ~ '.' ~ name in node.depends_on.macros) }}
{% endmacro %}


{#- `hours` is none for a snapshot that is exempt. A bad value must not stop a run, so snapshot_status reports it. -#}
{% macro _cdb_max_age(node) %}
    {% set given = (node.config.get('meta') or {}).get('max_age_hours', 26) %}
    {% if given | string | lower == 'none' %}
        {{ return({'hours': none, 'is_valid': true}) }}
    {% elif given is number and given is not boolean and 0 < given < 1000000 %}
        {{ return({'hours': given, 'is_valid': true}) }}
    {% endif %}
    {{ return({'hours': 26, 'is_valid': false}) }}
{% endmacro %}
