{#-
    SQL for a snapshot's key, whose columns have these types. A type that is not known is ''.
    texts      each column as text. BYTES that are not UTF-8 are given as base64.
    label      the key as messages show it, which two keys may share
    identity   text that no two keys share
    partition  for a window, which BigQuery cannot partition by FLOAT64
    has_null   whether any of its columns is null
    may_clash  whether two keys can have one dbt_scd_id, as ('x|y', 'z') and ('x', 'y|z') do
-#}
{% macro _cdb_snapshot_key(columns, types) %}
    {% set texts, labels, lengths, partition, null_checks = [], [], [], [], [] %}
    {% for column, data_type in zip(columns, types) %}
        {% set text = 'cast(' ~ column ~ ' as string)' %}
        {% set measured = text %}
        {% if data_type == 'BYTES' %}
            {% set text = 'coalesce(safe_' ~ text ~ ', to_base64(' ~ column ~ '))' %}
            {% set measured = column %}
        {% endif %}
        {% do texts.append(text) %}
        {% do labels.append('coalesce(' ~ text ~ ", 'null')") %}
        {% do lengths.append('coalesce(cast(length(' ~ measured ~ ") as string), '')") %}
        {% do null_checks.append('(' ~ column ~ ') is null') %}
        {% if data_type in ('FLOAT64', '') %}
            {% do partition.append(text) %}
        {% else %}
            {% do partition.append(column) %}
        {% endif %}
    {% endfor %}
    {% set label = labels | join(" || '|' || ") %}
    {% set text_columns = types | select('in', ('STRING', '')) | list %}
    {{ return({
        'texts': texts,
        'label': label,
        'identity': '(' ~ (lengths + [label]) | join(" || ':' || ") ~ ')',
        'partition': partition | join(', '),
        'has_null': '(' ~ null_checks | join(' or ') ~ ')',
        'may_clash': 'BYTES' in types or text_columns | length > 1,
    }) }}
{% endmacro %}


{#- `types` has each column's type under its name, in any letter case. -#}
{% macro _cdb_snapshot_key_of(names, types) %}
    {% set by_quoted_name, key_types = {}, [] %}
    {% for name, data_type in types.items() %}
        {% do by_quoted_name.update({'`' ~ name | lower ~ '`': data_type | upper}) %}
    {% endfor %}
    {% set key_columns = _cdb_quote_plain_names(names, types) %}
    {% for column in key_columns %}
        {% do key_types.append(by_quoted_name.get(column | lower, '')) %}
    {% endfor %}
    {{ return(_cdb_snapshot_key(key_columns, key_types)) }}
{% endmacro %}


{#- dbt's own dbt_scd_id. -#}
{% macro _cdb_version_hash(key, time) %}
    {{ return(snapshot_hash_arguments(key.texts + [time]) | trim) }}
{% endmacro %}


{#- Of keys that would share a hash, the first keeps it. -#}
{% macro _cdb_unshared_hash(key, hash, is_taken='false') -%}
    {%- if key.may_clash -%}
        if(
            {{ is_taken }} or row_number() over (partition by {{ hash }} order by {{ key.identity }}) > 1,
            {{ snapshot_hash_arguments([hash, key.identity]) | trim }},
            {{ hash }}
        )
    {%- else -%}
        {{ hash }}
    {%- endif %}
{%- endmacro %}
