{#-
    A run between a source's rename and the setting starts a version of every row, with the value in the new column.
    This joins each to the version before it, if nothing else changed. Only a table that still has both columns shows
    where that happened, so it comes before the rename. `columns` is as _cdb_column_changes gives it.
-#}
{% macro _cdb_join_split_versions(repair, rename, columns) %}
    {% set old_names = [] %}
    {% for old, new in rename.items() if new | lower in repair.by_name %}
        {% do old_names.append(old) %}
    {% endfor %}
    {% if not old_names %}
        {{ return('') }}
    {% endif %}
    {% set outcome = _cdb_unsplit_rows(repair, old_names, columns) %}
    {% call _cdb_say(repair) %}To join the versions that only the rename started:{% endcall %}
    {% set counts = _cdb_report_outcome(repair, outcome) %}
    {% if counts.removed %}
        {% do _cdb_write_outcome(repair, outcome) %}
        {% do _cdb_record_repair(repair, counts, 'joined versions') %}
    {% endif %}
{% endmacro %}


{#- An outcome, as rewriting.sql takes it. -#}
{% macro _cdb_unsplit_rows(repair, old_names, columns) -%}
    {%- set settings, by_path = repair.settings, _cdb_fields_by_path(repair.table.fields) %}
    {%- set values, filled = [], [] %}
    {%- for name, stored in columns.fields.items() %}
        {%- if name | lower not in settings.meta_names + settings.ignored + _cdb_recorded_columns() %}
            {%- set change = columns.changes | selectattr('name', 'equalto', name) | first %}
            {%- set value = change.value if change else 'dbt_table.`' ~ name ~ '`' %}
            {%- do values.append(_cdb_with_nulls(value, by_path[stored.name | lower], settings.ignored)) %}
        {%- endif %}
    {%- endfor %}
    {%- for name in old_names %}
        {%- do filled.append(_cdb_has_value('dbt_table.`' ~ name ~ '`', repair.by_name[name])) %}
    {%- endfor -%}
with dbt_read as (
    select
        * except (dbt_table),
        to_json_string(struct({{ values | join(', ') }})) as content,
        to_json_string(struct({{ filled | join(', ') }})) as old_columns
    from (select *, dbt_row as dbt_table from ({{ _cdb_stored_rows(repair) }}) as dbt_stored) as dbt_named
),

dbt_paired as (
    select
        *,
        row_number() over dbt_by_key as position,
        coalesce(
            dbt_key != '' and not dbt_is_marker and not lag(dbt_is_marker) over dbt_by_key
                and dbt_from = lag(dbt_to) over dbt_by_key
                and content = lag(content) over dbt_by_key,
            false
        ) as is_alike,
        old_columns != lag(old_columns) over dbt_by_key as has_moved
    from dbt_read
    window dbt_by_key as (partition by dbt_key order by dbt_from, dbt_to is null, dbt_to)
),

-- The check strategy also starts a version of a row that has null in both columns, at the same time as the others.
dbt_judged as (
    select *, is_alike and logical_or(is_alike and has_moved) over (partition by dbt_from) as is_split
    from dbt_paired
),

dbt_grouped as (
    select *, countif(not is_split) over (partition by dbt_key order by position) as whole_version
    from dbt_judged
)

select
    dbt_key, dbt_label, dbt_row, dbt_hash, dbt_dated_at, dbt_from, dbt_is_marker,
    last_value(dbt_to) over dbt_parts as dbt_to,
    case when is_split then 'removed' when count(*) over dbt_parts > 1 then 'changed' else 'kept' end as dbt_fate
from dbt_grouped
window dbt_parts as (
    partition by dbt_key, whole_version order by position rows between unbounded preceding and unbounded following
)
{%- endmacro %}
