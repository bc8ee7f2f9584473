{#- The alarm. Its lines hold names and counts only, so a pipeline may show them anywhere. -#}
{% macro snapshot_status() %}
    {% set nodes = _cdb_snapshot_nodes() %}
    {% if not nodes %}
        {% do log('snapshot_status: This project has no snapshot.', info=true) %}
        {{ return('') }}
    {% endif %}

    {% set run_log, pasts = _cdb_find_log(), {} %}
    {% if not _cdb_keeps_log() %}
        {% do log('snapshot_status: The var log_snapshot_runs is false, so no run is watched.', info=true) %}
    {% elif run_log.is_usable or run_log.is_denied %}
        {#- If it is denied, this gives BigQuery's error. #}
        {% for row in run_query(_cdb_status_sql(run_log.relation, nodes)) %}
            {% do pasts.update({row.snapshot: row.dict()}) %}
        {% endfor %}
    {% else %}
        {% do log('snapshot_status: There is no run log yet. A run will make ' ~ run_log.relation ~ '.', info=true) %}
    {% endif %}

    {% set report = {'problems': [], 'warnings': []} %}
    {% for node in nodes %}
        {% set past = pasts.get(node.name, {}) %}
        {% if _cdb_is_guarded(node) or (past.status and not (node.config.get('meta') or {}).get('stock_snapshot')) %}
            {% do _cdb_say_last_run(node, past) %}
            {% do _cdb_judge_snapshot(node, past, report) %}
        {% else %}
            {% do log('snapshot_status: ' ~ node.name ~ ' has no guard, so it is not watched.', info=true) %}
        {% endif %}
    {% endfor %}

    {% if report.problems %}
        {% for line in report.problems + report.warnings %}
            {% do log(line, info=true) %}
        {% endfor %}
        {% set message %}
            snapshot_status: Problems found: {{ report.problems | length }}.
            See "The alarm went off" in docs/troubleshooting.md.
        {% endset %}
        {% do exceptions.raise_compiler_error(_cdb_message(message)) %}
    {% endif %}
    {% for line in report.warnings %}
        {% do exceptions.warn(line) %}
    {% endfor %}
{% endmacro %}


{% macro _cdb_say_last_run(node, past) %}
    {% set message %}
        snapshot_status: {{ node.name }}:
        {% if not past.status %}
            no run is on record.
        {% else %}
            {{ past.status }} at {{ past.local_run_at }}, {{ past.run_minutes | int // 60 }} hours ago.
        {% endif %}
        {% if past.get('new_rows') is not none %}
            {{ past.new_rows }} new, {{ past.changed_rows }} changed, {{ past.deleted_rows }} deleted,
            {{ past.restored_rows }} restored.
        {% endif %}
        {% if past.has_gone_quiet %}
            Its source has not changed for {{ past.quiet_minutes | int // 60 }} hours.
            Before that, the longest pause was {{ past.longest_pause | int // 60 }} hours.
        {% endif %}
        {% if past.has_restarted %}
            Its table was lost lately, and its history started again. snapshot_restore has not been run since.
        {% endif %}
    {% endset %}
    {% do log(_cdb_message(message), info=true) %}
{% endmacro %}


{% macro _cdb_judge_snapshot(node, past, report) %}
    {% set relation, max_age = _cdb_relation_of(node), _cdb_max_age(node) %}
    {% set table = _cdb_table(relation) %}
    {#- A snapshot that was added today has neither a run nor a table, and is not late. #}
    {% set is_due = max_age.hours and past and (past.status or table) %}
    {% set problem %}
        {% if not table and (past.had_rows or _cdb_backups_of(relation).tables) %}
            has lost its table. Get it back with: {{ _cdb_repair_command('snapshot_restore', node.name) }}
        {% elif past.outcome == 'failed' %}
            failed in its last run: {{ past.findings }}.
        {% elif is_due and past.stale_minutes > max_age.hours * 60 %}
            is overdue. No run has stored its rows for {{ past.stale_minutes | int // 60 }} hours,
            and its max_age_hours is {{ max_age.hours }}.
        {% elif not max_age.is_valid %}
            has a max_age_hours of {{ node.config.meta.max_age_hours | pprint }}. Use a number above 0, or none.
        {% endif %}
    {% endset %}
    {% set opening = 'snapshot_status: ' ~ node.name ~ ' ' %}
    {% if problem | trim %}
        {% do report.problems.append(opening ~ _cdb_message(problem)) %}
    {% elif past.outcome == 'warned' %}
        {% do report.warnings.append(opening ~ 'warned in its last run: ' ~ past.findings ~ '.') %}
    {% endif %}
{% endmacro %}


{#- A row for each of these snapshots, even if the log has none. -#}
{% macro _cdb_status_sql(run_log, nodes) %}
    {%- set names = [] %}
    {%- for node in nodes %}
        {%- do names.append(_cdb_string_literal(node.name)) %}
    {%- endfor %}
    {%- set zone = _cdb_string_literal(var('local_time_zone', 'UTC')) %}
with runs as (
    select *, row_number() over (partition by snapshot order by run_at desc, dbt_started_at desc) as recency
    from {{ run_log }}
    where action = 'snapshot'
),

-- A skipped run does not put right a failed one.
outcomes as (
    select snapshot, status as outcome, findings
    from runs
    where status != 'skipped'
    qualify recency = min(recency) over (partition by snapshot)
),

totals as (
    select
        snapshot,
        min(run_at) as first_at,
        max(if(action = 'snapshot' and status in ('ok', 'warned'), run_at, null)) as stored_at,
        max(if(strpos(findings, 'lost table') > 0, run_at, null)) as restarted_at,
        max(if(action in ('snapshot_restore', 'snapshot_backfill'), run_at, null)) as restored_at,
        max(stored_rows) > 0 as had_rows
    from {{ run_log }}
    group by snapshot
),

changes as (
    select
        snapshot,
        run_at,
        timestamp_diff(run_at, lag(run_at) over (partition by snapshot order by run_at), minute) as pause
    from runs
    where new_rows + changed_rows + deleted_rows + restored_rows > 0
    qualify row_number() over (partition by snapshot order by run_at desc) <= 30
),

habits as (
    select snapshot, max(run_at) as changed_at, max(pause) as longest_pause
    from changes
    group by snapshot
    having count(pause) >= 3
)

select
    snapshot, status, new_rows, changed_rows, deleted_rows, restored_rows, outcome, outcomes.findings, had_rows,
    format_timestamp('%F %H:%M', run_at, {{ zone }}) || ' ' || {{ zone }} as local_run_at,
    timestamp_diff(current_timestamp(), run_at, minute) as run_minutes,
    timestamp_diff(current_timestamp(), coalesce(stored_at, first_at, log_start, current_timestamp()), minute)
        as stale_minutes,
    longest_pause,
    timestamp_diff(stored_at, changed_at, minute) as quiet_minutes,
    timestamp_diff(stored_at, changed_at, minute) > greatest(2 * longest_pause, 48 * 60) as has_gone_quiet,
    restarted_at > timestamp_sub(current_timestamp(), interval 35 day)
        and coalesce(restored_at < restarted_at, true) as has_restarted
from (select snapshot from unnest([{{ names | join(', ') }}]) as snapshot) as snapshots
left join (select * from runs where recency = 1) as last_runs using (snapshot)
left join outcomes using (snapshot)
left join totals using (snapshot)
left join habits using (snapshot)
cross join (select min(run_at) as log_start from {{ run_log }}) as whole_log
{% endmacro %}
