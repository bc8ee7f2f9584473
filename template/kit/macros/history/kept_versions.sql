{#-
    Facts store a dimension's version keys. A change that is loaded late can make two versions equal, or take away the
    reason for one, and the snapshots then hold no trace of it. So a table starts a version wherever it did before.
-#}

{#- Whether this run has an earlier table to keep the starts of. `own` is the model as a `history`. -#}
{% macro _cdb_keeps_versions(own, version_key) %}
    {% if not execute or _cdb_is_unit_test() or config.get('materialized') != 'table' or should_full_refresh() %}
        {{ return(false) }}
    {% endif %}
    {% set table = _cdb_table(this) %}
    {% if not table or table.kind != 'TABLE' %}
        {{ return(false) }}
    {% endif %}

    {% set fields, start = _cdb_fields_by_path(table.fields), own.settings.meta_name.dbt_valid_from %}
    {% set needed = _cdb_key_column_names(own) + [version_key, start] %}
    {% set missing = needed | map('lower') | reject('in', fields) | list %}
    {% if missing or fields[start].kind != 'TIMESTAMP' or fields[version_key | lower].kind != 'STRING' %}
        {% set message %}
            this run cannot keep the version keys that the model's table has.
            Fix: Select these columns as the macro gives them: {{ needed | join(', ') }}
        {% endset %}
        {% do exceptions.warn(_cdb_about_call('snapshot_dimension', message)) %}
        {{ return(false) }}
    {% endif %}
    {% if flags.WHICH in ('run', 'build', 'retry') and _cdb_is_dropped_before_build() %}
        {% set message %}
            its partition_by or cluster_by has changed, so dbt would drop the table, and the version keys that it keeps.
            Fix: Rebuild it with its facts: {{ _cdb_dbt_command('run --full-refresh --select ' ~ model.name ~ '+') }}
        {% endset %}
        {% do _cdb_refuse_call('snapshot_dimension', message) %}
    {% endif %}
    {{ return(true) }}
{% endmacro %}


{#- Two CTEs. dbt_kept is the CTE `stretches`, cut at each earlier start. Its column `kept` tells the pieces apart. -#}
{% macro _cdb_kept_stretches(first, own, version_key, stretches, kept) -%}
    {%- set valid_from, valid_to = own.names.valid_from, own.names.valid_to %}
    {%- set start = 'dbt_built.' ~ own.settings.meta.dbt_valid_from %}
    {%- set every_partition = _cdb_every_partition('dbt_built') %}
    {%- set overlap = _cdb_overlap(own, own, []) -%}
-- The time from each start in this table to the next, and before the first.
dbt_earlier as (
    select
        {{ kept }},
        {{ valid_from }},
        lead({{ valid_from }}) over (partition by {{ kept }} order by {{ valid_from }}) as {{ valid_to }}
    from (
        select distinct {{ own.key.identity }} as {{ kept }}, {{ valid_from }}
        from {{ this }} as dbt_built
        cross join unnest([{{ _cdb_start_of_time() }}, {{ start }}]) as {{ valid_from }}
        -- A start that the model has changed is not one of the macro's.
        where dbt_built.`{{ version_key }}` = {{ _cdb_version_key(first, start) | indent }}
        {%- if every_partition %}
            and {{ every_partition | trim }}
        {%- endif %}
    ) as dbt_starts
),

dbt_kept as (
    select
        dbt_first.* except ({{ valid_from }}, {{ valid_to }}),
        dbt_other.{{ valid_from }} as {{ kept }},
        {{ overlap.valid_from }} as {{ valid_from }},
        {{ overlap.valid_to }} as {{ valid_to }}
    from {{ stretches }} as dbt_first
    left join dbt_earlier as dbt_other
        on {{ own.key.identity }} = dbt_other.{{ kept }}
        and {{ overlap.conditions | join('\n        and ') }}
)
{%- endmacro %}


{#- A view has no earlier rows, so it cannot keep a key. -#}
{% macro _cdb_warn_of_unkept_versions() %}
    {% if not execute or _cdb_is_unit_test() or config.get('materialized') != 'view' %}
        {{ return(none) }}
    {% endif %}
    {% set tables = _cdb_tables_built_from([graph.nodes[model.unique_id]]) %}
    {% set facts = tables | selectattr('config.materialized', 'equalto', 'incremental') | list %}
    {% if facts %}
        {% set message %}
            a view with joins can lose a version key when a change is loaded late.
            These incremental models may store that key: {{ facts | join(', ', attribute='name') }}.
            Fix: Set materialized='table'. A table keeps every key that it has shown.
        {% endset %}
        {% do exceptions.warn(_cdb_about_call('snapshot_dimension', message)) %}
    {% endif %}
{% endmacro %}
