{#- The protection of the tables that the snapshot reads, by path. A column with `policy_tags: []` takes none. -#}
{% macro _cdb_upstream_protection() %}
    {% set node, notes = graph.nodes[model.unique_id], _cdb_notes(model.unique_id) %}
    {% if 'upstream_protection' in notes %}
        {{ return(notes.upstream_protection) }}
    {% endif %}
    {% set found = {} %}
    {% for relation in _cdb_upstream_tables(node) | unique %}
        {% if not _cdb_try(_cdb_add_protection_of, relation, found) %}
            {#- An account may read a table only through an authorized view. #}
            {% set message = ' could not see whether the columns of ' ~ relation ~ ' are protected.' %}
            {% do log('snapshot_guard: ' ~ model.name ~ message, info=true) %}
        {% endif %}
    {% endfor %}
    {% for name, column in node.columns.items() if column.get('policy_tags') == [] %}
        {% do found.pop(name | lower, none) %}
    {% endfor %}
    {{ return(notes.setdefault('upstream_protection', found)) }}
{% endmacro %}


{% macro _cdb_add_protection_of(relation, found) %}
    {% do found.update(_cdb_protection(_cdb_table(relation).fields or [])) %}
{% endmacro %}


{#- A view's columns have no protection of their own, so it looks through views. A wildcard is no one table. -#}
{% macro _cdb_upstream_tables(node, seen=none) %}
    {% set seen = [] if seen is none else seen %}
    {% set tables = [] %}
    {% for id in node.depends_on.nodes if id not in seen %}
        {% do seen.append(id) %}
        {% set parent = graph.sources.get(id) or graph.nodes.get(id) or {} %}
        {% set name = (parent.get('identifier') or parent.get('alias') or '*') | trim('`') %}
        {% if parent and parent.config.get('materialized') in ('view', 'ephemeral') %}
            {% do tables.extend(_cdb_upstream_tables(parent, seen)) %}
        {% elif '*' not in name %}
            {% do tables.append(api.Relation.create(parent.database, parent.schema, name)) %}
        {% endif %}
    {% endfor %}
    {{ return(tables) }}
{% endmacro %}


{#-
    A stored column that was protected upstream later. Its old values lie open too, so tonight's are still stored.
    Returns the table as it then is.
-#}
{% macro _cdb_follow_upstream_protection(table) %}
    {% set present, stored = _cdb_protection(table.fields or []), _cdb_fields_by_path(table.fields or []) %}
    {% set declared, wanted = _cdb_declared_protection(), {} %}
    {% for path, protection in _cdb_upstream_protection().items() if path in stored %}
        {% if path not in present and path not in declared %}
            {% do wanted.update({path: protection}) %}
        {% endif %}
    {% endfor %}
    {% if not _cdb_try(_cdb_protect, this, wanted) %}
        {% call _cdb_fail_later('unprotected', wanted | list) %}
            could not give {{ wanted | join(', ') }} the protection of the source's column of the same name.
            {{ _cdb_protection_fix() }}
            If a column must stay open, give it `policy_tags: []` in the snapshot's YAML.
        {% endcall %}
    {% endif %}
    {{ return(_cdb_table(this) if wanted else table) }}
{% endmacro %}
