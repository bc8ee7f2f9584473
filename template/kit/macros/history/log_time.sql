{#-
    The changed_at of versions_from_log.
    sql    its value
    type   DATE or TIMESTAMP, or none if that cannot be looked up
    paths  the column that it is made from, which is not compared. Empty if meta.ignore_columns has to say.
-#}
{% macro _cdb_log_time(log, changed_at) %}
    {% if changed_at is string and changed_at in log.columns %}
        {% set sql = '`' ~ changed_at ~ '`' %}
    {% else %}
        {% set sql = _cdb_sql_argument('versions_from_log', 'changed_at', changed_at, "'copied_at'") %}
    {% endif %}
    {% if not execute %}
        {{ return({'sql': sql, 'type': none, 'paths': []}) }}
    {% endif %}

    {% set local_time = _cdb_local_time_operands().get(changed_at | trim) %}
    {% set data_type = log.types.get(_cdb_column_path(sql)) %}
    {% if local_time %}
        {% set data_type = 'TIMESTAMP' %}
    {% elif _cdb_column_path(sql) %}
        {% do _cdb_require_column('versions_from_log', 'changed_at', sql, log.columns, log.types) %}
    {% endif %}
    {% if data_type not in ('DATE', 'TIMESTAMP', none) %}
        {% set message %}
            changed_at, {{ changed_at }}, is {{ data_type }}.
            Give SQL for a TIMESTAMP, such as changed_at=from_local_datetime('{{ changed_at }}').
        {% endset %}
        {% do _cdb_refuse_call('versions_from_log', message) %}
    {% endif %}

    {% set path = _cdb_converted_column(local_time or sql) %}
    {% if not path and 'ignore_columns' not in (log.config.get('meta') or {}) %}
        {% set message %}
            changed_at does more than convert one column, so it is not known which columns only date a row.
            List those in the model's config, as in meta={'ignore_columns': ['logged_on', 'logged_time']}.
            An empty list compares every column.
        {% endset %}
        {% do _cdb_refuse_call('versions_from_log', message) %}
    {% endif %}
    {{ return({'sql': sql, 'type': data_type, 'paths': _cdb_as_list(path)}) }}
{% endmacro %}


{#-
    The column's path, if all of `sql` is one column, perhaps inside casts and time functions with constant arguments.
    Such are timestamp_millis(payload.ts) and parse_date('%Y%m%d', day). None for any other SQL.
-#}
{% macro _cdb_converted_column(sql) %}
    {% set text = "(?:'[^']*'" ~ '|"[^"]*")' %}
    {% set function = '(?:(?:safe_)?cast|(?:safe[.])?(?:parse_)?(?:date|datetime|timestamp)(?:_[a-z]+)?)' %}
    {% set date_part = '(?:(?:micro|milli)?second|minute|hour|day|(?:iso)?week|month|quarter|(?:iso)?year)' %}
    {% set constant = '(?:' ~ text ~ '|(?:interval\\s+-?[0-9]+\\s+)?' ~ date_part ~ ')' %}
    {% set opening = '(?:' ~ function ~ '\\s*)?[(]\\s*(?:' ~ text ~ '\\s*,\\s*)?' %}
    {% set closing = '(?:\\s*,\\s*' ~ constant ~ ')?(?:\\s*,\\s*' ~ text ~ ')?(?:\\s+as\\s+\\w+)?\\s*[)]' %}
    {% set column = '((?:`[^`]+`|[^\\s`,()])+)' %}
    {% set parts = modules.re.match('(?i)(?:' ~ opening ~ ')*' ~ column ~ '(?:' ~ closing ~ ')*$', sql) %}
    {% if not parts %}
        {{ return(none) }}
    {% endif %}
    {{ return(_cdb_column_path(parts.group(1))) }}
{% endmacro %}


{#- A DATE means local midnight. Where the type is not known, each value's text tells it. -#}
{% macro _cdb_as_timestamp(time, data_type) -%}
    {%- set zone = _cdb_time_zone('versions_from_log', none) %}
    {%- set message %}
        changed_at is not a TIMESTAMP or a DATE. Convert a DATETIME, as in changed_at=from_local_datetime('logged_at').
    {%- endset %}
    {%- if data_type == 'TIMESTAMP' -%}
        {{ time }}
    {%- elif data_type == 'DATE' -%}
        {{ _cdb_timestamp_of_local(time, zone) }}
    {%- else -%}
    case
        when {{ time }} is null or regexp_contains(cast({{ time }} as string), r':[0-9.]+[-+]')
            then cast({{ time }} as timestamp)
        when length(cast({{ time }} as string)) = 10
            then {{ _cdb_timestamp_of_local('cast(' ~ time ~ ' as date)', zone) | indent(8) }}
        else error({{ _cdb_string_literal(_cdb_about_call('versions_from_log', message)) }})
    end
    {%- endif %}
{%- endmacro %}
