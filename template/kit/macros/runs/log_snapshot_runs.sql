{#- The on-run-end hook. It adds a row to snapshot_runs for each guarded snapshot in this run. -#}
{% macro log_snapshot_runs(results) %}
    {% if not execute %}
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
    {% do _cdb_write_log(entries) %}
    {{ return('') }}
{% endmacro %}


{#- An update cannot add that hook to a team's own on-run-end. Until they do, each snapshot writes its own row. -#}
{% macro _cdb_log_run_unless_hooked(status) %}
    {% set hooks = graph.nodes.values() | selectattr('resource_type', 'equalto', 'operation') %}
    {% for hook in hooks if _cdb_calls_macro(hook, 'log_snapshot_runs') %}
        {{ return('') }}
    {% endfor %}
    {% do _cdb_notes(model.unique_id).update(is_logged=true) %}
    {% do _cdb_write_log([_cdb_run_entry(graph.nodes[model.unique_id], status)]) %}
{% endmacro %}


{% macro _cdb_run_entry(node, status) %}
    {% set notes = _cdb_notes(node.unique_id) %}
    {% set entry = {
        'snapshot': node.name,
        'action': 'snapshot',
        'status': status,
        'findings': notes.get('findings', []) | join('; ') or none,
        'stored_rows': notes.get('stored_rows'),
        'max_age_hours': _cdb_max_age(node).hours,
    } %}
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
