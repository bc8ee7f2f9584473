{#- The cause and the fix of each finding. `paths` are the columns that it names. -#}

{% macro _cdb_fault_message(plan, found, paths=[]) %}
    {% set key, keys = plan.settings.key_columns | join(', '), _cdb_listed_rows(found, paths) %}
    {% set repair = _cdb_repair_command('snapshot_repair', model.name) %}
    {% if found.finding == 'null key' %}
        the source has a null in the unique_key ({{ key }}). {{ keys }}
        {% if plan.table and plan.settings.closes_missing_rows %}
            Such a row may be a stored one that lost its key, so no delete was recorded.
        {% endif %}
        Fix: Fix or filter out those rows.
    {% elif found.finding == 'duplicate key' %}
        the source has more than one row for a unique_key ({{ key }}). {{ keys }}
        Fix: Remove the duplicates in the source or the select, or add the missing column to unique_key.
        If the source is a log with a row for each change, use versions_from_log in a model, and no snapshot.
    {% elif found.finding == 'null updated_at' %}
        the source has a null updated_at ({{ plan.updated_at }}), and such a row would never update. {{ keys }}
        Fix: Fill it in the source or the select, as with coalesce(updated_at, created_at).
        {{ _cdb_check_strategy_hint(plan.strategy) }}
    {% elif found.finding == 'two open versions' %}
        its table has more than one open version of a key. {{ keys }}
        Fix: {{ repair }}
    {% elif found.finding == 'unsound open version' %}
        its table has an open version with no key, no start or no dbt_scd_id. {{ keys }}
        Fix: {{ repair }}
    {% elif found.finding == 'frozen' %}
        a stored version starts in the future, and no change can follow it until then. {{ keys }}
        Fix: {{ repair }}
    {% elif found.finding == 'rounded' %}
        its table holds a column as FLOAT64, which would round their values. {{ keys }}
        Fix: {{ _cdb_rounding_fix(plan, paths) }}
    {% elif found.finding == 'stale end' %}
        stored versions end at {{ found.last_end }}, after this run.
        dbt_valid_to_current does not name that time, so they are not seen as open. {{ keys }}
        Fix: Put dbt_valid_to_current back, or in the table set {{ plan.settings.meta.dbt_valid_to }} to null
        where it has that value. If you set the clock back, set it forward.
    {% endif %}
{% endmacro %}


{#- A repair can retype a column, but not a field inside one. -#}
{% macro _cdb_rounding_fix(plan, paths) %}
    {% set retyped = {} %}
    {% for field in plan.fields if field.path in paths %}
        {% do retyped.update({field.name: field.selected_kind}) %}
    {% endfor %}
    To accept the rounding, cast to FLOAT64 in the select.
    {% if retyped | length < paths | length %}
        To keep a field exact, select it under a new name.
    {% endif %}
    {% if retyped %}
        To keep a column exact, {{ _cdb_meta_to_add('retyped', retyped) }}
    {% endif %}
{% endmacro %}


{#- All but the first are for untimed_changes='warn'. -#}
{% macro _cdb_warning_message(plan, found, paths) %}
    {% set time, rows = plan.updated_at, _cdb_listed_rows(found, paths) %}
    {% set record = "remove 'untimed_changes' from the snapshot's meta" %}
    {% set repair = _cdb_repair_command('snapshot_repair', model.name) %}

    {% if found.finding == 'many untimed' %}
        stored a new version of {{ found.row_count }} of its {{ found.live_rows }} open rows,
        although their {{ time }} is not later than the stored one. {{ rows }}
        Fix: If a column changes on every load, list it in 'ignore_columns' in the snapshot's meta.
        If an old file was loaded, load the newest one again. A new or refilled column needs no fix.
    {% elif found.finding == 'untimed' %}
        did not store changes, because their {{ time }} is not later than the stored one. {{ rows }}
        Fix: Make the source set {{ time }} on every change. Or {{ record }}, to store them at the time of the run.
        Or list those columns in its 'ignore_columns'.
    {% elif found.finding == 'frozen' %}
        did not store changes, because the stored version starts in the future. {{ rows }}
        Fix: Correct {{ time }} in the source, or {{ record }}. Then run: {{ repair }}
    {% elif found.finding == 'future' %}
        stored versions that start in the future, by their {{ time }}.
        Until that time, an earlier change may not be stored.
        {% if found.minutes_ahead | int <= 14 * 60 %}
            They are only hours ahead, so a local time may have been read as UTC.
        {% endif %}
        {{ rows }}
        Fix: Correct {{ time }} in the source or the select, or {{ record }}. Then run: {{ repair }}
    {% elif found.finding == 'backdated' %}
        stored changes whose {{ time }} is earlier than the stored one. The older values are now current. {{ rows }}
        Fix: If an old file was loaded, load the newest one again. If this is expected, {{ record }}.
    {% endif %}
{% endmacro %}


{% macro _cdb_listed_rows(found, paths) %}
    {% if paths %}
        {{ return(_cdb_listed_keys(found) ~ ' Columns: ' ~ paths | join(', ') ~ '.') }}
    {% endif %}
    {{ return(_cdb_listed_keys(found)) }}
{% endmacro %}
