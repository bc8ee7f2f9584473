{#-
    What the run log knows of a snapshot's table:

    last       the newest row that counted the table's rows, or none
    relation   where the table was then. None in an older log.
    relations  every place where it has been
    open       the rows from its oldest open loss on, oldest first. Empty if no loss is open.
-#}
{% macro _cdb_past_of(node) %}
    {% set rows = _cdb_past_rows() | selectattr('snapshot', 'equalto', node.name) | list %}
    {% set places = [] %}
    {% for row in rows if row.relation and row.action != 'loss' %}
        {% do places.append(_cdb_logged_relation(row.relation)) %}
    {% endfor %}
    {{ return({
        'last': rows | last or none,
        'relation': places | last or none,
        'relations': places | unique | list,
        'open': rows | selectattr('is_open') | list,
    }) }}
{% endmacro %}


{#- The other places where a snapshot's table has been, before its alias or schema changed. They may be gone. -#}
{% macro _cdb_earlier_relations(node) %}
    {{ return(_cdb_past_of(node).relations | reject('equalto', _cdb_relation_of(node)) | list) }}
{% endmacro %}


{#- A project's id may have a dot in it. -#}
{% macro _cdb_logged_relation(name) %}
    {{ return(api.Relation.create(*name.rsplit('.', 2), type='table')) }}
{% endmacro %}


{#- The warehouse's clock if the log was read, and else this machine's. -#}
{% macro _cdb_time_now() %}
    {{ return(_cdb_past_rows() | map(attribute='read_at') | first or run_started_at) }}
{% endmacro %}


{#- One query job for a whole run of dbt. The first thread to ask runs it, and the others wait for its answer. -#}
{% macro _cdb_past_rows() %}
    {% set shared, clock = _cdb_notes('past'), modules.datetime.datetime %}
    {% if 'rows' in shared or not _cdb_keeps_log() %}
        {{ return(shared.get('rows', [])) }}
    {% endif %}
    {% set run_log = _cdb_find_log() %}
    {% if not run_log.table %}
        {{ return(shared.setdefault('rows', [])) }}
    {% endif %}

    {% set reader, since = shared.setdefault('reader', (thread_id, clock.now())) %}
    {% for _ in range(10000) if reader != thread_id and 'rows' not in shared and (clock.now() - since).seconds < 30 %}
        {#- Jinja cannot sleep. This call is free, and takes a moment. #}
        {% do _cdb_table(run_log.relation) %}
    {% endfor %}
    {% if 'rows' not in shared %}
        {% set rows = [] %}
        {% for row in run_query(_cdb_past_sql(run_log)) %}
            {% do rows.append(row.dict()) %}
        {% endfor %}
        {% do shared.setdefault('rows', rows) %}
    {% endif %}
    {{ return(shared.rows) }}
{% endmacro %}


{#- The newest row for each place, and all rows since an open loss. `age` is 1 for a snapshot's newest row. -#}
{% macro _cdb_past_sql(run_log) %}
with counted as (
    select
        snapshot, action, relation, stored_rows, held_rows, deleted_rows, run_at, dbt_started_at,
        row_number() over (partition by snapshot order by dbt_started_at desc, run_at desc, action = 'loss') as age
    from {{ _cdb_readable_log(run_log) }} as run_log
    where stored_rows is not null
),

settled as (
    select
        *,
        min(if(action in ('snapshot_restore', 'accept_lost_history'), age, null)) over (partition by snapshot)
            as settled_age,
        age = min(age) over (partition by snapshot, relation, action = 'loss') as is_newest_there
    from counted
)

select
    snapshot, action, relation, stored_rows, held_rows, deleted_rows, run_at, dbt_started_at,
    age <= max(if(action = 'loss' and coalesce(age < settled_age, true), age, 0)) over (partition by snapshot)
        as is_open,
    current_timestamp() as read_at
from settled
where true
qualify is_open or is_newest_there
order by age desc
{% endmacro %}
