{#- What a restore says that it will do, and what it cannot bring back. -#}

{% macro _cdb_say_restore(repair, loss, sources, has_work) %}
    {% for source in sources %}
        {% call _cdb_say(repair) %}
            {{ repair.node.name }}: {{ source.table.row_count }} rows to restore, from {{ source.relation.identifier }}.
            {% if source.relation.identifier.endswith('_restored') %}
                A copy from time travel may hold people who were erased since. Erase them again.
            {% endif %}
        {% endcall %}
    {% endfor %}
    {% call _cdb_say(repair) %}
        {% if not repair.table %}
            The table is gone.
        {% elif loss.is_open %}
            They are joined to the table's {{ repair.table.row_count }} rows, which are backed up first.
        {% elif has_work %}
            They replace the table's {{ repair.table.row_count }} rows, which are backed up first.
        {% else %}
            The table holds just those already.
        {% endif %}
    {% endcall %}
    {% if has_work %}
        {% do _cdb_say_known_at_ends(repair, repair if repair.table else sources[-1]) %}
    {% endif %}
    {% if loss.is_open %}
        {% do _cdb_say_missing_nights(repair, loss, sources) %}
    {% endif %}
{% endmacro %}


{% macro _cdb_say_missing_nights(repair, loss, sources) %}
    {% set run_log, oldest = _cdb_find_log(), sources[0].table %}
    {% set has_log = _cdb_keeps_log() and run_log.table and loss.losses %}
    {% set nights = [] %}
    {% if has_log %}
        {% set nights = run_query(_cdb_missing_nights_sql(repair, loss, sources, run_log)) %}
    {% endif %}
    {#- The first run backs up its table a little before it makes the log. #}
    {% set first_run = modules.datetime.timedelta(hours=12) %}
    {% call _cdb_say(repair) %}
        {% if nights %}
            These nights are in no backup, so what only they stored is missing:
            {{ nights | join(', ', attribute='night') }}.
        {% endif %}
        {% if not has_log or run_log.table.created_at - oldest.created_at > first_run %}
            The run log does not reach back to the backup.
            Any night from {{ oldest.created_at.strftime('%Y-%m-%d %H:%M UTC') }} until the loss may be missing.
        {% elif not nights %}
            No night is missing.
        {% endif %}
    {% endcall %}
{% endmacro %}


{#- What was written between a backup and the loss after it, or into a table that the snapshot has left again. -#}
{% macro _cdb_missing_nights_sql(repair, loss, sources, run_log) %}
    {%- set places = [] %}
    {%- for relation in [repair.relation] + loss.losses | map(attribute='relation') | list %}
        {%- do places.append(_cdb_string_literal(_cdb_logged_name(relation))) %}
    {%- endfor %}
select distinct
    format_timestamp('%F', run_at, {{ _cdb_string_literal(var('local_time_zone', 'UTC')) }})
        || if(action = 'snapshot', '', ' (' || action || ')') as night
from {{ _cdb_readable_log(run_log) }} as run_log
where snapshot = {{ _cdb_string_literal(repair.node.name) }}
    and action in ('snapshot', 'snapshot_repair', 'snapshot_backfill', 'snapshot_undo_deletes')
    and stored_rows is not null
    and (action != 'snapshot' or coalesce(new_rows + changed_rows + deleted_rows + restored_rows, 1) > 0)
    and (
        (dbt_started_at >= timestamp '{{ loss.losses[0].found_at }}' and relation not in ({{ places | join(', ') }}))
    {%- for one in loss.losses %}
        {%- set source = sources | selectattr('made_at', 'le', one.found_at) | list | last %}
        or (
            dbt_started_at < timestamp '{{ one.found_at }}'
        {%- if source and source.relation.identifier.endswith('_before_repair') %}
            and run_at >= timestamp '{{ source.table.created_at }}'
        {%- elif source %}
            and dbt_started_at > timestamp '{{ source.made_at }}'
        {%- endif %}
        )
    {%- endfor %}
    )
order by night
{% endmacro %}
