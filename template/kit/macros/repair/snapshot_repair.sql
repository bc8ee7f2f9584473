{% macro snapshot_repair(snapshot, rename={}, retype={}, apply=false, relayout=false) %}
    {% set request = _cdb_new_request('snapshot_repair', apply) %}
    {% set node = _cdb_find_node(request, 'snapshot', snapshot, ['snapshot']) %}
    {% set is_relayout = _cdb_flag(request, 'relayout', relayout) %}
    {% set is_resumed = _cdb_finish_rebuild(_cdb_repair_of(request, node)) %}
    {% if is_resumed and not _cdb_table(_cdb_relation_of(node)) %}
        {{ return(_cdb_say_ending(request, true)) }}
    {% endif %}
    {% set before = _cdb_start_repair('snapshot_repair', snapshot, apply) %}
    {% set columns = _cdb_column_changes(before, rename, retype) %}
    {% set repair = dict(before, **_cdb_stored_table(before.relation, before.node.config, columns.types)) %}
    {% do _cdb_require_snapshot_columns(repair) %}

    {% set is_rebuilt = columns.touches_layout or (is_relayout and not _cdb_has_new_layout(before, columns)) %}
    {#- A query of an empty table has no bytes to hide, and an ALTER that fails there harms nothing. #}
    {% if is_rebuilt or (columns.changes and before.table.row_count) %}
        {% do _cdb_require_no_row_policy(before) %}
    {% endif %}
    {% if is_rebuilt %}
        {% do _cdb_plan_rebuild(repair, columns) %}
    {% endif %}
    {% if is_rebuilt and not columns.changes %}
        {% do _cdb_say_bytes_saved(before) %}
    {% endif %}

    {% set damage = run_query(_cdb_damage_sql(repair, columns.rows))[0] %}
    {% set counts, select = {'changed': columns.row_count}, none %}
    {% if damage.row_count %}
        {% set select = _cdb_snapshot_select(repair, 'see which versions are current') %}
        {% if damage.key_count and not select %}
            {% call _cdb_refuse_repair(repair) %}
                some open versions start at the same time, and only the source can say which is right.
                {{ _cdb_listed_keys(damage) }}
                Fix: Make the snapshot's select work again, or delete the wrong versions yourself.
            {% endcall %}
        {% endif %}
        {% set counts = _cdb_report_outcome(repair, _cdb_repaired_rows(repair, columns.rows, select), select.header) %}
    {% elif not columns.changes %}
        {% do _cdb_report_rows(repair, {}) %}
    {% endif %}

    {% if (is_rebuilt or columns.changes) and repair.is_applied %}
        {% do _cdb_write_columns(repair, columns, rename, is_rebuilt) %}
    {% endif %}
    {% if damage.row_count and repair.is_applied %}
        {% do _cdb_write_outcome(repair, _cdb_repaired_rows(repair, none, select), select.header) %}
    {% endif %}
    {% set findings = columns.changes | map(attribute='name') | list + (['relayout'] if is_rebuilt else []) %}
    {% do _cdb_finish_repair(repair, damage.row_count or findings or is_resumed, counts, findings | join(', ')) %}
{% endmacro %}


{#- How many rows belong to damaged keys, and the keys whose open versions start together but differ. -#}
{% macro _cdb_damage_sql(repair, rows) %}
with dbt_starts as (
    select
        any_value(dbt_label) as dbt_label,
        count(*) as row_count,
        count(distinct if(dbt_to is null and dbt_key != '', to_json_string(dbt_row), null)) > 1 as has_rivals
    from ({{ _cdb_damaged_rows(repair, rows) }}) as dbt_damaged
    group by dbt_key, dbt_from
)

select row_count, key_count, first_keys
from (select sum(row_count) as row_count from dbt_starts) as dbt_all
cross join (select {{ _cdb_first_keys_sql('dbt_label') }} from dbt_starts where has_rivals) as dbt_rivals
{% endmacro %}


{#- Every row of each key that snapshot_is_sound would fail, or that starts in the future. -#}
{% macro _cdb_damaged_rows(repair, rows) -%}
select dbt_stored.* from ({{ _cdb_stored_rows(repair, rows) }}) as dbt_stored
left join (
    select distinct if(fault = 'null key', '', key_identity) as faulty_key
    from ({{ _cdb_snapshot_faults(rows or repair.relation, repair.settings, repair.key) }}) as dbt_faults
) as dbt_faulty on faulty_key = dbt_key
qualify logical_or(
    faulty_key is not null or dbt_from > {{ _cdb_snapshot_latest_time() }} or dbt_hash is null
) over (partition by dbt_key)
{%- endmacro %}


{% macro _cdb_repaired_rows(repair, rows, select) -%}
    {%- set now, latest = snapshot_get_time() | trim, _cdb_snapshot_latest_time() %}
    {%- set fields, ignored = _cdb_tracked_fields(repair, select.column_names or []), repair.settings.ignored -%}
with dbt_damaged as (
    {{ _cdb_damaged_rows(repair, rows) }}
),

dbt_source as (
    {%- if select %}
    select distinct
        {{ repair.key.identity }} as source_key,
        {{ _cdb_row_content('dbt_select', fields, ignored) }} as source_content
    from {{ select.rows }} as dbt_select
    {%- else %}
    select '' as source_key, '' as source_content limit 0
    {%- endif %}
),

dbt_started as (
    select
        dbt_damaged.*,
        coalesce(dbt_from, dbt_dated_at) as old_start,
        dbt_to is null and not dbt_is_marker and source_key is not null as is_in_source
    from dbt_damaged
    left join dbt_source
        on source_key = dbt_key and source_content = {{ _cdb_row_content('dbt_row', fields, ignored) }}
),

-- Of versions that start together one is kept: the one that the source still has, else the one that lasts longest.
dbt_chosen as (
    select
        *,
        dbt_key != '' and old_start is not null and row_number() over (
            partition by dbt_key, old_start
            order by is_in_source desc, dbt_to is null desc, dbt_to desc, to_json_string(dbt_row), dbt_hash
        ) = 1 as is_kept
    from dbt_started
),

-- The open version that the source still has comes last, whatever its date.
dbt_ordered as (
    select
        *,
        row_number() over (partition by dbt_key, is_kept order by is_current, old_start) as position,
        lead(old_start) over (partition by dbt_key, is_kept order by is_current, old_start) as old_next_start
    from (
        select *, is_in_source and row_number() over (
            partition by dbt_key, is_kept order by is_in_source desc, old_start desc
        ) = 1 as is_current
        from dbt_chosen
    ) as dbt_marked
),

dbt_present as (
    select
        *,
        if(
            old_start > {{ latest }},
            timestamp_add({{ now }}, interval 2 * position microsecond),
            old_start
        ) as own_start,
        if(
            old_start > {{ latest }} and dbt_to is not null,
            timestamp_add({{ now }}, interval 2 * position + 1 microsecond),
            dbt_to
        ) as own_end
    from dbt_ordered
),

dbt_placed as (
    select *, case
        when not is_current or coalesce(own_start > max(own_start) over dbt_others, true) then own_start
        else timestamp_add(greatest(
            max(own_start) over dbt_others,
            coalesce(max(if(own_end <= {{ latest }}, own_end, null)) over dbt_others, own_start)
        ), interval 1 microsecond)
    end as new_start
    from dbt_present
    window dbt_others as (
        partition by dbt_key, is_kept order by position rows between unbounded preceding and 1 preceding
    )
),

dbt_ended as (
    select *, case
        when own_end is null or dbt_to = old_next_start then lead(new_start) over dbt_by_key
        when own_end < new_start then coalesce(lead(new_start) over dbt_by_key, new_start)
        else least(own_end, coalesce(lead(new_start) over dbt_by_key, own_end))
    end as new_end
    from dbt_placed
    window dbt_by_key as (partition by dbt_key, is_kept order by position)
)

select
    dbt_key, dbt_label, dbt_row, dbt_dated_at, dbt_is_marker,
    if(
        dbt_hash is null or new_start != old_start,
        {{ snapshot_hash_arguments(['dbt_stock_hash', 'new_start']) }},
        dbt_hash
    ) as dbt_hash,
    new_start as dbt_from,
    new_end as dbt_to,
    case
        when not is_kept then 'removed'
        when dbt_hash is null or new_start is distinct from dbt_from or new_end is distinct from dbt_to then 'changed'
        else 'kept'
    end as dbt_fate
from dbt_ended
{%- endmacro %}
