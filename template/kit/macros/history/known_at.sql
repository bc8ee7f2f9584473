{#-
    In place of the snapshot's table: its rows as they were at history.known_at. A run only adds versions and closes
    them. So this leaves out the rows that were added later, and opens those that were closed later.

    Anything else that rewrites versions sets dbt_first_recorded_at anew in every row. So the oldest value there is the
    earliest time that has an answer. The query itself checks that, because a view may be older than a repair.
-#}
{% macro _cdb_rows_known_then(history) -%}
    {%- do _cdb_require_first_recorded_at(history) %}
    {%- set settings, known_at = history.settings, history.known_at %}
    {%- set valid_from, valid_to = settings.valid_from, settings.valid_to %}
    {%- set says = _cdb_about_call(history.macro_name, 'known_at is') %}
    {%- set unrecorded = ' too early. ' ~ history.snapshot ~ ' has rows with no dbt_first_recorded_at. Run it.' %}
    {%- set reason %}
        That is when its dbt_first_recorded_at began, or when a repair, restore or backfill last rewrote its versions.
    {%- endset -%}
(
    select dbt_stored.* except (dbt_closed_at) replace (
        if(dbt_closed_at > dbt_known_at, {{ settings.open_end }}, {{ settings.meta.dbt_valid_to }})
            as {{ settings.meta.dbt_valid_to }}
    )
    from (
        -- An erasure or a new type also sets dbt_recorded_at, so that may be later than the close.
        select
            *,
            case
                when lead({{ valid_from }}) over dbt_by_key = {{ valid_to }}
                    then lead(dbt_first_recorded_at) over dbt_by_key
                -- A delete is dated by its run, unless the version had not started yet.
                when {{ valid_from }} >= dbt_recorded_at then dbt_recorded_at
                else {{ valid_to }}
            end as dbt_closed_at
        from {{ history.relation }} as dbt_table
        window dbt_by_key as (
            partition by {{ history.key.partition }}
            order by {{ valid_to }} is null, {{ valid_from }}, {{ valid_to }}
        )
    ) as dbt_stored
    cross join (
        select case
            when dbt_asked is null then error({{ _cdb_string_literal(says ~ ' null. Give it a time.') }})
            when dbt_asked < dbt_unrecorded_until then error({{ _cdb_string_literal(says ~ unrecorded) }})
            when dbt_asked < dbt_began_at then error(
                {{ _cdb_string_literal(says ~ ' too early. ' ~ history.snapshot ~ ' can answer only from ') }}
                || cast(datetime(dbt_began_at, '{{ history.zone }}') as string)
                || {{ _cdb_string_literal(' in ' ~ history.zone ~ '. ' ~ reason | trim) }}
            )
            else dbt_asked
        end as dbt_known_at
        from (
            select
                min(dbt_first_recorded_at) as dbt_began_at,
                max(if(dbt_first_recorded_at is null, {{ _cdb_or_the_end_of_time(valid_to) }}, null))
                    as dbt_unrecorded_until
            from {{ history.relation }} as dbt_table
        ) as dbt_recorded
        cross join (select {{ known_at }} as dbt_asked) as dbt_question
    ) as dbt_checked
    where coalesce(dbt_first_recorded_at, {{ _cdb_start_of_time() }}) <= dbt_known_at
)
{%- endmacro %}


{% macro _cdb_require_first_recorded_at(history) %}
    {% if execute and not _cdb_is_unit_test() and history.config.materialized != 'snapshot' %}
        {% set message %}
            known_at needs a snapshot, and {{ history.snapshot }} is a model.
            Give known_at to the macro that reads the snapshot itself.
        {% endset %}
        {% do _cdb_refuse_call(history.macro_name, message) %}
    {% endif %}
    {% do _cdb_require_recorded_at(history, 'known_at', 'dbt_first_recorded_at') %}
{% endmacro %}
