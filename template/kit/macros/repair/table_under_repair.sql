{#- How every repair starts: its arguments are checked, and its table is described. -#}

{% macro _cdb_new_request(macro_name, apply) %}
    {% set request = {'macro_name': macro_name} %}
    {{ return(dict(request, is_applied=_cdb_flag(request, 'apply', apply))) }}
{% endmacro %}


{% macro _cdb_flag(request, name, value) %}
    {% if value | string | lower not in ('true', 'false') %}
        {% call _cdb_refuse_repair(request) %}{{ name }} is {{ value | pprint }}. Give it true or false.{% endcall %}
    {% endif %}
    {{ return(value | string | lower == 'true') }}
{% endmacro %}


{% macro _cdb_find_node(request, argument, name, kinds) %}
    {% set nodes = graph.nodes.values() | selectattr('resource_type', 'in', kinds) | list %}
    {% for node in nodes if node.name == name %}
        {{ return(node) }}
    {% endfor %}
    {% call _cdb_refuse_repair(request) %}
        {{ argument }} is {{ _cdb_shown(name) }}, which is not an enabled {{ kinds | join(' or ') }}.
        Use one of: {{ nodes | map(attribute='name') | sort | join(', ') | truncate(500) }}
    {% endcall %}
{% endmacro %}


{#-
    A `repair`, which most macros in this folder take. It has the keys of _cdb_stored_table, and:

    macro_name, is_applied  what was asked
    node                    the snapshot in dbt's graph
    backups                 the backup that this call has made, once it has
-#}
{% macro _cdb_repair_of(request, node) %}
    {{ return(dict(_cdb_stored_table(_cdb_relation_of(node), node.config), node=node, backups=[], **request)) }}
{% endmacro %}


{% macro _cdb_start_repair(macro_name, snapshot, apply) %}
    {% set request = _cdb_new_request(macro_name, apply) %}
    {% set repair = _cdb_repair_of(request, _cdb_find_node(request, 'snapshot', snapshot, ['snapshot'])) %}
    {% do _cdb_require_table(repair, repair, snapshot) %}
    {{ return(repair) }}
{% endmacro %}


{#-
    A table in the shape of a snapshot. `types` may give the columns that it is about to have.

    relation, table  where it is, and what BigQuery says of it: see _cdb_table
    settings, key    see _cdb_snapshot_settings and _cdb_snapshot_key
    types, by_name   each column's type: by its name, and by its name in lower case
    value_columns    the columns that come from the select
-#}
{% macro _cdb_stored_table(relation, snapshot_config, types=none) %}
    {% set types = types or _cdb_column_types(relation) %}
    {% set settings = _cdb_snapshot_settings(snapshot_config, types) %}
    {% set by_name, value_columns = {}, [] %}
    {% for name, data_type in types.items() %}
        {% do by_name.update({name | lower: data_type}) %}
        {% if name | lower not in settings.meta_names %}
            {% do value_columns.append(name) %}
        {% endif %}
    {% endfor %}
    {{ return({
        'relation': relation,
        'table': _cdb_table(relation),
        'settings': settings,
        'key': _cdb_snapshot_key_of(settings.key_columns, types),
        'types': types,
        'by_name': by_name,
        'value_columns': value_columns,
        'has_recorded_at': settings.has_recorded_at and 'dbt_recorded_at' in by_name,
    }) }}
{% endmacro %}


{% macro _cdb_require_table(repair, stored, name) %}
    {% if not stored.table %}
        {% call _cdb_refuse_repair(repair) %}
            {{ stored.relation }} does not exist. Check --target, or build {{ name }} first.
        {% endcall %}
    {% elif stored.table.needs_partition_filter %}
        {% call _cdb_refuse_repair(repair) %}
            the table requires a partition filter.
            Run: alter table {{ stored.relation }} set options (require_partition_filter = false)
        {% endcall %}
    {% endif %}
{% endmacro %}


{#- Those of these columns that the table lacks. An expression is no column, and is left out. -#}
{% macro _cdb_absent_columns(stored, columns) %}
    {% set absent = [] %}
    {% for column in columns %}
        {% set path = _cdb_column_path(column) %}
        {% if path and path.split('.')[0] not in stored.by_name %}
            {% do absent.append(column) %}
        {% endif %}
    {% endfor %}
    {{ return(absent) }}
{% endmacro %}


{% macro _cdb_require_snapshot_columns(repair) %}
    {% set settings = repair.settings %}
    {% for name in _cdb_absent_columns(repair, settings.meta.values() | list + settings.key_columns) %}
        {% call _cdb_refuse_repair(repair) %}
            the table has no column {{ name }}. If it has another name there, use the rename of snapshot_repair.
        {% endcall %}
    {% endfor %}
    {% for name in _cdb_time_column_names(settings) if repair.by_name[name] != 'TIMESTAMP' %}
        {% call _cdb_refuse_repair(repair) %}
            the table holds {{ name }} as {{ repair.by_name[name] }}.
            Make it a TIMESTAMP with the retype of snapshot_repair.
        {% endcall %}
    {% endfor %}
{% endmacro %}


{% macro _cdb_require_sound(repair, name, stored, fix) %}
    {% set faults = _cdb_described_faults(_cdb_snapshot_faults(stored.relation, stored.settings, stored.key)) %}
    {% if faults %}
        {% call _cdb_refuse_repair(repair) %}
            {{ name }} is damaged:
            {% for line in faults.split('\n') %}
                > {{ line }}
            {% endfor %}
            Fix: {{ fix }}
        {% endcall %}
    {% endif %}
{% endmacro %}
