{% macro snapshot_join(snapshot, alias, on, at, extend_first=false, time_zone=none, known_at=none) -%}
    {%- set history = _cdb_history_of('snapshot_join', snapshot, time_zone, known_at) %}
    {%- set names = history.names %}
    {%- set alias = _cdb_alias_argument(alias) %}
    {%- set at = _cdb_moment_argument(history, 'at', at) %}
    {%- do _cdb_flag_argument('snapshot_join', 'extend_first', extend_first) %}

    {%- set columns, conditions = _cdb_shown_columns(history, 'dbt_versions'), [] %}
    {%- if on is mapping %}
        {%- for value, key in _cdb_key_pairs(history, on) %}
            {#- A TIMESTAMP is shown in local time, but compared in UTC. #}
            {%- if history.types.get(_cdb_column_path(key)) == 'TIMESTAMP' %}
                {%- set in_utc = _cdb_unused_name('dbt_key_' ~ loop.index, history.types) %}
                {%- do columns.update({in_utc: 'dbt_versions.' ~ key}) %}
                {%- set key = in_utc %}
            {%- endif %}
            {%- do conditions.append(value ~ ' = ' ~ alias ~ '.' ~ key) %}
        {%- endfor %}
    {%- else %}
        {%- do conditions.append(_cdb_join_condition(on, alias)) %}
    {%- endif %}

    {%- set also, valid_from = [], names.valid_from %}
    {%- if extend_first %}
        {%- set also, valid_from = ['version_number'], _cdb_extended_start(names) %}
    {%- endif %}
    {%- do columns.update({names.valid_from: valid_from, names.valid_to: names.valid_to}) %}
    {%- set last_moment = 'timestamp_sub(' ~ alias ~ '.' ~ names.valid_to ~ ', interval 1 microsecond)' -%}
left join (
    {{ _cdb_select_list(columns) | indent }}
    from (
        {{ _cdb_snapshot_versions(history, also) | indent(8) }}
    ) as dbt_versions
) as {{ alias }}
    on {{ conditions | join('\n    and ') }}
    and {{ at }} >= {{ alias }}.{{ names.valid_from }}
    and {{ at }} <= {{ _cdb_or_the_end_of_time(last_moment) }}
{%- endmacro %}


{% macro _cdb_alias_argument(alias) %}
    {% if alias is not string or not modules.re.fullmatch('[^\\W0-9]\\w*|`[^`]+`', alias) %}
        {% do _cdb_refuse_argument('snapshot_join', 'alias', alias, "Give it a name in quotes, such as 'prices'.") %}
    {% elif modules.re.fullmatch('[A-Za-z0-9_]+', alias) %}
        {{ return(alias) }}
    {% endif %}
    {{ return(_cdb_quote_plain_names([alias])[0]) }}
{% endmacro %}


{% macro _cdb_join_condition(on, alias) %}
    {% set condition = _cdb_sql_argument('snapshot_join', 'on', on, "'prices.id = orders.product_id'") %}
    {% if _cdb_column_path(on) %}
        {% set message %}
            on is {{ _cdb_shown(on) }}, which has no equality.
            Give it one on the key, such as '{{ alias }}.id = orders.product_id'.
        {% endset %}
        {% do _cdb_refuse_call('snapshot_join', message) %}
    {% endif %}
    {{ return(condition) }}
{% endmacro %}
