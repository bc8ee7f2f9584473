{% macro snapshot_backfill(snapshot, versions, apply=false, after_erasure=false) %}
    {% set repair = _cdb_start_repair('snapshot_backfill', snapshot, apply) %}
    {% do _cdb_require_snapshot_columns(repair) %}
    {% set node = _cdb_find_node(repair, 'versions', versions, ['model', 'snapshot']) %}
    {% set older_config = dict(node.config, unique_key=repair.node.config.unique_key) %}
    {% set older = _cdb_stored_table(_cdb_relation_of(node), older_config) %}
    {% do _cdb_require_table(repair, older, versions) %}
    {% do _cdb_check_older_columns(repair, older, versions) %}
    {% do _cdb_require_sound(repair, snapshot, repair, _cdb_repair_command('snapshot_repair', snapshot)) %}
    {% do _cdb_require_sound(repair, versions, older, 'Correct that model.') %}

    {% set lacking = repair.value_columns | map('lower') | reject('in', older.by_name) | list %}
    {% if lacking %}
        {% call _cdb_say(repair) %}
            {{ versions }} lacks these, so the added versions hold null there: {{ lacking | join(', ') }}
        {% endcall %}
    {% endif %}
    {% set left_out = older.value_columns | map('lower') | reject('in', repair.by_name) | list %}
    {% if left_out %}
        {% call _cdb_say(repair) %}
            The snapshot lacks these, so they are left out: {{ left_out | join(', ') }}
        {% endcall %}
    {% endif %}

    {% set past = _cdb_first_run_and_last_erasure(repair) %}
    {% set outcome = _cdb_backfilled_rows(repair, older, lacking, past.first_run_at) %}
    {% set counts = _cdb_report_outcome(repair, outcome) %}
    {% if not _cdb_flag(repair, 'after_erasure', after_erasure) and counts.key_count and past.erased_at %}
        {% call _cdb_refuse_repair(repair) %}
            rows were erased from {{ snapshot }}, last on {{ past.erased_at.strftime('%Y-%m-%d') }},
            and {{ versions }} may bring them back. Nothing records whose they were.
            Fix: Erase the same people from what {{ versions }} reads, and build it again.
            Then add `after_erasure: true` to the arguments.
        {% endcall %}
    {% endif %}
    {% if counts.key_count and repair.is_applied %}
        {% do _cdb_write_outcome(repair, outcome) %}
    {% endif %}
    {% do _cdb_finish_repair(repair, counts.key_count, counts) %}
{% endmacro %}


