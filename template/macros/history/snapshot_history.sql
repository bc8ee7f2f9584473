{% macro snapshot_history(snapshot, prefix='', time_zone=none) -%}
    {{ _history_view(_history_of('snapshot_history', snapshot, time_zone), prefix) }}
{%- endmacro %}
