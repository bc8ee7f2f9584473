{#- From a snapshot's name to `history`, the dict that the macros in this folder pass around. -#}

{#-
    What _cdb_described_history gives, and also macro_name, snapshot, zone, and `table`: the relation itself.
    With known_at, `relation` has the rows as they were then, and `known_at` is the SQL of that time.
-#}
{% macro _cdb_history_of(macro_name, snapshot, time_zone=none, known_at=none, argument='snapshot') %}
    {% if snapshot is not string or not snapshot or snapshot.startswith('`') %}
        {% set message %}for {{ argument }}, give the snapshot's name in quotes, without ref().{% endset %}
        {% do _cdb_refuse_call(macro_name, message) %}
    {% endif %}
    {% set zone = _cdb_time_zone(macro_name, time_zone) %}
    {#- dbt finds the dependency while it parses, when the snapshot cannot be described yet. #}
    {% set table = ref(snapshot) %}
    {% set history = _cdb_described_history(_cdb_all_rows_of(table), _cdb_description_of(macro_name, snapshot)) %}
    {% do history.update(macro_name=macro_name, snapshot=snapshot, zone=zone, table=table) %}
    {% do _cdb_require_bounds(history) %}
    {% if known_at is not none %}
        {% do history.update(known_at=_cdb_moment_argument(history, 'known_at', known_at)) %}
        {% do history.update(relation=_cdb_rows_known_then(history)) %}
    {% endif %}
    {{ return(history) }}
{% endmacro %}


{% macro _cdb_require_bounds(history) %}
    {% set meta_name = history.settings.meta_name %}
    {% set start, end = meta_name.dbt_valid_from, meta_name.dbt_valid_to %}
    {% if history.types and not _cdb_is_unit_test() and (start not in history.types or end not in history.types) %}
        {% set message %}{{ history.snapshot }} is not a snapshot: it has no {{ start }} or no {{ end }}.{% endset %}
        {% do _cdb_refuse_call(history.macro_name, message) %}
    {% endif %}
    {% if history.bound_type != 'TIMESTAMP' and history.macro_name not in ('snapshot_history', 'snapshot_latest') %}
        {% set message %}
            {{ history.snapshot }} holds its times as {{ history.bound_type }}.
            Change them to TIMESTAMP, with the retype of snapshot_repair.
        {% endset %}
        {% do _cdb_refuse_call(history.macro_name, message) %}
    {% endif %}
{% endmacro %}


{% macro _cdb_description_of(macro_name, snapshot) %}
    {% if not execute %}
        {{ return({'config': {'unique_key': 'id'}, 'columns': {}}) }}
    {% endif %}
    {% set description = describe_snapshot(snapshot) %}
    {% if 'columns' in description %}
        {{ return(description) }}
    {% endif %}
    {#- A unit test's override can hold several descriptions, each under its name. #}
    {% if not description.get(snapshot) %}
        {% do _cdb_refuse_call(macro_name, 'the override of describe_snapshot does not describe ' ~ snapshot ~ '.') %}
    {% endif %}
    {{ return(description[snapshot]) }}
{% endmacro %}


{#-
    In a microbatch model and under --sample, ref() keeps only a window of event_time. That would lose the versions that
    began before the window. render() gives the bare name, so --empty is applied here again.
-#}
{% macro _cdb_all_rows_of(relation) %}
    {% if relation is string %}
        {{ return(relation) }}
    {% elif flags.EMPTY and not _cdb_is_unit_test() %}
        {{ return('(select * from ' ~ relation.render() ~ ' where false limit 0)') }}
    {% endif %}
    {{ return(relation.render()) }}
{% endmacro %}


{% macro _cdb_is_unit_test() %}
    {{ return(model.resource_type == 'unit_test') }}
{% endmacro %}


{% macro _cdb_about_call(macro_name, message) %}
    {{ return(macro_name ~ ' in ' ~ model.name ~ ': ' ~ _cdb_message(message)) }}
{% endmacro %}


{% macro _cdb_refuse_call(macro_name, message) %}
    {% do exceptions.raise_compiler_error(_cdb_about_call(macro_name, message)) %}
{% endmacro %}
