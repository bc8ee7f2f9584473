{#- The two sides that staging.sql compares. -#}

{#- The key under the names key_1, key_2 and so on: see _cdb_snapshot_key. -#}
{% macro _cdb_staged_key(plan) %}
    {% set names = [] %}
    {% for _ in plan.key_types %}
        {% do names.append('key_' ~ loop.index) %}
    {% endfor %}
    {{ return(dict(_cdb_snapshot_key(names, plan.key_types), names=names)) }}
{% endmacro %}


{#- The CTE dbt_source: the select's rows, with these of its fields. -#}
{% macro _cdb_staged_source(plan, select, fields) -%}
    {%- set key = _cdb_snapshot_key(plan.settings.key_columns, plan.key_types) -%}
dbt_source as (
    select
        {%- for column in plan.settings.key_columns %}
        {{ column }} as key_{{ loop.index }},
        {%- endfor %}
        {{ _cdb_staged_row('dbt_select', fields, 'is_selected') }} as source_row,
        array_to_string(array<string>[
        {%- for field in fields if field.kind == 'FLOAT64' and field.selected_kind != 'FLOAT64' %}
            {%- set value = 'dbt_select.`' ~ field.name ~ '`' %}
            {%- set as_stored = 'safe_cast(cast(cast(' ~ value ~ ' as float64) as string) as bignumeric)' %}
            if({{ as_stored }} is distinct from {{ value }}, {{ _cdb_string_literal(field.path) }}, null)
            {%- if not loop.last %},{% endif %}
        {%- endfor -%}
        ], ',') as rounded_columns,
        {{ plan.updated_at or snapshot_get_time() | trim }} as dated_at,
        count(*) over (partition by {{ key.partition }}) as copies
    from (
        {{ select }}
    ) as dbt_select
)
{%- endmacro %}


{#- The CTE dbt_stored: a row for each key in the table, with its open version if it has one. -#}
{% macro _cdb_staged_table(plan) -%}
    {%- set settings, key = plan.settings, _cdb_staged_key(plan) %}
    {%- set valid_from, valid_to = settings.valid_from, settings.valid_to %}
    {#- A delete's marker repeats the whole row. Otherwise only what is compared is read. #}
    {%- set fields = plan.fields %}
    {%- if not settings.is_version %}
        {%- set fields = fields | selectattr('column', 'in', plan.compared | map(attribute='column') | list) | list %}
    {%- endif -%}
dbt_keys as (
    select
        {%- for column in settings.key_columns %}
        {{ column }} as key_{{ loop.index }},
        {%- endfor %}
        countif({{ valid_to }} is null) as open_versions,
        max(greatest({{ valid_from }}, coalesce({{ valid_to }}, {{ valid_from }}))) as boundary,
        max({{ valid_from }}) as last_start,
        {%- if plan.has_recorded_at and 'dbt_recorded_at' in plan.table.column_names %}
        logical_or(dbt_recorded_at is null) as is_unrecorded
        {%- else %}
        {{ plan.has_recorded_at }} as is_unrecorded
        {%- endif %}
    from {{ plan.relation }} as dbt_table
    group by {{ range(1, key.names | length + 1) | join(', ') }}
),

dbt_open as (
    select
        {%- for column in settings.key_columns %}
        {{ column }} as key_{{ loop.index }},
        {%- endfor %}
        {{ _cdb_staged_row('dbt_table', fields, 'is_stored') }} as open_row,
        {{ settings.meta.dbt_scd_id }} as open_hash,
        {{ valid_from }} as open_from,
        {%- if settings.meta_name.dbt_updated_at in plan.table.column_names %}
        coalesce({{ settings.meta.dbt_updated_at }}, {{ valid_from }}) as open_dated_at,
        {%- else %}
        {{ valid_from }} as open_dated_at,
        {%- endif %}
        {{ settings.is_version or 'true' }} as is_live
    from {{ plan.relation }} as dbt_table
    where {{ valid_to }} is null
),

dbt_stored as (
    select * from dbt_keys left join dbt_open using ({{ key.names | join(', ') }})
)
{%- endmacro %}


{% macro _cdb_staged_row(alias, fields, side) -%}
    {%- set values = [] %}
    {%- for field in fields %}
        {%- set value = _cdb_in_table_shape(alias ~ '.`' ~ field.name ~ '`', field, side) %}
        {%- do values.append(value ~ ' as value_' ~ field.column) %}
    {%- endfor -%}
        struct({{ values | join(', ') or '0 as nothing' }})
{%- endmacro %}
