{#-
    The three ways in which the guard reports a problem. Each takes a `call` block with the cause and a `Fix:` line.
    `kind` and `columns` go into the run log, so they hold no value from a row.

    _cdb_refuse_snapshot  stops now, before the table is written
    _cdb_warn_later       warns, once the rows are stored
    _cdb_fail_later       fails, once the rows are stored
-#}

{% macro _cdb_start_outcome() %}
    {% do _cdb_notes(model.unique_id).update(is_guarded=true, findings=[], warnings=[], errors=[]) %}
{% endmacro %}


{% macro _cdb_refuse_snapshot(kind, columns=[], staged=none) %}
    {% if staged %}
        {% do adapter.drop_relation(staged) %}
    {% endif %}
    {% do _cdb_note_finding(kind, columns) %}
    {% do _cdb_report_bill() %}
    {% do _cdb_log_run_unless_hooked('failed') %}
    {% set opening = 'snapshot_guard stopped ' ~ model.name ~ ' before it wrote anything: ' %}
    {% set errors = [opening ~ _cdb_message(caller())] + _cdb_notes(model.unique_id).errors %}
    {% do exceptions.raise_compiler_error(errors | join('\n')) %}
{% endmacro %}


{% macro _cdb_warn_later(kind, columns=[]) %}
    {% do _cdb_note_finding(kind, columns) %}
    {% do _cdb_notes(model.unique_id).warnings.append('snapshot_guard: ' ~ model.name ~ ' ' ~ _cdb_message(caller())) %}
{% endmacro %}


{% macro _cdb_fail_later(kind, columns=[]) %}
    {% do _cdb_note_finding(kind, columns) %}
    {% do _cdb_notes(model.unique_id).errors.append('snapshot_guard: ' ~ model.name ~ ' ' ~ _cdb_message(caller())) %}
{% endmacro %}


{% macro _cdb_note_finding(kind, columns) %}
    {% set finding = kind %}
    {% if columns %}
        {% set finding = kind ~ ' (' ~ columns | join(', ') ~ ')' %}
    {% endif %}
    {% do _cdb_notes(model.unique_id).findings.append(finding) %}
{% endmacro %}


{% macro _cdb_report_counts(found) %}
    {% set counts, phrases = {}, [] %}
    {% for event in ('new', 'changed', 'deleted', 'restored') %}
        {% do counts.update({event: found.get(event, {}).get('row_count', 0) | int}) %}
    {% endfor %}
    {#- See closed_versions.sql. #}
    {% set returned = found.get('new', {}).get('returned', 0) %}
    {% do counts.update(new=counts.new - returned, restored=counts.restored + returned) %}
    {% for event, count in counts.items() %}
        {% do phrases.append(count ~ ' ' ~ event) %}
    {% endfor %}
    {% do _cdb_notes(model.unique_id).update(counts=counts, stored_rows=_cdb_table(this).row_count) %}
    {% do log('snapshot_guard: ' ~ model.name ~ ': ' ~ phrases | join(', ') ~ '.', info=true) %}
{% endmacro %}


{#- Last of all, because --warn-error turns the first warning into an error. -#}
{% macro _cdb_report_problems() %}
    {% set outcome = _cdb_notes(model.unique_id) %}
    {% do _cdb_report_bill() %}
    {% if outcome.errors %}
        {% do _cdb_log_run_unless_hooked('failed') %}
        {% for warning in outcome.warnings %}
            {% do log(warning, info=true) %}
        {% endfor %}
        {% do exceptions.raise_compiler_error(outcome.errors | join('\n')) %}
    {% endif %}
    {% do _cdb_log_run_unless_hooked('ok') %}
    {% for warning in outcome.warnings %}
        {% do exceptions.warn(warning) %}
    {% endfor %}
{% endmacro %}
