{#- A row for each version that makes a snapshot table unsound, with the reason. -#}
{% macro _cdb_snapshot_faults(snapshot_table, settings, key) %}
with dbt_versions as (
    select
        {{ key.label }} as snapshot_key,
        {{ key.identity }} as key_identity,
        {{ key.has_null }} as has_null_key,
        {{ settings.valid_from }} as valid_from,
        {{ settings.valid_to }} as valid_to
    from {{ snapshot_table }}
),

dbt_neighbours as (
    select
        *,
        countif(valid_to is null) over (partition by key_identity) as open_versions,
        lead(valid_from) over (partition by key_identity order by valid_from, valid_to is null, valid_to) as next_from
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
        end as fault,
        key_identity
    from dbt_neighbours
)

select * from dbt_judged
where fault is not null
{% endmacro %}


{#- A line for each kind of fault, with its keys. None for a sound table. -#}
{% macro _cdb_described_faults(faults_sql) %}
    {% set sql %}
        select fault, {{ _cdb_first_keys_sql('snapshot_key') }}
        from ({{ faults_sql }}) as dbt_faults
        group by fault
        order by fault
    {% endset %}
    {% set lines = [] %}
    {% for row in run_query(sql) %}
        {% do lines.append('  ' ~ row.fault ~ '. ' ~ _cdb_listed_keys(row)) %}
    {% endfor %}
    {{ return(lines | join('\n') or none) }}
{% endmacro %}