{#- By the run log. A history begins again when its loss is accepted. -#}
{% macro _cdb_first_run_and_last_erasure(repair) %}
    {% set run_log = _cdb_find_log() %}
    {% if not run_log.table or not _cdb_keeps_log() %}
        {% call _cdb_say(repair) %}
            There is no run log, so it cannot tell whether it brings back an erased person.
        {% endcall %}
        {{ return({}) }}
    {% endif %}
    {% set sql %}
        select
            min(if(action = 'snapshot' and stored_rows > 0 and run_at >= coalesce(accepted_at, run_at), run_at, null))
                as first_run_at,
            max(if(action in ('snapshot_forget', 'snapshot_forget_person'), run_at, null)) as erased_at
        from (
            select *, max(if(action = 'accept_lost_history', run_at, null)) over () as accepted_at
            from {{ run_log.relation }}
            where snapshot = {{ _cdb_string_literal(repair.node.name) }}
        ) as dbt_log
    {% endset %}
    {{ return(run_query(sql)[0].dict()) }}
{% endmacro %}


{% macro _cdb_check_older_columns(repair, older, versions) %}
    {% set meta = older.settings.meta %}
    {% set needed = [meta.dbt_scd_id, meta.dbt_updated_at, meta.dbt_valid_from, meta.dbt_valid_to] %}
    {% for name in _cdb_absent_columns(older, needed + repair.settings.key_columns) %}
        {% call _cdb_refuse_repair(repair) %}
            {{ versions }} has no column {{ name }}. Build it with versions_from_log.
        {% endcall %}
    {% endfor %}

    {% set wanted = {older.settings.meta_name.dbt_valid_from: 'TIMESTAMP'} %}
    {% for name in repair.value_columns | map('lower') if name in older.by_name %}
        {% do wanted.update({name: repair.by_name[name]}) %}
    {% endfor %}
    {% for name, data_type in wanted.items() if older.by_name[name] | lower != data_type | lower %}
        {% call _cdb_refuse_repair(repair) %}
            {{ versions }} has {{ name }} as {{ older.by_name[name] }}. Cast it to {{ data_type }} in that model.
        {% endcall %}
    {% endfor %}
{% endmacro %}


{#- SQL on the rows of dbt_own, for when the snapshot first ran. A table that was made anew is younger than that. -#}
{% macro _cdb_first_run_time(repair, logged_at) %}
    {% set config, created = repair.node.config, snapshot_get_time() %}
    {% if repair.table.created_at %}
        {% set created = "timestamp '" ~ [repair.table.created_at, logged_at] | select | min ~ "'" %}
    {% endif %}
    {% set is_absent_default = config.updated_at == 'updated_at' and 'updated_at' not in repair.by_name %}
    {% if config.strategy == 'check' and (not config.updated_at or is_absent_default) %}
        {{ return('coalesce(min(dbt_from), ' ~ created ~ ')') }}
    {% endif %}
    {{ return('coalesce(min(' ~ created ~ '), ' ~ created ~ ')') }}
{% endmacro %}


{% macro _cdb_backfilled_rows(repair, older, lacking, first_run_at) -%}
    {%- set by_path = _cdb_fields_by_path(repair.table.fields) %}
    {%- set older_rows %}
        (select *{% for name in lacking %}, {{ _cdb_no_value(by_path[name]) }} as `{{ name }}`{% endfor %}
        from {{ older.relation }} as dbt_model)
    {%- endset %}
    {#- Joining two versions dates the later one's values back. So every column counts, unless both have it as noise. #}
    {%- set columns, noise = [], [] %}
    {%- for name in repair.value_columns | map('lower') if name not in _cdb_recorded_columns() %}
        {%- do columns.append(by_path[name]) %}
    {%- endfor %}
    {%- for path in repair.settings.ignored if path.split('.')[0] not in lacking %}
        {%- do noise.append(path) %}
    {%- endfor -%}
with dbt_own as (
    select
        *,
        {{ _cdb_row_content('dbt_row', columns, noise) }} as content,
        row_number() over (partition by dbt_key order by dbt_from, dbt_to is null, dbt_to) as position
    from ({{ _cdb_stored_rows(repair) }}) as dbt_stored
),

dbt_first_run as (
    select {{ _cdb_first_run_time(repair, first_run_at) }} as began_at from dbt_own
),

-- An older version ends when the snapshot's own begins. One that the first run did not find was deleted by then.
dbt_older as (
    select
        dbt_model.*,
        dbt_own.dbt_from as own_from,
        dbt_own.content = {{ _cdb_row_content('dbt_model.dbt_row', columns, noise) }} as is_like_own,
        least(
            coalesce(
                dbt_model.dbt_to,
                {%- if repair.settings.closes_missing_rows %}
                if(began_at > dbt_model.dbt_from, began_at, null),
                {%- endif %}
                dbt_own.dbt_from
            ),
            coalesce(dbt_own.dbt_from, timestamp '9999-12-31 23:59:59.999999+00')
        ) as new_end
    from ({{ _cdb_stored_rows(dict(older, value_columns=repair.value_columns), older_rows) }}) as dbt_model
    cross join dbt_first_run
    left join dbt_own on dbt_own.position = 1 and dbt_own.dbt_key = dbt_model.dbt_key
    where not dbt_model.dbt_is_marker and coalesce(dbt_model.dbt_from < dbt_own.dbt_from, true)
),

dbt_added as (
    select
        *,
        coalesce(new_end = own_from and is_like_own, false) as runs_on,
        coalesce(lead(dbt_from) over (partition by dbt_key order by dbt_from, new_end), own_from) as next_from
    from dbt_older
    {%- if repair.settings.closes_missing_rows %}
    -- An open version of a key that is new since the first run is for the next run to find.
    where new_end is not null
    {%- endif %}
)

select
    dbt_key, dbt_label, dbt_row, dbt_is_marker, dbt_dated_at, dbt_hash, dbt_from, new_end as dbt_to, 'added' as dbt_fate
from dbt_added where not runs_on
union all
-- The snapshot's first version of a key starts earlier, if it had the same values then.
select
    dbt_key, dbt_own.dbt_label, dbt_own.dbt_row, dbt_own.dbt_is_marker,
    {%- if repair.node.config.strategy == 'check' %}
    if(runs_on and position = 1, dbt_earlier.dbt_dated_at, dbt_own.dbt_dated_at),
    {%- else %}
    dbt_own.dbt_dated_at,
    {%- endif %}
    case
        when runs_on and position = 1 then dbt_earlier.dbt_hash
        -- A delete's marker takes its hash from the version that it ends.
        when runs_on and position = 2 and dbt_own.dbt_is_marker
            then {{ snapshot_hash_arguments(['dbt_earlier.dbt_hash', 'dbt_own.dbt_from']) }}
        else dbt_own.dbt_hash
    end,
    if(runs_on and position = 1, dbt_earlier.dbt_from, dbt_own.dbt_from),
    dbt_own.dbt_to,
    if(runs_on and (position = 1 or (position = 2 and dbt_own.dbt_is_marker)), 'changed', 'kept')
from dbt_own
inner join (
    select * from dbt_added qualify row_number() over (partition by dbt_key order by dbt_from desc, new_end desc) = 1
) as dbt_earlier using (dbt_key)
    {%- if repair.settings.is_version %}
union all
select
    dbt_key, dbt_label, dbt_row, true, new_end, {{ snapshot_hash_arguments(['dbt_hash', 'new_end']) }},
    new_end, next_from, 'added'
from dbt_added where new_end is distinct from next_from
    {%- endif %}
{%- endmacro %}
