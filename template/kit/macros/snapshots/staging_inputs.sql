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
        {%- for path, is_rounded in _cdb_rounding_checks('dbt_select', fields).items() %}
            if({{ is_rounded }}, {{ _cdb_string_literal(path) }}, null)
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


{#- By path, SQL for whether the table would round a value that it holds as FLOAT64. `fields` are those of `row`. -#}
{% macro _cdb_rounding_checks(row, fields) %}
    {% set checks = {} %}
    {% for field in fields if field.is_selected %}
        {% set value = row ~ '.`' ~ field.name ~ '`' %}
        {% if field.kind == 'FLOAT64' and field.selected_kind != 'FLOAT64' %}
            {% set as_stored = 'safe_cast(cast(cast(' ~ value ~ ' as float64) as string) as bignumeric)' %}
            {% do checks.update({field.path: as_stored ~ ' is distinct from ' ~ value}) %}
        {% elif field.is_array %}
            {% set item = 'dbt_item_' ~ field.path.count('.') %}
            {% for path, check in _cdb_rounding_checks(item, field.fields).items() %}
                {% set items = 'unnest(' ~ value ~ ') as ' ~ item %}
                {% do checks.update({path: 'exists(select 1 from ' ~ items ~ ' where ' ~ check ~ ')'}) %}
            {% endfor %}
        {% else %}
            {% do checks.update(_cdb_rounding_checks(value, field.fields)) %}
        {% endif %}
    {% endfor %}
    {{ return(checks) }}
{% endmacro %}


{#- The CTE dbt_open: a row for each key that has an open version. -#}
{% macro _cdb_staged_open_versions(plan) -%}
    {%- set settings, valid_from = plan.settings, plan.settings.valid_from %}
    {%- set key = _cdb_snapshot_key(settings.key_columns, plan.key_types) %}
    {#- A delete's marker repeats the whole row. Otherwise only what is compared is read. #}
    {%- set fields = plan.fields %}
    {%- if not settings.is_version %}
        {%- set fields = fields | selectattr('column', 'in', plan.compared | map(attribute='column') | list) | list %}
    {%- endif -%}
dbt_open_versions as (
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
        {% for name in plan.recorded if name in plan.table.column_names -%}
        {{ name }} is null or {% endfor %}false as is_unrecorded,
        {{ settings.is_version or 'true' }} as is_live,
        count(*) over (partition by {{ key.partition }}) as open_versions
    from {{ plan.relation }} as dbt_table
    where {{ _cdb_is_open(settings, 'dbt_table') }}
),

dbt_open as (
    select * from dbt_open_versions
    qualify row_number() over (partition by {{ _cdb_staged_key(plan).partition }}) = 1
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
