{% macro snapshot_latest(snapshot, prefix='', time_zone=none) -%}
    {{ _history_view('snapshot_latest', snapshot, prefix, time_zone) }}
{%- endmacro %}
