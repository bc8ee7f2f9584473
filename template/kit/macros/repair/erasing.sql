{#- What snapshot_forget and snapshot_forget_person share. -#}

{#- Every copy of the snapshot that can be erased from, each described by _cdb_stored_table. -#}
{% macro _cdb_erasable_copies(repair) %}
    {% set copies = [] %}
    {% for relation in _cdb_copies_of(repair) %}
        {% set copy = _cdb_stored_table(relation, repair.node.config) %}
        {% do _cdb_require_table(repair, copy, repair.node.name) %}
        {% if _cdb_absent_columns(copy, repair.settings.key_columns) %}
            {% call _cdb_refuse_repair(repair) %}
                the backup {{ relation }} has the key under an older name. Drop that backup, and run this again.
            {% endcall %}
        {% endif %}
        {% do copies.append(copy) %}
    {% endfor %}
    {{ return(copies) }}
{% endmacro %}


{#- A run that was killed leaves its staging table, with the changed rows in it. -#}
{% macro _cdb_staging_leftovers(repair) %}
    {% set pattern = modules.re.escape(repair.relation.identifier) ~ '__dbt_tmp[0-9]*' %}
    {% set leftovers = [] %}
    {% for name in _cdb_table_names_in(repair.relation.without_identifier()) if modules.re.fullmatch(pattern, name) %}
        {% do leftovers.append(repair.relation.incorporate(path={'identifier': name})) %}
        {% call _cdb_say(repair) %}The staging table {{ name }} of an unfinished run is to be dropped.{% endcall %}
    {% endfor %}
    {{ return(leftovers) }}
{% endmacro %}


{% macro _cdb_say_what_remains(repair, nodes) %}
    {% call _cdb_say(repair) %}
        It cannot reach these copies.
        BigQuery holds erased rows for the dataset's time travel window of 2 to 7 days,
        and then for 7 days of fail-safe.
        A pull request's clones hold them until it is closed, or for 7 days after its last build.
        Developers' own datasets hold them until they are dropped.
    {% endcall %}
    {% do _cdb_say_how_to_rebuild(repair, _cdb_tables_built_from(nodes)) %}
{% endmacro %}
