{% macro snapshot_undo_deletes(snapshot, since, until=none, apply=false) %}
    {% set repair = _cdb_start_repair('snapshot_undo_deletes', snapshot, apply) %}
    {% set start, end = _cdb_time_argument(repair, 'since', since), none %}
    {% if until is not none %}
        {% set end = _cdb_time_argument(repair, 'until', until) %}
    {% endif %}
    {% if end and end <= start %}
        {% call _cdb_refuse_repair(repair) %}
            until, {{ end }}, is not after since, {{ start }}. The time until is itself left out.
        {% endcall %}
    {% endif %}
    {% do _cdb_require_snapshot_columns(repair) %}
    {% do _cdb_require_sound(repair, snapshot, repair, _cdb_repair_command('snapshot_repair', snapshot)) %}
    {% call _cdb_say(repair) %}
        Looking for deletes recorded from {{ start }}{% if end %} until {{ end }}{% endif %}.
    {% endcall %}
    {% set outcome = _cdb_rows_with_deletes_undone(repair, start, end) %}
    {% set counts = _cdb_report_outcome(repair, outcome) %}
    {% if counts.key_count and repair.is_applied %}
        {% do _cdb_write_outcome(repair, outcome) %}
    {% endif %}
    {% do _cdb_finish_repair(repair, counts.key_count, counts) %}
{% endmacro %}


