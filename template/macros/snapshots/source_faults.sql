{#- Up to five keys for each fault, and one row for all sound keys. Keys are compared as text, because two that hash alike clash too. -#}
{% macro _snapshot_source_faults(select_sql, key_columns, updated_at) %}
with dbt_source_keys as (
    select
        {{ _snapshot_key_text(key_columns) }} as key_text,
        ({{ key_columns | join(') is null or (') }}) is null as has_null_key,
        ({{ updated_at or 'true' }}) is null as has_null_time
    from (
        {{ select_sql }}
    ) as dbt_source
),

dbt_judged_keys as (
    select
        key_text,
        case
            when has_null_key then 'null key'
            when count(*) > 1 then 'duplicate key'
            when logical_or(has_null_time) then 'null updated_at'
            else 'none'
        end as fault
    from dbt_source_keys
    group by key_text, has_null_key
),

{#- Sound keys are nearly all of them, so they collapse to one row before the window sorts. #}
dbt_faults as (
    select distinct fault, if(fault = 'none', '', key_text) as key_text
    from dbt_judged_keys
)

select fault, key_text, count(*) over (partition by fault) as key_count
from dbt_faults
qualify row_number() over (partition by fault order by key_text) <= 5
order by fault, key_text
{% endmacro %}
