{#- `docs generate` reads INFORMATION_SCHEMA, which the local warehouse lacks. The tables API has the same facts. -#}

{% macro bigquery__get_catalog(information_schema, schemas) %}
    {% set relations = [] %}
    {% for schema in schemas %}
        {% do relations.extend(list_relations_without_caching(api.Relation.create(information_schema.database, schema))) %}
    {% endfor %}
    {{ return(bigquery__get_catalog_relations(information_schema, relations)) }}
{% endmacro %}


{% macro bigquery__get_catalog_relations(information_schema, relations) %}
    {% set rows = [] %}
    {% for relation in relations %}
        {% set table = adapter.get_bq_table(relation) %}
        {% for column in adapter.get_columns_in_relation(relation) %}
            {% set cells = [relation.database, relation.schema, relation.identifier, table.table_type | lower] %}
            {% do rows.append((cells + [column.name, column.data_type, loop.index]) | join('\t')) %}
        {% endfor %}
    {% endfor %}
    {% set catalog_sql %}
        select
            {% for name in ['table_database', 'table_schema', 'table_name', 'table_type', 'column_name', 'column_type'] %}
            split(line, '\t')[offset({{ loop.index0 }})] as {{ name }},
            {% endfor %}
            cast(split(line, '\t')[offset(6)] as int64) as column_index
        from unnest(split({{ _string_literal(rows | join('\n')) }}, '\n')) as line
        where line != ''
    {% endset %}
    {{ return(run_query(catalog_sql)) }}
{% endmacro %}
