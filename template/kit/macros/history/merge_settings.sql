{#-
    changed_since=this gives a changed key's rows again, and no other key's. The model must merge each of them into the
    row that it replaces. `columns` are those that the macro gives, and `prefix` is that of the added ones.
-#}
{% macro _cdb_require_sound_merge(history, columns, prefix) %}
    {% set wanted = _cdb_key_paths(history.settings.key_columns) %}
    {% set given = _cdb_key_paths(_cdb_as_list(config.get('unique_key'))) %}
    {% set example = _cdb_as_list(history.config.unique_key) %}
    {% if history.macro_name == 'snapshot_history' %}
        {% set start, number = (prefix ~ 'valid_from') | lower, (prefix ~ 'version_number') | lower %}
        {% if start in given %}
            {% do wanted.append(start) %}
        {% else %}
            {% do wanted.append(number) %}
        {% endif %}
        {% do example.append(prefix ~ 'version_number') %}
    {% endif %}
    {% set fix = 'Fix: Set unique_key=' ~ _cdb_shown(example) ~ ', and select those columns.' %}

    {% if config.get('incremental_strategy') not in (none, 'merge') %}
        {% set message %}
            changed_since=this gives only the changed keys, so {{ config.get('incremental_strategy') }} would lose rows.
            Fix: Remove the model's incremental_strategy, so that it merges.
        {% endset %}
        {% do _cdb_refuse_call(history.macro_name, message) %}
    {% elif not given %}
        {% set message %}
            changed_since=this gives a changed key's rows again, so with no unique_key they would be stored twice.
            {{ fix }}
        {% endset %}
        {% do _cdb_refuse_call(history.macro_name, message) %}
    {% elif (model.config.get('meta') or {}).get('unchecked_merge') is true %}
        {{ return(none) }}
    {% endif %}

    {% set opt_out = "If each row does find the one that it replaces, set meta={'unchecked_merge': true}." %}
    {#- A name that the macro does not give is taken for a column of the key that the model has renamed. #}
    {% set outside_key = given | select('in', columns | map('lower') | list) | reject('in', wanted) | list %}
    {% if outside_key or given | length != wanted | length %}
        {% set message %}
            the model's unique_key, {{ _cdb_shown(config.get('unique_key')) }}, is not what identifies a row here.
            The merge would overwrite other rows, or store one twice.
            {{ fix }} {{ opt_out }}
        {% endset %}
        {% do _cdb_refuse_call(history.macro_name, message) %}
    {% elif config.get('incremental_predicates') or config.get('predicates') %}
        {% set message %}
            a change can reach a row of any age, and one that incremental_predicates hides would be stored twice.
            Fix: Remove incremental_predicates. {{ opt_out }}
        {% endset %}
        {% do _cdb_refuse_call(history.macro_name, message) %}
    {% endif %}
{% endmacro %}


{#- The parts of a key, without backticks and in lower case. -#}
{% macro _cdb_key_paths(key_columns) %}
    {{ return(key_columns | map('replace', '`', '') | map('trim') | map('lower') | unique | list) }}
{% endmacro %}
