{% macro _history_view(view, snapshot, prefix, time_zone) %}
    {% if snapshot is not string %}
        {% do exceptions.raise_compiler_error(view ~ ' in ' ~ model.name ~ ": give the snapshot's name in quotes, without ref().") %}
    {% endif %}
    {#- dbt finds the dependency while it parses, when the snapshot cannot be described yet. -#}
    {% set relation = ref(snapshot) %}
    {% set description = describe_snapshot(snapshot) if execute else {'config': {'unique_key': 'id'}, 'columns': {}} %}
    {{ return(_history_select(view, relation, description, prefix, time_zone) | trim) }}
{% endmacro %}


{% macro _history_select(view, snapshot_table, description, prefix='', time_zone=none) %}
    {%- set settings = _snapshot_settings(description.config) %}
    {%- set types = {} %}
    {%- for name, data_type in description.columns.items() %}
        {%- do types.update({name | lower: data_type | upper}) %}
    {%- endfor %}

    {#- A table that dbt built with a DATETIME updated_at has DATETIME bounds, which are left alone. #}
    {%- set bound_type = types.get(settings.valid_from | lower, 'TIMESTAMP') %}
    {%- set added = {
        'version_number': 'dbt_version_number',
        'valid_from': _in_local_time(settings.valid_from, bound_type, time_zone),
        'valid_to': _in_local_time(settings.valid_to, bound_type, time_zone),
        'is_current': settings.valid_to ~ ' is null',
    } if view == 'snapshot_history' else {} %}
    {%- do added.update({'deleted_at': _in_local_time('dbt_deleted_time', bound_type, time_zone)}) %}

    {%- for name in added if (prefix ~ name) | lower in types and (prefix ~ name) | lower not in settings.meta_names %}
        {%- do exceptions.raise_compiler_error(
            view ~ ' in ' ~ model.name ~ ': the snapshot has its own column ' ~ prefix ~ name ~ ', and the view adds one. '
            ~ "Pass the argument prefix, such as prefix='" ~ prefix ~ "snapshot_', to name the added columns apart."
        ) %}
    {%- endfor %}

    {#- BigQuery cannot partition a window by FLOAT64. #}
    {%- set partition = [] %}
    {%- for key in settings.key_columns %}
        {%- do partition.append('cast(' ~ key ~ ' as string)' if types.get(key | trim('`') | lower) == 'FLOAT64' else key) %}
    {%- endfor %}

with dbt_versions as (
    select
        *,
        row_number() over dbt_by_key as dbt_version_number,
        lead({{ settings.valid_from }}) over dbt_by_key as dbt_next_from,
        -- An update starts the next version at the very moment that this one ends. A delete does not.
        nullif({{ settings.valid_to }}, lead({{ settings.valid_from }}) over dbt_by_key) as dbt_deleted_time
    from {{ snapshot_table }}
    {%- if settings.is_version %}
    where {{ settings.is_version }}
    {%- endif %}
    window dbt_by_key as (
        partition by {{ partition | join(', ') }}
        order by {{ settings.valid_to }} is null, {{ settings.valid_from }}, {{ settings.valid_to }}
    )
)

select
    {%- for name, data_type in description.columns.items() if name | lower not in settings.meta_names %}
    {%- set value = _in_local_time(adapter.quote(name), data_type | upper, time_zone) %}
    {{ value }}{{ (' as ' ~ adapter.quote(name)) if value != adapter.quote(name) }},
    {%- else %}
    -- The snapshot does not exist yet. Its columns are listed here once it does.
    {%- endfor %}
    {%- for name, value in added.items() %}
    {{ value }} as {{ adapter.quote(prefix ~ name) }}{{ ',' if not loop.last }}
    {%- endfor %}
from dbt_versions
{%- if view == 'snapshot_latest' %}
where dbt_next_from is null
{%- endif %}
{% endmacro %}


{% macro _in_local_time(expression, data_type, time_zone) %}
    {{ return(to_local_datetime(expression, time_zone) if data_type == 'TIMESTAMP' else expression) }}
{% endmacro %}
