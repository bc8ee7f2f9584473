{#-
    A backup is a clone, which is charged only for what later differs from its table. Unlike a table snapshot of
    BigQuery's, it can be erased from. It is called DATASET__TABLE__backup_TIME, and lies in a dataset of its own.
    Format version 2 put TABLE__backup_TIME beside the table, as a repair still does if it must.
-#}

{% macro _cdb_backup_dataset() %}
    {{ return(api.Relation.create(target.database, target.schema ~ '_snapshot_backups').without_identifier()) }}
{% endmacro %}


{#- Makes the dataset if it is missing. Returns whether it is there. -#}
{% macro _cdb_provide_dataset(dataset) %}
    {% if _cdb_table_names_in(dataset) %}
        {{ return(true) }}
    {% endif %}
    {{ return(_cdb_attempt_query('create schema if not exists ' ~ dataset) is not none) }}
{% endmacro %}


{% macro _cdb_back_up(relation, keep_days, is_beside=false, note='') %}
    {% set time = modules.datetime.datetime.now(modules.pytz.utc).strftime('%Y%m%d_%H%M%S_%f') %}
    {% set name = relation.identifier ~ '__backup_' ~ time ~ note %}
    {% set dataset = _cdb_backup_dataset() %}
    {% set backup = api.Relation.create(dataset.database, dataset.schema, relation.schema ~ '__' ~ name) %}
    {% if is_beside %}
        {% set backup = api.Relation.create(relation.database, relation.schema, name) %}
    {% endif %}
    {% call statement('backup') %}
        create table {{ backup }} clone {{ relation }}
        options (expiration_timestamp = timestamp_add(current_timestamp(), interval {{ keep_days }} day))
    {% endcall %}
    {{ return(backup) }}
{% endmacro %}


{#- Before a repair's first write. -#}
{% macro _cdb_back_up_once(repair, note='') %}
    {% if repair.backups %}
        {{ return('') }}
    {% endif %}
    {% set is_beside = not _cdb_provide_dataset(_cdb_backup_dataset()) %}
    {% set backup = _cdb_back_up(repair.relation, 14, is_beside, note) %}
    {% do repair.backups.append(backup) %}
    {% call _cdb_say(repair) %}
        {% if is_beside %}
            Could not create the dataset {{ _cdb_backup_dataset() }}, so the backup lies beside the snapshot.
        {% endif %}
        The backup {{ backup }} is kept for 14 days. To restore it, run:
        > {{ _cdb_repair_command('snapshot_restore', repair.node.name, 'backup: ' ~ backup.identifier) }}
    {% endcall %}
{% endmacro %}


{#- A table's backups as `tables`, oldest first, and the `hidden_datasets` in which it was not allowed to look. -#}
{% macro _cdb_backups_of(relation) %}
    {% set by_time, hidden_datasets = {}, [] %}
    {% for dataset, stem in [
        (relation.without_identifier(), relation.identifier),
        (_cdb_backup_dataset(), relation.schema ~ '__' ~ relation.identifier),
    ] %}
        {% set names = _cdb_table_names_in(dataset) %}
        {% if names is none %}
            {% do hidden_datasets.append(dataset) %}
        {% endif %}
        {% for name in names or [] if name.startswith(stem) %}
            {% set time = modules.re.fullmatch('__backup_([0-9_]+)(before_restore)?', name[stem | length:]) %}
            {% if time %}
                {% do by_time.update({time[1]: api.Relation.create(dataset.database, dataset.schema, name)}) %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {{ return({'tables': by_time | dictsort | map('last') | list, 'hidden_datasets': hidden_datasets}) }}
{% endmacro %}


{#- The newest, but not one of what a restore overwrote. Otherwise a second restore would undo the first. -#}
{% macro _cdb_default_backup(backups) %}
    {% for backup in backups | reverse if not backup.identifier.endswith('_before_restore') %}
        {{ return(backup) }}
    {% endfor %}
    {{ return(none) }}
{% endmacro %}


{#- As first seen in this run of dbt. None if listing is denied, for which dbt's own list would be empty. -#}
{% macro _cdb_table_names_in(dataset) %}
    {% set listing = _cdb_notes(dataset | string) %}
    {% if 'names' not in listing %}
        {% call _cdb_attempt() %}
            {% set tables = [] %}
            {% if adapter.check_schema_exists(dataset.database, dataset.schema) %}
                {% set tables = list_relations_without_caching(dataset) %}
            {% endif %}
            {% do listing.update(names=tables | map(attribute='identifier') | list) %}
        {% endcall %}
    {% endif %}
    {{ return(listing.get('names')) }}
{% endmacro %}


{#- The backups, and the copy that time travel gives under the name TABLE_restored. -#}
{% macro _cdb_copies_of(repair) %}
    {% set backups, dataset = _cdb_backups_of(repair.relation), repair.relation.without_identifier() %}
    {% set neighbours = _cdb_table_names_in(dataset) or [] %}
    {% if backups.hidden_datasets or (repair.table and repair.relation.identifier not in neighbours) %}
        {% call _cdb_refuse_repair(repair) %}
            it may not list the dataset {{ (backups.hidden_datasets or [dataset])[0] }}, so it cannot find the backups.
            It needs the permission bigquery.tables.list.
        {% endcall %}
    {% endif %}

    {% set restored = repair.relation.identifier ~ '_restored' %}
    {% set built_by_dbt = graph.nodes.values() | selectattr('schema', 'equalto', dataset.schema) %}
    {% if restored in neighbours and restored not in built_by_dbt | map(attribute='alias') %}
        {{ return(backups.tables + [api.Relation.create(dataset.database, dataset.schema, restored)]) }}
    {% endif %}
    {{ return(backups.tables) }}
{% endmacro %}
