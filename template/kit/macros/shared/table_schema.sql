{#- Each column's type, by its name. -#}
{% macro _cdb_column_types(relation) %}
    {% set types = {} %}
    {% for column in adapter.get_columns_in_relation(relation) %}
        {% do types.update({column.name: column.data_type}) %}
    {% endfor %}
    {{ return(types) }}
{% endmacro %}


{#- Each tagged column's or field's policy tags, by its path in lower case. -#}
{% macro _cdb_policy_tags(fields, prefix='') %}
    {% set tags = {} %}
    {% for field in fields %}
        {% if field.policy_tags and field.policy_tags.names %}
            {% do tags.update({prefix ~ field.name | lower: field.policy_tags.names | list}) %}
        {% elif field.fields %}
            {% do tags.update(_cdb_policy_tags(field.fields, prefix ~ field.name | lower ~ '.')) %}
        {% endif %}
    {% endfor %}
    {{ return(tags) }}
{% endmacro %}


{#- What alter_column_comment must be given, so that a table has these policy tags, which are by path. -#}
{% macro _cdb_policy_tag_changes(relation, tags) %}
    {% set fields = _cdb_table(relation).fields %}
    {% set present, changes = _cdb_policy_tags(fields), {} %}
    {#- BigQuery cannot tag a STRUCT itself, only its fields. #}
    {% for path, field in _cdb_fields_by_path(fields).items() if path in tags and field.kind != 'STRUCT' %}
        {% if present.get(path) != tags[path] %}
            {% set column = {'description': field.schema_field.description, 'policy_tags': tags[path]} %}
            {% do changes.update({field.dotted_name: column}) %}
        {% endif %}
    {% endfor %}
    {{ return(changes) }}
{% endmacro %}


{#- Tries to give a table these policy tags. Returns the columns that are left with none. -#}
{% macro _cdb_put_on_policy_tags(relation, tags) %}
    {% set changes = _cdb_policy_tag_changes(relation, tags) %}
    {% if not changes %}
        {{ return([]) }}
    {% endif %}
    {% call _cdb_attempt() %}
        {% do alter_column_comment(relation, changes) %}
    {% endcall %}
    {{ return(changes | map('lower') | reject('in', _cdb_policy_tags(_cdb_table(relation).fields)) | list) }}
{% endmacro %}
