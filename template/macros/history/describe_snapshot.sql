{% macro describe_snapshot(snapshot) %}
    {% if model.resource_type == 'unit_test' %}
        {% do exceptions.raise_compiler_error(
            'A unit test cannot look up ' ~ snapshot ~ '. Override the macro describe_snapshot, as in: '
            ~ '{config: {unique_key: id}, columns: {id: INT64, updated_at: TIMESTAMP}}'
        ) %}
    {% endif %}
    {% set columns = {} %}
    {% for column in adapter.get_columns_in_relation(ref(snapshot)) %}
        {% do columns.update({column.name: column.data_type}) %}
    {% endfor %}
    {{ return({'config': _snapshot_config(snapshot, 'A history view'), 'columns': columns}) }}
{% endmacro %}
