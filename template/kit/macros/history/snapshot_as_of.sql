{% macro snapshot_as_of(snapshot, at, time_zone=none) -%}
    {%- set history = _cdb_history_of('snapshot_as_of', snapshot, time_zone) %}
    {%- set at = _cdb_moment_argument(history, 'at', at) %}
    {%- set settings = history.settings %}
    {#- BigQuery skips the partitions of versions that ended earlier only if the column stands bare. #}
    {%- set valid_to = 'dbt_snapshot.' ~ settings.meta.dbt_valid_to %}
    {%- set has_not_ended = [valid_to ~ ' is null', valid_to ~ ' > ' ~ at] %}
    {%- if settings.open_marker %}
        {%- do has_not_ended.append(valid_to ~ ' = (' ~ settings.open_marker ~ ')') %}
    {%- endif -%}
{{ _cdb_select_list(_cdb_shown_columns(history, 'dbt_versions')) }}
from (
    {{ _cdb_snapshot_versions(history, where='(' ~ has_not_ended | join(' or ') ~ ')') | indent }}
) as dbt_versions
where dbt_versions.{{ history.names.valid_from }} <= {{ at }}
{%- endmacro %}
