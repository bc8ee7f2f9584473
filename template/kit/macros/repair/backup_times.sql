{#- When a run makes a backup, and how long a backup is kept. -#}

{#- The days between a run's backups, or none if runs make none. -#}
{% macro _cdb_backup_days() %}
    {% set is_off_by_default = target.name == 'local' or _cdb_is_throwaway_target() %}
    {% set days = var('snapshot_backup_every_days', none if is_off_by_default else 7) %}
    {% if days | string | lower == 'none' %}
        {{ return(none) }}
    {% elif not modules.re.fullmatch('[1-9][0-9]{0,2}', days | string) %}
        {% set message %}
            The var snapshot_backup_every_days is {{ days | pprint }}. Give it a whole number from 1 to 999, or none.
        {% endset %}
        {% do exceptions.raise_compiler_error(_cdb_message(message)) %}
    {% endif %}
    {{ return(days | int) }}
{% endmacro %}


{#- A backup outlives the next one that is due, by a wide margin. -#}
{% macro _cdb_backup_keep_days() %}
    {{ return([35, 2 * (_cdb_backup_days() or 0)] | max) }}
{% endmacro %}


{% macro _cdb_back_up_if_due(relation, is_forced=false) %}
    {% if is_forced or _cdb_is_backup_due(relation) %}
        {% do _cdb_back_up(relation, _cdb_backup_keep_days()) %}
    {% endif %}
{% endmacro %}


{% macro _cdb_is_backup_due(relation) %}
    {% set newest = _cdb_backups_of(relation) | last %}
    {% set table = newest and _cdb_table(newest) %}
    {#- A backup from before a repair would undo that repair. An empty one does not show that there was a history. #}
    {% if not table or newest.identifier.endswith(('_before_repair', '_before_restore')) %}
        {{ return(true) }}
    {% elif table.row_count == 0 and _cdb_table(relation).row_count > 0 %}
        {{ return(true) }}
    {% endif %}
    {#- A nightly run does not start at the same minute each night. #}
    {% set pause = modules.datetime.timedelta(days=_cdb_backup_days(), hours=-2) %}
    {% set expires_soon = table.expires_at and table.expires_at - table.created_at < 2 * pause %}
    {{ return(expires_soon or _cdb_time_now() - table.created_at >= pause) }}
{% endmacro %}


{#- The log is lost with its dataset too. -#}
{% macro _cdb_back_up_log_if_due() %}
    {% if _cdb_backup_days() %}
        {% do _cdb_back_up_if_due(_cdb_find_log().relation) %}
    {% endif %}
{% endmacro %}


{#- While a loss is open, the backup from before it does not expire. -#}
{% macro _cdb_keep_for_loss(backup, is_kept) %}
    {% set expiry = 'null' %}
    {% if not is_kept %}
        {% set expiry = 'timestamp_add(current_timestamp(), interval 35 day)' %}
    {% endif %}
    {% call statement('keep') %}
        alter table {{ backup }}
        set options (expiration_timestamp = {{ expiry }}, labels = [('kept_for_loss', '{{ is_kept | lower }}')])
    {% endcall %}
{% endmacro %}


{% macro _cdb_is_kept_for_loss(backup) %}
    {% set table = _cdb_table(backup) %}
    {{ return(table is not none and table.labels.get('kept_for_loss') == 'true') }}
{% endmacro %}


{% macro _cdb_backups_kept_for_loss(relation) %}
    {% set kept = [] %}
    {% for backup in _cdb_backups_of(relation) if _cdb_is_kept_for_loss(backup) %}
        {% do kept.append(backup) %}
    {% endfor %}
    {{ return(kept) }}
{% endmacro %}


{% macro _cdb_release_backups(node) %}
    {% for backup in _cdb_all_backups_of(node) if _cdb_is_kept_for_loss(backup) %}
        {% do _cdb_keep_for_loss(backup, false) %}
    {% endfor %}
{% endmacro %}
