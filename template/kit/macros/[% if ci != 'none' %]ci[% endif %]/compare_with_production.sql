{#- Logs how this model differs from production's, in names and counts only. kit/ci/differences.py reads the line. -#}
{% macro _cdb_compare_with_production(production) %}
    {% set before = {} %}
    {% if production %}
        {% set before = _cdb_compared_types(production) %}
    {% endif %}
    {% if not before %}
        {% do log('differences: ' ~ tojson({'status': 'new'}), info=true) %}
        {{ return(none) }}
    {% endif %}

    {% set after = _cdb_compared_types(this) %}
    {% set shared = after | select('in', before) | list %}
    {% set columns = shared | reject('in', _cdb_audit_columns()) | list %}
    {% set key = _cdb_declared_key() %}
    {% if not key or key | reject('in', columns) | list %}
        {% set key = columns %}
    {% endif %}
    {% set counts = _cdb_count_differences(production, columns, key) %}
    {% if counts.repeated_keys and key != columns %}
        {% set key = columns %}
        {% set counts = _cdb_count_differences(production, columns, key) %}
    {% endif %}

    {% set differences = {
        'rows_added': counts.rows_added | int,
        'rows_removed': counts.rows_removed | int,
        'rows_changed': none,
        'columns_changed': {},
        'columns_added': after | reject('in', before) | list,
        'columns_removed': before | reject('in', after) | list,
        'columns_retyped': [],
    } %}
    {% if key != columns %}
        {% do differences.update(rows_changed=counts.rows_changed | int) %}
    {% endif %}
    {% for name in columns %}
        {% set changed = counts['changed_' ~ loop.index] | int %}
        {% if changed %}
            {% do differences.columns_changed.update({name: changed}) %}
        {% endif %}
        {% if before[name] != after[name] %}
            {% do differences.columns_retyped.append(name) %}
        {% endif %}
    {% endfor %}
    {% do log('differences: ' ~ tojson(differences), info=true) %}
{% endmacro %}


{#- Each column's type, by its name in lower case. It is empty if there is no such table. -#}
{% macro _cdb_compared_types(relation) %}
    {% set types = {} %}
    {% for column in adapter.get_columns_in_relation(relation) %}
        {% do types.update({column.name | lower: column.data_type}) %}
    {% endfor %}
    {{ return(types) }}
{% endmacro %}


{#- The columns of the model's unique_key, or else of its primary key, or else one with a unique test. -#}
{% macro _cdb_declared_key() %}
    {% set keys = [] %}
    {% if model.config.unique_key is string %}
        {% do keys.append([model.config.unique_key]) %}
    {% elif model.config.unique_key %}
        {% do keys.append(model.config.unique_key) %}
    {% endif %}
    {% for constraint in model.constraints if constraint.type == 'primary_key' %}
        {% do keys.append(constraint.columns) %}
    {% endfor %}
    {% for column in model.columns.values() if 'primary_key' in column.constraints | map(attribute='type') %}
        {% do keys.append([column.name]) %}
    {% endfor %}
    {% for test in graph.nodes.values() | selectattr('attached_node', 'eq', model.unique_id) %}
        {% if test.column_name and test.test_metadata.name == 'unique' %}
            {% do keys.append([test.column_name]) %}
        {% endif %}
    {% endfor %}
    {{ return(keys | first | default([]) | map('trim', '`') | map('lower') | list) }}
{% endmacro %}


{#- Reads each table once. Values are compared as JSON, which also works for null, NaN, ARRAY and STRUCT. -#}
{% macro _cdb_count_differences(production, columns, key) %}
    {% set sql %}
        with both_sides as (
            {% for relation in (production, this) %}
                select
                    {% for name in columns %}
                        to_json_string(compared.{{ adapter.quote(name) }}) as value_{{ loop.index }},
                    {% endfor %}
                    {{ loop.last }} as is_new
                from {{ relation }} as compared
                {% if loop.first %}union all{% endif %}
            {% endfor %}
        ),

        by_key as (
            select
                {% for name in columns %}
                    min(value_{{ loop.index }}) != max(value_{{ loop.index }}) as differs_{{ loop.index }},
                {% endfor %}
                countif(is_new) as new_rows,
                countif(not is_new) as old_rows
            from both_sides
            {% if key %}
                group by {% for name in key %}value_{{ columns.index(name) + 1 }}{{ ', ' if not loop.last }}{% endfor %}
            {% endif %}
        )

        select
            {% for name in columns %}
                countif(differs_{{ loop.index }}) as changed_{{ loop.index }},
            {% endfor %}
            countif(false {% for name in columns %} or differs_{{ loop.index }} {% endfor %}) as rows_changed,
            coalesce(sum(greatest(new_rows - old_rows, 0)), 0) as rows_added,
            coalesce(sum(greatest(old_rows - new_rows, 0)), 0) as rows_removed,
            countif(new_rows > 1 or old_rows > 1) as repeated_keys
        from by_key
    {% endset %}
    {{ return(run_query(sql).rows[0]) }}
{% endmacro %}
