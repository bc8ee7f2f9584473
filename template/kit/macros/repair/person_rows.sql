{#- Finds a person's rows in one snapshot and its copies. `ids` has each id by its hash. -#}

{#-
    One erasure for each copy and each entry of meta.person, with the snapshot itself last:

    relation, is_live  the table, and whether it is the snapshot itself
    paths              the columns and fields to null. If there are none, the rows are removed.
    statement          the SQL that does it, and row_count is how many rows it writes
    matched_hashes     the ids that the table has
-#}
{% macro _cdb_erasures(repair, people, ids) %}
    {% set tables = _cdb_erasable_copies(repair) %}
    {% if repair.table %}
        {% do _cdb_require_table(repair, repair, repair.node.name) %}
        {% do tables.append(repair) %}
    {% endif %}
    {% set erasures = [] %}
    {% if tables %}
        {#- If the snapshot is gone, its newest copy says what its columns are. #}
        {% set newest = tables[-1] %}
        {% for person in people %}
            {% do _cdb_check_person(repair, newest, person) %}
        {% endfor %}
        {% for stored in tables %}
            {% for person in people %}
                {% do erasures.append(_cdb_erasure(repair, stored, newest, person, ids)) %}
            {% endfor %}
        {% endfor %}
    {% endif %}
    {{ return(erasures) }}
{% endmacro %}


{% macro _cdb_person_paths(names) %}
    {{ return(_cdb_as_list(names) | map('replace', '`', '') | map('lower') | list) }}
{% endmacro %}


{% macro _cdb_check_person(repair, stored, person) %}
    {% set by_path = _cdb_fields_by_path(stored.table.fields) %}
    {% set id_path, paths = _cdb_person_paths(person.id)[0], _cdb_person_paths(person.get('columns')) %}
    {% set id = by_path.get(id_path) %}
    {% set fault %}
        {% for path in [id_path] + paths if path not in by_path %}
            names {{ path }}, which {{ stored.relation }} does not have. Correct it, or run the snapshot first.
        {% endfor %}
        {% if id and (id.is_in_array or id.is_array or id.kind in ('STRUCT', 'JSON', 'GEOGRAPHY')) %}
            has the id {{ id_path }}, which is not one plain value in each row. Select it as a column.
        {% endif %}
        {% for path in paths if path in by_path %}
            {% if path in stored.settings.meta_names or _cdb_holds_key(by_path[path], stored.settings) %}
                would null {{ path }}, which identifies or dates a version.
                Take it out of columns, or leave columns out to erase whole rows.
            {% elif by_path[path].schema_field.mode == 'REQUIRED' %}
                would null {{ path }}, which is NOT NULL. Drop that constraint first.
            {% endif %}
        {% endfor %}
    {% endset %}
    {% if fault | trim %}
        {% call _cdb_refuse_repair(repair) %}the person in {{ repair.node.original_file_path }} {{ fault }}{% endcall %}
    {% endif %}
{% endmacro %}


{% macro _cdb_holds_key(field, settings) %}
    {% for column in settings.key_columns %}
        {% set path = _cdb_column_path(column) or '' %}
        {% if path == field.path or _cdb_has_part_in(field, [path]) %}
            {{ return(true) }}
        {% endif %}
    {% endfor %}
    {{ return(false) }}
{% endmacro %}


{% macro _cdb_erasure(repair, stored, newest, person, ids) %}
    {% set by_path = _cdb_fields_by_path(stored.table.fields) %}
    {% set match = _cdb_person_match(stored, newest, person, ids) %}
    {% set paths = _cdb_paths_to_null(stored, newest, person) %}
    {% set nulled = _cdb_nulled_columns(by_path, paths) %}
    {% set is_live = stored.relation == repair.relation %}
    {% set needs_erasing = match.condition ~ ' and ' ~ _cdb_has_personal_data(person, by_path, nulled) %}

    {% set sql %}
        select
            countif({{ needs_erasing }}) as row_count,
            string_agg(distinct if({{ match.condition }}, {{ match.hash }}, null), ',') as hashes,
            coalesce(logical_or({{ match.is_padded }}), false) as has_padded_ids
        from {{ stored.relation }} as dbt_table
    {% endset %}
    {% set found = run_query(sql)[0] %}
    {% if found.has_padded_ids and ids.values() | reject('string') | list %}
        {% call _cdb_refuse_repair(repair) %}
            some ids in {{ repair.node.name }} start with 0, and YAML reads 010 as the number 8. Put each id in quotes.
        {% endcall %}
    {% endif %}
    {% if nulled and found.row_count %}
        {% do _cdb_require_same_keys(repair, stored, nulled, needs_erasing) %}
    {% endif %}

    {% set statement %}
        {% if 'columns' in person %}
            update {{ stored.relation }} as dbt_table
            set {% for name, value in nulled.items() %}`{{ name }}` = {{ value }}{{ ', ' if not loop.last }}{% endfor %}
            {% if is_live and stored.has_recorded_at %}, dbt_recorded_at = current_timestamp(){% endif %}
        {% else %}
            delete from {{ stored.relation }} as dbt_table
        {% endif %}
        where {{ needs_erasing }}
    {% endset %}
    {{ return({
        'relation': stored.relation,
        'is_live': is_live,
        'paths': paths,
        'statement': statement,
        'row_count': found.row_count | int,
        'matched_hashes': (found.hashes or '').split(','),
    }) }}
{% endmacro %}


{#- SQL on the rows of dbt_table: whether one is this person's, the `hash` of its id, and whether that is like 007. -#}
{% macro _cdb_person_match(stored, newest, person, ids) %}
    {% set id = _cdb_fields_by_path(stored.table.fields).get(_cdb_person_paths(person.id)[0]) %}
    {% if not id %}
        {#- A backup from before the id had this name: its rows are found by their keys. #}
        {% set condition %}
            {{ stored.key.identity }} in (
                select {{ newest.key.identity }} from {{ newest.relation }} as dbt_table
                where {{ _cdb_person_match(newest, newest, person, ids).condition }}
            )
        {% endset %}
        {{ return({'condition': condition, 'hash': "''", 'is_padded': 'false'}) }}
    {% endif %}
    {% set text = _cdb_snapshot_key(['dbt_table.`' ~ id.path | replace('.', '`.`') ~ '`'], [id.kind]).texts[0] %}
    {% set hash = "to_hex(md5('" ~ invocation_id ~ "' || " ~ text ~ '))' %}
    {{ return({
        'condition': hash ~ " in ('" ~ ids | join("', '") ~ "')",
        'hash': hash,
        'is_padded': 'regexp_contains(' ~ text ~ ", '^0[0-9]+$')",
    }) }}
{% endmacro %}


{#- A column that only a backup has may be a personal one under an older name, so it is nulled too. -#}
{% macro _cdb_paths_to_null(stored, newest, person) %}
    {% if 'columns' not in person %}
        {{ return([]) }}
    {% endif %}
    {% set listed, paths = _cdb_person_paths(person.columns), [] %}
    {% set lasting = newest.by_name | list + stored.settings.meta | list + ['dbt_recorded_at'] %}
    {% for path, field in _cdb_fields_by_path(stored.table.fields).items() %}
        {% set is_retyped_draft = path | replace('dbt_retyped_', '', 1) in listed %}
        {% if path in listed or is_retyped_draft or (not field.parent and path not in lasting) %}
            {% do paths.append(path) %}
        {% endif %}
    {% endfor %}
    {{ return(paths) }}
{% endmacro %}


{#- The new value of each column that holds one of these paths, by the column's name. -#}
{% macro _cdb_nulled_columns(by_path, paths) %}
    {% set nulled = {} %}
    {% for field in by_path.values() if not field.parent and (field.path in paths or _cdb_has_part_in(field, paths)) %}
        {% do nulled.update({field.name: _cdb_with_nulls('dbt_table.`' ~ field.name ~ '`', field, paths)}) %}
    {% endfor %}
    {{ return(nulled) }}
{% endmacro %}


{% macro _cdb_has_personal_data(person, by_path, nulled) %}
    {% if 'columns' not in person %}
        {{ return('true') }}
    {% endif %}
    {% set tests = ['false'] %}
    {% for name, value in nulled.items() %}
        {% do tests.append(_cdb_values_differ('dbt_table.`' ~ name ~ '`', value, by_path[name | lower].type)) %}
    {% endfor %}
    {{ return('(' ~ tests | join(' or ') ~ ')') }}
{% endmacro %}


{#- Only BigQuery can tell whether a unique_key that is an expression needs the nulled columns. -#}
{% macro _cdb_require_same_keys(repair, stored, nulled, condition) %}
    {% if not _cdb_expressions_among(stored.settings.key_columns, []) %}
        {{ return('') }}
    {% endif %}
    {% set sql %}
        select countif(dbt_old_key != {{ stored.key.identity }})
        from (
            select
                * replace (
                    {% for name, value in nulled.items() %}
                    {{ value }} as `{{ name }}`{{ ',' if not loop.last }}
                    {% endfor %}
                ),
                {{ stored.key.identity }} as dbt_old_key
            from {{ stored.relation }} as dbt_table
            where {{ condition }}
        ) as dbt_nulled
    {% endset %}
    {% if run_query(sql)[0][0] > 0 %}
        {% call _cdb_refuse_repair(repair) %}
            the person in {{ repair.node.original_file_path }} would null a column that the unique_key is made of.
            Take it out of columns, or leave columns out to erase whole rows.
        {% endcall %}
    {% endif %}
{% endmacro %}
