{#- The table exists: stage what differs, judge it, merge it, and check that the merge did all of it. -#}
{% macro _cdb_update_snapshot(plan) %}
    {% if config.get('contract').enforced %}
        {% do get_assert_columns_equivalent(_cdb_first_versions(plan)) %}
    {% endif %}

    {% set staged = _cdb_stage_changes(plan) %}
    {% set found = _cdb_staged_findings(plan, staged) %}
    {% if plan.is_partitioned_by_end and 'new' in found %}
        {% set found = _cdb_findings_with_closed_versions(plan, staged, found) %}
    {% endif %}
    {% if not _cdb_accepts_deletes(plan, found, staged) %}
        {% do found.pop('deleted') %}
    {% endif %}
    {% do _cdb_report_findings(plan, found, staged) %}

    {% do _cdb_add_new_fields(plan) %}
    {% do _cdb_protect(plan.relation, plan.protection) %}
    {% if 'unrecorded' in found or plan.recorded | reject('in', plan.table.column_names) | list %}
        {% do _cdb_run_billed(_cdb_start_recording_sql(plan)) %}
    {% endif %}
    {% do _cdb_merge_events(plan, staged, found) %}
    {% do adapter.drop_relation(staged) %}
    {% do _cdb_report_counts(found) %}
{% endmacro %}


{#- It is not known when some rows were written, so known_at can answer only from now on. -#}
{% macro _cdb_start_recording_sql(plan) %}
    {% if 'dbt_first_recorded_at' not in plan.recorded %}
        update {{ plan.relation }} set dbt_recorded_at = current_timestamp() where dbt_recorded_at is null
    {% else %}
        update {{ plan.relation }}
        set dbt_first_recorded_at = current_timestamp()
        {%- if 'dbt_recorded_at' in plan.recorded %},
            dbt_recorded_at = coalesce(dbt_recorded_at, current_timestamp())
        {%- endif %}
        where true
    {% endif %}
{% endmacro %}


{#- Stores the rows of staging.sql in a table that lasts for this run. -#}
{% macro _cdb_stage_changes(plan) %}
    {% set staged = make_temp_relation(plan.relation) %}
    {% set changes = _cdb_staged_changes(plan, model.compiled_code) %}
    {% set create = 'create table ' ~ staged ~ ' ' ~ bigquery_table_options(config, model, true) ~ ' as' %}
    {% set write = create %}
    {% if plan.protection or _cdb_protection(plan.table.fields) %}
        {% do _cdb_run_billed(plan.header ~ '\n' ~ create ~ _cdb_without_rows(changes)) %}
        {% do _cdb_protect_staging_table(plan, staged) %}
        {% set write = 'insert into ' ~ staged %}
    {% endif %}
    {% do _cdb_run_billed(plan.header ~ '\n' ~ write ~ changes) %}
    {{ return(staged) }}
{% endmacro %}


{% macro _cdb_merge_events(plan, staged, found) %}
    {% set events = ['new', 'changed', 'restored', 'deleted'] | select('in', found) | list %}
    {% if not events %}
        {% do store_raw_result('main', message='MERGE (0 rows)', code='MERGE', rows_affected=0) %}
        {{ return('') }}
    {% endif %}
    {% set written = _cdb_run_billed(_cdb_merge_sql(plan, staged, 'deleted' in events), 'main').response.rows_affected %}
    {% set expected = found.values() | selectattr('finding', 'in', events) | sum(attribute='writes') | int %}
    {% if written != expected %}
        {% call _cdb_fail_later('incomplete merge') %}
            wrote {{ written }} rows, and not the {{ expected }} that it had staged.
            Another run may have changed the table at the same time.
            Fix: Check the table, then run the snapshot again: {{ _cdb_repair_command('snapshot_repair', model.name) }}
        {% endcall %}
    {% endif %}
{% endmacro %}


{#- It can only close an open version, and add one. -#}
{% macro _cdb_merge_sql(plan, staged, with_deletes) %}
    {%- set meta, open_end = plan.settings.meta, plan.settings.open_end %}
    {%- set added = {} %}
    {%- for field in plan.fields %}
        {%- do added.update({'`' ~ field.name ~ '`': 'dbt_change.new_row.value_' ~ field.column}) %}
    {%- endfor %}
    {%- do added.update({
        meta.dbt_scd_id: 'dbt_change.new_hash',
        meta.dbt_updated_at: 'dbt_change.dated_at',
        meta.dbt_valid_from: 'dbt_change.starts_at',
        meta.dbt_valid_to: open_end,
    }) %}
    {%- if plan.settings.is_version %}
        {%- do added.update({meta.dbt_is_deleted: "if(dbt_change.event = 'deleted', 'True', 'False')"}) %}
    {%- endif %}
    {%- for name in plan.recorded %}
        {%- do added.update({name: 'current_timestamp()'}) %}
    {%- endfor %}
merge into {{ plan.relation }} as dbt_stored
using (
    select
        is_close,
        if(is_close, open_hash, new_hash) as sought_hash,
        if(is_close, open_from, starts_at) as sought_from,
        {{ _cdb_staged_key(plan).names | join(', ') }}, event, new_row, new_hash, dated_at, starts_at
    from ({{ _cdb_decided_changes(plan, staged) }}) as dbt_decided
    cross join unnest([true, false]) as is_close
    where event is not null and if(is_close, open_hash, new_hash) is not null
    {%- if not with_deletes %}
        and event != 'deleted'
    {%- endif %}
) as dbt_change
on {{ _cdb_is_open(plan.settings, 'dbt_stored') }}
    and dbt_stored.{{ meta.dbt_scd_id }} = dbt_change.sought_hash
    and dbt_stored.{{ meta.dbt_valid_from }} = dbt_change.sought_from
    {%- for key in plan.settings.key_columns %}
    {%- if _cdb_column_path(key) %}
    and dbt_stored.{{ key }} = dbt_change.key_{{ loop.index }}
    {%- endif %}
    {%- endfor %}
when matched and dbt_change.is_close
    then update set {{ meta.dbt_valid_to }} = dbt_change.starts_at
    {%- if 'dbt_recorded_at' in plan.recorded %}, dbt_recorded_at = current_timestamp(){% endif %}
when not matched and not dbt_change.is_close
    then insert ({{ added.keys() | join(', ') }})
    values ({{ added.values() | join(', ') }})
{% endmacro %}
