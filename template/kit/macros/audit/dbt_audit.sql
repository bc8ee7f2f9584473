{% macro dbt_audit(cte_ref, created_by, updated_by, created_date, updated_date) -%}
    {%- set arguments = {
        'cte_ref': cte_ref,
        'created_by': created_by,
        'updated_by': updated_by,
        'created_date': created_date,
        'updated_date': updated_date,
    } -%}
    {%- for name, value in arguments.items() if value is undefined or value is none -%}
        {%- do _cdb_audit_error(name ~ ' is missing. Pass all of: ' ~ arguments | join(', ') ~ '.') -%}
    {%- endfor -%}
    {%- set now = audit_now() -%}

{#- `except` drops every column of a name but fails if there is none; the joined row makes sure of one. -#}
select
    * except ({{ _cdb_audit_columns() | join(', ') }}),
    -- Ambiguous on purpose if the CTE has either column: rename it there, or leave it out.
    created_by,
    updated_by,
    dbt_audit.model_created_date,
    dbt_audit.model_updated_date,
    dbt_audit.dbt_updated_at,
    dbt_audit.dbt_created_at
from {{ cte_ref }}
cross join (
    {{ _cdb_audit_mark() }}
    select
        {{ _cdb_string_literal(created_by) }} as created_by,
        {{ _cdb_string_literal(updated_by) }} as updated_by,
        {{ _cdb_audit_date('created_date', created_date) }} as model_created_date,
        {{ _cdb_audit_date('updated_date', updated_date) }} as model_updated_date,
        {{ now }} as dbt_updated_at,
        {{ _cdb_audit_first_built_at(now) }} as dbt_created_at
) as dbt_audit
{%- endmacro %}


{% macro _cdb_audit_columns() %}
    {{ return({
        'created_by': 'STRING',
        'updated_by': 'STRING',
        'model_created_date': 'DATE',
        'model_updated_date': 'DATE',
        'dbt_updated_at': 'TIMESTAMP',
        'dbt_created_at': 'TIMESTAMP',
    }) }}
{% endmacro %}


{% macro _cdb_audit_first_built_at(now) %}
    {% set stored = _cdb_from_own_rows('min', 'dbt_created_at') %}
    {% if stored %}
        {{ return('coalesce(' ~ stored ~ ', ' ~ now ~ ')') }}
    {% endif %}
    {{ return(now) }}
{% endmacro %}


{% macro _cdb_audit_date(name, value) %}
    {% set date = _cdb_parse_date(value) %}
    {% if not date %}
        {% set message %}
            {{ name }} "{{ value }}" is not a date. Write year, month and day in quotes, such as "2025-09-10".
        {% endset %}
        {% do _cdb_audit_error(message) %}
    {% endif %}
    {{ return("date '" ~ date ~ "'") }}
{% endmacro %}


{#-
    The comment by which an incremental run knows that its model calls dbt_audit. dbt's graph misses a call that is made
    through another macro. It names the model, because an audited ephemeral parent is in its child's SQL too.
-#}
{% macro _cdb_audit_mark() %}
    {{ return('-- dbt_audit of ' ~ local_md5(model.unique_id)) }}
{% endmacro %}


{% macro _cdb_audit_error(message) %}
    {% do exceptions.raise_compiler_error('dbt_audit in ' ~ model.name ~ ': ' ~ _cdb_message(message)) %}
{% endmacro %}
