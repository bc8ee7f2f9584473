{#- A first run of a snapshot that has a past means that its table was dropped. It still stores today's rows. -#}
{% macro _cdb_warn_of_lost_table(plan, is_in_log) %}
    {% set backups = _cdb_backups_of(plan.relation) %}
    {% set newest = _cdb_default_backup(backups.tables) %}
    {% if is_in_log or (newest and _cdb_table(newest).row_count != 0) %}
        {% call _cdb_warn_later('lost table') %}
            had rows, but its table is gone. This run started a new history.
            {% if newest %}
                {% set argument = 'backup: ' ~ newest.identifier %}
                Fix: To get the old one back, run: {{ _cdb_repair_command('snapshot_restore', model.name, argument) }}
            {% else %}
                Fix: No backup was found for snapshot_restore. BigQuery keeps a dropped table for only 2 to 7 days,
                so follow "A table or a dataset was dropped" in docs/troubleshooting.md now.
            {% endif %}
        {% endcall %}
    {% elif _cdb_backup_dataset() in backups.hidden_datasets %}
        {% do _cdb_warn_of_unknown_past(_cdb_backup_dataset()) %}
    {% endif %}
{% endmacro %}


{% macro _cdb_warn_of_unknown_past(place) %}
    {% call _cdb_warn_later('unknown past') %}
        started a new history, and could not read {{ place }} to see whether it had one before.
        Fix: Let this account read it. If the snapshot is not new, get its history back with snapshot_restore.
    {% endcall %}
{% endmacro %}
