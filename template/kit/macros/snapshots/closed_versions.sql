{#-
    All that a run needs from the closed versions: when a key that has no open version was last deleted.
    It must not start again before that.

    Where they lie in partitions of their own, a second statement reads this, and only if there is such a key.
    In the staging query, BigQuery might bill every column of those partitions.
-#}
{% macro _cdb_last_closed_versions(plan) -%}
    {%- set settings = plan.settings %}
    select
        {%- for column in settings.key_columns %}
        {{ column }} as key_{{ loop.index }},
        {%- endfor %}
        max(greatest(coalesce({{ settings.valid_from }}, {{ settings.valid_to }}), {{ settings.valid_to }})) as last_end,
        max({{ settings.valid_from }}) as last_start
    from {{ plan.relation }} as dbt_table
    where {{ settings.valid_to }} is not null
    group by {{ range(1, settings.key_columns | length + 1) | join(', ') }}
{% endmacro %}


{#- Gives the staged keys that seem new their last end, and returns the findings as they then are. -#}
{% macro _cdb_findings_with_closed_versions(plan, staged, found) %}
    {% set merge %}
        merge into {{ staged }} as dbt_staged
        using ({{ _cdb_last_closed_versions(plan) }}) as dbt_closed
        on dbt_staged.wanted_event = 'new' and dbt_staged.row_fault is null
        {%- for name in _cdb_staged_key(plan).names %}
            and dbt_staged.{{ name }} = dbt_closed.{{ name }}
        {%- endfor %}
        when matched then update set last_end = dbt_closed.last_end, last_start = dbt_closed.last_start
    {% endset %}
    {% set returned = _cdb_run_billed(merge).response.rows_affected %}
    {% if returned and found.new.later_ends > 0 %}
        {{ return(_cdb_staged_findings(plan, staged)) }}
    {% endif %}
    {#- Each of them is stored, so only the counts change. That saves a job. #}
    {{ return(dict(found, new=dict(found.new, returned=returned))) }}
{% endmacro %}


{#- SQL for how many closed versions end in the future. Only such an end can keep a key from coming back. -#}
{% macro _cdb_later_ends(plan) -%}
    (
        select count({{ plan.settings.valid_to }}) from {{ plan.relation }} as dbt_table
        where {{ plan.settings.meta.dbt_valid_to }} > {{ snapshot_get_time() | trim }}
    )
{%- endmacro %}
