{% macro snapshot_history(snapshot, prefix='', time_zone=none, changed_since=false, known_at=none) -%}
    {{ _cdb_history_view(_cdb_history_of('snapshot_history', snapshot, time_zone, known_at), prefix, changed_since) }}
{%- endmacro %}
