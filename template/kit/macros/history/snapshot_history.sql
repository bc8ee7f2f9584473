{% macro snapshot_history(snapshot, prefix='', time_zone=none, changed_since=false) -%}
    {{ _cdb_history_view(_cdb_history_of('snapshot_history', snapshot, time_zone), prefix, changed_since) }}
{%- endmacro %}
