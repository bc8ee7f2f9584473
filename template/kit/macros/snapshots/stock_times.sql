{#-
    dbt's own snapshot gives its times the type of updated_at, so an adopted table may hold them as DATETIME or text.
    The guard cannot date a version there. To lose no night, dbt's own code stores the rows, and then the run fails.
-#}

{#- The type that the table's times and the select's updated_at share, if it is not TIMESTAMP. -#}
{% macro _cdb_stock_time_type(table) %}
    {% set select = _cdb_notes(model.unique_id).get('select') %}
    {% if not (table and select) %}
        {{ return(none) }}
    {% endif %}
    {% set start = _cdb_snapshot_settings(model.config).meta_name.dbt_valid_from %}
    {% set stored = _cdb_plain_types(table.fields).get(start) %}
    {% if stored in (none, 'TIMESTAMP') %}
        {{ return(none) }}
    {% endif %}
    {% set updated_at = (config.get('updated_at') or '') | trim | replace('`', '') | lower %}
    {{ return(stored if stored == _cdb_plain_types(select.fields).get(updated_at) else none) }}
{% endmacro %}


{% macro _cdb_report_stock_times(time_type) %}
    {% call _cdb_fail_later('unguarded times') %}
        holds its times as {{ time_type }}, and the guard needs TIMESTAMP. So dbt's own snapshot stored this run's rows.
        Fix: To keep it as it is, add this to the snapshot's meta: 'stock_snapshot': true
        To guard it, follow "Times that are not TIMESTAMP" in kit/docs/snapshots.md.
    {% endcall %}
{% endmacro %}
