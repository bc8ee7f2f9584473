{#- The alarm. Its lines hold names and counts only, so a pipeline may show them anywhere. -#}
{% macro snapshot_status() %}
    {% set nodes = _cdb_snapshot_nodes() %}
    {% if not nodes %}
        {% do log('snapshot_status: This project has no snapshot.', info=true) %}
        {{ return('') }}
    {% endif %}

    {% set run_log, pasts = _cdb_find_log(), {} %}
    {% set report = {'problems': [], 'warnings': []} %}
    {% if not _cdb_keeps_log() %}
        {% do log('snapshot_status: The var log_snapshot_runs is false, so no run is watched.', info=true) %}
    {% elif run_log.table %}
        {% for row in run_query(_cdb_status_sql(_cdb_readable_log(run_log), nodes, 35)) %}
            {% do pasts.update({row.snapshot: row.dict()}) %}
        {% endfor %}
        {% do _cdb_say_cost(pasts.values()) %}
    {% else %}
        {% for node in nodes if _cdb_is_guarded(node) and not report.problems %}
            {% set message %}
                snapshot_status: There is no run log at {{ run_log.relation }}.
                No snapshot has run yet, or the log could not be written, or its dataset was dropped.
            {% endset %}
            {% do report.problems.append(_cdb_message(message)) %}
        {% endfor %}
    {% endif %}

    {% for node in nodes %}
        {% set past = pasts.get(node.name, {}) %}
        {% if _cdb_is_watched(node, past) %}
            {% do _cdb_say_last_run(node, past) %}
            {% do _cdb_say_gaps(node, past) %}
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


{% macro _cdb_is_watched(node, past) %}
    {{ return(_cdb_is_guarded(node) or (past.status and not (node.config.get('meta') or {}).get('stock_snapshot'))) }}
{% endmacro %}


{% macro _cdb_say_cost(pasts) %}
    {% set billed = pasts | map(attribute='month_bytes') | select | sum | int %}
    {% set amount = billed | filesizeformat(true) %}
    {% do log('snapshot_status: The runs of the last 30 days were billed ' ~ amount ~ '.', info=true) %}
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
        {% if past.get('month_bytes') %}
            {{ past.month_bytes | int | filesizeformat(true) }} billed in 30 days.
        {% endif %}
        {% if past.has_gone_quiet %}
            Its source has not changed for {{ past.quiet_minutes | int // 60 }} hours.
            Before that, the longest pause was {{ past.longest_pause | int // 60 }} hours.
        {% endif %}
    {% endset %}
    {% do log(_cdb_message(message), info=true) %}
{% endmacro %}


{#- A gap that has not ended is reported as overdue. -#}
{% macro _cdb_say_gaps(node, past) %}
    {% for gap in fromjson(past.get('gaps') or '[]') if gap.ended_at %}
        {% set message %}
            snapshot_status: {{ node.name }} has a gap. No run stored all its rows for {{ gap.hours }} hours,
            from {{ gap.began_at }} to {{ gap.ended_at }}.
        {% endset %}
        {% do log(_cdb_message(message), info=true) %}
    {% endfor %}
{% endmacro %}


{#- The name of the worst thing that is wrong with a snapshot, or none. -#}
{% macro _cdb_problem_of(node, past) %}
    {% set relation, max_age = _cdb_relation_of(node), _cdb_max_age(node) %}
    {% set table = _cdb_table(relation) %}
    {#- A snapshot that was added today has neither a run nor a table, and is not late. #}
    {% set is_due = max_age.hours and past and (past.status or table) %}
    {% if _cdb_loss_of(node, table).is_open %}
        {{ return('loss') }}
    {% elif past.outcome == 'failed' and past.findings != 'lost history' %}
        {{ return('failed') }}
    {% elif is_due and past.stale_minutes > max_age.hours * 60 %}
        {{ return('overdue') }}
    {% elif table and _cdb_is_backup_overdue(relation, past) %}
        {{ return('backup') }}
    {% elif not max_age.is_valid %}
        {{ return('max_age') }}
    {% endif %}
    {{ return(none) }}
{% endmacro %}


{% macro _cdb_judge_snapshot(node, past, report) %}
    {% set kind = _cdb_problem_of(node, past) %}
    {% set problem %}
        {% if kind == 'loss' %}
            {{ _cdb_described_loss(node, _cdb_loss_of(node, _cdb_table(_cdb_relation_of(node)))) }}
        {% elif kind == 'failed' %}
            failed in its last run: {{ past.findings }}.
        {% elif kind == 'overdue' %}
            is overdue. No run has stored its rows for {{ past.stale_minutes | int // 60 }} hours,
            and its max_age_hours is {{ _cdb_max_age(node).hours }}.
        {% elif kind == 'backup' %}
            is overdue for a backup. Make one now, which also shows why its runs could not:
            {{ _cdb_repair_command('snapshot_backup', node.name) }}
        {% elif kind == 'max_age' %}
            has a max_age_hours of {{ node.config.meta.max_age_hours | pprint }}. Use a number above 0, or none.
        {% endif %}
    {% endset %}
    {% set opening = 'snapshot_status: ' ~ node.name ~ ' ' %}
    {% if kind %}
        {% do report.problems.append(opening ~ _cdb_message(problem)) %}
    {% elif past.outcome == 'warned' %}
        {% do report.warnings.append(opening ~ 'warned in its last run: ' ~ past.findings ~ '.') %}
    {% endif %}
{% endmacro %}


{#- Runs make the backups, so one is overdue if the last run should have made it. -#}
{% macro _cdb_is_backup_overdue(relation, past) %}
    {% set days, day = _cdb_backup_days(), modules.datetime.timedelta(days=1) %}
    {% if not days or not past.get('could_back_up_at') %}
        {{ return(false) }}
    {% endif %}
    {% set newest = _cdb_default_backup(_cdb_backups_of(relation)) %}
    {% if not newest %}
        {{ return(_cdb_time_now() - past.could_back_up_at < (_cdb_backup_keep_days() - days) * day) }}
    {% endif %}
    {{ return(past.could_back_up_at - _cdb_table(newest).created_at >= (days + 1) * day) }}
{% endmacro %}


{#- A row for each of these snapshots, even if the log has none. `gaps` is JSON, and covers the last `gap_days`. -#}
{% macro _cdb_status_sql(run_log, nodes, gap_days) %}
    {%- set names = [] %}
    {%- for node in nodes %}
        {%- do names.append(_cdb_string_literal(node.name)) %}
    {%- endfor %}
    {%- set zone = _cdb_string_literal(var('local_time_zone', 'UTC')) %}
with runs as (
    select *, row_number() over (partition by snapshot order by run_at desc, dbt_started_at desc) as recency
    from {{ run_log }} as run_log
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
        max(if(action = 'snapshot' and (status in ('ok', 'warned') or findings = 'lost history'), run_at, null))
            as stored_at,
        -- A run from before the column `relation` made no backups.
        max(if(action = 'snapshot' and stored_rows is not null and relation is not null, run_at, null))
            as could_back_up_at,
        sum(if(run_at > timestamp_sub(current_timestamp(), interval 30 day), bytes_billed, null)) as month_bytes
    from {{ run_log }} as run_log
    group by snapshot
),

-- From each run that stored rows to the next one. The later run's setting says how long that may take.
waits as (
    select
        snapshot,
        run_at,
        lead(run_at) over by_time as next_at,
        lead(max_age_hours) over by_time as next_max_age,
        max_age_hours
    from runs
    where (status in ('ok', 'warned') or findings = 'lost history') and run_at <= current_timestamp()
    window by_time as (partition by snapshot order by run_at)
),

measured_waits as (
    select
        snapshot,
        run_at,
        next_at,
        timestamp_diff(coalesce(next_at, current_timestamp()), run_at, minute) as minutes,
        if(next_at is null, max_age_hours, next_max_age) as max_age_hours
    from waits
    where next_at is null or next_at > timestamp_sub(current_timestamp(), interval {{ gap_days }} day)
),

long_waits as (
    select
        snapshot,
        to_json_string(array_agg(struct(
            format_timestamp('%F %H:%M', run_at, {{ zone }}) as began_at,
            format_timestamp('%F %H:%M', next_at, {{ zone }}) as ended_at,
            div(minutes, 60) as hours,
            max_age_hours
        ) order by run_at)) as gaps
    from measured_waits
    where minutes > max_age_hours * 60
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
    snapshot, status, new_rows, changed_rows, deleted_rows, restored_rows, outcome, outcomes.findings,
    could_back_up_at, month_bytes, gaps,
    format_timestamp('%F %H:%M', run_at, {{ zone }}) || ' ' || {{ zone }} as local_run_at,
    timestamp_diff(current_timestamp(), run_at, minute) as run_minutes,
    timestamp_diff(current_timestamp(), coalesce(stored_at, first_at, log_start, current_timestamp()), minute)
        as stale_minutes,
    longest_pause,
    timestamp_diff(stored_at, changed_at, minute) as quiet_minutes,
    timestamp_diff(stored_at, changed_at, minute) > greatest(2 * longest_pause, 48 * 60) as has_gone_quiet
from (select snapshot from unnest([{{ names | join(', ') }}]) as snapshot) as snapshots
left join (select * from runs where recency = 1) as last_runs using (snapshot)
left join outcomes using (snapshot)
left join totals using (snapshot)
left join long_waits using (snapshot)
left join habits using (snapshot)
cross join (select min(run_at) as log_start from {{ run_log }} as run_log) as whole_log
{% endmacro %}
