{#- The live table alone decides which of its keys are erased. A backup adds only keys that the live table lacks. -#}
{% macro snapshot_forget(snapshot, where, apply=false) %}
    {% set repair = _cdb_start_repair('snapshot_forget', snapshot, apply) %}
    {% set condition = _cdb_condition_argument(repair, where) %}
    {% set copies = _cdb_erasable_copies(repair) %}

    {#- The hashes of the keys wait here until every table is done, so the same call finishes an unfinished one. #}
    {% set pending_name = repair.relation.identifier ~ '__forgetting_' ~ local_md5(where)[:12] %}
    {% set pending = repair.relation.incorporate(path={'identifier': pending_name}) %}
    {% set is_resumed = _cdb_table(pending) is not none %}
    {% set judged = _cdb_keys_to_forget(repair, copies, condition, is_resumed and pending) %}
    {% set doomed = 'select dbt_hashed_key from (' ~ judged ~ ") as dbt_judged where finding != 'spared'" %}

    {% set found = _cdb_report_forgetting(repair, judged) %}
    {% set has_keys = 'live' in found or 'backup' in found or is_resumed %}
    {% if has_keys %}
        {% call _cdb_say(repair) %}
            It makes no backup. Earlier backups that these keys are erased from too:
            {{ copies | join(', ', attribute='relation') or 'none' }}.
        {% endcall %}
        {% do _cdb_say_what_remains(repair, [repair.node]) %}
        {% do _cdb_say_whether_keys_return(repair, doomed) %}
    {% endif %}
    {% set leftovers = _cdb_staging_leftovers(repair) %}

    {% for leftover in leftovers if repair.is_applied %}
        {% do adapter.drop_relation(leftover) %}
    {% endfor %}
    {% if has_keys and repair.is_applied %}
        {% call statement('pending') %}
            create or replace table {{ pending }}
            options (expiration_timestamp = timestamp_add(current_timestamp(), interval 14 day))
            as {{ doomed }}
        {% endcall %}
        {% for stored in copies + [repair] %}
            {% call statement('erase') %}
                delete from {{ stored.relation }} as dbt_table
                where {{ _cdb_hashed_key(stored.key) }} in (select dbt_hashed_key from {{ pending }})
            {% endcall %}
        {% endfor %}
        {% do _cdb_record_repair(repair, found.get('live', {})) %}
        {% do adapter.drop_relation(pending) %}
    {% endif %}
    {% do _cdb_say_ending(repair, has_keys or leftovers) %}
{% endmacro %}


{#- Between `when` and `then`, BigQuery accepts one condition and nothing more. -#}
{% macro _cdb_condition_argument(repair, where) %}
    {% set condition = 'case when ' ~ where ~ '\nthen true else false end' %}
    {% set check = _cdb_condition_check(repair.relation, condition) %}
    {% if where is string and _cdb_attempt_query(check) is not none %}
        {{ return(condition) }}
    {% endif %}
    {% set message %}
        {% if not _cdb_hides_values() %}
            where is {{ _cdb_shown(where) }}.
        {% endif %}
        Give it one SQL condition in quotes, such as 'id = 42'.
    {% endset %}
    {% if where is string %}
        {% call _cdb_say(repair) %}Nothing was changed. {{ message }} BigQuery's error follows.{% endcall %}
        {% do run_query(check) %}
    {% endif %}
    {% call _cdb_refuse_repair(repair) %}{{ message }}{% endcall %}
{% endmacro %}


{% macro _cdb_condition_check(rows, condition) %}
    select 1 as one from {{ rows }} as dbt_table where {{ condition }} limit 0
{% endmacro %}


{% macro _cdb_hashed_key(key) %}
    {{ return('to_hex(sha256(' ~ key.identity ~ '))') }}
{% endmacro %}


{#-
    A row for each key that matches anywhere, with its `finding`:
    live    it matches in the live table
    backup  it matches in a backup, and the live table does not have it
    spared  it matches only in a backup, but the live table has it
-#}
{% macro _cdb_keys_to_forget(repair, copies, condition, pending) %}
    {% set matches = [] %}
    {% for copy in copies %}
        {% set rows = _cdb_rows_in_todays_types(repair, copy) %}
        {% if copy.by_name == repair.by_name or _cdb_attempt_query(_cdb_condition_check(rows, condition)) is not none %}
            {% do matches.append(rows) %}
        {% else %}
            {% call _cdb_say(repair) %}
                The condition cannot be asked of {{ copy.relation.identifier }}, which has other columns.
                It loses only the keys that match elsewhere.
            {% endcall %}
        {% endif %}
    {% endfor %}
select
    dbt_hashed_key,
    max(dbt_label) as dbt_label,
    countif(place = 'live') as live_rows,
    case
        when not logical_or(place = 'live') then 'backup'
        when logical_or(is_match and place != 'backup') then 'live'
        else 'spared'
    end as finding
from (
    select
        {{ _cdb_hashed_key(repair.key) }} as dbt_hashed_key, {{ repair.key.label }} as dbt_label,
        'live' as place, {{ condition }} as is_match
    from {{ repair.relation }} as dbt_table
    {% for rows in matches %}
    union all
    select {{ _cdb_hashed_key(repair.key) }}, {{ repair.key.label }}, 'backup', true
    from {{ rows }} as dbt_table
    where {{ condition }}
    {% endfor %}
    {% if pending %}
    union all
    select dbt_hashed_key, '', 'pending', true from {{ pending }}
    {% endif %}
) as dbt_everywhere
group by dbt_hashed_key
having logical_or(is_match)
{% endmacro %}


{#- Only the columns that the backup really has. One that it lacks must not be taken for null. -#}
{% macro _cdb_rows_in_todays_types(repair, copy) %}
    {% set items = [] %}
    {% for name, old_type in copy.by_name.items() if name in repair.by_name %}
        {% set column, data_type = '`' ~ name ~ '`', repair.by_name[name] %}
        {% if old_type == data_type or '<' in old_type ~ data_type %}
            {% do items.append(column) %}
        {% else %}
            {% do items.append('safe_cast(cast(' ~ column ~ ' as string) as ' ~ data_type ~ ') as ' ~ column) %}
        {% endif %}
    {% endfor %}
    {{ return('(select ' ~ items | join(', ') ~ ' from ' ~ copy.relation ~ ' as dbt_backup)') }}
{% endmacro %}


{% macro _cdb_report_forgetting(repair, judged) %}
    {% set sql %}
        select finding, sum(live_rows) as removed, {{ _cdb_first_keys_sql('dbt_label') }}
        from ({{ judged }}) as dbt_judged
        group by finding
    {% endset %}
    {% set found = _cdb_findings_by_name(run_query(sql)) %}
    {% do _cdb_report_rows(repair, found.get('live', {})) %}
    {% if 'backup' in found %}
        {% call _cdb_say(repair) %}
            These keys are only in backups, and are erased from those. {{ _cdb_listed_keys(found.backup) }}
        {% endcall %}
    {% endif %}
    {% if 'spared' in found %}
        {% call _cdb_say(repair) %}
            These keys match only in a backup. The snapshot has them too, so they are kept everywhere.
            To erase them, name them by their key. {{ _cdb_listed_keys(found.spared) }}
        {% endcall %}
    {% endif %}
    {{ return(found) }}
{% endmacro %}


{% macro _cdb_say_whether_keys_return(repair, doomed) %}
    {% set select = _cdb_snapshot_select(repair, 'see whether it will bring these keys back') %}
    {% if not select %}
        {{ return('') }}
    {% endif %}
    {% set sql %}
        {{ select.header }}
        select {{ _cdb_first_keys_sql('dbt_label') }}
        from (
            select {{ repair.key.label }} as dbt_label, {{ _cdb_hashed_key(repair.key) }} as dbt_hashed_key
            from {{ select.rows }} as dbt_select
        ) as dbt_rows
        inner join ({{ doomed }}) as dbt_doomed using (dbt_hashed_key)
    {% endset %}
    {% set found = run_query(sql)[0] %}
    {% call _cdb_say(repair) %}
        {% if found.key_count %}
            The source still has some of these keys, so the next run will bring them back.
            Delete them there, or filter them out of the select. {{ _cdb_listed_keys(found) }}
        {% else %}
            The source has none of these keys, so it will not bring them back.
        {% endif %}
    {% endcall %}
{% endmacro %}
