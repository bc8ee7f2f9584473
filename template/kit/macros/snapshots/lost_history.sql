{#- A run's part in runs/loss.sql and repair/backups.sql. Nothing here may stop the night's rows from being stored. -#}

{% macro _cdb_look_for_loss_before_run(table) %}
    {% set notes = _cdb_notes(model.unique_id) %}
    {% do notes.update(table_before=table, accepts_loss=_cdb_var_names_snapshot('accept_lost_history')) %}
    {% do _cdb_try(_cdb_settle_loss) %}
{% endmacro %}


{% macro _cdb_settle_loss() %}
    {% set node, notes = graph.nodes[model.unique_id], _cdb_notes(model.unique_id) %}
    {% set loss = _cdb_loss_of(node, notes.table_before) %}
    {% if loss.is_open and notes.accepts_loss %}
        {% do _cdb_restart_first_recorded_at(notes.table_before) %}
        {% do _cdb_accept_loss(node, notes.table_before) %}
        {% do log('snapshot_guard: ' ~ model.name ~ ' carries on without its lost history.', info=true) %}
    {% else %}
        {% do _cdb_record_loss(node, notes.table_before) %}
        {% set resumed = _cdb_resuming_runs(node) | last %}
        {% if resumed and not loss.is_new %}
            {#- The staging query then starts a key's first version on the night that it came. A restore needs that. #}
            {% do notes.update(resumed_at="timestamp '" ~ resumed.run_at ~ "'") %}
        {% endif %}
    {% endif %}
    {% do notes.update(is_loss_settled=true) %}
{% endmacro %}


{#- Without the lost rows, known_at would give other answers than the macros gave then. -#}
{% macro _cdb_restart_first_recorded_at(table) %}
    {% set select = _cdb_notes(model.unique_id).get('select') %}
    {% set is_from_select = not select or 'dbt_first_recorded_at' in _cdb_plain_types(select.fields) %}
    {% set is_own = _cdb_snapshot_settings(model.config).has_recorded_at or not is_from_select %}
    {% if table and 'dbt_first_recorded_at' in table.column_names and is_own %}
        {% do _cdb_run_billed('update ' ~ this ~ ' set dbt_first_recorded_at = current_timestamp() where true') %}
    {% endif %}
{% endmacro %}


{% macro _cdb_secure_history_after_run() %}
    {% set node, notes = graph.nodes[model.unique_id], _cdb_notes(model.unique_id) %}
    {% if not notes.get('is_loss_settled') %}
        {% do log('snapshot_guard: ' ~ model.name ~ ' stored its rows. It looks again for lost history.', info=true) %}
        {% do _cdb_settle_loss() %}
    {% endif %}

    {% set loss = _cdb_loss_of(node, notes.table_before) %}
    {% if loss.is_open and not notes.accepts_loss %}
        {% call _cdb_fail_later('lost history') %}
            {{ _cdb_described_loss(node, loss) }}
            This run stored its own rows.
        {% endcall %}
    {% endif %}

    {% if _cdb_backup_days() %}
        {% set starts_again = loss.missing > 0 or (loss.is_open and notes.accepts_loss) %}
        {% if not _cdb_try(_cdb_back_up_if_due, _cdb_relation_of(node), starts_again) %}
            {% call _cdb_warn_later('no backup') %}
                stored its rows, but could not be backed up.
                Fix: To see BigQuery's error, run: {{ _cdb_repair_command('snapshot_backup', model.name) }}
            {% endcall %}
        {% endif %}
    {% endif %}
{% endmacro %}
