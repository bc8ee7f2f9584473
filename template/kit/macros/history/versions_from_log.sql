{% macro versions_from_log(relation, changed_at, deleted_when=none, full_copies=false) -%}
    {%- set log = _cdb_described_log(relation) %}
    {%- set time = _cdb_log_time(log, changed_at) %}
    {%- set is_gone = 'false' %}
    {%- if deleted_when is not none %}
        {%- set is_gone = _cdb_sql_argument('versions_from_log', 'deleted_when', deleted_when, '"op = \'D\'"') %}
    {%- endif %}
    {%- do _cdb_flag_argument('versions_from_log', 'full_copies', full_copies) %}
    {%- set names = _cdb_event_names(log.types) %}
    {%- set at, state, next = names.at, names.state, names.next -%}
with dbt_log as (
    select
        *,
        {{ time.sql }} as {{ at }},
        if({{ is_gone }}, 'gone', to_json_string({{ _cdb_log_row(log, log.settings.ignored + time.paths) }}))
            as {{ state }}
    from {{ log.relation }} as dbt_row
),

dbt_dated as (
    select * replace ({{ _cdb_as_timestamp(at, time.type) }} as {{ at }}) from dbt_log
),
    {%- if full_copies %}

dbt_copies as (
    select {{ at }} as {{ names.copied }}, lead({{ at }}) over (order by {{ at }}) as {{ next }}
    from (select distinct {{ at }} from dbt_dated) as dbt_times
),

dbt_events as (
    select * from dbt_dated
    union all
    -- A key that the next copy lacks was deleted then.
    select * except ({{ at }}, {{ state }}, {{ names.copied }}, {{ next }}), {{ next }}, 'gone'
    from dbt_dated
    inner join dbt_copies on {{ names.copied }} = {{ at }}
    qualify {{ next }} is not null
        and coalesce(lead({{ at }}) over (partition by {{ log.key.partition }} order by {{ at }}) > {{ next }}, true)
),
        {%- set events = 'dbt_events' %}
    {%- else %}
        {%- set events = 'dbt_dated' %}
    {%- endif %}

{{ _cdb_versions_of_events(
    log,
    events,
    names,
    hashes={log.settings.meta.dbt_scd_id: _cdb_unshared_hash(log.key, _cdb_version_hash(log.key, at))},
    fixes={'null': 'Filter it out.', 'tie': 'Keep one, or give a finer changed_at.'},
    tie_break='to_json_string(' ~ _cdb_log_row(log, []) ~ ')'
) }}
{%- endmacro %}


{#- A `history` with the log's columns and the model's own config. A CTE or an ephemeral model shows no columns. -#}
{% macro _cdb_described_log(relation) %}
    {% if not relation or (relation is not string and relation.identifier is undefined) %}
        {% set advice = "Give it a ref(), a source(), or a CTE's name in quotes." %}
        {% do _cdb_refuse_argument('versions_from_log', 'relation', relation, advice) %}
    {% endif %}
    {% if not execute %}
        {% set description = _cdb_description_of('versions_from_log', model.name) %}
    {% elif _cdb_is_unit_test() %}
        {% set description = _cdb_description_of('versions_from_log', _cdb_tested_model_name()) %}
    {% elif relation is string or relation.is_cte %}
        {% set description = {'config': model.config, 'columns': {}} %}
    {% else %}
        {% set description = {'config': model.config, 'columns': _cdb_column_types(relation)} %}
    {% endif %}
    {% if not description.config.get('unique_key') %}
        {% set message %}
            the model has no unique_key. Name the columns that identify a row: config(unique_key='id').
        {% endset %}
        {% do _cdb_refuse_call('versions_from_log', message) %}
    {% endif %}

    {% set log = _cdb_described_history(_cdb_all_rows_of(relation), description) %}
    {% for name in log.settings.meta_name.values() if name in log.types and not _cdb_is_unit_test() %}
        {% set message %}
            the log has a column {{ name }}, and the macro adds one. Leave it out, or rename it.
        {% endset %}
        {% do _cdb_refuse_call('versions_from_log', message) %}
    {% endfor %}
    {% for key in log.settings.key_columns if _cdb_column_path(key) %}
        {% do _cdb_require_column('versions_from_log', 'unique_key', key, log.columns, log.types) %}
    {% endfor %}
    {{ return(dict(log, macro_name='versions_from_log', table=relation)) }}
{% endmacro %}


{#- A row of the log as a struct, without the columns and fields that have these paths. -#}
{% macro _cdb_log_row(log, paths) %}
    {% if not log.columns %}
        {{ return(_cdb_blanked_struct('dbt_row', paths)) }}
    {% endif %}
    {% set columns = [] %}
    {% for name in log.columns if name | lower not in paths %}
        {% do columns.append(name) %}
    {% endfor %}
    {{ return('struct(' ~ _cdb_compared_items(log, columns, paths) | join(', ') ~ ')') }}
{% endmacro %}
