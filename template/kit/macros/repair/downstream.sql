{#- The models and snapshots that store rows which came from these nodes, by name. -#}
{% macro _cdb_tables_built_from(nodes) %}
    {% set children = {} %}
    {% for node in graph.nodes.values() if node.resource_type in ('model', 'snapshot') %}
        {% for parent in node.depends_on.nodes %}
            {% do children.setdefault(parent, []).append(node) %}
        {% endfor %}
    {% endfor %}

    {#- The list grows while the loop goes through it. #}
    {% set reached, tables = nodes | map(attribute='unique_id') | list, [] %}
    {% for id in reached %}
        {% for child in children.get(id, []) if child.unique_id not in reached %}
            {% do reached.append(child.unique_id) %}
            {% if child.config.materialized not in ('view', 'ephemeral') %}
                {% do tables.append(child) %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {{ return(tables | sort(attribute='name')) }}
{% endmacro %}


{% macro _cdb_say_how_to_rebuild(repair, tables) %}
    {% set models, lasting = [], [] %}
    {% for node in tables %}
        {% if node.resource_type == 'snapshot' or node.config.get('full_refresh') is false %}
            {% do lasting.append(node.name) %}
        {% else %}
            {% do models.append(node.name) %}
        {% endif %}
    {% endfor %}
    {% if models %}
        {% call _cdb_say(repair) %}
            These tables keep the old rows until they are rebuilt: {{ models | join(', ') }}. Afterwards, run:
            > {{ _cdb_dbt_command('run --full-refresh --select "' ~ models | join(' ') ~ '"') }}
        {% endcall %}
    {% endif %}
    {% if lasting %}
        {% call _cdb_say(repair) %}
            These keep the old rows too, and no full refresh reaches them: {{ lasting | join(', ') }}.
            Each is a snapshot, or sets full_refresh to false. Change those separately.
        {% endcall %}
    {% endif %}
{% endmacro %}
