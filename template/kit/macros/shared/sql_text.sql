{#- dbt's own helpers miss backslashes and line ends. -#}
{% macro _cdb_string_literal(value) %}
    {% set escaped = value | string | replace('\\', '\\\\') | replace("'", "\\'") %}
    {{ return("'" ~ escaped | replace('\n', '\\n') | replace('\r', '\\r') ~ "'") }}
{% endmacro %}


{#- A regular expression for a name that can be nothing else: not a number, and not current_timestamp. -#}
{% macro _cdb_plain_name_pattern() %}
    {{ return('(?![0-9]+$|current_timestamp$)(\\w|[^\\x00-\\x7f])+') }}
{% endmacro %}


{#-
    dbt pastes column names into SQL bare, which fails for Japanese and reserved words. Expressions stay as they are.
    Text such as `order id` or `a-b` is a name only if it is one of `column_names`.
-#}
{% macro _cdb_quote_plain_names(names, column_names=[]) %}
    {% set pattern = '(?i)' ~ _cdb_plain_name_pattern() %}
    {% set quoted = [] %}
    {% for name in names %}
        {% if modules.re.fullmatch(pattern, name) or name | lower in column_names | map('lower') %}
            {% do quoted.append('`' ~ name ~ '`') %}
        {% else %}
            {% do quoted.append(name) %}
        {% endif %}
    {% endfor %}
    {{ return(quoted) }}
{% endmacro %}


{#- A column or a field in it, as `a.b` in lower case. None for any other SQL. -#}
{% macro _cdb_column_path(text) %}
    {% set name = '(`[^`]+`|' ~ _cdb_plain_name_pattern() ~ ')' %}
    {% if not modules.re.fullmatch('(?i)' ~ name ~ '([.]' ~ name ~ ')*', text | trim) %}
        {{ return(none) }}
    {% endif %}
    {{ return(text | trim | replace('`', '') | lower) }}
{% endmacro %}


{#- A date written year first, or none. -#}
{% macro _cdb_parse_date(value) %}
    {% set parts = modules.re.match('([1-9][0-9]{3})[-/](0?[1-9]|1[0-2])[-/]([0-3]?[0-9])$', value | string) %}
    {% if not parts %}
        {{ return(none) }}
    {% endif %}
    {% set year, month, day = parts.groups() | map('int') | list %}
    {#- A 30 February would be an error, so count on from the month's first day. #}
    {% if day <= 31 %}
        {% set date = modules.datetime.date(year, month, 1) + modules.datetime.timedelta(day - 1) %}
        {% if date.month == month %}
            {{ return(date) }}
        {% endif %}
    {% endif %}
    {{ return(none) }}
{% endmacro %}


{#- BigQuery cannot compare these types, but it can compare their JSON. -#}
{% macro _cdb_values_differ(left, right, data_type) -%}
    {%- if data_type.upper().startswith(('ARRAY', 'GEOGRAPHY', 'JSON', 'STRUCT')) -%}
        (to_json_string({{ left }}) != to_json_string({{ right }}) or ({{ left }} is null) != ({{ right }} is null))
    {%- else -%}
        {{ left }} is distinct from {{ right }}
    {%- endif %}
{%- endmacro %}


{#- A name for a column of our own, that none of `taken` has. -#}
{% macro _cdb_unused_name(name, taken) %}
    {% if name in taken %}
        {{ return(_cdb_unused_name(name ~ '_', taken)) }}
    {% endif %}
    {{ return(name) }}
{% endmacro %}