{#- YAML may have read it as a date or a time already. -#}
{% macro _cdb_time_argument(repair, name, value) %}
    {% set pattern %}(?ix)
        (?P<date>[0-9/-]+)
        ([T\ ]+ (?P<hour>[01]?[0-9]|2[0-3]) : (?P<minute>[0-5][0-9])
            (: (?P<second>[0-5][0-9]) ([.] (?P<fraction>[0-9]{1,6}))? )? )?
        \ * (?P<zone> Z | UTC | JST | (?P<sign>[-+]) (?P<hours>0[0-9]|1[0-4]) :? (?P<minutes>[0-5][0-9])? )?
    {% endset %}
    {% set found = modules.re.fullmatch(pattern, value | string | trim) %}
    {% set date = found and _cdb_parse_date(found['date']) %}
    {% if not date %}
        {% call _cdb_refuse_repair(repair) %}
            {{ name }} is {{ _cdb_shown(value) }}, which is not a time. Write it as '2025-04-01 09:00:00+09:00'.
        {% endcall %}
    {% endif %}
    {#- The table shows a delete in UTC, and the views show it in local time. A wrong guess undoes other deletes. #}
    {% set local_zone = var('local_time_zone', 'UTC') %}
    {% if not found['zone'] and local_zone != 'UTC' %}
        {% call _cdb_refuse_repair(repair) %}
            {{ name }} is '{{ value }}', which could be in UTC or in {{ local_zone }}.
            Add the zone, as in '{{ value }} UTC', or an offset such as +09:00.
        {% endcall %}
    {% endif %}

    {% set part = found.groupdict('0') %}
    {% set minutes_ahead = part.hours | int * 60 + part.minutes | int %}
    {% if part.zone | upper == 'JST' %}
        {% set minutes_ahead = 9 * 60 %}
    {% elif part.sign == '-' %}
        {% set minutes_ahead = -minutes_ahead %}
    {% endif %}
    {% set midnight = modules.datetime.datetime(date.year, date.month, date.day, tzinfo=modules.pytz.utc) %}
    {{ return(midnight + modules.datetime.timedelta(
        hours=part.hour | int,
        minutes=part.minute | int - minutes_ahead,
        seconds=part.second | int,
        microseconds=part.fraction.ljust(6, '0') | int
    )) }}
{% endmacro %}


{% macro _cdb_is_between(time, start, end) -%}
    {{ time }} >= timestamp '{{ start }}'{% if end %} and {{ time }} < timestamp '{{ end }}'{% endif %}
{%- endmacro %}


{% macro _cdb_rows_with_deletes_undone(repair, start, end) -%}
    {%- set fields = _cdb_tracked_fields(repair, repair.by_name) -%}
with dbt_stored as (
    {{ _cdb_stored_rows(repair) }}
),

dbt_versions as (
    select
        *,
        {{ _cdb_row_content('dbt_row', fields, repair.settings.ignored) }} as content,
        row_number() over dbt_by_key as position,
        lead(dbt_from) over dbt_by_key as next_from,
        coalesce(
            {{ _cdb_is_between('dbt_to', start, end) }} and dbt_to is distinct from lead(dbt_from) over dbt_by_key,
            false
        ) as is_undone
    from dbt_stored
    where not dbt_is_marker
    window dbt_by_key as (partition by dbt_key order by dbt_from, dbt_to is null, dbt_to)
),

-- A version that came back unchanged is absorbed by the one before it.
dbt_touched as (
    select
        *,
        coalesce(lag(is_undone) over dbt_by_key and content = lag(content) over dbt_by_key, false) as is_absorbed,
        countif(is_undone) over dbt_by_key > if(is_undone, 1, 0) as follows_an_undo,
        if(is_undone, next_from, dbt_to) as own_end
    from dbt_versions
    qualify logical_or(is_undone) over (partition by dbt_key)
    window dbt_by_key as (partition by dbt_key order by position)
),

dbt_joined as (
    select *, last_value(own_end) over (
        partition by dbt_key, chain order by position rows between unbounded preceding and unbounded following
    ) as joined_end
    from (
        select *, countif(not is_absorbed) over (partition by dbt_key order by position) as chain from dbt_touched
    ) as dbt_chained
),

-- The false delete made later changes start at the time of their run. Where it can, each gets its own date back.
dbt_delayed as (
    select *, coalesce(
        follows_an_undo and dbt_dated_at < dbt_from and lag(joined_end) over dbt_by_key = dbt_from, false
    ) as was_delayed
    from dbt_joined
    where not is_absorbed
    window dbt_by_key as (partition by dbt_key order by position)
),

dbt_redated as (
    select *, was_delayed and logical_and(fits) over (partition by dbt_key order by position) as is_redated
    from (
        select *, not was_delayed or dbt_dated_at > lag(if(was_delayed, dbt_dated_at, dbt_from)) over dbt_by_key as fits
        from dbt_delayed
        window dbt_by_key as (partition by dbt_key order by position)
    ) as dbt_fitted
),

dbt_ended as (
    select
        *,
        if(is_redated, dbt_stock_hash, dbt_hash) as new_hash,
        coalesce(lead(if(is_redated, dbt_dated_at, null)) over dbt_by_key, joined_end) as new_end
    from dbt_redated
    window dbt_by_key as (partition by dbt_key order by position)
)

select
    dbt_key, dbt_label, dbt_row, dbt_dated_at, dbt_is_marker,
    new_hash as dbt_hash,
    if(is_redated, dbt_dated_at, dbt_from) as dbt_from,
    new_end as dbt_to,
    if(is_redated or new_end is distinct from dbt_to, 'changed', 'kept') as dbt_fate
from dbt_ended
union all
select dbt_key, dbt_label, dbt_row, dbt_dated_at, dbt_is_marker, dbt_hash, dbt_from, dbt_to, 'removed'
from dbt_touched where is_absorbed
    {%- if repair.settings.is_version %}
union all
-- A delete's marker takes its hash from the version that it ends.
select
    dbt_key, dbt_label, dbt_row, dbt_dated_at, dbt_is_marker, coalesce(marker_hash, dbt_hash), dbt_from, dbt_to,
    case
        when {{ _cdb_is_between('dbt_from', start, end) }} then 'removed'
        when marker_hash != dbt_hash then 'changed'
        else 'kept'
    end
from dbt_stored
inner join (select distinct dbt_key from dbt_touched) as dbt_keys using (dbt_key)
left join (
    select dbt_key as ended_key, new_end, {{ snapshot_hash_arguments(['new_hash', 'new_end']) }} as marker_hash
    from dbt_ended where (is_redated or is_undone) and dbt_from < new_end
) as dbt_markers on ended_key = dbt_key and new_end = dbt_from
where dbt_is_marker
    {%- endif %}
{%- endmacro %}
