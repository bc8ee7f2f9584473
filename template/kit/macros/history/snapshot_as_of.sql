{% macro snapshot_as_of(snapshot, at, time_zone=none, known_at=none) -%}
    {%- set history = _cdb_history_of('snapshot_as_of', snapshot, time_zone, known_at) %}
    {%- set at = _cdb_moment_argument(history, 'at', at) %}
    {#- BigQuery skips the partitions of versions that ended earlier only if the column stands bare. #}
    {%- set ends_later = 'dbt_snapshot.' ~ history.settings.meta.dbt_valid_to ~ ' > ' ~ at %}
    {%- set has_not_ended = '(' ~ _cdb_is_open(history.settings, 'dbt_snapshot') ~ ' or ' ~ ends_later ~ ')' -%}
{{ _cdb_select_list(_cdb_shown_columns(history, 'dbt_versions')) }}
from (
    {{ _cdb_snapshot_versions(history, where=has_not_ended) | indent }}
) as dbt_versions
where dbt_versions.{{ history.names.valid_from }} <= {{ at }}
{%- endmacro %}
