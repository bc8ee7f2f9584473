{#-
    History is lost if its table has fewer rows than the log last counted. Our own operations count again when they
    end. The loss is then open until the log has a restore, or accept_lost_history.
-#}

{#- The tables of these targets are dropped and rebuilt at will. -#}
{% macro _cdb_is_throwaway_target() %}
    {{ return(target.name in ('dev', 'ci')) }}
{% endmacro %}


{#-
    `table` is the snapshot's table before this command changed it. The first answer holds for the whole command.

    is_open   whether history is lost
    missing   how many rows have gone since it was last counted
    is_new    whether the log does not know of the loss yet
    losses    each open loss, oldest first: the `relation` that it came from, and when it was found
-#}
{% macro _cdb_loss_of(node, table) %}
    {% set notes = _cdb_notes(node.unique_id) %}
    {% if 'loss' in notes %}
        {{ return(notes.loss) }}
    {% elif _cdb_is_throwaway_target() %}
        {{ return({'is_open': false, 'missing': 0, 'is_new': false, 'losses': []}) }}
    {% endif %}

    {% set past, relation = _cdb_past_of(node), _cdb_relation_of(node) %}
    {% set losses = [] %}
    {% for row in past.open if row.action == 'loss' %}
        {% do losses.append({'relation': _cdb_logged_relation(row.relation), 'found_at': row.dbt_started_at}) %}
    {% endfor %}

    {% set missing = 0 %}
    {% if not (node.config.get('hours_to_expiration') or (table and node.config.get('partition_expiration_days'))) %}
        {% set missing = [_cdb_last_count(past, relation, table) - (table.row_count if table else 0), 0] | max %}
    {% endif %}
    {% if missing %}
        {% do losses.append({'relation': past.relation or relation, 'found_at': run_started_at}) %}
    {% endif %}
    {#- If the log was lost while a loss was open, the backup that is kept for that loss still tells of it. #}
    {% set is_forgotten = not past.last and _cdb_backups_kept_for_loss(relation) | length > 0 %}

    {% do notes.update(loss={
        'is_open': losses | length > 0 or is_forgotten,
        'missing': missing,
        'is_new': missing > 0 or is_forgotten,
        'losses': losses,
    }) %}
    {{ return(notes.loss) }}
{% endmacro %}


{#- How many rows the table had, by the log or else by its newest backup. -#}
{% macro _cdb_last_count(past, relation, table) %}
    {% if past.last %}
        {{ return(past.last.stored_rows | int) }}
    {% endif %}
    {% set newest = _cdb_default_backup(_cdb_backups_of(relation)) %}
    {#- A repair that was never logged, as those beside the table were not, may have removed rows since its backup. #}
    {% if newest and (not table or (_cdb_keeps_log() and newest.schema != relation.schema)) %}
        {{ return(_cdb_table(newest).row_count) }}
    {% endif %}
    {{ return(0) }}
{% endmacro %}


{#- Call it before a write to the table or a backup of it, either of which could hide the loss. Returns the loss. -#}
{% macro _cdb_record_loss(node, table) %}
    {% set loss, notes = _cdb_loss_of(node, table), _cdb_notes(node.unique_id) %}
    {% if loss.is_new and not notes.get('is_loss_recorded') %}
        {% set relation = loss.losses | map(attribute='relation') | list | last or _cdb_relation_of(node) %}
        {% do _cdb_log_loss(node, table, 'loss', 'failed', relation, loss.missing) %}
    {% endif %}
    {% do notes.update(is_loss_recorded=true) %}
    {% for backup in _cdb_backups_before(loss) if not _cdb_is_kept_for_loss(backup) %}
        {% do _cdb_keep_for_loss(backup, true) %}
    {% endfor %}
    {{ return(loss) }}
{% endmacro %}


{% macro _cdb_accept_loss(node, table) %}
    {% set loss = _cdb_loss_of(node, table) %}
    {% do _cdb_log_loss(node, table, 'accept_lost_history', 'ok', _cdb_relation_of(node), loss.missing) %}
    {% do _cdb_notes(node.unique_id).update(is_loss_recorded=true) %}
    {% do _cdb_release_backups(node) %}
{% endmacro %}


{% macro _cdb_log_loss(node, table, action, status, relation, missing) %}
    {% do _cdb_write_log([{
        'snapshot': node.name,
        'action': action,
        'status': status,
        'findings': 'lost history',
        'relation': _cdb_logged_name(relation),
        'deleted_rows': missing,
        'stored_rows': table.row_count if table else 0,
    }]) %}
{% endmacro %}


{#- For each open loss, the newest backup from before it, if there is one. -#}
{% macro _cdb_backups_before(loss) %}
    {% set backups = [] %}
    {% for one in loss.losses %}
        {% do backups.append(_cdb_default_backup(_cdb_backups_of(one.relation), before=one.found_at)) %}
    {% endfor %}
    {{ return(backups | select | unique | list) }}
{% endmacro %}


{#- Tables that still hold the lost history, because the snapshot's alias or schema changed. -#}
{% macro _cdb_tables_left_behind(node, loss) %}
    {% set tables = [] %}
    {% for one in loss.losses if one.relation != _cdb_relation_of(node) and _cdb_table(one.relation) %}
        {% do tables.append(one.relation) %}
    {% endfor %}
    {{ return(tables | unique | list) }}
{% endmacro %}


{#- The words that follow the snapshot's name, in a run's error and in the status. -#}
{% macro _cdb_described_loss(node, loss) %}
    {% set left_behind = _cdb_tables_left_behind(node, loss) %}
    has lost history.
    {% if left_behind %}
        Its alias or schema changed, and its history is still in {{ left_behind | join(' and ') }}.
    {% elif loss.missing %}
        Its table has {{ loss.missing }} fewer versions than it had, and no repair or erasure removed them.
    {% else %}
        An earlier run found that, and it has not been mended.
    {% endif %}
    {% if left_behind or _cdb_backups_before(loss) or _cdb_backups_kept_for_loss(_cdb_relation_of(node)) %}
        Fix: Join the old history to the nights since: {{ _cdb_repair_command('snapshot_restore', node.name) }}
    {% else %}
        Fix: There is no backup from before the loss. BigQuery keeps lost rows for only 2 to 7 days,
        so follow "History was lost" in docs/troubleshooting.md now.
    {% endif %}
    > To carry on without it, run once with --vars "{accept_lost_history: [{{ node.name }}]}".
{% endmacro %}


{#- The log's row for the first run that stored rows after each open loss, oldest first. -#}
{% macro _cdb_resuming_runs(node) %}
    {% set runs = [] %}
    {% for row in _cdb_past_of(node).open if row.action in ('loss', 'snapshot') %}
        {% if row.action == 'snapshot' and loop.previtem.action == 'loss' %}
            {% do runs.append(row) %}
        {% endif %}
    {% endfor %}
    {{ return(runs) }}
{% endmacro %}
