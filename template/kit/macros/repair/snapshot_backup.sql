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

    {% set tables, lost = [], [] %}
    {% for node in nodes %}
        {% set relation = _cdb_relation_of(node) %}
        {% if _cdb_table(relation) %}
            {% do tables.append(relation) %}
        {% elif snapshot is not none or _cdb_backups_of(relation).tables %}
            {% do lost.append(node.name) %}
        {% else %}
            {% call _cdb_say(request) %}{{ node.name }} has no table yet.{% endcall %}
        {% endif %}
    {% endfor %}
    {% if tables and snapshot is none %}
        {#- The log is lost with its dataset too. #}
        {% set run_log = _cdb_find_log() %}
        {% if run_log.is_usable %}
            {% do tables.append(run_log.relation) %}
        {% endif %}
    {% endif %}

    {% if tables and not _cdb_provide_dataset(_cdb_backup_dataset()) %}
        {% call _cdb_refuse_repair(request) %}
            it could not create the dataset {{ _cdb_backup_dataset() }}.
            Create it in the snapshots' location, and give this account roles/bigquery.dataEditor on it.
        {% endcall %}
    {% endif %}
    {% for relation in tables %}
        {% set backup = _cdb_back_up(relation, keep_days) %}
        {% call _cdb_say(request) %}{{ backup }} is kept for {{ keep_days }} days.{% endcall %}
    {% endfor %}

    {% if lost %}
        {% set message %}
            snapshot_backup: There is no table to back up for: {{ lost | join(', ') }}.
            Check --target. If a table was dropped, get it back with snapshot_restore.
        {% endset %}
        {% do exceptions.raise_compiler_error(_cdb_message(message)) %}
    {% endif %}
    {% do _cdb_say_ending(request, tables) %}
{% endmacro %}
