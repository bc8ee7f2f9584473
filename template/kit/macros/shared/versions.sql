{#-
    A snapshot table, ready to be read. `description` is as describe_snapshot gives it.
    columns     the type of each of the source's columns, by its name. Empty while the table does not exist.
    types       the type of every column, by its name in lower case
    names       the names of the columns that _cdb_snapshot_versions adds, kept apart from the source's own
    bound_type  the type of a version's start and end
-#}
{% macro _cdb_described_history(relation, description) %}
    {% set settings = _cdb_snapshot_settings(description.config, description.columns | list) %}
    {% set meta_names = settings.meta_names + _cdb_recorded_columns() %}
    {% set types, columns, names = {}, {}, {} %}
    {% for name, data_type in description.columns.items() %}
        {% do types.update({name | lower: data_type | upper}) %}
        {% if name | lower not in meta_names %}
            {% do columns.update({name: data_type | upper}) %}
        {% endif %}
    {% endfor %}
    {% set taken = columns | map('lower') | list %}
    {% for name in ('valid_from', 'valid_to', 'version_number', 'next_from', 'previous', 'is_gap') %}
        {% do names.update({name: _cdb_unused_name('dbt_' ~ name, taken)}) %}
    {% endfor %}
    {{ return({
        'relation': relation,
        'config': description.config,
        'settings': settings,
        'columns': columns,
        'types': types,
        'names': names,
        'key': _cdb_snapshot_key_of(settings.key_columns, types),
        'bound_type': types.get(settings.meta_name.dbt_valid_from, 'TIMESTAMP'),
    }) }}
{% endmacro %}


{#-
    A select of the versions, in UTC, with a null end while one is open. Every reader of history starts here.
    `also` may ask for version_number and next_from. `more` has the SQL of further columns, which may use their window.
-#}
{% macro _cdb_snapshot_versions(history, also=[], more={}, where=none) -%}
    {%- set settings, names = history.settings, history.names %}
    {%- set valid_from = 'dbt_snapshot.' ~ settings.meta.dbt_valid_from %}
    {%- set valid_to = 'dbt_snapshot.' ~ settings.meta.dbt_valid_to %}
    {%- if settings.open_marker %}
        {%- set valid_to = 'nullif(' ~ valid_to ~ ', ' ~ settings.open_marker ~ ')' %}
    {%- endif %}
    {%- set conditions = [settings.is_version, where] | select | list -%}
select
    {%- for name in history.columns %}
    dbt_snapshot.`{{ name }}`,
    {%- else %}
    -- The table does not exist yet. Its columns are listed here once it does.
    {%- endfor %}
    {%- if 'version_number' in also %}
    row_number() over dbt_by_key as {{ names.version_number }},
    {%- endif %}
    {%- if 'next_from' in also %}
    lead({{ valid_from }}) over dbt_by_key as {{ names.next_from }},
    {%- endif %}
    {%- for name, sql in more.items() %}
    {{ sql }} as {{ name }},
    {%- endfor %}
    {{ valid_from }} as {{ names.valid_from }},
    {{ valid_to }} as {{ names.valid_to }}
from {{ history.relation }} as dbt_snapshot
    {%- if conditions %}
where {{ conditions | join(' and ') }}
    {%- endif %}
    {%- if also %}
window dbt_by_key as (
    partition by {{ history.key.partition }}
    order by {{ valid_to }} is null, {{ valid_from }}, {{ valid_to }}
)
    {%- endif %}
{%- endmacro %}
