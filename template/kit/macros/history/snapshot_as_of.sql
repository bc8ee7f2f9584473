{% macro snapshot_as_of(snapshot, at, time_zone=none) -%}
    {%- set history = _cdb_history_of('snapshot_as_of', snapshot, time_zone) %}
    {%- set at = _cdb_sql_argument('snapshot_as_of', 'at', at, '"timestamp \'2025-04-01 09:00:00+09\'"') %}
    {%- set names = history.names -%}
{{ _cdb_select_list(_cdb_shown_columns(history, 'dbt_versions')) }}
from (
    {{ _cdb_snapshot_versions(history) | indent }}
) as dbt_versions
where dbt_versions.{{ names.valid_from }} <= {{ at }}
    and (dbt_versions.{{ names.valid_to }} is null or dbt_versions.{{ names.valid_to }} > {{ at }})
{%- endmacro %}
