{% macro snapshot_changes(snapshot, prefix='', time_zone=none, known_at=none) -%}
    {%- set history = _cdb_history_of('snapshot_changes', snapshot, time_zone, known_at) %}
    {{- _cdb_changes_of(history, prefix) }}
{%- endmacro %}


{% macro _cdb_changes_of(history, prefix) -%}
    {%- set names = history.names %}
    {%- set no_changes = 'array<struct<column_name string, old_value string, new_value string>>[]' %}
    {%- set previous_version -%}
    lag(struct(
        {%- for name in history.columns %}
        dbt_snapshot.`{{ name }}`,
        {%- endfor %}
        {{ history.settings.valid_to }} as {{ names.valid_to }}
    )) over dbt_by_key
    {%- endset %}
    {%- set change_type -%}
    case
        when {{ names.version_number }} = 1 then 'insert'
        when {{ names.previous }}.{{ names.valid_to }} = {{ names.valid_from }} then 'update'
        else 'restore'
    end
    {%- endset %}
    {%- set start_of_version = {
        'change_type': change_type,
        'changed_at': _cdb_local_datetime(names.valid_from, history.zone),
        'changes': _cdb_changed_values(history, no_changes),
    } %}
    {%- set delete = {
        'change_type': "'delete'",
        'changed_at': _cdb_local_datetime(names.valid_to, history.zone),
        'changes': no_changes,
    } %}
    {%- set shown = _cdb_shown_columns(history, 'dbt_versions') -%}
with dbt_versions as (
    {{ _cdb_snapshot_versions(history, ['version_number', 'next_from'], {names.previous: previous_version}) | indent }}
)

{{ _cdb_select_list(_cdb_with_added(history, shown, start_of_version, prefix)) }}
from dbt_versions

union all

{{ _cdb_select_list(_cdb_with_added(history, shown, delete, prefix)) }}
from dbt_versions
where {{ names.valid_to }} is not null and {{ names.valid_to }} is distinct from {{ names.next_from }}
{%- endmacro %}


{#- An array with an item for each column that differs from the version before. -#}
{% macro _cdb_changed_values(history, no_changes) -%}
    array_concat(
        {{ no_changes }}
        {%- for name, data_type in history.columns.items() %}
        {%- set old, new = history.names.previous ~ '.`' ~ name ~ '`', 'dbt_versions.`' ~ name ~ '`' %},
        if({{ history.names.version_number }} > 1 and {{ _cdb_values_differ(old, new, data_type) }}, [struct(
            {{ _cdb_string_literal(name) }} as column_name,
            {{ _cdb_value_as_text(old, data_type, history.zone) | indent(8) }} as old_value,
            {{ _cdb_value_as_text(new, data_type, history.zone) | indent(8) }} as new_value
        )], [])
        {%- endfor %}
    )
{%- endmacro %}


{% macro _cdb_value_as_text(value, data_type, zone) -%}
    {%- if data_type == 'STRING' -%}
        {{ value }}
    {%- elif data_type == 'TIMESTAMP' -%}
        cast({{ _cdb_local_datetime(value, zone) }} as string)
    {%- elif data_type == 'BYTES' -%}
        to_base64({{ value }})
    {%- elif data_type == 'GEOGRAPHY' -%}
        json_value(to_json_string({{ value }}), '$')
    {%- elif data_type.startswith(('ARRAY', 'JSON', 'STRUCT')) -%}
        if({{ value }} is null, null, to_json_string({{ value }}))
    {%- else -%}
        cast({{ value }} as string)
    {%- endif %}
{%- endmacro %}
