{#-
    What snapshot_forget and snapshot_forget_person share. An `erasure` is one snapshot's `repair`, with:

    tables      where to look, and `newest` says what the columns are today: see erasure_tables.sql
    renamed     today's name for each old one in meta.renamed
    pending     a table with the marks of the rows to erase. It lasts until all is done, so the same call can finish.
    judged      a select with a row for each row of `tables`: see _cdb_count_fates
    statements  the SQL that erases, for the snapshot itself last
    problems    why the erasure does not count as done
-#}
{% macro _cdb_start_erasure(repair, arguments) %}
    {% set select = _cdb_snapshot_select(repair, 'see whether a run will bring the rows back') %}
    {% set repair = dict(repair, renamed=_cdb_current_renames(repair.node.config, select.column_names or [])) %}
    {% set own = _cdb_own_tables(repair) %}
    {% set strays = _cdb_stray_tables(repair, (select.column_names or []) + repair.by_name | list) %}
    {% set tables, problems = strays + own, [] %}
    {% set newest = tables | last %}
    {% if own %}
        {% do _cdb_require_unmasked(repair, newest) %}
    {% endif %}
    {% if tables and select %}
        {% do tables.insert(0, _cdb_source_table(repair, select, tables)) %}
    {% elif tables %}
        {% do problems.append('The select of ' ~ repair.node.name ~ ' could not be read. Mend it.') %}
    {% endif %}
    {% set name = repair.relation.identifier ~ '__forgetting_' ~ local_md5(repair.relation ~ arguments)[:12] %}
    {% set pending = (own | last or repair).relation.incorporate(path={'identifier': name}, type='table') %}
    {{ return(dict(
        repair, tables=tables, newest=newest, select=select, statements=[], problems=problems,
        pending=pending, is_resumed=_cdb_table(pending) is not none
    )) }}
{% endmacro %}


{#- `judged` reads the marks of an unfinished call from dbt_pending. -#}
{% macro _cdb_with_judged(erasure, has_pending) %}
    with dbt_pending as (
        {% if has_pending %}
        select dbt_mark from {{ erasure.pending }}
        {% else %}
        select '' as dbt_mark limit 0
        {% endif %}
    ),

    dbt_judged as ({{ erasure.judged }})
{% endmacro %}


{#-
    Counts the rows of `judged`, which has these columns. Each count gains its `table`.

    place, role  the table's index in `tables`, and its role
    entry        the index of an entry of meta.person
    fate         change, remove, doubt or null
    note, owner  text for the report, or null
    dbt_mark, dbt_label
-#}
{% macro _cdb_count_fates(erasure, has_pending) %}
    {% set sql %}
        {{ erasure.select.header }}
        {{ _cdb_with_judged(erasure, has_pending) }}
        select
            place, role, entry, fate, note, count(*) as row_count, string_agg(distinct owner) as owners,
            {{ _cdb_first_keys_sql("if(coalesce(fate, note) is null, '', dbt_label)") }}
        from dbt_judged
        group by place, role, entry, fate, note
        order by place desc, entry, fate, note
    {% endset %}
    {% set counts = [] %}
    {% for row in run_query(sql) %}
        {% do counts.append(dict(row.dict(), table=erasure.tables[row.place | int], row_count=row.row_count | int)) %}
    {% endfor %}
    {{ return(counts) }}
{% endmacro %}


{#- Gives the erasure its `counts`, and as `work` those that it will write. -#}
{% macro _cdb_judge_rows(erasure, judged) %}
    {% do erasure.update(judged=judged) %}
    {% set counts = _cdb_count_fates(erasure, erasure.is_resumed) if erasure.tables else [] %}
    {% for table in erasure.tables if table.role != 'source' %}
        {% set own_counts = counts | selectattr('table', 'sameas', table) | selectattr('entry', 'equalto', 0) %}
        {% set seen = own_counts | sum(attribute='row_count') %}
        {% if seen < table.table.row_count %}
            {% call _cdb_refuse_repair(erasure) %}
                this account sees only {{ seen }} of the {{ table.table.row_count }} rows in {{ table.relation }}.
                Fix: Give it a row access policy there, with the filter TRUE.
            {% endcall %}
        {% endif %}
    {% endfor %}

    {% for count in counts if count.fate in ('change', 'remove') and count.role in ('source', 'stray') %}
        {% set problem %}
            {% if count.role == 'source' %}
                The source of {{ erasure.node.name }} still has the data, so the next run will bring it back.
                Erase it there, or keep it out of the select.
            {% else %}
                {{ count.table.name }} has the data too. It looks like an earlier table of {{ erasure.node.name }},
                but the run log does not say so, and it is left as it is. Erase from it by hand, or drop it.
            {% endif %}
            {{ _cdb_listed_keys(count) }}
        {% endset %}
        {% do erasure.problems.append(problem) %}
    {% endfor %}
    {% do erasure.update(counts=counts, work=_cdb_work_among(counts)) %}
{% endmacro %}


{% macro _cdb_work_among(counts) %}
    {% set erasable = counts | selectattr('role', 'in', ('live', 'copy')) %}
    {{ return(erasable | selectattr('fate', 'in', ('change', 'remove')) | list) }}
{% endmacro %}


{#- Every snapshot has been checked by now, and none has been written. -#}
{% macro _cdb_finish_erasures(request, erasures, subject=none) %}
    {% set leftovers = [] %}
    {% for erasure in erasures %}
        {% do leftovers.extend(_cdb_staging_leftovers(erasure)) %}
    {% endfor %}
    {% call _cdb_say(request) %}
        It makes no backup, and it cannot reach these copies.
        BigQuery holds erased rows for the dataset's time travel window of 2 to 7 days,
        and then for 7 days of fail-safe.
        A pull request's clones hold them until it is closed, or for 7 days after its last build.
        Developers' own datasets hold them until they are dropped.
    {% endcall %}
    {% do _cdb_say_how_to_rebuild(request, _cdb_tables_built_from(erasures | map(attribute='node') | list)) %}

    {% for leftover in leftovers if request.is_applied %}
        {% do adapter.drop_relation(leftover) %}
    {% endfor %}
    {% for erasure in erasures if request.is_applied and (erasure.work or erasure.is_resumed) %}
        {% do _cdb_erase(erasure, subject) %}
    {% endfor %}

    {% set problems = erasures | sum(attribute='problems', start=[]) %}
    {% if problems and request.is_applied %}
        {% set message %}
            {{ request.macro_name }} erased what it could, but the erasure is not complete.
            {% for problem in problems %}
                > {{ problem | trim }}
            {% endfor %}
            > Then run the same command again.
        {% endset %}
        {% do exceptions.raise_compiler_error(_cdb_message(message)) %}
    {% endif %}
    {% for problem in problems %}
        {% call _cdb_say(request) %}{{ problem }}{% endcall %}
    {% endfor %}
    {% set has_work = erasures | selectattr('work') | list or erasures | selectattr('is_resumed') | list %}
    {% do _cdb_say_ending(request, has_work or leftovers or problems) %}
{% endmacro %}


{% macro _cdb_erase(erasure, subject) %}
    {% do _cdb_record_loss(erasure.node, erasure.table) %}
    {% call statement('pending') %}
        {{ erasure.select.header }}
        create or replace table {{ erasure.pending }}
        options (expiration_timestamp = timestamp_add(current_timestamp(), interval 14 day))
        as {{ _cdb_with_judged(erasure, erasure.is_resumed) }}
        select distinct dbt_mark, fate as dbt_fate from dbt_judged
        where fate in ('change', 'remove') and role in ('live', 'copy')
    {% endcall %}
    {% for sql in erasure.statements %}
        {% do run_query(sql) %}
    {% endfor %}

    {% set live = erasure.work | selectattr('role', 'equalto', 'live') | list %}
    {% set in_copies = erasure.work | selectattr('role', 'equalto', 'copy') | sum(attribute='row_count') %}
    {% do _cdb_record_repair(erasure, {
        'changed': live | selectattr('fate', 'equalto', 'change') | sum(attribute='row_count'),
        'removed': live | selectattr('fate', 'equalto', 'remove') | sum(attribute='row_count'),
    }, subject and subject ~ '; ' ~ in_copies ~ ' rows in backups') %}

    {#- It looks again, because a run may have written at the same time. #}
    {% for count in _cdb_work_among(_cdb_count_fates(erasure, has_pending=true)) %}
        {% do erasure.problems.append(count.table.name ~ ' still has ' ~ count.row_count ~ ' rows to erase.') %}
    {% else %}
        {% do adapter.drop_relation(erasure.pending) %}
    {% endfor %}
{% endmacro %}


{% macro _cdb_is_pending(erasure, mark, fate) -%}
    {{ mark }} in (select dbt_mark from {{ erasure.pending }} where dbt_fate = '{{ fate }}')
{%- endmacro %}


{#- A run that was killed leaves its staging table, with the changed rows in it. -#}
{% macro _cdb_staging_leftovers(repair) %}
    {% set leftovers = [] %}
    {% for place in _cdb_places_of(repair) %}
        {% set pattern = modules.re.escape(place.identifier) ~ '__dbt_tmp[0-9]*' %}
        {% for name in _cdb_table_names_in(place.without_identifier()) if modules.re.fullmatch(pattern, name) %}
            {% do leftovers.append(place.incorporate(path={'identifier': name})) %}
            {% call _cdb_say(repair) %}The staging table {{ name }} of an unfinished run is to be dropped.{% endcall %}
        {% endfor %}
    {% endfor %}
    {{ return(leftovers) }}
{% endmacro %}
