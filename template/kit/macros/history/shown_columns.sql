{#- The select list of a history macro. Columns are passed around as {name: SQL}. -#}

{#- The source's columns of the CTE `alias`, with TIMESTAMPs in local time. -#}
{% macro _cdb_shown_columns(history, alias) %}
    {% set shown = {} %}
    {% for name, data_type in history.columns.items() %}
        {% set value = alias ~ '.`' ~ name ~ '`' %}
        {% if data_type == 'TIMESTAMP' %}
            {% set value = _cdb_local_datetime(value, history.zone) %}
        {% endif %}
        {% do shown.update({name: value}) %}
    {% endfor %}
    {{ return(shown) }}
{% endmacro %}


{#- `shown`, then `added` under a prefix. A name may stand only once. -#}
{% macro _cdb_with_added(history, shown, added, prefix, argument='prefix') %}
    {% do _cdb_prefix_argument(history.macro_name, argument, prefix) %}
    {% set columns, taken = dict(shown), shown | map('lower') | list %}
    {% for name, value in added.items() %}
        {% if (prefix ~ name) | lower in taken %}
            {% set message %}
                the snapshot has its own column {{ prefix }}{{ name }}, and the macro adds one. Pass the argument
                {{ argument }}, such as {{ argument }}='{{ prefix }}snapshot_', to name the added columns apart.
            {% endset %}
            {% do _cdb_refuse_call(history.macro_name, message) %}
        {% endif %}
        {% do columns.update({prefix ~ name: value}) %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}


{% macro _cdb_select_list(columns) -%}
select
    {%- for name, value in columns.items() %}
    {{ value }} as `{{ name }}`{{ ',' if not loop.last }}
    {%- else %} *
    {%- endfor %}
{%- endmacro %}
