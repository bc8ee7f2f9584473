{% macro snapshot_history(snapshot, prefix='', time_zone=none) -%}
    {{ _history_view('snapshot_history', snapshot, prefix, time_zone) }}
{%- endmacro %}
