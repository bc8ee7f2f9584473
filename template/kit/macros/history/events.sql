{#-
    From dated rows to versions, for versions_from_log and snapshot_dimension. Each row is an event: from its time on,
    its key has a state. That is 'gone', or the compared values as JSON.
-#}

{#- The names of the working columns, kept apart from those in `taken`. -#}
{% macro _cdb_event_names(taken) %}
    {% set names = {} %}
    {% for name in ('at', 'state', 'next', 'copied', 'is_end', 'kept') %}
        {% do names.update({name: _cdb_unused_name('dbt_log_' ~ name, taken)}) %}
    {% endfor %}
    {{ return(names) }}
{% endmacro %}


{#-
    The last CTEs and the select, over the CTE `events`. `hashes` has the SQL of dbt_scd_id and of any column like it.
    `fixes` has the advice for a 'null' and for a 'tie'. `tie_break` picks one of several rows with one time and state.
-#}
{% macro _cdb_versions_of_events(history, events, names, hashes, fixes, tie_break) -%}
    {%- set key, meta = history.key, history.settings.meta %}
    {%- set says = history.macro_name ~ ' in ' ~ model.name ~ ': ' %}
    {%- set label, time = key.label, 'cast(' ~ names.at ~ ' as string)' %}
    {%- if execute and _cdb_hides_values() %}
        {%- set label, time = "'(hidden)'", "'one time'" %}
    {%- endif -%}
dbt_changes as (
    select * from {{ events }} as dbt_row
    qualify case
        when {{ key.has_null }} or {{ names.at }} is null then error(
            {{ _cdb_string_literal(says ~ 'a row has a null key or time. ' ~ fixes.null ~ ' Key: ') }} || {{ label }}
        )
        when lag({{ names.state }}) over dbt_by_key = {{ names.state }} then false
        when lag({{ names.at }}) over dbt_by_key = {{ names.at }} then error(
            {{ _cdb_string_literal(says ~ 'the key ') }} || {{ label }} || ' has two different rows at ' || {{ time }}
            || {{ _cdb_string_literal('. ' ~ fixes.tie) }}
        )
        else true
    end
    window dbt_by_key as (partition by {{ key.partition }} order by {{ names.at }}, {{ tie_break }})
),

dbt_versions as (
    select *, lead({{ names.at }}) over (partition by {{ key.partition }} order by {{ names.at }}) as {{ names.next }}
    from dbt_changes
)

select
    * except ({{ names.at }}, {{ names.state }}, {{ names.next }}),
    {%- for name, hash in hashes.items() %}
    {{ hash }} as {{ name }},
    {%- endfor %}
    {{ names.at }} as {{ meta.dbt_updated_at }},
    {{ names.at }} as {{ meta.dbt_valid_from }},
    {{ names.next }} as {{ meta.dbt_valid_to }}
from dbt_versions
where {{ names.state }} != 'gone'
{%- endmacro %}


{#-
    The items of a struct that compares these columns of `history`, without the fields that have these paths.
    They are read from dbt_row, where their names have the prefix.
-#}
{% macro _cdb_compared_items(history, columns, paths, prefix='') %}
    {% set nested = [] %}
    {% for path in paths if '.' in path and _cdb_column_of(path) in columns | map('lower') | list %}
        {% do nested.append(path) %}
    {% endfor %}
    {% set fields = {} %}
    {% if nested and not _cdb_is_unit_test() %}
        {% set fields = _cdb_fields_by_path(_cdb_table(history.table).fields) %}
    {% endif %}
    {% for field in fields.values() if not field.fields and _cdb_has_part_in(field, nested) %}
        {% set message %}
            a part of {{ field.dotted_name }} cannot be ignored, because it is {{ field.type }} and not a STRUCT.
            Ignore all of it, or select its parts as columns.
        {% endset %}
        {% do _cdb_refuse_call(history.macro_name, message) %}
    {% endfor %}

    {% set items = [] %}
    {% for name in columns %}
        {% set quoted = '`' ~ prefix ~ name ~ '`' %}
        {% if fields %}
            {% set value = _cdb_with_nulls('dbt_row.' ~ quoted, fields[name | lower], nested) %}
        {% else %}
            {% set value = _cdb_blanked_struct('dbt_row.' ~ quoted, nested, name | lower ~ '.') %}
        {% endif %}
        {% do items.append(value ~ ' as ' ~ quoted) %}
    {% endfor %}
    {{ return(items) }}
{% endmacro %}


{#- As _cdb_with_nulls, for a STRUCT whose fields cannot be looked up. `within` is its own path, with a dot. -#}
{% macro _cdb_blanked_struct(value, paths, within='') %}
    {% set replaced = {} %}
    {% for path in paths if path.startswith(within) %}
        {% set name = _cdb_column_of(path[within | length:]) %}
        {% set field = 'null' %}
        {% if within ~ name not in paths %}
            {% set field = _cdb_blanked_struct(value ~ '.`' ~ name ~ '`', paths, within ~ name ~ '.') %}
        {% endif %}
        {% do replaced.update({name: field ~ ' as `' ~ name ~ '`'}) %}
    {% endfor %}
    {% if not replaced %}
        {{ return(value) }}
    {% endif %}
    {{ return('(select as struct ' ~ value ~ '.* replace (' ~ replaced.values() | join(', ') ~ '))') }}
{% endmacro %}
