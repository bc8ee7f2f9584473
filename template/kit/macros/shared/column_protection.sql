{#-
    A column's protection is a dict with those of these that it has: policy_tags and data_policies, which are lists of
    names, and data_governance_tags, which has each tag's value under its key.
-#}

{#- Each protected column's or field's protection, by its path in lower case. -#}
{% macro _cdb_protection(fields, prefix='') %}
    {% set by_path = {} %}
    {% for field in fields %}
        {% set given = field.to_api_repr() %}
        {% set path = prefix ~ given['name'] | lower %}
        {#- Most columns have none of these keys, and a macro call for each column is slow. #}
        {% if given | select('in', ('policyTags', 'dataPolicies', 'dataPolicyList', 'dataGovernanceTagsInfo')) | list %}
            {% do by_path.update({path: _cdb_field_protection(given)}) %}
        {% endif %}
        {% if 'fields' in given %}
            {% do by_path.update(_cdb_protection(field.fields, path ~ '.')) %}
        {% endif %}
    {% endfor %}
    {{ return(_cdb_only_given(by_path)) }}
{% endmacro %}


{% macro _cdb_field_protection(given) %}
    {% set data_policies = given.get('dataPolicies') or (given.get('dataPolicyList') or {}).get('dataPolicies') %}
    {{ return(_cdb_only_given({
        'policy_tags': (given.get('policyTags') or {}).get('names'),
        'data_policies': (data_policies or []) | map(attribute='name') | list,
        'data_governance_tags': (given.get('dataGovernanceTagsInfo') or {}).get('dataGovernanceTags'),
    })) }}
{% endmacro %}


{% macro _cdb_only_given(protection) %}
    {{ return(dict(protection.items() | selectattr(1))) }}
{% endmacro %}


{#- Just the policy tags, which are all that dbt's alter_column_comment knows of, and which it would clear. -#}
{% macro _cdb_policy_tags(fields) %}
    {% set tags = {} %}
    {% for path, protection in _cdb_protection(fields).items() if 'policy_tags' in protection %}
        {% do tags.update({path: protection.policy_tags | list}) %}
    {% endfor %}
    {{ return(tags) }}
{% endmacro %}


{#- Gives a table's columns this protection, which is by path. It fails if BigQuery refuses. -#}
{% macro _cdb_protect(relation, wanted, table=none) %}
    {% if not wanted %}
        {{ return('') }}
    {% endif %}
    {% set fields = (table or _cdb_table(relation)).fields %}
    {% set present, changed = _cdb_protection(fields), {} %}
    {#- BigQuery cannot protect a STRUCT itself, only its fields. #}
    {% for path, field in _cdb_fields_by_path(fields).items() if path in wanted and field.kind != 'STRUCT' %}
        {% if dict(present.get(path, {}), **wanted[path]) != present.get(path) %}
            {% do changed.update({field.dotted_name: _cdb_protected_field(field.schema_field, wanted[path])}) %}
        {% endif %}
    {% endfor %}
    {% if changed %}
        {% do _cdb_replace_fields(relation, changed) %}
    {% endif %}
{% endmacro %}


{#- A column cannot have both policy tags and data policies, so the one that is asked for takes the other's place. -#}
{% macro _cdb_protected_field(schema_field, protection) %}
    {% set field = dict(schema_field.to_api_repr()) %}
    {% if 'policy_tags' in protection %}
        {% do field.update(policyTags={'names': protection.policy_tags}) %}
    {% elif 'data_policies' in protection and field.get('policyTags') %}
        {% do field.update(policyTags={'names': []}) %}
    {% endif %}
    {% if 'data_policies' in protection or ('policy_tags' in protection and field.get('dataPolicies')) %}
        {% do field.pop('dataPolicyList', none) %}
        {% do field.update(dataPolicies=[]) %}
        {% for name in protection.get('data_policies', []) %}
            {% do field.dataPolicies.append({'name': name}) %}
        {% endfor %}
    {% endif %}
    {% if 'data_governance_tags' in protection %}
        {% do field.update(dataGovernanceTagsInfo={'dataGovernanceTags': protection.data_governance_tags}) %}
    {% endif %}
    {{ return(schema_field.from_api_repr(field)) }}
{% endmacro %}
