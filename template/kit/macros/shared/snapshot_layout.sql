{#-
    The `partition by` and `cluster by` of a new snapshot table. `types` has each column's type, by its name.
    By default the open versions lie in one partition, so a run need not read the closed ones.
    `tagged` names the columns with policy tags, in lower case. BigQuery cannot mask a clustering column.
-#}
{% macro _cdb_snapshot_layout(snapshot_config, types, tagged=[]) %}
    {% set settings, kinds = _cdb_snapshot_settings(snapshot_config, types | list), {} %}
    {% for name, data_type in types.items() %}
        {% do kinds.update({name | lower: modules.re.match('\\w*', data_type)[0] | upper}) %}
    {% endfor %}

    {% set clauses = [] %}
    {% if 'partition_by' in snapshot_config %}
        {% do clauses.append(partition_by(adapter.parse_partition_by(snapshot_config['partition_by'])) | trim) %}
    {% elif kinds.get(settings.meta_name.dbt_valid_to) == 'TIMESTAMP' %}
        {% do clauses.append('partition by timestamp_trunc(' ~ settings.meta.dbt_valid_to ~ ', month)') %}
    {% endif %}

    {% set clustered = _cdb_as_list(snapshot_config.get('cluster_by')) %}
    {% if 'cluster_by' not in snapshot_config %}
        {% set allowed = [
            'BIGNUMERIC', 'BOOL', 'BOOLEAN', 'DATE', 'DATETIME', 'INT64', 'INTEGER', 'NUMERIC', 'STRING', 'TIMESTAMP'
        ] %}
        {% for column in settings.key_columns %}
            {% set path = _cdb_column_path(column) %}
            {% if kinds.get(path) in allowed and path not in tagged and clustered | length < 4 %}
                {% do clustered.append(column) %}
            {% endif %}
        {% endfor %}
    {% endif %}
    {% if clustered %}
        {% do clauses.append('cluster by ' ~ clustered | join(', ')) %}
    {% endif %}
    {{ return(clauses | join('\n')) }}
{% endmacro %}


{#-
    The statement that takes off a table each expiry that the config does not ask for. None if there is none to take off.
    A new table gets one from its dataset's defaults. On dev and ci, that is how old tables are cleared away.
-#}
{% macro _cdb_expiry_removal(relation, table, snapshot_config) %}
    {% set options = [] %}
    {% if table.expires_at and not snapshot_config.get('hours_to_expiration') %}
        {% do options.append('expiration_timestamp = null') %}
    {% endif %}
    {% if table.partitions_expire and not snapshot_config.get('partition_expiration_days') %}
        {% do options.append('partition_expiration_days = null') %}
    {% endif %}
    {% if not options or _cdb_is_throwaway_target() %}
        {{ return(none) }}
    {% endif %}
    {{ return('alter table ' ~ relation ~ ' set options (' ~ options | join(', ') ~ ')') }}
{% endmacro %}
