{#- Access rules that would make a repair fail halfway, or go wrong with no error. -#}

{% macro _cdb_require_no_row_policy(repair) %}
    {% set names, hash = repair.table.column_names, repair.settings.meta_name.dbt_scd_id %}
    {% if adapter.dispatch('snapshot_has_row_policy')(repair.relation, hash if hash in names else names[0]) %}
        {% call _cdb_refuse_repair(repair) %}
            BigQuery gave no bytes for a query of {{ repair.relation }}, so it seems to have a row access policy.
            Such a table cannot have a column dropped or renamed, and a new table would lack the policy.
            Fix: Leave it as it is. Or close it to its readers, drop its policies, run this again, and put them back.
        {% endcall %}
    {% endif %}
{% endmacro %}


{#- SQL cannot list row access policies. But for a table that has one, BigQuery hides the bytes of a query. -#}
{% macro default__snapshot_has_row_policy(relation, column) %}
    {% call statement('look', fetch_result=true) %}
        -- The time keeps it out of the cache, which gives no bytes either.
        select max(length(to_json_string(dbt_table.`{{ column }}`))), current_timestamp()
        from {{ relation }} as dbt_table
    {% endcall %}
    {{ return(not load_result('look').response.bytes_processed) }}
{% endmacro %}


{#- A masked reader gets hashes or nulls, and no error. But BigQuery refuses it a copy job, even of an empty table. -#}
{% macro _cdb_require_unmasked(repair, stored) %}
    {% set protection, name = _cdb_protection(stored.table.fields), stored.relation.identifier ~ '__dbt_tmp' %}
    {% if not protection or not repair.is_applied %}
        {{ return('') }}
    {% endif %}
    {% set empty = stored.relation.incorporate(path={'identifier': name ~ 0}, type='table') %}
    {% set copy = empty.incorporate(path={'identifier': name ~ 1}) %}
    {% do run_query('create or replace table ' ~ empty ~ ' as select * from ' ~ stored.relation ~ ' where false') %}
    {% do _cdb_protect(empty, protection) %}
    {% set hint %}
        {{ repair.macro_name }} changed nothing: it could not copy the protected columns of {{ repair.node.name }},
        so this account may see only masked values. It needs raw access to each of them.
    {% endset %}
    {% call _cdb_with_hint(hint) %}
        {% do adapter.copy_table(empty, copy, 'table') %}
    {% endcall %}
    {% do adapter.drop_relation(copy) %}
    {% do adapter.drop_relation(empty) %}
{% endmacro %}
