{#- dbt shows only how many rows a test found, so this looks first, and names the faults and keys. -#}
{% macro _cdb_soundness_test(tested) %}
    {% set node = graph.nodes[model.attached_node or model.depends_on.nodes[0]] %}
    {% set types = _cdb_column_types(_cdb_relation_of(node)) %}
    {% set settings = _cdb_snapshot_settings(_cdb_snapshot_config(none, 'snapshot_is_sound'), types) %}
    {% set faults = _cdb_snapshot_faults(tested, settings, _cdb_snapshot_key_of(settings.key_columns, types)) %}

    {#- An ephemeral model exists only inside the test's own query. #}
    {% if flags.WHICH in ('build', 'test') and types %}
        {% set described = _cdb_described_faults(faults) %}
        {% if not described %}
            {{ return(_cdb_no_faults()) }}
        {% endif %}
        {% set lines = ['snapshot_is_sound: ' ~ node.name ~ ' is damaged:', described] %}
        {% if node.resource_type == 'snapshot' %}
            {% do lines.append('Fix: ' ~ _cdb_repair_command('snapshot_repair', node.name)) %}
        {% endif %}
        {% do log(lines | join('\n'), info=true) %}
    {% endif %}
select * except (key_identity) from ({{ faults }}) as dbt_faults
{% endmacro %}


{% macro _cdb_no_faults() %}
-- This run has just read the table, and found it sound.
select '' as snapshot_key, current_timestamp() as valid_from, current_timestamp() as valid_to, '' as fault
limit 0
{% endmacro %}
