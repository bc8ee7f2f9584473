{#- dbt-history report. It reads the run log and the tables' metadata, and no row of a snapshot. -#}
{% macro _cdb_view_report(days) %}
    {% set nodes, zone = _cdb_snapshot_nodes(), _cdb_time_zone('dbt-history', none) %}
    {% set run_log = _cdb_find_log() if nodes and _cdb_keeps_log() else {} %}
    {% set pasts, logged, snapshots = {}, [], [] %}
    {% if run_log.table %}
        {% for row in run_query(_cdb_status_sql(_cdb_readable_log(run_log), nodes, days + 1)) %}
            {% do pasts.update({row.snapshot: row.dict()}) %}
        {% endfor %}
        {% set logged = _cdb_json_rows(_cdb_logged_lately_sql(_cdb_readable_log(run_log), days + 1)) %}
    {% endif %}

    {% for node in nodes %}
        {% set past, backups = pasts.get(node.name, {}), [] %}
        {% for backup in _cdb_backups_of(_cdb_relation_of(node)) %}
            {% set made_at = _cdb_backup_time(backup).astimezone(modules.pytz.timezone(zone)) %}
            {% do backups.append({'name': backup.identifier, 'made_at': made_at.strftime('%Y-%m-%d %H:%M')}) %}
        {% endfor %}
        {% do snapshots.append({
            'name': node.name,
            'problem': _cdb_problem_of(node, past) if _cdb_is_watched(node, past) else 'unwatched',
            'has_warned': past.get('outcome') == 'warned',
            'findings': past.get('findings'),
            'gaps': fromjson(past.get('gaps') or '[]'),
            'backups': backups,
        }) %}
    {% endfor %}
    {% do _cdb_answer({
        'project': project_name,
        'target': target.name,
        'zone': zone,
        'now': _cdb_json_rows('select ' ~ _cdb_local_text('current_timestamp()') ~ ' as now')[0].now,
        'has_log': true if run_log.table else false,
        'snapshots': snapshots,
        'log': logged,
    }) %}
{% endmacro %}


{% macro _cdb_logged_lately_sql(run_log, days) %}
select
    snapshot, action, status, findings, run_by, new_rows, changed_rows, deleted_rows, restored_rows, bytes_billed,
    {{ _cdb_local_text('run_at') }} as run_at,
    row_number() over (order by run_at, dbt_started_at) as place
from {{ run_log }} as run_log
where run_at between timestamp_sub(current_timestamp(), interval {{ days }} day) and current_timestamp()
{% endmacro %}
