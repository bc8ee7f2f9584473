{% macro snapshot_backup(snapshot=none, keep_days=35) %}
    {% set request = _cdb_new_request('snapshot_backup', true) %}
    {% if keep_days is not integer or not 1 <= keep_days <= 36500 %}
        {% call _cdb_refuse_repair(request) %}
            keep_days is {{ keep_days | pprint }}. Give it a whole number from 1 to 36500.
        {% endcall %}
    {% endif %}
    {% set nodes = _cdb_snapshot_nodes() %}
    {% if snapshot is not none %}
        {% set nodes = [_cdb_find_node(request, 'snapshot', snapshot, ['snapshot'])] %}
    {% endif %}

    {#- One that fails must not stop the others. It is tried again at the end, which shows BigQuery's error. #}
    {% set outcomes = {} %}
    {% for node in nodes %}
        {% call _cdb_attempt() %}
            {% do outcomes.update({node.name: _cdb_back_up_snapshot(request, node, keep_days)}) %}
        {% endcall %}
    {% endfor %}
    {% set failed = nodes | rejectattr('name', 'in', outcomes) | list %}
    {% for node in failed %}
        {% call _cdb_say(request) %}
            Not backed up yet: {{ failed[loop.index0:] | join(', ', attribute='name') }}.
        {% endcall %}
        {% do outcomes.update({node.name: _cdb_back_up_snapshot(request, node, keep_days)}) %}
    {% endfor %}

    {% set has_work = 'backed up' in outcomes.values() %}
    {% if has_work and snapshot is none %}
        {% set run_log = _cdb_find_log() %}
        {% if run_log.table %}
            {% do _cdb_back_up_and_say(request, run_log.relation, keep_days) %}
        {% endif %}
    {% endif %}

    {% set lost = [] %}
    {% for name, outcome in outcomes.items() if outcome == 'lost' or (outcome == 'unbuilt' and snapshot is not none) %}
        {% do lost.append(name) %}
    {% endfor %}
    {% if lost %}
        {% set message %}
            snapshot_backup: There is no table to back up for: {{ lost | join(', ') }}.
            Check --target. If a table was dropped, get it back with snapshot_restore.
        {% endset %}
        {% do exceptions.raise_compiler_error(_cdb_message(message)) %}
    {% endif %}
    {% do _cdb_say_ending(request, has_work) %}
{% endmacro %}


{% macro _cdb_back_up_snapshot(request, node, keep_days) %}
    {% set relation = _cdb_relation_of(node) %}
    {% set table = _cdb_table(relation) %}
    {% set loss = _cdb_record_loss(node, table) %}
    {% if table %}
        {% do _cdb_back_up_and_say(request, relation, keep_days) %}
        {{ return('backed up') }}
    {% elif loss.is_open %}
        {{ return('lost') }}
    {% endif %}
    {% call _cdb_say(request) %}{{ node.name }} has no table yet.{% endcall %}
    {{ return('unbuilt') }}
{% endmacro %}


{% macro _cdb_back_up_and_say(request, relation, keep_days) %}
    {% set backup = _cdb_back_up(relation, keep_days) %}
    {% call _cdb_say(request) %}{{ backup }} is kept for {{ keep_days }} days.{% endcall %}
{% endmacro %}
