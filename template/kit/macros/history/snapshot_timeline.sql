{% macro snapshot_timeline(snapshot, other, on, other_prefix, prefix='', time_zone=none, known_at=none) -%}
    {%- set first = _cdb_history_of('snapshot_timeline', snapshot, time_zone, known_at) %}
    {%- set second = _cdb_history_of('snapshot_timeline', other, time_zone, known_at, 'other') %}
    {%- set pairs = _cdb_key_pairs(second, on) %}
    {%- set overlap = _cdb_overlap(first, second, pairs) %}
    {%- for name in on %}
        {%- do _cdb_require_column('snapshot_timeline', 'on', name, first.columns, first.types) %}
    {%- endfor %}

    {#- `on` may name more than the key. The time of a version that does not match is then a gap too. #}
    {%- set matched = (second.settings.key_columns + pairs | map('last') | list) | unique | list %}
    {%- do second.update(key=_cdb_snapshot_key_of(matched, second.types)) %}

    {%- set others = {} %}
    {%- for name, value in _cdb_shown_columns(second, 'dbt_other').items() %}
        {%- do others.update({name: _cdb_null_in_gaps(second, value)}) %}
    {%- endfor %}
    {%- set bounds = {
        'valid_from': _cdb_local_datetime(overlap.valid_from, first.zone),
        'valid_to': _cdb_local_datetime(overlap.valid_to, first.zone),
        'is_current': overlap.valid_to ~ ' is null',
    } %}
    {%- set shown = _cdb_shown_columns(first, 'dbt_first') %}
    {%- set both_sides = _cdb_with_added(first, shown, others, other_prefix, 'other_prefix') -%}
with dbt_first as (
    {{ _cdb_lasting_versions(first) | indent }}
),

{{ _cdb_versions_and_gaps(second, 'dbt_other') }}

{{ _cdb_select_list(_cdb_with_added(first, both_sides, bounds, prefix)) }}
from dbt_first
left join dbt_other
    on {{ overlap.conditions | join('\n    and ') }}
{%- endmacro %}
