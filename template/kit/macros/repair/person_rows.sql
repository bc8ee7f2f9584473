{#- Finds a person's versions in all the tables of an erasure, and gives the SQL that erases them. -#}

{#-
    One entry of meta.person, as it applies to one table. Paths are the table's own.

    is_whole  whether the whole row is the person's
    mark      SQL that names a version in every table
    owner     SQL for the hash of the row's id, under whichever name it has there
    erased    the paths to null, and `personal` is those of them that are no id
    former    the paths that the select no longer has, and that are not known to be harmless
-#}
{% macro _cdb_person_in(erasure, table, person) %}
    {% set ids = _cdb_paths_called(table, _cdb_plain_paths(person.id)) %}
    {% set fixed = _cdb_fixed_paths(erasure) %}
    {% set erased = _cdb_paths_called(table, _cdb_plain_paths(person.get('columns')) + ['dbt_nested_hash']) %}
    {% if 'columns' not in person %}
        {% set fixed = fixed + _cdb_plain_paths(erasure.node.config.get('updated_at')) %}
        {% set erased = table.texts | list %}
    {% endif %}
    {% set erased = erased | reject('in', _cdb_paths_called(table, fixed)) | list %}
    {% set selected = erasure.select.paths or erasure.newest.texts | list %}
    {% set known = selected + fixed + _cdb_plain_paths(person.get('keep')) %}
    {% set identity = [person.index, table.key.identity, table.version] | join(', ') %}
    {% set texts = [] %}
    {% for path in ids %}
        {% do texts.append(table.texts[path]) %}
    {% endfor %}
    {{ return({
        'is_whole': 'columns' not in person,
        'owner': _cdb_hashed_id('coalesce(' ~ (texts or ['cast(null as string)']) | join(', ') ~ ')'),
        'mark': 'to_hex(sha256(to_json_string(struct(' ~ identity ~ '))))',
        'erased': erased,
        'personal': erased | reject('in', ids) | list,
        'former': table.texts | reject('in', _cdb_paths_called(table, known)) | list,
    }) }}
{% endmacro %}


{% macro _cdb_plain_paths(names) %}
    {{ return(_cdb_as_list(names) | map('replace', '`', '') | map('lower') | list) }}
{% endmacro %}


{#- What identifies or dates a version. -#}
{% macro _cdb_fixed_paths(erasure) %}
    {% set settings = erasure.newest.settings %}
    {% set own_names = settings.meta_names + ['dbt_is_deleted'] + _cdb_recorded_columns() %}
    {{ return(_cdb_plain_paths(settings.key_columns) + own_names) }}
{% endmacro %}


{#- Only salted hashes of the ids go into SQL, because BigQuery keeps the text of every job. -#}
{% macro _cdb_hashed_id(text) %}
    {{ return("to_hex(md5('" ~ invocation_id ~ "' || " ~ text ~ '))') }}
{% endmacro %}


{#- See _cdb_count_fates. The note has the former columns that may hold the person's values. -#}
{% macro _cdb_judged_versions(erasure, people, hashes, without_id) %}
with dbt_rows as (
    {%- set union_all = joiner('union all') %}
    {%- for table in erasure.tables %}
        {%- set place = loop.index0 %}
        {%- for person in people %}
            {%- set part = _cdb_person_in(erasure, table, person) %}
    {{ union_all() }}
    select
        {{ place }} as place, '{{ table.role }}' as role, {{ person.index }} as entry,
        {{ part.mark }} as dbt_mark, {{ table.key.label }} as dbt_label,
        -- A stray table says nothing about the others.
        '{{ place if table.role == 'stray' }}:' || {{ table.key.identity }} as row_key,
        {{ table.version }} as version,
        {{ part.owner }} as own_id,
        {{ part.is_whole }} as is_whole,
        {{ part.is_whole or part.erased != part.personal }} as is_id_erased,
        (
            select md5(string_agg(dbt_text order by dbt_text))
            from unnest(array<string>[
                {%- for path in part.personal %}{{ table.texts[path] }}{{ ', ' if not loop.last }}{% endfor -%}
            ]) as dbt_text
        ) as content,
        array<string>[
            {%- for path in part.former %}
            {{ _cdb_hashed_id(table.texts[path]) }}{{ ',' if not loop.last }}
            {%- endfor %}
        ] as former_ids,
        array_to_string(array<string>[
            {%- for path in part.former if path not in part.erased %}
            if({{ table.texts[path] }} is null, null, {{ _cdb_string_literal(path) }}){{ ',' if not loop.last }}
            {%- endfor %}
        ], ', ') as former_paths
    from {{ table.rows }} as dbt_table
        {%- endfor %}
    {%- endfor %}
),

-- A row with no id has the owner that the same version has in another table,
dbt_twins as (
    select *, coalesce(own_id, {{ _cdb_sole_owner('own_id', 'version') }}) as twin_id from dbt_rows
),

-- or else the owner of its key's versions that hold the same personal values.
dbt_owned as (
    select *, coalesce(twin_id, {{ _cdb_sole_owner('twin_id', 'content') }}) as known_id from dbt_twins
),

dbt_claimed as (
    select
        *,
        coalesce(known_id in {{ hashes }}, dbt_mark in (select dbt_mark from dbt_pending)) as is_theirs,
        exists(select 1 from unnest(former_ids) as former_id where former_id in {{ hashes }}) as may_have_id
    from dbt_owned
),

dbt_doubted as (
    select
        *,
        not is_theirs and known_id is null and (may_have_id or logical_or(is_theirs) over (partition by entry, row_key))
            as is_doubtful
    from dbt_claimed
),

dbt_decided as (
    select *, is_theirs or (is_doubtful and {{ without_id == 'erase' }}) as is_doomed from dbt_doubted
)

select
    place, role, entry, dbt_mark, dbt_label,
    if(is_theirs, own_id, null) as owner,
    if(is_theirs or is_doubtful, nullif(former_paths, ''), null) as note,
    case
        when is_doubtful and content is not null and {{ without_id is none }} then 'doubt'
        -- If others have versions of the key, a removed one would look like a delete. So it is only emptied.
        when is_whole and role != 'source' and logical_or(is_doomed) over dbt_by_key and not logical_or(
            not is_doomed and role != 'source' and (own_id is not null or content is not null)
        ) over dbt_by_key then 'remove'
        when is_doomed and (content is not null or (is_id_erased and own_id is not null)) then 'change'
    end as fate
from dbt_decided
window dbt_by_key as (partition by entry, row_key)
{% endmacro %}


{% macro _cdb_sole_owner(owner, column) %}
    {% set window = ' over (partition by entry, row_key, ' ~ column ~ ')' %}
    {% set lowest, highest = 'min(' ~ owner ~ ')' ~ window, 'max(' ~ owner ~ ')' ~ window %}
    {{ return('if(' ~ column ~ ' is not null and ' ~ lowest ~ ' = ' ~ highest ~ ', ' ~ lowest ~ ', null)') }}
{% endmacro %}


{#- The statement for one of the erasure's counts. A row that has somebody else's id is never written. -#}
{% macro _cdb_person_statement(erasure, count, person, hashes) %}
    {% set table, part = count.table, _cdb_person_in(erasure, count.table, person) %}
    {% if count.fate == 'remove' %}
        delete from {{ table.relation }} as dbt_table
    {% else %}
        update {{ table.relation }} as dbt_table
        set
        {% for name, value in _cdb_nulled_columns(erasure, table, person).items() %}
            `{{ name }}` = {{ value }}{{ ',' if not loop.last }}
        {% endfor %}
        {% if table.role == 'live' and table.has_recorded_at %}, dbt_recorded_at = current_timestamp(){% endif %}
    {% endif %}
    where {{ _cdb_is_pending(erasure, part.mark, count.fate) }} and coalesce({{ part.owner }} in {{ hashes }}, true)
{% endmacro %}


{#- The new value of each column that has something to erase, by the column's name. -#}
{% macro _cdb_nulled_columns(erasure, table, person) %}
    {% set erased = _cdb_person_in(erasure, table, person).erased %}
    {% set kept, paths, nulled = table.texts | reject('in', erased) | list, [], {} %}
    {#- A STRUCT or an ARRAY in which nothing is kept goes as a whole. #}
    {% for path, field in table.by_path.items() if path not in kept and not _cdb_has_part_in(field, kept) %}
        {% if field.schema_field.mode == 'REQUIRED' and not (field.parent and field.parent.path in paths) %}
            {% call _cdb_refuse_repair(erasure) %}
                it would null {{ path }}, which is NOT NULL in {{ table.relation }}. Drop that constraint first.
            {% endcall %}
        {% endif %}
        {% do paths.append(path) %}
    {% endfor %}
    {% set columns = table.by_path.values() | rejectattr('parent') %}
    {% for field in columns if field.path in paths or _cdb_has_part_in(field, paths) %}
        {% do nulled.update({field.name: _cdb_with_nulls('dbt_table.`' ~ field.name ~ '`', field, paths)}) %}
    {% endfor %}
    {% do _cdb_require_same_keys(erasure, table, nulled) %}
    {{ return(nulled) }}
{% endmacro %}


{#- Only BigQuery can tell whether a unique_key that is an expression needs the nulled columns. -#}
{% macro _cdb_require_same_keys(erasure, table, nulled) %}
    {% set sql %}
        select countif(dbt_old_key != {{ table.key.identity }})
        from (
            select
                * replace (
                    {% for name, value in nulled.items() %}
                    {{ value }} as `{{ name }}`{{ ',' if not loop.last }}
                    {% endfor %}
                ),
                {{ table.key.identity }} as dbt_old_key
            from {{ table.relation }} as dbt_table
        ) as dbt_nulled
    {% endset %}
    {% if _cdb_expressions_among(table.settings.key_columns, []) and run_query(sql)[0][0] > 0 %}
        {% call _cdb_refuse_repair(erasure) %}
            the person in {{ erasure.node.original_file_path }} would null a column that the unique_key is made of.
            Fix: Give it `columns`, without that one. To erase whole keys, use snapshot_forget.
        {% endcall %}
    {% endif %}
{% endmacro %}
