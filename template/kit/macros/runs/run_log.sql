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
        'relation': 'string', 'held_rows': 'int64', 'bytes_billed': 'int64',
    }) }}
{% endmacro %}


{#- The log's `relation`, and its `table` as _cdb_table gives it. If there is none yet, the place where it will be. -#}
{% macro _cdb_find_log() %}
    {% set places = _cdb_log_places() %}
    {% set found = _cdb_first_log_in(places) or _cdb_first_log_in(_cdb_earlier_log_places(places[0].database)) %}
    {{ return(found or {'relation': places[0], 'table': none}) }}
{% endmacro %}


{#- The log stays where it is when snapshots are added or moved, so it may be in any of their datasets. -#}
{% macro _cdb_log_places() %}
    {% set nodes = _cdb_snapshot_nodes() %}
    {% set in_default_dataset = nodes | selectattr('config.schema', 'equalto', 'snapshots') | list %}
    {% set own = nodes | selectattr('package_name', 'equalto', project_name) | list %}
    {% set places = [] %}
    {% for node in in_default_dataset + (own or nodes) %}
        {% do places.append(api.Relation.create(node.database, node.schema, 'snapshot_runs', type='table')) %}
    {% endfor %}
    {{ return(places | unique | list) }}
{% endmacro %}


{#- Datasets that every snapshot may have left: the default one, and those that the log's backups are named for. -#}
{% macro _cdb_earlier_log_places(database) %}
    {% set schemas = [target.schema ~ '_snapshots'] %}
    {% for name in _cdb_table_names_in(_cdb_backup_dataset()) if '__snapshot_runs__backup_' in name %}
        {% do schemas.append(name.split('__snapshot_runs__backup_')[0]) %}
    {% endfor %}
    {% set places = [] %}
    {% for schema in schemas | unique %}
        {% do places.append(api.Relation.create(database, schema, 'snapshot_runs', type='table')) %}
    {% endfor %}
    {{ return(places) }}
{% endmacro %}


{% macro _cdb_first_log_in(places) %}
    {% for relation in places %}
        {% set table = _cdb_table(relation) %}
        {% if table and 'invocation_id' in table.column_names %}
            {{ return({'relation': relation, 'table': table}) }}
        {% endif %}
    {% endfor %}
    {{ return(none) }}
{% endmacro %}


{#- The log as a subquery with every column, though an older log has fewer until it is next written. -#}
{% macro _cdb_readable_log(run_log) %}
    {% set columns = ['*'] %}
    {% for name, data_type in _cdb_log_columns().items() if name not in run_log.table.column_names %}
        {% do columns.append('cast(null as ' ~ data_type ~ ') as ' ~ name) %}
    {% endfor %}
    {{ return('(select ' ~ columns | join(', ') ~ ' from ' ~ run_log.relation ~ ')') }}
{% endmacro %}


{#- A table's name, as the column `relation` holds it. -#}
{% macro _cdb_logged_name(relation) %}
    {{ return([relation.database, relation.schema, relation.identifier] | join('.')) }}
{% endmacro %}


{#- Each entry is a dict with some of the log's columns. -#}
{% macro _cdb_write_log(entries) %}
    {% if _cdb_keeps_log() %}
        {% for sql in _cdb_log_statements(entries) %}
            {% do run_query(sql) %}
        {% endfor %}
    {% endif %}
{% endmacro %}


{#- Just an INSERT, unless the log must first be made or widened. Another run may be doing the same. -#}
{% macro _cdb_log_statements(entries) %}
    {% set run_log, missing, statements = _cdb_find_log(), [], [] %}
    {% set present = run_log.table.column_names if run_log.table else [] %}
    {% for name, data_type in _cdb_log_columns().items() if name not in present %}
        {% do missing.append(name ~ ' ' ~ data_type) %}
    {% endfor %}
    {% if not run_log.table %}
        {% do _cdb_provide_dataset(run_log.relation.without_identifier()) %}
        {% do statements.append('create table if not exists ' ~ run_log.relation ~ ' (' ~ missing | join(', ') ~ ')') %}
    {% elif missing %}
        {% set add = ' add column if not exists ' %}
        {% do statements.append('alter table ' ~ run_log.relation ~ add ~ missing | join(',' ~ add)) %}
    {% endif %}
    {% if run_log.table and run_log.table.expires_at and not _cdb_is_throwaway_target() %}
        {#- It took its dataset's default expiry. #}
        {% do statements.append('alter table ' ~ run_log.relation ~ ' set options (expiration_timestamp = null)') %}
    {% endif %}
    {{ return(statements + [_cdb_log_insert(run_log.relation, entries)]) }}
{% endmacro %}


{% macro _cdb_log_insert(relation, entries) %}
    {%- set own = {
        'invocation_id': _cdb_string_literal(invocation_id),
        'run_at': 'current_timestamp()',
        'dbt_started_at': "timestamp '" ~ run_started_at ~ "'",
        'run_by': 'coalesce(nullif(' ~ _cdb_string_literal(env_var('DBT_RUN_BY', '')) ~ ", ''), session_user())",
    } %}
    {%- set types, rows = _cdb_log_columns(), [] %}
    {%- set given = types | reject('in', own) | list %}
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
insert into {{ relation }} ({{ own | join(', ') }}, {{ given | join(', ') }})
select {{ own.values() | join(', ') }}, *
from unnest(array<struct<{% for name in given %}{{ name }} {{ types[name] }}{{ ', ' if not loop.last }}{% endfor %}>>[
    {{ rows | join(',\n    ') }}
])
{% endmacro %}
