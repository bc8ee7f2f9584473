{#- dbt calls this in place of its own, for the changes that a run will merge into a snapshot. -#}
{% macro bigquery__snapshot_staging_table(strategy, source_sql, target_relation) %}
    {% set staged_sql = dbt.default__snapshot_staging_table(strategy, source_sql, target_relation) %}
    {% if 'guarded' not in model %}
        {{ return(staged_sql) }}
    {% endif %}
    {{ return(_keep_versions_apart(staged_sql, target_relation, strategy.unique_key, model.guarded.meta, model.guarded.valid_to)) }}
{% endmacro %}


{#-
    dbt dates a change by its updated_at. For a deleted row that comes back, that lies inside history
    that is already written: the version would overlap another, or repeat its hash and be lost.
    So a change dated at or before its key's last boundary happens now instead, under a new hash.
    Every other row passes through as dbt staged it.
-#}
{% macro _keep_versions_apart(staged_sql, snapshot_table, unique_key, meta, valid_to) %}
{%- set boundary = 'coalesce(dbt_by_key.dbt_boundary, dbt_by_hash.dbt_boundary)' %}
{%- set last_start = 'coalesce(dbt_by_key.dbt_last_start, dbt_by_hash.dbt_last_start)' %}
with dbt_staged as (
    {{ staged_sql }}
),

dbt_boundaries as (
    select
        {{ unique_key_fields(unique_key) | trim }},
        max(greatest({{ meta.dbt_valid_from }}, coalesce({{ valid_to }}, {{ meta.dbt_valid_from }}))) as dbt_boundary,
        max({{ meta.dbt_valid_from }}) as dbt_last_start,
        max(if({{ valid_to }} is null, {{ meta.dbt_scd_id }}, null)) as dbt_open_hash
    from {{ snapshot_table }}
    group by {{ range(1, (1 if unique_key is string else unique_key | length) + 1) | join(', ') }}
),

dbt_dated as (
    select
        dbt_staged.*,
        case
            -- A delete ends a version now, or a microsecond after its start. A later end once meant "open".
            when {{ boundary }} > {{ snapshot_get_time() }} and timestamp_sub({{ boundary }}, interval 1 microsecond) > {{ last_start }}
                then {{ _refuse_stale_end(boundary, meta.dbt_valid_to) }}
            when dbt_staged.{{ meta.dbt_valid_from }} <= {{ boundary }}
                then greatest({{ snapshot_get_time() }}, timestamp_add({{ boundary }}, interval 1 microsecond))
        end as dbt_moved_to
    from dbt_staged
    left join dbt_boundaries as dbt_by_key
        on {{ unique_key_join_on(unique_key, 'dbt_by_key', 'dbt_staged') | trim }}
    -- A staged delete carries no key, only the hash of the version that it closes.
    left join dbt_boundaries as dbt_by_hash
        on dbt_by_hash.dbt_open_hash = dbt_staged.{{ meta.dbt_scd_id }} and dbt_staged.dbt_change_type = 'delete'
)

select * except (dbt_moved_to) replace (
    coalesce(dbt_moved_to, {{ meta.dbt_valid_from }}) as {{ meta.dbt_valid_from }},
    if(dbt_change_type = 'insert', {{ meta.dbt_valid_to }}, coalesce(dbt_moved_to, {{ meta.dbt_valid_to }})) as {{ meta.dbt_valid_to }},
    if(
        dbt_change_type = 'insert' and dbt_moved_to is not null,
        {{ snapshot_hash_arguments([meta.dbt_scd_id, 'dbt_moved_to']) }},
        {{ meta.dbt_scd_id }}
    ) as {{ meta.dbt_scd_id }}
)
from dbt_dated
{% endmacro %}


{#- The staging query fails, and not the guard, because it reads the stored rows anyway. -#}
{% macro _refuse_stale_end(end, valid_to_name) %}
    {% set before, _, after = _snapshot_refusal(
        'stored versions end at {end}, which dbt_valid_to_current does not name, so they are not seen as open.',
        'Put dbt_valid_to_current back, or in the table set ' ~ valid_to_name ~ ' to null where it has that value.'
    ).partition('{end}') %}
    {{ return('error(' ~ _string_literal(before) ~ ' || cast(' ~ end ~ ' as string) || ' ~ _string_literal(after) ~ ')') }}
{% endmacro %}
