{#-
    Logs how this model differs from production's, in names and counts only. kit/ci/differences.py reads the line.
    It follows the same rule as `dbt-local diff`: see "When rows are equal" in kit/docs/testing.md.
-#}
{% macro _cdb_compare_with_production(production) %}
    {% if not production or not _cdb_table(production) %}
        {% do log('differences: ' ~ tojson({'status': 'new'}), info=true) %}
        {{ return(none) }}
    {% endif %}

    {% set before, after = _cdb_compared_columns(production), _cdb_compared_columns(this) %}
    {% set sides = [(production, before), (this, after)] %}
    {% set names = after | select('in', before) | list %}

    {#- The key is the first one that is unique on both sides. -#}
    {% set found = namespace(counts=none) %}
    {% for key in _cdb_declared_keys() if not key | reject('in', names) | list %}
        {% set counts = _cdb_count_differences(sides, names, key) %}
        {% if not counts.repeated_keys %}
            {% set found.counts = counts %}
            {% break %}
        {% endif %}
    {% endfor %}
    {% set has_key = found.counts is not none %}
    {% set counts = found.counts if has_key else _cdb_count_differences(sides, names, names) %}

    {% set differences = {
        'rows_added': counts.rows_added | int,
        'rows_removed': counts.rows_removed | int,
        'rows_changed': counts.rows_changed | int if has_key else none,
        'columns_changed': {},
        'columns_added': [],
        'columns_removed': [],
        'columns_retyped': [],
    } %}
    {% for name in after if name not in before %}
        {% do differences.columns_added.append(after[name].name) %}
    {% endfor %}
    {% for name in before if name not in after %}
        {% do differences.columns_removed.append(before[name].name) %}
    {% endfor %}
    {% for name in names %}
        {% set changed = counts['changed_' ~ loop.index] | int %}
        {% if changed %}
            {% do differences.columns_changed.update({after[name].name: changed}) %}
        {% endif %}
        {% if before[name].data_type | lower != after[name].data_type | lower %}
            {% do differences.columns_retyped.append(after[name].name) %}
        {% endif %}
    {% endfor %}
    {% do log('differences: ' ~ tojson(differences), info=true) %}
{% endmacro %}


{#- Each column, by its name in lower case. A `created_by` without the other audit columns is the model's own data. -#}
{% macro _cdb_compared_columns(relation) %}
    {% set columns = {} %}
    {% for column in adapter.get_columns_in_relation(relation) %}
        {% do columns.update({column.name | lower: column}) %}
    {% endfor %}
    {% if not _cdb_audit_columns() | reject('in', columns) | list %}
        {% for name in _cdb_audit_columns() %}
            {% do columns.pop(name) %}
        {% endfor %}
    {% endif %}
    {{ return(columns) }}
{% endmacro %}


{#- Lists of columns: the model's unique_key, its primary key, and then what its tests say is unique. -#}
{% macro _cdb_declared_keys() %}
    {% set unique_key = model.config.unique_key or [] %}
    {% set declared = [unique_key.split(',') if unique_key is string else unique_key] %}
    {% for constraint in model.constraints if constraint.type == 'primary_key' %}
        {% do declared.append(constraint.columns) %}
    {% endfor %}
    {% for column in model.columns.values() if 'primary_key' in column.constraints | map(attribute='type') %}
        {% do declared.append([column.name]) %}
    {% endfor %}

    {% set tested = [] %}
    {% for test in graph.nodes.values() | selectattr('attached_node', 'eq', model.unique_id) if not test.config.where %}
        {% if test.test_metadata.name == 'unique' %}
            {% do tested.append([test.column_name or test.test_metadata.kwargs.column_name]) %}
        {% elif test.test_metadata.name == 'unique_combination_of_columns' %}
            {% do tested.append(test.test_metadata.kwargs.combination_of_columns) %}
        {% endif %}
    {% endfor %}
    {{ return(_cdb_keys_in_lower_case(declared) + _cdb_keys_in_lower_case(tested) | sort) }}
{% endmacro %}


{% macro _cdb_keys_in_lower_case(keys) %}
    {% set found = [] %}
    {% for key in keys if key %}
        {% do found.append(key | map('trim', '` ') | map('lower') | list) %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}


{#- Reads each table once. `sides` pairs each table with its columns. TO_JSON_STRING lets null equal null. -#}
{% macro _cdb_count_differences(sides, names, key) %}
    {% set sql %}
        with both_sides as (
            {% for relation, columns in sides %}
                select
                    {% for name in names %}
                        to_json_string({{ _cdb_compared_text('compared.' ~ columns[name].quoted, columns[name]) }})
                            as value_{{ loop.index }},
                    {% endfor %}
                    {{ loop.last }} as is_new
                from {{ relation }} as compared
                {% if loop.first %}union all{% endif %}
            {% endfor %}
        ),

        by_key as (
            select
                {% for name in names %}
                    min(value_{{ loop.index }}) != max(value_{{ loop.index }}) as differs_{{ loop.index }},
                {% endfor %}
                countif(is_new) as new_rows,
                countif(not is_new) as old_rows
            from both_sides
            {% if key %}
                group by {% for name in key %}value_{{ names.index(name) + 1 }}{{ ', ' if not loop.last }}{% endfor %}
            {% endif %}
        )

        select
            {% for name in names %}
                countif(differs_{{ loop.index }}) as changed_{{ loop.index }},
            {% endfor %}
            countif(false {% for name in names %} or differs_{{ loop.index }} {% endfor %}) as rows_changed,
            coalesce(sum(greatest(new_rows - old_rows, 0)), 0) as rows_added,
            coalesce(sum(greatest(old_rows - new_rows, 0)), 0) as rows_removed,
            countif(new_rows > 1 or old_rows > 1) as repeated_keys
        from by_key
    {% endset %}
    {{ return(run_query(sql).rows[0]) }}
{% endmacro %}


{#- SQL for a value as text, or null. Equal values give the same text. `depth` counts the ARRAYs and STRUCTs around it. -#}
{% macro _cdb_compared_text(value, column, depth=0, is_element=false) -%}
    {% if column.mode == 'REPEATED' and not is_element -%}
        {% set element = 'element_' ~ depth -%}
        '[' || array_to_string(array(
            select coalesce({{ _cdb_compared_text(element, column, depth + 1, is_element=true) }}, 'NULL')
            from unnest({{ value }}) as {{ element }} with offset as position
            order by position
        ), ', ') || ']'
    {%- elif column.fields -%}
        if({{ value }} is null, null, '{' || array_to_string([
            {%- for field in column.fields %}
            '{{ field.name | lower }}: '
                || coalesce({{ _cdb_compared_text(value ~ '.' ~ field.quoted, field, depth + 1) }}, 'NULL')
            {{- ',' if not loop.last }}
            {%- endfor %}
        ], ', ') || '}')
    {%- elif column.is_float() -%}
        {#- The last digits of a sum depend on the order of its rows. Adding zero turns -0 into 0. -#}
        format('%.15g', {{ value }} + 0)
    {%- elif column.dtype == 'BYTES' -%}
        to_base64({{ value }})
    {%- elif column.dtype in ('JSON', 'GEOGRAPHY', 'RANGE') or (column.is_string() and depth) -%}
        if({{ value }} is null, null, to_json_string({{ value }}))
    {%- else -%}
        cast({{ value }} as string)
    {%- endif %}
{%- endmacro %}
