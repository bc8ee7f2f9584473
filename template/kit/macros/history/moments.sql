{#- The arguments that name a moment. -#}

{#- `at` as SQL for a TIMESTAMP. A day means its end, and a time with no zone is local. -#}
{% macro _cdb_moment_argument(history, name, value) %}
    {% set advice %}
        Give it one of these:
        > '2026-03-31' for the end of that day in {{ history.zone }}
        > '2026-03-31 10:00' for that time in {{ history.zone }}
        > SQL for a TIMESTAMP, such as "timestamp '2026-03-31 10:00:00+09'" or from_local_datetime('orders.ordered_on')
    {% endset %}
    {% set time_pattern = '([01]?[0-9]|2[0-3]):([0-5][0-9])(:[0-5][0-9](?:[.][0-9]{1,6})?)?' %}
    {% set zone_pattern = '(Z|[-+][0-9]{2}(?::[0-9]{2})?)?' %}
    {% set pattern = '([-/0-9]+)(?:[ T]' ~ time_pattern ~ zone_pattern ~ ')?' %}
    {% set parts = modules.re.fullmatch(pattern, value | string | trim) %}
    {% set day = parts and _cdb_parse_date(parts.group(1)) %}
    {% if not day %}
        {{ return(_cdb_timestamp_argument(history.macro_name, name, value, advice)) }}
    {% endif %}

    {% set hour, minute, second, own_zone = parts.groups()[1:] %}
    {% set time = day ~ ' ' ~ hour ~ ':' ~ minute ~ (second or ':00') %}
    {% if own_zone %}
        {{ return("timestamp '" ~ time ~ own_zone ~ "'") }}
    {#- Its end would overflow in a zone that is behind UTC. #}
    {% elif day | string == '9999-12-31' %}
        {{ return(_cdb_end_of_time()) }}
    {% elif hour %}
        {{ return("timestamp('" ~ time ~ "', '" ~ history.zone ~ "')") }}
    {% endif %}
    {% set next_midnight = "timestamp('" ~ (day + modules.datetime.timedelta(1)) ~ "', '" ~ history.zone ~ "')" %}
    {{ return('timestamp_sub(' ~ next_midnight ~ ', interval 1 microsecond)') }}
{% endmacro %}


{#-
    SQL for a TIMESTAMP. BigQuery would silently read a string with no zone as UTC, so that is refused here. It refuses
    a DATE and a DATETIME itself, but the forms that are plain to see get the better message.
-#}
{% macro _cdb_timestamp_argument(macro_name, name, value, advice) %}
    {% set text = value | string | trim %}
    {#- A time with its zone, such as run_started_at. #}
    {% if value is not string and modules.re.search(':[0-9.]+[-+][0-9]{2}:[0-9]{2}$', text) %}
        {{ return("timestamp '" ~ text ~ "'") }}
    {% endif %}
    {% set has_no_zone = [
        '\\d',
        'r?[\'"]+\\s*[-/0-9]+([ T]+[0-9:.]*)?\\s*[\'"]',
        '(date|datetime)\\s*[\'"]',
        '(parse_)?(date|datetime)(_add|_sub|_trunc)?\\s*[(]',
        '(safe_)?cast\\s*[(][^()]*\\sas\\s+(date|datetime)\\s*[)]',
        'current_(date|datetime)\\b',
    ] %}
    {% if value is not string or not text or modules.re.match('(?i)[\\s(]*(' ~ has_no_zone | join('|') ~ ')', text) %}
        {% do _cdb_refuse_argument(macro_name, name, value, advice) %}
    {% endif %}
    {{ return(_cdb_operand(value)) }}
{% endmacro %}
