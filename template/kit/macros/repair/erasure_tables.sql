{#-
    Every table that may hold a snapshot's rows. Each is as _cdb_stored_table gives it, with:

    role     live, copy (a backup, or an earlier place), stray (it only looks like a copy) or source
    rows     the SQL to select from, and `name` is what messages call it
    by_path  its columns and fields
    texts    SQL for each plain value in a row of dbt_table, as text, by its path
    names    each of those paths, and then the names that its values have today, or have in meta.renamed
    version  SQL for its dbt_scd_id, which a version has in every copy
-#}

{#- The snapshot's places, with today's last. Another node may have taken over an earlier one. -#}
{% macro _cdb_places_of(repair) %}
    {% set places = [] %}
    {% for relation in _cdb_earlier_relations(repair.node) if _cdb_stem(relation) not in _cdb_stems_of_nodes() %}
        {% do places.append(relation) %}
    {% endfor %}
    {{ return(places + [repair.relation]) }}
{% endmacro %}


{#- The tables to erase from, with the newest last. -#}
{% macro _cdb_own_tables(repair) %}
    {% set tables = [] %}
    {% for place in _cdb_places_of(repair) %}
        {% set relations = _cdb_copies_of(dict(repair, relation=place, table=_cdb_table(place))) %}
        {% for relation in (_cdb_draft_of(place), place) if _cdb_table(relation) %}
            {% do relations.append(relation) %}
        {% endfor %}
        {% for relation in relations %}
            {% set role = 'live' if relation == repair.relation else 'copy' %}
            {% do tables.append(_cdb_searched_table(repair, relation, role)) %}
        {% endfor %}
    {% endfor %}
    {% for table in tables %}
        {% do _cdb_find_todays_names(repair, table, tables[-1]) %}
    {% endfor %}
    {{ return(tables) }}
{% endmacro %}


{#- An older log does not say where a table has been. So these belong to no node, and have much the same columns. -#}
{% macro _cdb_stray_tables(repair, column_names) %}
    {% set taken, strays = _cdb_stems_of_nodes(), [] %}
    {% for node in _cdb_snapshot_nodes() %}
        {% for relation in _cdb_earlier_relations(node) %}
            {% do taken.append(_cdb_stem(relation)) %}
        {% endfor %}
    {% endfor %}
    {% set default = api.Relation.create(target.database, target.schema ~ '_snapshots').without_identifier() %}
    {% for dataset in [repair.relation.without_identifier(), default, _cdb_backup_dataset()] | unique %}
        {% for name in _cdb_table_names_in(dataset) %}
            {% set relation = api.Relation.create(dataset.database, dataset.schema, name) %}
            {% set table = _cdb_stem(relation) not in taken and _cdb_table(relation) %}
            {% if table and table.kind != 'VIEW' and repair.settings.meta_name.dbt_scd_id in table.column_names %}
                {% set stray = _cdb_searched_table(repair, relation, 'stray') %}
                {% set shared = stray.value_columns | map('lower') | select('in', column_names) | list %}
                {% set has_key = not _cdb_absent_columns(stray, stray.settings.key_columns) %}
                {% if has_key and 2 * shared | length > stray.value_columns | length %}
                    {% do strays.append(stray) %}
                {% endif %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {{ return(strays) }}
{% endmacro %}


{#- DATASET__TABLE, for a table and for each copy that is named after it. -#}
{% macro _cdb_stem(relation) %}
    {% set name = modules.re.sub('(__backup_[0-9].*|_restored|__relayout|__dbt_tmp[0-9]*)$', '', relation.identifier) %}
    {{ return(name if relation.schema == _cdb_backup_dataset().schema else relation.schema ~ '__' ~ name) }}
{% endmacro %}


{% macro _cdb_stems_of_nodes() %}
    {% set stems = [] %}
    {% for node in graph.nodes.values() if node.resource_type in ('model', 'seed', 'snapshot') %}
        {% do stems.append(node.schema ~ '__' ~ node.alias) %}
    {% endfor %}
    {{ return(stems) }}
{% endmacro %}


{% macro _cdb_searched_table(repair, relation, role) %}
    {% set table = _cdb_stored_table(relation, repair.node.config) %}
    {% do _cdb_require_table(repair, table, repair.node.name) %}
    {% set by_path, texts, names = _cdb_fields_by_path(table.table.fields), {}, {} %}
    {% for path, field in by_path.items() if not field.fields %}
        {% set column = by_path[path.split('.')[0]] %}
        {% do texts.update({path: _cdb_text_at('dbt_table.`' ~ column.name ~ '`', column, path)}) %}
        {% set name = path.removeprefix('dbt_retyped_') %}
        {% do names.update({path: [path, name] + _cdb_other_names(name, repair.renamed)}) %}
    {% endfor %}
    {{ return(dict(
        table, role=role, rows=relation, by_path=by_path, texts=texts, names=names,
        name=repair.node.name if role == 'live' else relation.schema ~ '.' ~ relation.identifier,
        version=texts.get(table.settings.meta_name.dbt_scd_id) or texts.get('dbt_scd_id')
    )) }}
{% endmacro %}


{#- The select's rows, as far as these tables have its columns. -#}
{% macro _cdb_source_table(repair, select, tables) %}
    {% set texts, names = {}, {} %}
    {% for table in tables %}
        {% for path in select.paths if path in table.texts %}
            {% do texts.update({path: table.texts[path]}) %}
            {% do names.update({path: [path] + _cdb_other_names(path, repair.renamed)}) %}
        {% endfor %}
    {% endfor %}
    {{ return(dict(
        tables[-1], role='source', rows=select.rows, name='the source of ' ~ repair.node.name, texts=texts, names=names,
        version='cast(null as string)'
    )) }}
{% endmacro %}


{#- SQL for what a value holds at this path, as text. It is null if that is nothing. -#}
{% macro _cdb_text_at(value, field, path) %}
    {% for inner in field.fields if (path ~ '.').startswith(inner.path ~ '.') %}
        {% if not field.is_array %}
            {{ return(_cdb_text_at(value ~ '.`' ~ inner.name ~ '`', inner, path)) }}
        {% endif %}
        {% set item = 'dbt_item_' ~ field.path.count('.') %}
        {% set text = _cdb_text_at(item ~ '.`' ~ inner.name ~ '`', inner, path) %}
        {% set items = 'unnest(' ~ value ~ ') as ' ~ item %}
        {{ return('(select string_agg(' ~ text ~ ' order by ' ~ text ~ ') from ' ~ items ~ ')') }}
    {% endfor %}
    {% if field.is_array or field.kind in ('GEOGRAPHY', 'JSON') %}
        {{ return('if(' ~ _cdb_has_value(value, field.type) ~ ', to_json_string(' ~ value ~ '), null)') }}
    {% endif %}
    {{ return(_cdb_snapshot_key([value], [field.kind]).texts[0]) }}
{% endmacro %}


{#- A column was renamed to another if, in the versions that both tables have, the two hold the same values. -#}
{% macro _cdb_find_todays_names(repair, table, newest) %}
    {% set old_paths = table.texts | reject('in', newest.texts) | list %}
    {% if old_paths and table.version and newest.version %}
        {% set sql %}
            select dbt_old.path as old_path, dbt_new.path as new_path
            from ({{ _cdb_cells(table, old_paths) }}) as dbt_old
            inner join ({{ _cdb_cells(newest, newest.texts) }}) as dbt_new using (version)
            group by old_path, new_path
            having logical_and(dbt_old.text = dbt_new.text)
        {% endset %}
        {% for row in run_query(sql) %}
            {% do table.names[row.old_path].append(row.new_path) %}
        {% endfor %}
    {% endif %}

    {% set key_columns = [] %}
    {% for column in table.settings.key_columns %}
        {% set older = _cdb_absent_columns(table, [column]) and _cdb_paths_called(table, [_cdb_column_path(column)]) %}
        {% do key_columns.append('`' ~ older[0] | replace('.', '`.`') ~ '`' if older else column) %}
    {% endfor %}
    {% for name in _cdb_absent_columns(table, key_columns + ([] if table.version else ['dbt_scd_id'])) %}
        {% call _cdb_refuse_repair(repair) %}
            {{ table.relation }} has no column {{ name }}, so its versions cannot be told apart.
            Fix: Rename that column in it, or drop the table if it is a backup that you do not need.
        {% endcall %}
    {% endfor %}
    {% do table.update(key=_cdb_snapshot_key_of(key_columns, table.types)) %}
{% endmacro %}


{% macro _cdb_cells(table, paths) %}
    select {{ table.version }} as version, dbt_cell.path, dbt_cell.text
    from {{ table.rows }} as dbt_table
    cross join unnest([
    {%- for path in paths %}
        struct({{ _cdb_string_literal(path) }} as path, {{ table.texts[path] }} as text){{ ',' if not loop.last }}
    {%- endfor %}
    ]) as dbt_cell
    where dbt_cell.text is not null
{% endmacro %}


{#- The table's paths that are one of these columns or fields, or lie in one, by their own name or by today's. -#}
{% macro _cdb_paths_called(table, wanted) %}
    {% set paths = [] %}
    {% for name in wanted %}
        {% for path, names in table.names.items() if name in names or _cdb_has_part_in({'path': name}, names) %}
            {% do paths.append(path) %}
        {% endfor %}
    {% endfor %}
    {{ return(paths | unique | list) }}
{% endmacro %}
