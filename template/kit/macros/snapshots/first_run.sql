{#- There is no table yet: check the source, and store each of its rows as an open version. -#}
{% macro _cdb_create_snapshot(plan) %}
    {% set found = _cdb_check_source(plan) %}
    {% if plan.is_custom %}
        {% set versions = _cdb_stock_first_versions(plan.strategy) %}
    {% else %}
        {% set versions = _cdb_first_versions(plan) %}
    {% endif %}

    {% if plan.policy_tags %}
        {% do _cdb_create_table(plan, _cdb_without_rows(versions)) %}
        {% do _cdb_require_policy_tags(plan.relation, plan.policy_tags) %}
        {% set columns = '`' ~ _cdb_table(plan.relation).column_names | join('`, `') ~ '`' %}
        {% call statement('main') %}
            {{ plan.header }}
            insert into {{ plan.relation }} ({{ columns }})
            select {{ columns }} from ({{ versions }}) as dbt_versions
        {% endcall %}
    {% else %}
        {% do _cdb_create_table(plan, versions) %}
    {% endif %}
    {% do _cdb_report_counts(found) %}
{% endmacro %}


{#- Without `or replace`, BigQuery itself refuses if another run made the table in the meantime. -#}
{% macro _cdb_create_table(plan, select) %}
    {% set create = _cdb_create_new_table_sql(plan.relation, select) %}
    {% if create is none %}
        {% call _cdb_refuse_snapshot('bad setting') %}
            this project overrides create_table_as, in a way that may replace a table.
            Fix: Let it use dbt's own for snapshots.
        {% endcall %}
    {% endif %}
    {% call statement('main') %}
        {{ create }}
    {% endcall %}
{% endmacro %}


{#- Judges the source on its own, and returns the findings. Only the key and updated_at are read. -#}
{% macro _cdb_check_source(plan) %}
    {% set found = _cdb_findings_by_name(run_query(_cdb_source_findings_sql(plan))) %}
    {% do _cdb_report_findings(plan, found) %}
    {{ return(found) }}
{% endmacro %}


{% macro _cdb_source_findings_sql(plan) %}
    {%- set now = snapshot_get_time() | trim %}
    {%- set key = _cdb_staged_key(plan) %}
{{ plan.header }}
with {{ _cdb_staged_source(plan, model.compiled_code, []) }}

select
    finding,
    count(*) as row_count,
    {{ _cdb_first_keys_sql("if(finding = 'new', '', " ~ key.label ~ ")") }},
    min(timestamp_diff(dated_at, {{ now }}, minute)) as minutes_ahead
from dbt_source
cross join unnest([
    {%- if plan.untimed_changes == 'warn' and not plan.is_custom %}
    if(dated_at > {{ _cdb_snapshot_latest_time() }}, 'future', null),
    {%- endif %}
    case {{ _cdb_source_faults(key) }} else 'new' end
]) as finding
where finding is not null
group by finding
{% endmacro %}


{#- The columns and values that dbt's own first run stores. -#}
{% macro _cdb_first_versions(plan) %}
    {%- set meta, now = plan.settings.meta, snapshot_get_time() | trim %}
    {%- set key = _cdb_snapshot_key(plan.settings.key_columns, plan.key_types) %}
    {%- set dated_at = plan.updated_at or now %}
    {%- set starts_at, hash = dated_at, _cdb_version_hash(key, dated_at) %}
    {%- if plan.untimed_changes == 'record' %}
        {%- set is_future = dated_at ~ ' > ' ~ _cdb_snapshot_latest_time() %}
        {%- set starts_at %}if({{ is_future }}, {{ now }}, {{ dated_at }}){% endset %}
        {%- set hash %}if({{ is_future }}, {{ snapshot_hash_arguments([hash, now]) }}, {{ hash }}){% endset %}
    {%- endif %}
    select
        *,
        {{ _cdb_unshared_hash(key, hash) }} as {{ meta.dbt_scd_id }},
        {{ dated_at }} as {{ meta.dbt_updated_at }},
        {{ starts_at }} as {{ meta.dbt_valid_from }},
        {{ plan.settings.open_end }} as {{ meta.dbt_valid_to }}
        {%- if plan.settings.is_version %},
        'False' as {{ meta.dbt_is_deleted }}
        {%- endif %}
        {%- if plan.has_recorded_at %},
        current_timestamp() as dbt_recorded_at
        {%- endif %}
    from (
        {{ model.compiled_code }}
    ) as dbt_select
{% endmacro %}
