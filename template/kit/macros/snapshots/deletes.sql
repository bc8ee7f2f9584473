{#- Whether to close the rows that the source lacks. Many at once may mean that it was only half loaded. -#}
{% macro _cdb_accepts_deletes(plan, found, staged) %}
    {% if 'deleted' not in found %}
        {{ return(true) }}
    {% endif %}
    {% set missing, live = found.deleted.row_count | int, found.deleted.live_rows | int %}
    {% if missing == live and found | list == ['deleted'] %}
        {% do _cdb_refuse_empty_source(plan, live, staged) %}
        {{ return(true) }}
    {% elif plan.may_delete_many or missing <= 10 %}
        {{ return(true) }}
    {% endif %}

    {% set limit = plan.max_deleted_share %}
    {% if limit is none and missing / live > 0.5 %}
        {% set since = "since: '" ~ found.deleted.run_at ~ "'" %}
        {% call _cdb_warn_later('many deletes') %}
            recorded {{ missing }} of its {{ live }} open rows as deleted. {{ _cdb_listed_keys(found.deleted) }}
            Fix: Set 'max_deleted_share' in the snapshot's meta, to stop such a run.
            If the source was only half loaded, load it, run the snapshot, and then:
            {{ _cdb_repair_command('snapshot_undo_deletes', model.name, since) }}
        {% endcall %}
    {% elif limit is not none and missing / live > limit %}
        {% call _cdb_fail_later('too many deletes') %}
            did not find {{ missing }} of its {{ live }} open rows in the source,
            which is over its max_deleted_share of {{ limit }}.
            It stored the new and changed rows, and left the missing ones open. {{ _cdb_listed_keys(found.deleted) }}
            Fix: Load the whole source.
            If those rows really were deleted, run once with --vars "{allow_mass_deletes: [{{ model.name }}]}".
        {% endcall %}
        {{ return(false) }}
    {% endif %}
    {{ return(true) }}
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
