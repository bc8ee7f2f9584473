{#- A row for each version that makes a snapshot table unsound, with the reason. -#}
{% macro _snapshot_faults(snapshot_table, settings) %}
with dbt_versions as (
    select
        {{ _snapshot_key_text(settings.key_columns) }} as snapshot_key,
        ({{ settings.key_columns | join(') is null or (') }}) is null as has_null_key,
        {{ settings.valid_from }} as valid_from,
        {{ settings.valid_to }} as valid_to
    from {{ snapshot_table }}
),

dbt_neighbours as (
    select
        *,
        countif(valid_to is null) over (partition by snapshot_key) as open_versions,
        lead(valid_from) over (partition by snapshot_key order by valid_from, valid_to is null, valid_to) as next_from
    from dbt_versions
),

dbt_judged as (
    select
        snapshot_key,
        valid_from,
        valid_to,
        case
            when has_null_key then 'null key'
            when valid_from is null then 'no start'
            when valid_to is null and open_versions > 1 then 'more than one open version'
            when valid_to < valid_from then 'ends before it begins'
            when next_from is not null and (valid_to is null or next_from < valid_to) then 'overlaps the next version'
        end as fault
    from dbt_neighbours
)

select * from dbt_judged
where fault is not null
{% endmacro %}
