{#-
    A repair's `outcome` is a select with a row for each stored or added row of every key that it may touch:
    dbt_key, dbt_label, dbt_row (the source's columns as a STRUCT), dbt_hash, dbt_dated_at, dbt_from, dbt_to (null while
    open), dbt_is_marker, and dbt_fate, which is kept, added, changed or removed.
-#}

{#- The table's rows under those names. `rows` may stand in for the table. -#}
{% macro _cdb_stored_rows(stored, rows=none) -%}
    {%- set settings = stored.settings -%}
select
    if({{ stored.key.has_null }}, '', {{ stored.key.identity }}) as dbt_key,
    {{ stored.key.label }} as dbt_label,
    struct(dbt_table.`{{ stored.value_columns | join('`, dbt_table.`') }}`) as dbt_row,
    {{ settings.meta.dbt_scd_id }} as dbt_hash,
    {{ settings.meta.dbt_updated_at }} as dbt_dated_at,
    {{ _cdb_version_hash(stored.key, settings.meta.dbt_updated_at) }} as dbt_stock_hash,
    {{ settings.valid_from }} as dbt_from,
    {{ settings.valid_to }} as dbt_to,
    not ({{ settings.is_version or 'true' }}) as dbt_is_marker
from {{ rows or stored.relation }} as dbt_table
{%- endmacro %}


{#- Returns the counts. -#}
{% macro _cdb_report_outcome(repair, outcome, header='') %}
    {% set sql %}
        {{ header }}
        select
            countif(dbt_fate = 'added') as added,
            countif(dbt_fate = 'changed') as changed,
            countif(dbt_fate = 'removed') as removed,
            {{ _cdb_first_keys_sql('dbt_label') }}
        from ({{ outcome }}) as dbt_outcome
        where dbt_fate != 'kept'
    {% endset %}
    {% set counts = run_query(sql)[0].dict() %}
    {% do _cdb_report_rows(repair, counts) %}
    {% if counts.key_count %}
        {% do _cdb_say_known_at_ends(repair, repair) %}
    {% endif %}
    {{ return(counts) }}
{% endmacro %}


{% macro _cdb_say_known_at_ends(repair, stored) %}
    {% if 'dbt_first_recorded_at' in stored.by_name %}
        {% call _cdb_say(repair) %}Once this is applied, known_at cannot answer for any earlier time.{% endcall %}
    {% endif %}
{% endmacro %}


{#-
    One MERGE, so it is all or nothing, and the table keeps its settings. Damaged rows may be alike in every column,
    so it takes out all rows of a key, and puts the right ones in.
-#}
{% macro _cdb_write_outcome(repair, outcome, header='') %}
    {% set meta, added = repair.settings.meta, {} %}
    {% for name in repair.value_columns %}
        {% do added.update({'`' ~ name ~ '`': 'dbt_repair_row.`' ~ name ~ '`'}) %}
    {% endfor %}
    {% do added.update({
        meta.dbt_scd_id: 'dbt_repair_meta.dbt_hash',
        meta.dbt_updated_at: 'dbt_repair_meta.dbt_dated_at',
        meta.dbt_valid_from: 'dbt_repair_meta.dbt_from',
        meta.dbt_valid_to: 'coalesce(dbt_repair_meta.dbt_to, ' ~ repair.settings.open_end ~ ')',
    }) %}
    {% if repair.settings.is_version %}
        {% do added.update({meta.dbt_is_deleted: "if(dbt_repair_meta.dbt_is_marker, 'True', 'False')"}) %}
    {% endif %}
    {% if repair.has_recorded_at %}
        {% do added.update(dbt_recorded_at='current_timestamp()') %}
    {% endif %}
    {#- The table no longer shows what was known before now. known_at refuses a time before the oldest of these. #}
    {% set restarts = 'dbt_first_recorded_at' in repair.by_name and _cdb_owns_first_recorded_at(repair) %}
    {% if restarts %}
        {% do added.update({'`dbt_first_recorded_at`': 'current_timestamp()'}) %}
    {% endif %}

    {% do _cdb_back_up_once(repair) %}
    {% call statement('rewrite') %}
        {{ header }}
        merge into {{ repair.relation }} as dbt_table
        using (
            with dbt_touched as (
                select *, row_number() over (partition by dbt_key) = 1 as dbt_is_first
                from ({{ outcome }}) as dbt_outcome
                qualify logical_or(dbt_fate != 'kept') over (partition by dbt_key)
            )

            select
                dbt_is_removal as dbt_repair_is_removal,
                dbt_key as dbt_repair_key,
                dbt_row as dbt_repair_row,
                struct(dbt_hash, dbt_dated_at, dbt_from, dbt_to, dbt_is_marker) as dbt_repair_meta
            from dbt_touched
            cross join unnest([true, false]) as dbt_is_removal
            where if(dbt_is_removal, dbt_is_first, dbt_fate != 'removed')
        ) as dbt_repair
        on dbt_repair_is_removal and if({{ repair.key.has_null }}, '', {{ repair.key.identity }}) = dbt_repair_key
        when matched then delete
        when not matched and not dbt_repair_is_removal
            then insert ({{ added.keys() | join(', ') }})
            values ({{ added.values() | join(', ') }})
        {% if restarts %}
        when not matched by source then update set dbt_first_recorded_at = current_timestamp()
        {% endif %}
    {% endcall %}
{% endmacro %}


{#- With recorded_at off, a column of that name may be the source's own. -#}
{% macro _cdb_owns_first_recorded_at(repair) %}
    {% if repair.settings.has_recorded_at %}
        {{ return(true) }}
    {% endif %}
    {% set select = _cdb_snapshot_select(repair, 'see whether dbt_first_recorded_at comes from the source') %}
    {% if not select %}
        {% call _cdb_refuse_repair(repair) %}
            it is not known who writes dbt_first_recorded_at.
            Fix: Make the select work again. Or, if the snapshot once had recorded_at: true, put that back.
        {% endcall %}
    {% endif %}
    {{ return('dbt_first_recorded_at' not in select.column_names) }}
{% endmacro %}
