{#- The body of snapshot_history and snapshot_latest. -#}
{% macro _cdb_history_view(history, prefix, changed_since=false) -%}
    {%- set names = history.names %}
    {%- set is_latest = history.macro_name == 'snapshot_latest' %}
    {#- An update starts the next version at the very moment that this one ends. A delete does not. #}
    {%- set deleted_at = _cdb_shown_bound(history, 'nullif(' ~ names.valid_to ~ ', ' ~ names.next_from ~ ')') %}
    {%- if is_latest %}
        {%- set also, added = ['next_from'], {'deleted_at': deleted_at} %}
    {%- else %}
        {%- set also = ['version_number', 'next_from'] %}
        {%- set added = {
            'version_number': names.version_number,
            'valid_from': _cdb_shown_bound(history, names.valid_from),
            'valid_to': _cdb_shown_bound(history, names.valid_to),
            'is_current': names.valid_to ~ ' is null',
            'deleted_at': deleted_at,
        } %}
    {%- endif %}
    {%- set columns = _cdb_with_added(history, _cdb_shown_columns(history, 'dbt_versions'), added, prefix) %}

    {#- The default is false, and not none, because `this` is none in a unit test. #}
    {%- set more = {} %}
    {%- if changed_since is not false and history.known_at %}
        {%- do _cdb_refuse_call(history.macro_name, 'changed_since and known_at do not go together. Leave one out.') %}
    {%- elif changed_since is not false %}
        {%- do more.update(dbt_recorded_at='dbt_snapshot.dbt_recorded_at') %}
        {%- do columns.update(dbt_recorded_at='dbt_versions.dbt_recorded_at') %}
        {%- set since = _cdb_changed_since_time(history, changed_since, columns, prefix) %}
        {%- set history = dict(history, relation=_cdb_rows_of_changed_keys(history, since)) %}
    {%- endif -%}
with dbt_versions as (
    {{ _cdb_snapshot_versions(history, also, more) | indent }}
)

{{ _cdb_select_list(columns) }}
from dbt_versions
    {%- if is_latest %}
where {{ names.next_from }} is null
    {%- endif %}
{%- endmacro %}


{#- A table that dbt built with a DATETIME updated_at has DATETIME bounds, which are left alone. -#}
{% macro _cdb_shown_bound(history, time) %}
    {% if history.bound_type == 'TIMESTAMP' %}
        {{ return(_cdb_local_datetime(time, history.zone)) }}
    {% endif %}
    {{ return(time) }}
{% endmacro %}
