{#- Whether to close the rows that the source lacks. Many at once may mean that it was only half loaded. -#}
{% macro _cdb_accepts_deletes(plan, found, staged=none) %}
    {% if 'deleted' not in found %}
        {{ return(true) }}
    {% endif %}
    {% set missing, live = found.deleted.row_count | int, found.deleted.live_rows | int %}
    {% set counted = found.values() | rejectattr('finding', 'equalto', 'unrecorded') | list %}
    {% if counted | sum(attribute='missing_rows') == live and counted | sum(attribute='source_rows') == 0 %}
        {% do _cdb_refuse_empty_source(plan, live, staged) %}
        {{ return(true) }}
    {% elif plan.may_delete_many or missing <= 10 or missing / live <= plan.max_deleted_share %}
        {{ return('null key' not in found) }}
    {% endif %}

    {% set cause %}
        did not find {{ missing }} of its {{ live }} open rows in the source,
        which is over its max_deleted_share of {{ plan.max_deleted_share }}. {{ _cdb_listed_keys(found.deleted) }}
    {% endset %}
    {% set fix %}
        Fix: Load the whole source.
        If those rows really were deleted, run once with --vars "{allow_mass_deletes: [{{ model.name }}]}".
    {% endset %}
    {% if plan.is_custom %}
        {% call _cdb_refuse_snapshot('too many deletes') %}
            it {{ cause | trim }}
            {{ fix }}
        {% endcall %}
    {% endif %}
    {% call _cdb_fail_later('too many deletes') %}
        {{ cause }} It stored the new and changed rows, and left the missing ones open.
        {{ fix }}
    {% endcall %}
    {{ return(false) }}
{% endmacro %}


{% macro _cdb_refuse_empty_source(plan, open_rows, staged=none) %}
    {% if open_rows > 0 and not plan.may_be_empty %}
        {% call _cdb_refuse_snapshot('empty source', staged=staged) %}
            the source is empty, so all {{ open_rows }} open rows would be recorded as deleted.
            Fix: Reload the source.
            If it really was emptied, run once with --vars "{allow_empty_snapshots: [{{ model.name }}]}".
        {% endcall %}
    {% endif %}
{% endmacro %}
