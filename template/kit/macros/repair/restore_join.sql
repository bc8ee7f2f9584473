{#-
    Joins the history from before a loss to the nights since. The first run after the loss took each row of the source
    for a new one. This decides what that run would have stored if it had seen the old history.
-#}

{#- Newest first, so that each is joined to all that came after it. Joining one again changes nothing. -#}
{% macro _cdb_join_sources(repair, sources, next_source=none) %}
    {% set later = namespace(made_at=next_source.made_at if next_source else run_started_at) %}
    {% for source in sources | reverse %}
        {% set runs = _cdb_resuming_runs(repair.node) | selectattr('dbt_started_at', 'ge', source.made_at) %}
        {% set resumed = runs | selectattr('dbt_started_at', 'le', later.made_at) | list | last or none %}
        {% set compared = _cdb_joined_fields(repair) %}
        {% set rows = _cdb_make_room(repair, source) %}
        {% set widened = dict(repair, **_cdb_stored_table(repair.relation, repair.node.config)) %}
        {% do _cdb_back_up_once(widened, '_before_restore') %}
        {% do _cdb_write_outcome(widened, _cdb_joined_rows(widened, rows, compared, resumed)) %}
        {% set later.made_at = source.made_at %}
    {% endfor %}
{% endmacro %}


{#- The fields in which a change starts a version. -#}
{% macro _cdb_joined_fields(repair) %}
    {% set by_path, settings = _cdb_fields_by_path(_cdb_table(repair.relation).fields), repair.node.config %}
    {% set fields = by_path.values() | rejectattr('parent') | list %}
    {% if settings.strategy == 'check' and settings.check_cols != 'all' %}
        {% set fields = [] %}
        {% for entry in settings.check_cols %}
            {% do fields.extend(_cdb_check_cols_entry(entry, by_path) or []) %}
        {% endfor %}
    {% endif %}
    {{ return(fields | rejectattr('path', 'in', repair.settings.meta_names + _cdb_recorded_columns()) | list) }}
{% endmacro %}


{#- SQL for whether the first run after the loss would have closed the rows that it did not find. -#}
{% macro _cdb_would_close(repair, resumed, missing, live) %}
    {% if not resumed or resumed.held_rows or not resumed.stored_rows or not repair.settings.closes_missing_rows %}
        {{ return('false') }}
    {% endif %}
    {% set share = _cdb_max_deleted_share(repair.node.config.get('meta') or {}) %}
    {{ return('(' ~ missing ~ ' <= 10 or ' ~ missing ~ ' <= ' ~ share ~ ' * ' ~ live ~ ')') }}
{% endmacro %}


{#- An outcome, as rewriting.sql takes it. `resumed` is the log's row for the first run after the loss, or none. -#}
{% macro _cdb_joined_rows(repair, old_rows, compared, resumed) -%}
    {%- set settings = repair.settings %}
    {%- set resumed_at = "timestamp '" ~ resumed.run_at ~ "'" if resumed else 'cast(null as timestamp)' %}
    {%- set content = _cdb_row_content('dbt_row', compared, settings.ignored) %}
    {%- set is_time_ignored = _cdb_column_path(repair.node.config.get('updated_at') or '') in settings.ignored %}
    {%- set follows_time = repair.node.config.strategy == 'timestamp' and not is_time_ignored %}
    {%- set columns = 'dbt_key, dbt_label, dbt_row, dbt_hash, dbt_dated_at, dbt_from, dbt_to, dbt_is_marker' -%}
with dbt_old as (
    select
        *,
        {{ content }} as content,
        row_number() over (partition by dbt_key order by dbt_to is not null, dbt_from desc, dbt_to desc) = 1 as is_last
    from ({{ _cdb_stored_rows(repair, old_rows) }}) as dbt_stored
),

-- The table's rows, without the closed ones that the backup has too.
dbt_since as (
    select
        dbt_now.*,
        row_number() over dbt_by_key as position,
        coalesce(dbt_now.dbt_from > {{ resumed_at }}, false) as is_after_resuming
    from (select *, {{ content }} as content from ({{ _cdb_stored_rows(repair) }}) as dbt_stored) as dbt_now
    left join dbt_old using (dbt_key, dbt_hash, dbt_from, dbt_to)
    where dbt_old.is_last is null
    window dbt_by_key as (partition by dbt_key order by dbt_now.dbt_from, dbt_now.dbt_to is null, dbt_now.dbt_to)
),

-- Each key's last old version, beside its first one since.
dbt_pairs as (
    select
        dbt_key,
        dbt_last.dbt_from as old_from,
        dbt_last.dbt_to as old_to,
        dbt_last.dbt_dated_at as old_dated_at,
        dbt_last.dbt_to is null and not dbt_last.dbt_is_marker as was_live,
        coalesce(dbt_first.is_after_resuming, true) as was_absent,
        coalesce(
            dbt_last.dbt_to is null
                and dbt_first.dbt_is_marker = dbt_last.dbt_is_marker
                and dbt_first.content = dbt_last.content
                and not ({{ follows_time }} and dbt_first.dbt_dated_at > dbt_last.dbt_dated_at),
            false
        ) as is_alike
    from (select * from dbt_old where is_last) as dbt_last
    left join (select * from dbt_since where position = 1) as dbt_first using (dbt_key)
),

dbt_seams as (
    select
        dbt_key, was_live, was_deleted, old_from, old_dated_at,
        is_alike and not was_deleted as runs_on,
        if(was_deleted, greatest({{ resumed_at }}, old_from), coalesce(old_to, old_from)) as boundary
    from (
        select *, was_live and was_absent and {{ _cdb_would_close(repair, resumed, 'missing', 'live') }} as was_deleted
        from (
            select *, countif(was_live and was_absent) over () as missing, countif(was_live) over () as live
            from dbt_pairs
        ) as dbt_counted
    ) as dbt_judged
),

dbt_started as (
    select
        *,
        case
            when position = 1 and runs_on then old_from
            -- While a loss is open, a key starts on the night that it comes. Its own date holds, if it fits.
            when position = 1 and is_after_resuming and dbt_dated_at <= {{ resumed_at }} and not dbt_is_marker
                and coalesce(dbt_dated_at > boundary and not (was_live and dbt_dated_at <= old_dated_at), true)
                then dbt_dated_at
            when boundary is null or dbt_from > boundary then dbt_from
            -- As in a run, a change that is dated inside stored history happens at the time of the run.
            when {{ resumed_at }} > boundary and coalesce(dbt_to > {{ resumed_at }}, true) then {{ resumed_at }}
            else timestamp_add(boundary, interval position microsecond)
        end as new_from
    from dbt_since
    left join dbt_seams using (dbt_key)
),

dbt_placed as (
    select
        *,
        if(dbt_to = lead(dbt_from) over dbt_by_key, lead(new_from) over dbt_by_key, greatest(dbt_to, new_from))
            as new_to
    from dbt_started
    window dbt_by_key as (partition by dbt_key order by position)
),

dbt_ended as (
    select dbt_old.*, dbt_seams.was_deleted, dbt_seams.runs_on, dbt_seams.boundary, new_from, new_to
    from dbt_old
    inner join dbt_seams using (dbt_key)
    left join (select dbt_key, new_from, new_to from dbt_placed where position = 1) as dbt_first using (dbt_key)
)

select {{ columns }}, 'added' as dbt_fate
from (
    select * replace (
        case
            when not is_last or dbt_to is not null then dbt_to
            when runs_on then new_to
            when was_deleted then boundary
            else new_from
        end as dbt_to
    )
    from dbt_ended
) as dbt_before
union all
select
    dbt_key, dbt_label, dbt_row,
    case
        when new_from = dbt_from then dbt_hash
        when new_from = dbt_dated_at then dbt_stock_hash
        else {{ snapshot_hash_arguments(['dbt_hash', 'new_from']) }}
    end,
    dbt_dated_at, new_from, new_to, dbt_is_marker, 'added'
from dbt_placed
where not (position = 1 and coalesce(runs_on, false))
    {%- if settings.is_version %}
union all
select
    dbt_key, dbt_label, dbt_row, {{ snapshot_hash_arguments(['dbt_hash', 'boundary']) }},
    boundary, boundary, new_from, true, 'added'
from dbt_ended
where is_last and was_deleted
    {%- endif %}
{%- endmacro %}
