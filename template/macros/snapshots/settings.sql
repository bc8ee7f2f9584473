{#- What the guard, the views and the soundness test need from a snapshot's config, as SQL. -#}
{% macro _snapshot_settings(snapshot_config) %}
    {% set meta = {} %}
    {% for name in ('dbt_scd_id', 'dbt_updated_at', 'dbt_valid_from', 'dbt_valid_to', 'dbt_is_deleted') %}
        {% do meta.update({name: (snapshot_config.get('snapshot_meta_column_names') or {}).get(name) or name}) %}
    {% endfor %}
    {% set delete_marker = meta.dbt_is_deleted %}
    {% if snapshot_config.get('hard_deletes') != 'new_record' %}
        {% do meta.pop('dbt_is_deleted') %}
    {% endif %}

    {% set unique_key = snapshot_config.get('unique_key') %}
    {% set current = snapshot_config.get('dbt_valid_to_current') %}
    {{ return({
        'key_columns': _quote_plain_names([unique_key] if unique_key is string else unique_key),
        'meta': meta,
        'meta_names': meta.values() | map('lower') | list,
        'valid_from': meta.dbt_valid_from,
        'valid_to': ('nullif(' ~ meta.dbt_valid_to ~ ', ' ~ current ~ ')') if current else meta.dbt_valid_to,
        'delete_marker': delete_marker,
        'is_version': ('coalesce(' ~ delete_marker ~ ", 'False') != 'True'") if 'dbt_is_deleted' in meta else none,
    }) }}
{% endmacro %}


{#- dbt pastes column names into SQL bare, which fails for Japanese and reserved words. Expressions stay as they are. -#}
{% macro _quote_plain_names(names) %}
    {% set quoted = [] %}
    {% for name in names %}
        {% set is_plain = modules.re.fullmatch('(?i)(?![0-9]+$|current_timestamp$)(\\w|[^\\x00-\\x7f])+', name) %}
        {% do quoted.append(adapter.quote(name) if is_plain else name) %}
    {% endfor %}
    {{ return(quoted) }}
{% endmacro %}


{#- A key as the text that dbt hashes. -#}
{% macro _snapshot_key_text(key_columns) -%}
    {%- for key in key_columns -%}
        coalesce(cast({{ key }} as string), 'null'){{ " || '|' || " if not loop.last }}
    {%- endfor -%}
{%- endmacro %}


{#- The config of a snapshot that the current node refers to. -#}
{% macro _snapshot_config(name, caller_name) %}
    {% for id in model.depends_on.nodes if id.startswith('snapshot.') %}
        {% set node = graph.nodes[id] %}
        {% if name is none or name == node.name %}
            {{ return(node.config) }}
        {% endif %}
    {% endfor %}
    {% do exceptions.raise_compiler_error(
        caller_name ~ ' in ' ~ model.name ~ ': ' ~ (name or 'its subject') ~ ' is not a snapshot. Use it on a snapshot.'
    ) %}
{% endmacro %}
