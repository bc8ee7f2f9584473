{#- The live table alone decides which of its keys are erased. A copy adds only keys that the live table lacks. -#}
{% macro snapshot_forget(snapshot, where, apply=false) %}
    {% set request = _cdb_new_request('snapshot_forget', apply) %}
    {% set repair = _cdb_repair_of(request, _cdb_find_node(request, 'snapshot', snapshot, ['snapshot'])) %}
    {% if where is not string or not where | trim %}
        {% call _cdb_refuse_repair(repair) %}where needs one SQL condition in quotes, such as 'id = 42'.{% endcall %}
    {% endif %}
    {% set erasure = _cdb_start_erasure(repair, where) %}
    {% if not erasure.tables %}
        {% do _cdb_require_table(repair, repair, snapshot) %}
    {% endif %}
    {#- Between `when` and `then`, BigQuery accepts one condition and nothing more. #}
    {% set condition = 'case when ' ~ where ~ '\nthen true else false end' %}
    {% do run_query(_cdb_condition_check(erasure.newest.rows, condition)) %}
    {% do _cdb_judge_rows(erasure, _cdb_judged_keys(erasure, condition)) %}

    {% do _cdb_report_forgetting(erasure) %}
    {% for table in erasure.tables if erasure.work | selectattr('table', 'sameas', table) | list %}
        {% set is_doomed = _cdb_is_pending(erasure, _cdb_hashed_key(table), 'remove') %}
        {% do erasure.statements.append('delete from ' ~ table.relation ~ ' as dbt_table where ' ~ is_doomed) %}
    {% endfor %}
    {% do _cdb_finish_erasures(request, [erasure]) %}
{% endmacro %}


{% macro _cdb_condition_check(rows, condition) %}
    select 1 as one from {{ rows }} as dbt_table where {{ condition }} limit 0
{% endmacro %}


{% macro _cdb_hashed_key(table) %}
    {{ return('to_hex(sha256(' ~ table.key.identity ~ '))') }}
{% endmacro %}


{#- See _cdb_count_fates. `is_match` is null where the condition cannot be asked. -#}
{% macro _cdb_judged_keys(erasure, condition) %}
with dbt_rows as (
    {%- for table in erasure.tables %}
        {%- set rows, is_match = _cdb_rows_as_today(table, erasure.newest), condition %}
        {%- if table.role in ('source', 'stray') %}
            {%- set is_match = 'false' %}
        {%- elif table.by_name != erasure.newest.by_name
            and _cdb_attempt_query(_cdb_condition_check(rows, condition)) is none %}
            {%- set is_match = 'cast(null as bool)' %}
        {%- endif %}
    select
        {{ loop.index0 }} as place, '{{ table.role }}' as role, dbt_mark, dbt_label, dbt_version, dbt_is_marker,
        {{ is_match }} as is_match
    from {{ rows }} as dbt_table
    {{ 'union all' if not loop.last }}
    {%- endfor %}
),

dbt_keys as (
    select
        *,
        logical_or(role = 'live') over dbt_by_key as is_live,
        logical_or(role = 'live') over (partition by dbt_mark, dbt_version) as is_live_version,
        dbt_mark in (select dbt_mark from dbt_pending) or if(
            logical_or(role = 'live') over dbt_by_key,
            countif(is_match and role = 'live') over dbt_by_key,
            countif(is_match) over dbt_by_key
        ) > 0 as is_doomed
    from dbt_rows
    window dbt_by_key as (partition by dbt_mark)
)

select
    place, role, 0 as entry, dbt_mark, dbt_label, cast(null as string) as owner,
    if(is_doomed, 'remove', null) as fate,
    case
        when role != 'copy' then null
        when is_doomed then if(is_live, null, 'only in copies')
        when is_live_version or (is_live and dbt_is_marker) then if(is_match, 'spared', null)
        when coalesce(is_match, not is_live) then 'undecided'
    end as note
from dbt_keys
{% endmacro %}


{#- Under today's names and types, but only the columns that it really has. One that it lacks is not a null. -#}
{% macro _cdb_rows_as_today(table, newest) %}
    {#- A delete's marker only repeats the values of the version before it. #}
    {% set has_markers = table.role == 'copy' and table.settings.meta_name.get('dbt_is_deleted') in table.by_name %}
    {% set items = [
        _cdb_hashed_key(table) ~ ' as dbt_mark', table.key.label ~ ' as dbt_label', table.version ~ ' as dbt_version',
        'not (' ~ (table.settings.is_version if has_markers else 'true') ~ ') as dbt_is_marker',
    ] %}
    {% for name, data_type in newest.by_name.items() if table.role in ('live', 'copy') %}
        {% set values = [] %}
        {% for old_name, old_type in table.by_name.items() if name in table.names.get(old_name, [old_name]) %}
            {% set value = 'dbt_table.`' ~ old_name ~ '`' %}
            {% if old_type != data_type and '<' not in old_type ~ data_type %}
                {% set value = 'safe_cast(' ~ table.texts[old_name] ~ ' as ' ~ data_type ~ ')' %}
            {% endif %}
            {% do values.insert(0 if old_name == name else values | length, value) %}
        {% endfor %}
        {% if values %}
            {% do items.append('coalesce(' ~ values | join(', ') ~ ') as `' ~ name ~ '`') %}
        {% endif %}
    {% endfor %}
    {{ return('(select ' ~ items | join(', ') ~ ' from ' ~ table.rows ~ ' as dbt_table)') }}
{% endmacro %}


{% macro _cdb_report_forgetting(erasure) %}
    {% set live = erasure.work | selectattr('role', 'equalto', 'live') | first | default({'row_count': 0}) %}
    {% do _cdb_report_rows(erasure, dict(live, removed=live.row_count)) %}
    {% for count in erasure.counts if count.role == 'copy' and (count.fate or count.note) %}
        {% set message %}
            {{ count.table.name }}:
            {% if count.note == 'undecided' %}
                it has versions that the snapshot lacks. They match, or lack a column of the condition.
                Name the keys to erase by their key, or drop that table.
            {% elif count.note == 'spared' %}
                these keys match there, but not in the snapshot, so they are kept everywhere.
                To erase them, name them by their key.
            {% else %}
                {{ count.row_count }} rows to remove.
                {% if count.note %}
                    These keys are only in backups, and are erased from those.
                {% endif %}
            {% endif %}
            {{ _cdb_listed_keys(count) }}
        {% endset %}
        {% if count.note == 'undecided' %}
            {% do erasure.problems.append(message) %}
        {% else %}
            {% call _cdb_say(erasure) %}{{ message }}{% endcall %}
        {% endif %}
    {% endfor %}
{% endmacro %}
