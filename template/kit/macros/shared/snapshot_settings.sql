{#-
    What the guard, the views and the repairs need from a snapshot's config. With `column_names`, a key such as
    `order id` is known to be a column, and not an expression.
-#}
{% macro _cdb_snapshot_settings(snapshot_config, column_names=[]) %}
    {% set own_meta = snapshot_config.get('meta') or {} %}
    {% set renamed = snapshot_config.get('snapshot_meta_column_names') or {} %}
    {% set meta, meta_name = {}, {} %}
    {% for role in ('dbt_scd_id', 'dbt_updated_at', 'dbt_valid_from', 'dbt_valid_to', 'dbt_is_deleted') %}
        {% set name = (renamed.get(role) or role) | trim('`') %}
        {% do meta.update({role: role}) %}
        {% if name != role %}
            {% do meta.update({role: '`' ~ name ~ '`'}) %}
        {% endif %}
        {% do meta_name.update({role: name | lower}) %}
    {% endfor %}

    {% set delete_marker = meta.dbt_is_deleted %}
    {% set is_version = 'coalesce(' ~ delete_marker ~ ", 'False') != 'True'" %}
    {% if snapshot_config.get('hard_deletes') != 'new_record' %}
        {% do meta.pop('dbt_is_deleted') %}
        {% do meta_name.pop('dbt_is_deleted') %}
        {% set is_version = none %}
    {% endif %}

    {% set has_recorded_at = own_meta.get('recorded_at') is true %}
    {% set meta_names = meta_name.values() | list %}
    {% if has_recorded_at %}
        {% do meta_names.extend(_cdb_recorded_columns()) %}
    {% endif %}

    {% set open_marker = snapshot_config.get('dbt_valid_to_current') or none %}
    {% set valid_to, open_end = meta.dbt_valid_to, 'cast(null as timestamp)' %}
    {% if open_marker %}
        {% set valid_to = 'nullif(' ~ valid_to ~ ', ' ~ open_marker ~ ')' %}
        {% set open_end = 'coalesce(' ~ open_end ~ ', ' ~ open_marker ~ ')' %}
    {% endif %}

    {% set ignored = _cdb_as_list(own_meta.get('ignore_columns')) | map('replace', '`', '') | map('lower') | list %}
    {% set finds_deletes = snapshot_config.get('hard_deletes') in ('invalidate', 'new_record') %}
    {#-
        key_columns      the SQL of each part of the unique_key
        meta, meta_name  each of dbt's columns by its usual name: as SQL, and as a name in lower case
        meta_names       the columns that do not come from the select
        valid_to         SQL that is null while a version is open
        open_marker      the SQL of dbt_valid_to_current, and open_end is what an open version stores
        is_version       SQL that is false for the marker of a delete. None if deletes leave no marker.
        ignored          the paths in ignore_columns
    #}
    {{ return({
        'key_columns': _cdb_quote_plain_names(_cdb_as_list(snapshot_config.get('unique_key')), column_names),
        'meta': meta,
        'meta_name': meta_name,
        'meta_names': meta_names,
        'valid_from': meta.dbt_valid_from,
        'valid_to': valid_to,
        'open_marker': open_marker,
        'open_end': open_end,
        'delete_marker': delete_marker,
        'is_version': is_version,
        'closes_missing_rows': finds_deletes or snapshot_config.get('invalidate_hard_deletes') is true,
        'has_recorded_at': has_recorded_at,
        'ignored': ignored,
    }) }}
{% endmacro %}


{#- The columns that `recorded_at` adds. A table keeps them after the setting is turned off. -#}
{% macro _cdb_recorded_columns() %}
    {{ return(['dbt_recorded_at', 'dbt_first_recorded_at']) }}
{% endmacro %}


{#- SQL for whether a version is open. BigQuery skips partitions only for a condition on the bare column. -#}
{% macro _cdb_is_open(settings, alias) %}
    {% set valid_to = alias ~ '.' ~ settings.meta.dbt_valid_to %}
    {% if settings.open_marker %}
        {{ return('(' ~ valid_to ~ ' is null or ' ~ valid_to ~ ' = (' ~ settings.open_marker ~ '))') }}
    {% endif %}
    {{ return(valid_to ~ ' is null') }}
{% endmacro %}


{#- The share of its open rows that one run may close. In YAML, `none` is text. -#}
{% macro _cdb_max_deleted_share(meta) %}
    {% set share = meta.get('max_deleted_share', 0.3) %}
    {% if share | string | lower == 'none' %}
        {{ return(1) }}
    {% endif %}
    {{ return(share) }}
{% endmacro %}


{#- A setting that takes one value, or a list of them. -#}
{% macro _cdb_as_list(value) %}
    {% if value is undefined or value is none or value == '' %}
        {{ return([]) }}
    {% elif value is sequence and value is not string and value is not mapping %}
        {{ return(value | list) }}
    {% endif %}
    {{ return([value]) }}
{% endmacro %}


{#- A time after this is in the future. Clocks differ by a little. -#}
{% macro _cdb_snapshot_latest_time(now=none) %}
    {{ return('timestamp_add(' ~ (now or snapshot_get_time() | trim) ~ ', interval 5 minute)') }}
{% endmacro %}


{#- The config of a snapshot that the current node refers to, or of a model in the shape of one. -#}
{% macro _cdb_snapshot_config(name, caller_name) %}
    {% for id in model.depends_on.nodes if id.startswith(('snapshot.', 'model.')) %}
        {% set node = graph.nodes[id] %}
        {% if name in (none, node.name) and node.config.get('unique_key') %}
            {{ return(node.config) }}
        {% endif %}
    {% endfor %}
    {% set message %}
        {{ caller_name }} in {{ model.name }}: {{ name or 'its subject' }} is not a snapshot.
        Use it on a snapshot, or on a model with dbt's meta columns and a unique_key in its config.
    {% endset %}
    {% do exceptions.raise_compiler_error(_cdb_message(message)) %}
{% endmacro %}


{#- The project's enabled snapshots, by name. -#}
{% macro _cdb_snapshot_nodes() %}
    {{ return(graph.nodes.values() | selectattr('resource_type', 'equalto', 'snapshot') | sort(attribute='name')) }}
{% endmacro %}


{% macro _cdb_relation_of(node) %}
    {{ return(api.Relation.create(node.database, node.schema, node.alias, type='table')) }}
{% endmacro %}


{#- Those of dbt's own columns that must be TIMESTAMPs. -#}
{% macro _cdb_time_column_names(settings) %}
    {% set name = settings.meta_name %}
    {{ return([name.dbt_updated_at, name.dbt_valid_from, name.dbt_valid_to]) }}
{% endmacro %}
