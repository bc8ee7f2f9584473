{% macro snapshot_latest(snapshot, prefix='', time_zone=none) -%}
    {{ _history_view(_history_of('snapshot_latest', snapshot, time_zone), prefix) }}
{%- endmacro %}
