{% macro describe_snapshot(snapshot) %}
    {% if _cdb_is_unit_test() %}
        {% set message %}
            A unit test cannot look up {{ snapshot }}. Override the macro describe_snapshot, as in:
            {config: {unique_key: id}, columns: {id: INT64, updated_at: TIMESTAMP}}.
            For several snapshots, put each description under its name.
        {% endset %}
        {% do exceptions.raise_compiler_error(_cdb_message(message)) %}
    {% endif %}
    {% set snapshot_config = _cdb_snapshot_config(snapshot, 'A history macro') %}
    {% if snapshot_config.materialized == 'ephemeral' %}
        {% set message %}
            {{ snapshot }} is ephemeral, so its columns cannot be looked up.
            Make it a view: set materialized='view' in its config.
        {% endset %}
        {% do _cdb_refuse_call('A history macro', message) %}
    {% endif %}
    {{ return({'config': snapshot_config, 'columns': _cdb_column_types(ref(snapshot))}) }}
{% endmacro %}
