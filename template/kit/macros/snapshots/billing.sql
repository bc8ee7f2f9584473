{#- Runs a statement of this snapshot, and adds its cost to the run's. The result has a `table` and a `response`. -#}
{% macro _cdb_run_billed(sql, name='snapshot_guard', fetch_result=false) %}
    {% call statement(name, fetch_result=fetch_result) %}
        {{ sql }}
    {% endcall %}
    {% set result, notes = load_result(name), _cdb_notes(model.unique_id) %}
    {% do notes.update(bytes_billed=notes.get('bytes_billed', 0) + (result.response.bytes_billed or 0)) %}
    {{ return(result) }}
{% endmacro %}


{% macro _cdb_billed_query(sql) %}
    {{ return(_cdb_run_billed(sql, fetch_result=true).table) }}
{% endmacro %}


{#- The pipelines' summaries read this line. Unlike dbt's result, it is there for a run that failed. -#}
{% macro _cdb_report_bill() %}
    {% set notes = _cdb_notes(model.unique_id) %}
    {% if load_result('main') and config.get('strategy') not in ('timestamp', 'check') and 'counts' not in notes %}
        {#- dbt's own code ran the strategy, and its statements were not counted. #}
        {% do notes.pop('bytes_billed', none) %}
    {% elif 'bytes_billed' in notes %}
        {% do log('snapshot_guard: ' ~ model.name ~ ' was billed ' ~ notes.bytes_billed ~ ' bytes.') %}
    {% endif %}
{% endmacro %}
