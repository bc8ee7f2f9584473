{#- The table snapshot_runs: where it lies, and how it is written. -#}

{% macro _cdb_keeps_log() %}
    {{ return(var('log_snapshot_runs', true) | string | lower != 'false') }}
{% endmacro %}


{% macro _cdb_log_columns() %}
    {{ return({
        'invocation_id': 'string', 'snapshot': 'string', 'run_at': 'timestamp', 'status': 'string',
        'new_rows': 'int64', 'changed_rows': 'int64', 'deleted_rows': 'int64', 'restored_rows': 'int64',
        'findings': 'string', 'action': 'string', 'run_by': 'string', 'stored_rows': 'int64',
        'max_age_hours': 'float64', 'dbt_started_at': 'timestamp',
    }) }}
{% endmacro %}


{#-
    The log stays where it is when snapshots are added or moved, so each of their datasets is tried. It returns:

    relation   where the log is, or will be made
    is_usable  whether the log exists
    is_denied  whether BigQuery would not say
-#}
{% macro _cdb_find_log() %}
    {% set nodes = _cdb_snapshot_nodes() %}
    {% set in_default_dataset = nodes | selectattr('config.schema', 'equalto', 'snapshots') | list %}
    {% set own = nodes | selectattr('package_name', 'equalto', project_name) | list %}
    {% set datasets = [] %}
    {% for node in in_default_dataset + (own or nodes) if (node.database, node.schema) not in datasets %}
        {% do datasets.append((node.database, node.schema)) %}
    {% endfor %}

    {% set places, answered = [], {} %}
    {% for database, schema in datasets %}
        {% set relation = api.Relation.create(database, schema, 'snapshot_runs', type='table') %}
        {% call _cdb_attempt() %}
            {% do answered.update({relation: _cdb_table(relation)}) %}
        {% endcall %}
        {% if answered.get(relation) and 'invocation_id' in answered[relation].column_names %}
            {{ return({'relation': relation, 'is_usable': true, 'is_denied': false}) }}
        {% endif %}
        {% do places.append(relation) %}
    {% endfor %}
    {{ return({'relation': places[0], 'is_usable': false, 'is_denied': places[0] not in answered}) }}
{% endmacro %}


{#- One query job. Each entry is a dict with some of the log's columns. A failure is only a warning. -#}
{% macro _cdb_write_log(entries) %}
    {% if not entries or not _cdb_keeps_log() %}
        {{ return('') }}
    {% endif %}
    {% set run_log, rows = _cdb_find_log(), _cdb_log_rows(entries) %}
    {% set statements = ['insert into ' ~ run_log.relation ~ ' (' ~ _cdb_log_columns() | join(', ') ~ ')'] %}
    {% if not run_log.is_usable %}
        {#- If another run makes the table first, the insert follows. #}
        {% do statements.insert(0, 'create table ' ~ run_log.relation ~ ' as') %}
    {% endif %}
    {% for statement in statements %}
        {% if _cdb_attempt_query(statement ~ rows) is not none %}
            {{ return('') }}
        {% endif %}
    {% endfor %}

    {% set message %}
        snapshot_runs: {{ run_log.relation }} could not be written. History is not harmed,
        but snapshot_status will not know of this run. BigQuery's job history has the error.
        Fix: Let this account create and change tables in that dataset, and give no other table that name.
        To keep no log, set the var log_snapshot_runs to false.
    {% endset %}
    {% do exceptions.warn(_cdb_message(message)) %}
{% endmacro %}


{% macro _cdb_log_rows(entries) %}
    {%- set counts = ['new_rows', 'changed_rows', 'deleted_rows', 'restored_rows'] %}
    {%- set given = ['snapshot', 'status', 'findings', 'action', 'stored_rows', 'max_age_hours'] + counts %}
    {%- set types, rows = _cdb_log_columns(), [] %}
    {%- for entry in entries %}
        {%- set cells = [] %}
        {%- for name in given %}
            {%- set value = entry.get(name) %}
            {%- if value is string %}
                {%- do cells.append(_cdb_string_literal(value)) %}
            {%- elif value is none %}
                {%- do cells.append('null') %}
            {%- else %}
                {%- do cells.append(value) %}
            {%- endif %}
        {%- endfor %}
        {%- do rows.append('(' ~ cells | join(', ') ~ ')') %}
    {%- endfor %}
select
    '{{ invocation_id }}' as invocation_id, snapshot, current_timestamp() as run_at, status,
    {{ counts | join(', ') }}, findings, action,
    coalesce(nullif({{ _cdb_string_literal(env_var('DBT_RUN_BY', '')) }}, ''), session_user()) as run_by,
    stored_rows, max_age_hours, timestamp '{{ run_started_at }}' as dbt_started_at
from unnest(array<struct<{% for name in given %}{{ name }} {{ types[name] }}{{ ', ' if not loop.last }}{% endfor %}>>[
    {{ rows | join(',\n    ') }}
])
{% endmacro %}
