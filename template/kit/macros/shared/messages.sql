{#- A message that was written as a block. Its lines are joined, but `Fix:` or `> ` starts a new one. -#}
{% macro _cdb_message(block) %}
    {% set joined = modules.re.sub('\\s*\\n\\s*(?!\\s|Fix: |> )', ' ', block | trim) %}
    {{ return(modules.re.sub('\\s*\\n\\s*(> )?', '\n', joined)) }}
{% endmacro %}


{#- A command to paste, for the current target. -#}
{% macro _cdb_dbt_command(arguments) %}
    {% if target.name == 'local' %}
        {{ return('uv run dbt-local ' ~ arguments) }}
    {% endif %}
    {{ return('uv run dbt ' ~ arguments ~ ' --target ' ~ target.name) }}
{% endmacro %}


{#- Double quotes outside and single ones inside work in every shell. -#}
{% macro _cdb_repair_command(macro_name, snapshot, arguments='') %}
    {% set all_arguments = ['snapshot: ' ~ snapshot, arguments] | select | join(', ') %}
    {{ return(_cdb_dbt_command('run-operation ' ~ macro_name ~ ' --args "{' ~ all_arguments ~ '}"')) }}
{% endmacro %}


{#- A pipeline's log is read by more people than the data is, and a key may be an email address. -#}
{% macro _cdb_hides_values() %}
    {{ return(env_var('DBT_HIDE_KEYS', '') not in ('', '0', 'false')) }}
{% endmacro %}


{#- The first keys of a finding, from a row with the columns of _cdb_first_keys_sql. -#}
{% macro _cdb_listed_keys(found) %}
    {% set key_count = found.key_count | int %}
    {% if _cdb_hides_values() %}
        {{ return('Number of keys: ' ~ key_count ~ '.') }}
    {% elif key_count > 5 %}
        {{ return('Keys: ' ~ found.first_keys ~ ' and ' ~ (key_count - 5) ~ ' more.') }}
    {% endif %}
    {{ return('Keys: ' ~ found.first_keys ~ '.') }}
{% endmacro %}


{% macro _cdb_first_keys_sql(label) -%}
    count(distinct {{ label }}) as key_count,
    array_to_string(array_agg(distinct {{ label }} order by {{ label }} limit 5), ', ') as first_keys
{%- endmacro %}


{#- An argument, as a message shows it. -#}
{% macro _cdb_shown(value) %}
    {% if value is undefined %}
        {{ return('missing') }}
    {% endif %}
    {{ return(value | pprint) }}
{% endmacro %}


{#- Runs a `call` block. If that fails, it logs what may be missing and runs the block again, for BigQuery's own error. -#}
{% macro _cdb_with_hint(hint) %}
    {% if not _cdb_try(caller) %}
        {% do log(_cdb_message(hint), info=true) %}
        {% do caller() %}
    {% endif %}
{% endmacro %}


{% macro _cdb_clone_hint(relation) %}
    BigQuery did not clone {{ relation }}. If it has row access policies, this account needs the permissions
    bigquery.rowAccessPolicies.list, getIamPolicy, create and setIamPolicy, and a policy there with the filter TRUE.
{% endmacro %}
