{#-
    A backup is a clone, which is charged only for what later differs from its table. Unlike a table snapshot of
    BigQuery's, it can be erased from. It is called DATASET__TABLE__backup_TIME, and lies in a dataset of its own.
    A repair that may not make that dataset puts TABLE__backup_TIME beside the table.
-#}

{% macro _cdb_backup_dataset() %}
    {{ return(api.Relation.create(target.database, target.schema ~ '_snapshot_backups').without_identifier()) }}
{% endmacro %}


{#- Even with `if not exists`, BigQuery asks for the permission to create datasets. So it looks first. -#}
{% macro _cdb_provide_dataset(dataset) %}
    {% if not _cdb_dataset_exists(dataset) %}
        {% do create_schema(dataset) %}
    {% endif %}
{% endmacro %}


{% macro _cdb_back_up(relation, keep_days, is_beside=false, note='') %}
    {% set time = modules.datetime.datetime.now(modules.pytz.utc).strftime('%Y%m%d_%H%M%S_%f') %}
    {% set name = relation.identifier ~ '__backup_' ~ time ~ note %}
    {% set dataset = _cdb_backup_dataset() %}
    {% set backup = api.Relation.create(dataset.database, dataset.schema, relation.schema ~ '__' ~ name) %}
    {% if is_beside %}
        {% set backup = api.Relation.create(relation.database, relation.schema, name) %}
    {% else %}
        {% do _cdb_provide_dataset(dataset) %}
        {% do _cdb_close_dataset(dataset, original=relation.without_identifier()) %}
    {% endif %}
    {% set clone %}
        create table if not exists {{ backup }} clone {{ relation }}
        options (expiration_timestamp = timestamp_add(current_timestamp(), interval {{ keep_days }} day))
    {% endset %}
    {% call _cdb_with_hint(_cdb_clone_hint(relation)) %}
        {% do run_query(clone) %}
    {% endcall %}
    {% do _cdb_notes(backup.without_identifier() | string).get('names', []).append(backup.identifier) %}
    {{ return(backup) }}
{% endmacro %}


{#- Before a repair's first write. A repair writes back what it reads, so it must read the real values. -#}
{% macro _cdb_back_up_once(repair, note='_before_repair') %}
    {% if repair.backups %}
        {{ return('') }}
    {% endif %}
    {% do _cdb_require_unmasked(repair, repair) %}
    {% set loss = _cdb_record_loss(repair.node, repair.table) %}
    {% if loss.is_open and repair.macro_name in ('snapshot_backfill', 'snapshot_undo_deletes') %}
        {#- A restore would take the rows that these write for those of the nights since the loss. #}
        {% call _cdb_refuse_repair(repair) %}
            {{ repair.node.name }} {{ _cdb_described_loss(repair.node, loss) }}
        {% endcall %}
    {% endif %}

    {% call _cdb_attempt() %}
        {% do repair.backups.append(_cdb_back_up(repair.relation, 14, note=note)) %}
    {% endcall %}
    {% if not repair.backups %}
        {% do repair.backups.append(_cdb_back_up(repair.relation, 14, is_beside=true, note=note)) %}
        {% call _cdb_say(repair) %}
            The backup could not be made in {{ _cdb_backup_dataset() }}, so it lies beside the snapshot.
            To see BigQuery's error, run: {{ _cdb_repair_command('snapshot_backup', repair.node.name) }}
        {% endcall %}
    {% endif %}
    {% call _cdb_say(repair) %}
        The backup {{ repair.backups[0] }} is kept for 14 days. To restore it, run:
        > {{ _cdb_repair_command('snapshot_restore', repair.node.name, 'backup: ' ~ repair.backups[0].identifier) }}
    {% endcall %}
{% endmacro %}


{#- A table's backups, oldest first. -#}
{% macro _cdb_backups_of(relation) %}
    {% set by_time, ending = {}, '__backup_([0-9]{8}_[0-9]{6}_[0-9]{6})(_before_repair|_before_restore)?' %}
    {% for dataset, stem in [
        (relation.without_identifier(), relation.identifier),
        (_cdb_backup_dataset(), relation.schema ~ '__' ~ relation.identifier),
    ] %}
        {% for name in _cdb_table_names_in(dataset) if name.startswith(stem) %}
            {% set time = modules.re.fullmatch(ending, name[stem | length:]) %}
            {% if time %}
                {% do by_time.update({time[1]: api.Relation.create(dataset.database, dataset.schema, name)}) %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {{ return(by_time | dictsort | map('last') | list) }}
{% endmacro %}


{#- With those of the places where the snapshot's table has been. -#}
{% macro _cdb_all_backups_of(node) %}
    {% set backups = [] %}
    {% for relation in _cdb_earlier_relations(node) + [_cdb_relation_of(node)] %}
        {% do backups.extend(_cdb_backups_of(relation)) %}
    {% endfor %}
    {{ return(backups) }}
{% endmacro %}


{#- When a backup was made, by the clock of the machine that ran dbt. -#}
{% macro _cdb_backup_time(backup) %}
    {% set time = backup.identifier.split('__backup_')[-1].split('_before_')[0] %}
    {{ return(modules.datetime.datetime.strptime(time ~ '+0000', '%Y%m%d_%H%M%S_%f%z')) }}
{% endmacro %}


{#- The newest, but not one of what a restore overwrote. Otherwise a second restore would undo the first. -#}
{% macro _cdb_default_backup(backups, before=none) %}
    {% for backup in backups | reverse if not backup.identifier.endswith('_before_restore') %}
        {% if before is none or _cdb_backup_time(backup) < before %}
            {{ return(backup) }}
        {% endif %}
    {% endfor %}
    {{ return(none) }}
{% endmacro %}


{#- As first seen in this run of dbt. dbt's own list is empty when listing is denied, but the first call here fails. -#}
{% macro _cdb_table_names_in(dataset) %}
    {% set listing = _cdb_notes(dataset | string) %}
    {% if 'names' not in listing %}
        {% set tables = [] %}
        {% if _cdb_dataset_exists(dataset) %}
            {% set tables = list_relations_without_caching(dataset) %}
        {% endif %}
        {% do listing.setdefault('names', tables | map(attribute='identifier') | list) %}
    {% endif %}
    {{ return(listing.names | list) }}
{% endmacro %}


{#- The backups, and the copy that time travel gives under the name TABLE_restored. -#}
{% macro _cdb_copies_of(repair) %}
    {% set backups, dataset = _cdb_backups_of(repair.relation), repair.relation.without_identifier() %}
    {% set neighbours = _cdb_table_names_in(dataset) %}
    {% if repair.table and repair.relation.identifier not in neighbours %}
        {% call _cdb_refuse_repair(repair) %}
            BigQuery did not list the tables of {{ dataset }}, so it cannot find the backups. Try again.
        {% endcall %}
    {% endif %}

    {% set restored = repair.relation.identifier ~ '_restored' %}
    {% set built_by_dbt = graph.nodes.values() | selectattr('schema', 'equalto', dataset.schema) %}
    {% if restored in neighbours and restored not in built_by_dbt | map(attribute='alias') %}
        {{ return(backups + [api.Relation.create(dataset.database, dataset.schema, restored)]) }}
    {% endif %}
    {{ return(backups) }}
{% endmacro %}
