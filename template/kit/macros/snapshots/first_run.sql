{#- There is no table yet: check the source, and store each of its sound rows as an open version. -#}
{% macro _cdb_create_snapshot(plan) %}
    {% set found = _cdb_check_source(plan) %}
    {% if plan.is_custom %}
        {% set versions = _cdb_stock_first_versions(plan.strategy) %}
    {% else %}
        {% set versions = _cdb_first_versions(plan) %}
    {% endif %}

    {#- Rows in partitions of the config's own could expire before a dataset's default expiry is taken off. #}
    {% if plan.protection or config.get('partition_by') %}
        {% do _cdb_create_table(plan, _cdb_without_rows(versions)) %}
        {% do _cdb_protect(plan.relation, plan.protection) %}
        {% if plan.protection %}
            {% do _cdb_require_clear_values(plan.relation) %}
        {% endif %}
        {% set columns = '`' ~ _cdb_table(plan.relation).column_names | join('`, `') ~ '`' %}
        {% set insert %}
            {{ plan.header }}
            insert into {{ plan.relation }} ({{ columns }})
            select {{ columns }} from ({{ versions }}) as dbt_versions
        {% endset %}
        {% do _cdb_run_billed(insert, 'main') %}
    {% else %}
        {% do _cdb_create_table(plan, versions) %}
    {% endif %}
    {% do _cdb_report_counts(found) %}
{% endmacro %}


{#- Without `or replace`, BigQuery itself refuses if another run made the table in the meantime. -#}
{% macro _cdb_create_table(plan, select) %}
    {% set types = {} %}
    {% for field in plan.fields %}
        {% do types.update({field.name: field.type}) %}
    {% endfor %}
    {% if not plan.is_custom %}
        {% do types.update({plan.settings.meta_name.dbt_valid_to: 'TIMESTAMP'}) %}
    {% endif %}
    {% set layout = _cdb_snapshot_layout(model.config, types, plan.protection) %}
    {% set create = _cdb_create_new_table_sql(plan.relation, select, layout) %}
    {% if create is none %}
        {% call _cdb_refuse_snapshot('bad setting') %}
            this project overrides create_table_as, in a way that may replace a table.
            Fix: Let it use dbt's own for snapshots.
        {% endcall %}
    {% endif %}
    {% do _cdb_run_billed(create, 'main') %}

    {% set removal = _cdb_expiry_removal(plan.relation, _cdb_table(plan.relation), model.config) %}
    {% if removal %}
        {% do _cdb_run_billed(removal) %}
    {% endif %}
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
        {%- for name in plan.recorded %},
        current_timestamp() as {{ name }}
        {%- endfor %}
    from (
        select * from (
            {{ model.compiled_code }}
        ) as dbt_select
        qualify count(*) over (partition by {{ key.partition }}) = 1
    ) as dbt_select
    where not {{ key.has_null }} and ({{ dated_at }}) is not null
{% endmacro %}
