{#-
    BigQuery opens a new dataset to the viewers and the editors of its project. A dataset that will hold copies is
    closed to them before a row is in it. Its owners stay, and so does access that someone gave by name.
-#}

{#- dbt calls this for each dataset that a run needs and does not find. -#}
{% macro bigquery__create_schema(relation) %}
    {% set dataset = relation.without_identifier() %}
    {% set is_for_request = _cdb_is_request_target() %}
    {#- A dataset that was dropped lost its access list. That of the backups is no more open than it was. #}
    {% set backups = _cdb_backup_dataset() %}
    {% set holds_history = dataset.schema in _cdb_snapshot_nodes() | map(attribute='schema') %}
    {% set holds_copies = is_for_request or (holds_history and _cdb_dataset_exists(backups)) %}
    {% if not holds_copies or _cdb_dataset_exists(dataset) %}
        {{ return(default__create_schema(dataset)) }}
    {% endif %}

    {% do default__create_schema(dataset) %}
    {% if not _cdb_try(_cdb_close_dataset, dataset, none if is_for_request else backups) %}
        {#- Otherwise the next run would find it, and fill it. Without `cascade`, this drops only an empty dataset. #}
        {% do run_query('drop schema ' ~ dataset) %}
        {% set message %}
            The new dataset {{ dataset }} could not be closed to the viewers and editors of its project,
            so it was dropped again.
            Fix: Create it yourself, with the access that it should have.
        {% endset %}
        {% do exceptions.raise_compiler_error(_cdb_message(message)) %}
    {% endif %}
{% endmacro %}


{#- Takes away the roles of the project's viewers and editors, except those that they have on the dataset `original`. -#}
{% macro _cdb_close_dataset(dataset, original=none) %}
    {% set notes = _cdb_notes('access of ' ~ dataset ~ ' and ' ~ original) %}
    {% if notes.is_closed %}
        {{ return(none) }}
    {% endif %}

    {% set found = _cdb_default_access(dataset) %}
    {% set allowed = _cdb_default_access(original) if found and original else [] %}
    {% set revokes = [] %}
    {% for role, grantee in found if (role, grantee) not in allowed %}
        {% do revokes.append('revoke `' ~ role ~ '` on schema ' ~ dataset ~ ' from "' ~ grantee ~ '";') %}
    {% endfor %}

    {% if revokes %}
        {#- It may fail because another thread does the same. So the access list decides. #}
        {% do _cdb_attempt_query(revokes | join('\n')) %}
        {% if _cdb_default_access(dataset) | reject('in', allowed) | list %}
            {% set message %}
                Nothing was copied into {{ dataset }},
                because it could not be closed to the viewers and editors of its project.
                Fix: Closing needs the permission bigquery.datasets.update. As an owner of the dataset, run in BigQuery:
                > {{ revokes | join('\n> ') }}
            {% endset %}
            {% do exceptions.raise_compiler_error(_cdb_message(message)) %}
        {% endif %}
    {% endif %}
    {% do notes.update(is_closed=true) %}
{% endmacro %}


{#- The pairs of role and grantee, such as ('roles/bigquery.dataViewer', 'projectViewer:acme'). -#}
{% macro _cdb_default_access(dataset) %}
    {% set region = adapter.quote('region-' ~ adapter.get_dataset_location(dataset)) %}
    {% set sql %}
        select privilege_type, grantee
        from {{ adapter.quote(dataset.database) }}.{{ region }}.INFORMATION_SCHEMA.OBJECT_PRIVILEGES
        where object_name = {{ _cdb_string_literal(dataset.schema) }}
    {% endset %}
    {% set rows = run_query(sql).rows %}
    {#- Every dataset has an owner. #}
    {% if not rows %}
        {% do exceptions.raise_compiler_error('BigQuery did not say who can read ' ~ dataset ~ '. Try again.') %}
    {% endif %}

    {% set pairs = [] %}
    {% for row in rows if row.grantee.startswith(('projectViewer:', 'projectEditor:')) %}
        {% do pairs.append((row.privilege_type, row.grantee)) %}
    {% endfor %}
    {{ return(pairs) }}
{% endmacro %}


{% macro _cdb_dataset_exists(dataset) %}
    {{ return(adapter.check_schema_exists(dataset.database, dataset.schema)) }}
{% endmacro %}


{#- This run builds a pull request. -#}
{% macro _cdb_is_request_target() %}
    {% set request = env_var('DBT_CI_ID', '') %}
    {{ return(target.name != 'prod' and request.isdigit() and target.schema.endswith('_ci_' ~ request)) }}
{% endmacro %}
