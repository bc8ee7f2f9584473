{#- Lays the versions of another snapshot over those of a first one, for snapshot_timeline and snapshot_dimension. -#}

{#- The versions, without those that end as they start and so never held. -#}
{% macro _cdb_lasting_versions(history, also=[]) %}
    {% set lasts = history.settings.meta.dbt_valid_from ~ ' is distinct from ' ~ history.settings.meta.dbt_valid_to %}
    {{ return(_cdb_snapshot_versions(history, also, where=lasts)) }}
{% endmacro %}


{#- Two CTEs. The one called `name` covers all time for each key, so that a join to it loses no stretch. -#}
{% macro _cdb_versions_and_gaps(history, name, extend_first=false) -%}
    {%- set names = history.names %}
    {%- set bounds = [names.valid_from, names.valid_to, names.version_number, names.next_from] | join(', ') %}
    {%- set valid_from = names.valid_from %}
    {%- if extend_first %}
        {%- set valid_from = _cdb_extended_start(names) %}
    {%- endif -%}
{{ name }}_versions as (
    {{ _cdb_lasting_versions(history, ['version_number', 'next_from']) | indent }}
),

-- The versions, and the gaps before, between and after them.
{{ name }} as (
    select
        * except ({{ bounds }}),
        {{ valid_from }} as {{ names.valid_from }}, {{ names.valid_to }}, false as {{ names.is_gap }}
    from {{ name }}_versions
    {%- if not extend_first %}
    union all
    select * except ({{ bounds }}), {{ _cdb_start_of_time() }}, {{ names.valid_from }}, true
    from {{ name }}_versions
    where {{ names.version_number }} = 1
    {%- endif %}
    union all
    select * except ({{ bounds }}), {{ names.valid_to }}, {{ names.next_from }}, true
    from {{ name }}_versions
    where {{ names.valid_to }} is not null and {{ names.valid_to }} is distinct from {{ names.next_from }}
)
{%- endmacro %}


{#- SQL for a join of dbt_first to dbt_other, which is made by _cdb_versions_and_gaps, and for each joined stretch. -#}
{% macro _cdb_overlap(first, other, pairs) %}
    {% set first_from, first_to = 'dbt_first.' ~ first.names.valid_from, 'dbt_first.' ~ first.names.valid_to %}
    {% set other_from, other_to = 'dbt_other.' ~ other.names.valid_from, 'dbt_other.' ~ other.names.valid_to %}
    {% set conditions = [] %}
    {% for value, key in pairs %}
        {% do conditions.append('dbt_first.' ~ value ~ ' = dbt_other.' ~ key) %}
    {% endfor %}
    {% do conditions.append(other_from ~ ' < ' ~ _cdb_or_the_end_of_time(first_to)) %}
    {% do conditions.append(first_from ~ ' < ' ~ _cdb_or_the_end_of_time(other_to)) %}
    {% set later_start %}if({{ other_from }} > {{ first_from }}, {{ other_from }}, {{ first_from }}){% endset %}
    {% set earlier_end %}coalesce(least({{ first_to }}, {{ other_to }}), {{ first_to }}, {{ other_to }}){% endset %}
    {{ return({'conditions': conditions, 'valid_from': later_start, 'valid_to': earlier_end}) }}
{% endmacro %}


{#- A gap's row has the values of the version beside it. -#}
{% macro _cdb_null_in_gaps(other, value) -%}
    if(dbt_other.{{ other.names.is_gap }}, null, {{ value }})
{%- endmacro %}


{% macro _cdb_extended_start(names) -%}
    if({{ names.version_number }} = 1, {{ _cdb_start_of_time() }}, {{ names.valid_from }})
{%- endmacro %}


{#- With `is null or` in its condition, the emulator's left join would compare every pair of rows. -#}
{% macro _cdb_or_the_end_of_time(time) -%}
    coalesce({{ time }}, {{ _cdb_end_of_time() }})
{%- endmacro %}
