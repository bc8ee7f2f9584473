{#- Checks of the arguments that several history macros take. -#}

{% macro _cdb_refuse_argument(macro_name, name, value, advice) %}
    {% do _cdb_refuse_call(macro_name, name ~ ' is ' ~ _cdb_shown(value) ~ '. ' ~ advice) %}
{% endmacro %}


{% macro _cdb_time_zone(macro_name, time_zone) %}
    {% set zone = time_zone or var('local_time_zone') %}
    {% if zone is not string or not _cdb_is_time_zone(zone) %}
        {% set message %}
            {{ macro_name }}: "{{ zone }}" is not a time zone.
            Give time_zone, or the var local_time_zone, a tz database name, such as Asia/Tokyo for JST.
        {% endset %}
        {% do exceptions.raise_compiler_error(_cdb_message(message)) %}
    {% endif %}
    {{ return(zone) }}
{% endmacro %}


{#- An argument that is SQL, ready to stand beside an operator. -#}
{% macro _cdb_sql_argument(macro_name, name, value, example) %}
    {#- As SQL, 2025-04-01 would be a subtraction. #}
    {% if value is not string or not value.strip() or modules.re.match('\\s*[0-9]{4}[-/][0-9]', value) %}
        {% do _cdb_refuse_argument(macro_name, name, value, 'Give it SQL in quotes, such as ' ~ example ~ '.') %}
    {% endif %}
    {{ return(_cdb_operand(value)) }}
{% endmacro %}


{#- A column's bare name is quoted, since it may be a reserved word. A bracket gets its own line, after any comment. -#}
{% macro _cdb_operand(sql) %}
    {% set is_constant = sql | lower in ('true', 'false', 'null', 'current_date', 'current_datetime') %}
    {% if is_constant or modules.re.fullmatch("_[A-Za-z_]+|\\w+ '[^']*'", sql) %}
        {{ return(sql) }}
    {% elif _cdb_column_path(sql) %}
        {{ return(_cdb_quote_plain_names([sql | trim])[0]) }}
    {% endif %}
    {{ return('(' ~ sql ~ '\n)') }}
{% endmacro %}


{% macro _cdb_flag_argument(macro_name, name, value) %}
    {% if value is not boolean %}
        {% do _cdb_refuse_argument(macro_name, name, value, 'Give it true or false, without quotes.') %}
    {% endif %}
{% endmacro %}


{% macro _cdb_prefix_argument(macro_name, name, value) %}
    {% if value is not string or not modules.re.fullmatch('\\w*', value) %}
        {% set advice = "Give it letters, digits and _ in quotes, such as 'snapshot_'." %}
        {% do _cdb_refuse_argument(macro_name, name, value, advice) %}
    {% endif %}
{% endmacro %}


{#- In lower case, the column that a name such as `Address`.city starts with. -#}
{% macro _cdb_column_of(name) %}
    {{ return((name | trim | replace('`', '') | lower).split('.')[0]) }}
{% endmacro %}


{#- Nothing can be checked while `columns` is empty, because the table does not exist yet. -#}
{% macro _cdb_require_column(macro_name, argument, name, columns, also=[]) %}
    {% if columns and _cdb_column_of(name) not in columns | map('lower') | list + also | list %}
        {% set message %}{{ argument }} has {{ name }}, which is not one of: {{ columns | join(', ') }}{% endset %}
        {% do _cdb_refuse_call(macro_name, message) %}
    {% endif %}
{% endmacro %}


{#- `on` as pairs of SQL: a value, and the column of the snapshot's key that it must equal. -#}
{% macro _cdb_key_pairs(history, on, advice='Map a column to it.') %}
    {% if on is not mapping or not on or (on.keys() | list + on.values() | list) | reject('string') | list %}
        {% set example = "Map each column to the column of the key that it equals, as in {'product_id': 'id'}." %}
        {% do _cdb_refuse_argument(history.macro_name, 'on', on, example) %}
    {% endif %}
    {% set pairs, covered = [], [] %}
    {% for value, key in on.items() %}
        {% do _cdb_require_column(history.macro_name, 'on', key, history.columns, history.types) %}
        {% set pair = _cdb_quote_plain_names([value]) + _cdb_quote_plain_names([key], history.columns) %}
        {% do pairs.append(pair) %}
        {% do covered.append(_cdb_column_path(pair[1])) %}
    {% endfor %}
    {% for key in history.settings.key_columns if execute and _cdb_column_path(key) not in covered + [none] %}
        {% set message %}on does not cover {{ key }}, which is part of the unique_key. {{ advice }}{% endset %}
        {% do _cdb_refuse_call(history.macro_name, message) %}
    {% endfor %}
    {{ return(pairs) }}
{% endmacro %}
