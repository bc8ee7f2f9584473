{% macro snapshot_dimension(snapshot, columns=none, joins=[], version_key='version_key', known_at=none) -%}
    {%- set parts = _cdb_dimension_parts(snapshot, columns, joins, known_at) %}
    {%- set first = parts[0].history %}
    {%- set valid_from, valid_to, next_from = first.names.valid_from, first.names.valid_to, first.names.next_from %}
    {%- set shown, compared = [], [] %}
    {%- for part in parts %}
        {%- for name in part.chosen %}
            {%- do shown.append(part.prefix ~ name) %}
        {%- endfor %}
        {%- do compared.extend(_cdb_compared_items(part.history, part.chosen, part.untracked, part.prefix)) %}
    {%- endfor %}
    {%- set own = _cdb_dimension_itself(first, shown, version_key) %}
    {%- set names = _cdb_event_names(shown | map('lower') | list) %}
    {#- A join's `on` counts too, chosen or not. Two joined rows that differ today may be equal after a late load. #}
    {%- for value, _ in parts[1:] | sum(attribute='pairs', start=[]) %}
        {%- set name = _cdb_unused_name('dbt_on_' ~ loop.index, shown | map('lower') | list) %}
        {%- do compared.append('dbt_row.' ~ value ~ ' as ' ~ name) %}
    {%- endfor %}
    {%- if parts | length > 1 %}
        {%- do _cdb_warn_of_unkept_versions() %}
    {%- endif -%}
with dbt_stretches_0 as (
    {{ _cdb_lasting_versions(first) | indent }}
),
    {%- for part in parts[1:] %}
        {%- set overlap = _cdb_overlap(first, part.history, part.pairs) %}

{{ _cdb_versions_and_gaps(part.history, 'dbt_joined_' ~ loop.index, part.extend_first) }},

dbt_stretches_{{ loop.index }} as (
    select
        dbt_first.* except ({{ valid_from }}, {{ valid_to }}),
        {%- for name in part.carried %}
        {{ _cdb_null_in_gaps(part.history, 'dbt_other.`' ~ name ~ '`') }} as `{{ part.prefix }}{{ name }}`,
        {%- endfor %}
        {{ overlap.valid_from }} as {{ valid_from }},
        {{ overlap.valid_to }} as {{ valid_to }}
    from dbt_stretches_{{ loop.index0 }} as dbt_first
    left join dbt_joined_{{ loop.index }} as dbt_other
        on {{ overlap.conditions | join('\n        and ') }}
),
    {%- endfor %}
    {%- set stretches = 'dbt_stretches_' ~ (parts | length - 1) %}
    {%- if _cdb_keeps_versions(own, version_key) %}

{{ _cdb_kept_stretches(first, own, version_key, stretches, names.kept) }},
        {%- set stretches = 'dbt_kept' %}
        {%- do compared.append('dbt_row.' ~ names.kept) %}
    {%- endif %}

dbt_neighbours as (
    select
        *,
        lead({{ valid_from }}) over (partition by {{ first.key.partition }} order by {{ valid_from }})
            as {{ next_from }}
    from {{ stretches }}
),

-- The start of each stretch, and its end if the key was deleted then.
dbt_events as (
    select
        {%- for name in shown %}
        dbt_row.`{{ name }}`,
        {%- endfor %}
        if({{ names.is_end }}, {{ valid_to }}, {{ valid_from }}) as {{ names.at }},
        if({{ names.is_end }}, 'gone', to_json_string(struct({{ compared | join(', ') }}))) as {{ names.state }}
    from dbt_neighbours as dbt_row
    cross join unnest([false, true]) as {{ names.is_end }}
    where not {{ names.is_end }} or {{ valid_to }} < {{ _cdb_or_the_end_of_time(next_from) }}
),
    {%- set hash = _cdb_version_key(first, names.at) %}
    {%- set fix = 'A snapshot that it reads is damaged: run snapshot_repair on that.' %}

{{ _cdb_versions_of_events(
    own,
    'dbt_events',
    names,
    hashes={'`' ~ version_key ~ '`': hash, own.settings.meta.dbt_scd_id: hash},
    fixes={'null': fix, 'tie': fix},
    tie_break=names.state
) }}
{%- endmacro %}


{#-
    Made from the key and the start alone, with no cast of a TIMESTAMP, which would depend on the default time zone.
    Facts store these values, so the formula must never change.
-#}
{% macro _cdb_version_key(history, start) -%}
    to_hex(md5(to_json_string(struct(
        {%- for key in history.settings.key_columns %}
        {{ key }} as key_{{ loop.index }},
        {%- endfor %}
        cast(unix_micros({{ start }}) as string) as start
    ))))
{%- endmacro %}


{#- The model as a `history`. Other macros will read it by its own unique_key, so that must be the snapshot's. -#}
{% macro _cdb_dimension_itself(first, shown, version_key) %}
    {% if version_key is not string or not modules.re.fullmatch('\\w+', version_key) %}
        {% set advice = "Give it a name in quotes, such as 'customer_key'." %}
        {% do _cdb_refuse_argument('snapshot_dimension', 'version_key', version_key, advice) %}
    {% endif %}
    {% if not execute or _cdb_is_unit_test() %}
        {% set settings = _cdb_snapshot_settings({'unique_key': first.config.unique_key}, first.types) %}
    {% else %}
        {% set settings = _cdb_snapshot_settings(model.config, first.types) %}
    {% endif %}

    {% if settings.key_columns | map('lower') | sort != first.settings.key_columns | map('lower') | sort %}
        {% set message %}
            the model needs the unique_key of {{ first.snapshot }}, which the other history macros read it by.
            Set config(unique_key={{ _cdb_shown(first.config.unique_key) }}).
        {% endset %}
        {% do _cdb_refuse_call('snapshot_dimension', message) %}
    {% endif %}
    {% set taken = shown | map('lower') | list %}
    {% if version_key | lower in taken + settings.meta_names %}
        {% set advice = "The model has a column of that name. Give it another, such as 'customer_key'." %}
        {% do _cdb_refuse_argument('snapshot_dimension', 'version_key', version_key, advice) %}
    {% endif %}
    {% for name in settings.meta_name.values() if name in taken %}
        {% set message %}a chosen column is called {{ name }}, and the macro adds one. Leave it out.{% endset %}
        {% do _cdb_refuse_call('snapshot_dimension', message) %}
    {% endfor %}
    {{ return(dict(first, settings=settings)) }}
{% endmacro %}
