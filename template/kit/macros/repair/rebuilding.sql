{#-
    BigQuery cannot give a table another partitioning, or alter a column that partitions or clusters it. So a draft is
    filled and compared, and only then takes the table's place. `columns` is as _cdb_column_changes gives it.
-#}

{% macro _cdb_draft_of(relation) %}
    {{ return(relation.incorporate(path={'identifier': relation.identifier ~ '__relayout'}, type='table')) }}
{% endmacro %}


{% macro _cdb_new_layout(repair, columns) %}
    {{ return(_cdb_snapshot_layout(repair.node.config, columns.types, columns.protection | list)) }}
{% endmacro %}


{% macro _cdb_has_new_layout(repair, columns) %}
    {% set table, partitioning = repair.table, none %}
    {% if table.partition_column %}
        {% set partitioning = {
            'field': table.partition_column,
            'data_type': columns.types.get(table.partition_column, '') | lower,
            'granularity': table.resource.get('timePartitioning', {}).get('type', 'day') | lower,
            'range': table.resource.get('rangePartitioning', {}).get('range'),
        } %}
    {% endif %}
    {% set own_config = dict(repair.node.config, partition_by=partitioning, cluster_by=table.cluster_columns) %}
    {% set both = [_cdb_snapshot_layout(own_config, columns.types), _cdb_new_layout(repair, columns)] %}
    {{ return(both | map('replace', '`', '') | map('lower') | unique | list | length == 1) }}
{% endmacro %}


{#- Refuses if the new table would lack something, and says what it will be like. -#}
{% macro _cdb_plan_rebuild(repair, columns) %}
    {% set not_carried, lost = ('defaultCollation', 'defaultRoundingMode', 'resourceTags', 'tableConstraints'), [] %}
    {% for name in not_carried if repair.table.resource.get(name) %}
        {% do lost.append('its ' ~ name) %}
    {% endfor %}
    {% if repair.table.partitions_expire %}
        {% do lost.append('the expiry of its partitions') %}
    {% endif %}
    {% for path, field in _cdb_fields_by_path(repair.table.fields).items() %}
        {% set carried = (
            'name', 'type', 'mode', 'description', 'fields', 'rangeElementType',
            'policyTags', 'dataPolicies', 'dataPolicyList', 'dataGovernanceTagsInfo',
        ) %}
        {% for name, value in field.schema_field.to_api_repr().items() if value and name not in carried %}
            {% do lost.append('the ' ~ name ~ ' of ' ~ path) %}
        {% endfor %}
        {% if field.parent and field.schema_field.mode == 'REQUIRED' %}
            {% do lost.append('the NOT NULL of ' ~ path) %}
        {% endif %}
    {% endfor %}
    {% set granted = adapter.standardize_grants_dict(run_query(get_show_grant_sql(repair.relation))) %}
    {% for role in diff_of_two_dicts(granted, repair.node.config.get('grants') or {}) %}
        {% do lost.append('a grant of ' ~ role ~ " that is not in the config's grants") %}
    {% endfor %}
    {% if lost %}
        {% call _cdb_refuse_repair(repair) %}
            the table must be made anew, and would lose {{ lost | join(', ') }}.
            Fix: Leave the table as it is. Or take those off it, run this again, and put them back.
        {% endcall %}
    {% endif %}
    {% call _cdb_say(repair) %}
        {{ repair.node.name }} is to be made anew, with {{ _cdb_new_layout(repair, columns) or 'no layout' }}.
    {% endcall %}
{% endmacro %}


{#- From a closed version, a run reads only the key and the times, and only if it can skip that version's partition. -#}
{% macro _cdb_say_bytes_saved(repair) %}
    {% set settings, skipped, still_read = repair.settings, ['0'], ['0'] %}
    {% set end = settings.meta_name.dbt_valid_to %}
    {% set needed = _cdb_plain_paths(settings.key_columns) + [settings.meta_name.dbt_valid_from, end] %}
    {% for field in _cdb_fields_by_path(repair.table.fields).values() if not field.parent %}
        {% set sizes = still_read if field.path in needed else skipped %}
        {% do sizes.append(_cdb_bytes_of('dbt_table.`' ~ field.name ~ '`', field)) %}
    {% endfor %}
    {% set partitioning = repair.node.config.get('partition_by', {'field': end}) or {} %}
    {% set was_skipped = repair.table.partition_column | lower == end %}
    {% set is_gained = _cdb_plain_paths(partitioning.get('field')) == [end] and not was_skipped %}
    {% set sql %}
        select
            sum({{ (skipped + still_read) | join(' + ') }}) as stored,
            sum(if({{ is_gained }} and {{ settings.valid_to }} is not null, {{ skipped | join(' + ') }}, 0)) as saved
        from {{ repair.relation }} as dbt_table
    {% endset %}
    {% set found = run_query(sql)[0] %}
    {% call _cdb_say(repair) %}
        Of the table's {{ '{:,}'.format(found.stored | int) }} bytes,
        a night would stop reading about {{ '{:,}'.format(found.saved | int) }}.
    {% endcall %}
{% endmacro %}


{#- SQL for a value's size, as BigQuery bills it. -#}
{% macro _cdb_bytes_of(value, field) %}
    {% if field.is_array %}
        {% set item = 'dbt_item_' ~ field.path.count('.') %}
        {% set size = _cdb_bytes_of(item, dict(field, is_array=false)) %}
        {{ return('(select coalesce(sum(' ~ size ~ '), 0) from unnest(' ~ value ~ ') as ' ~ item ~ ')') }}
    {% endif %}
    {% set sizes = [] %}
    {% for inner in field.fields %}
        {% do sizes.append(_cdb_bytes_of(value ~ '.`' ~ inner.name ~ '`', inner)) %}
    {% endfor %}
    {% set own_size = {
        'BIGNUMERIC': 32, 'BOOL': 1, 'NUMERIC': 16, 'RANGE': 16,
        'BYTES': '2 + byte_length(' ~ value ~ ')',
        'STRING': '2 + byte_length(' ~ value ~ ')',
        'JSON': 'byte_length(to_json_string(' ~ value ~ '))',
        'GEOGRAPHY': '16 + 24 * st_numpoints(' ~ value ~ ')',
    }.get(field.kind, 8) %}
    {{ return(sizes | join(' + ') or 'if(' ~ value ~ ' is null, 0, ' ~ own_size ~ ')') }}
{% endmacro %}


{% macro _cdb_rebuild(repair, columns) %}
    {% set draft, table = _cdb_draft_of(repair.relation), repair.table %}
    {% set definitions, described = [], {} %}
    {% for name, old in columns.fields.items() %}
        {% set not_null = ' not null' if old.mode == 'REQUIRED' else '' %}
        {% do definitions.append('`' ~ name ~ '` ' ~ columns.types[name] ~ not_null) %}
        {% for field in _cdb_fields_by_path([old]).values() if field.schema_field.description %}
            {% set column = {'description': field.schema_field.description} %}
            {% do described.update({name ~ field.dotted_name[old.name | length:]: column}) %}
        {% endfor %}
    {% endfor %}
    {% set names = '`' ~ columns.types | join('`, `') ~ '`' %}

    {% do adapter.drop_relation(draft) %}
    {% call statement('draft') %}
        create table {{ draft }} ({{ definitions | join(', ') }})
        {{ _cdb_new_layout(repair, columns) }}
        {{ _cdb_carried_options(table) }}
    {% endcall %}
    {% do _cdb_remove_inherited_expiry(repair, draft) %}
    {% do alter_column_comment(draft, described) %}
    {% do _cdb_protect(draft, columns.protection) %}
    {% do run_query('insert into ' ~ draft ~ ' (' ~ names ~ ') select ' ~ names ~ ' from ' ~ columns.rows) %}

    {% set fingerprint = 'sum(cast(farm_fingerprint(to_json_string(struct(' ~ names ~ '))) as numeric))' %}
    {% set sql %}
        select (select {{ fingerprint }} from {{ draft }} as dbt_draft)
            is not distinct from (select {{ fingerprint }} from {{ columns.rows }} as dbt_stored)
    {% endset %}
    {% if not run_query(sql)[0][0] or _cdb_table(draft).row_count != _cdb_table(repair.relation).row_count %}
        {% call _cdb_refuse_repair(repair) %}
            {{ draft }} does not have the table's rows. A run may have written at the same time. Run this again.
        {% endcall %}
    {% endif %}
    {% if columns.changes and repair.has_recorded_at %}
        {% do run_query('update ' ~ draft ~ ' set dbt_recorded_at = current_timestamp() where true') %}
    {% endif %}
    {% do adapter.drop_relation(repair.relation) %}
    {% do _cdb_put_draft_in_place(repair) %}
{% endmacro %}


{#- Returns whether an earlier call left a draft. The table is dropped only once its draft is whole. -#}
{% macro _cdb_finish_rebuild(repair) %}
    {% set draft = _cdb_table(_cdb_draft_of(repair.relation)) %}
    {% if not draft %}
        {{ return(false) }}
    {% endif %}
    {% call _cdb_say(repair) %}Will finish a rebuild of {{ repair.node.name }} that was stopped.{% endcall %}
    {% if repair.is_applied %}
        {#- If somebody else dropped the table, the draft may lack rows. That is a loss like any other. #}
        {% do _cdb_record_loss(repair.node, repair.table or draft) %}
        {% do _cdb_put_draft_in_place(repair) %}
    {% endif %}
    {{ return(true) }}
{% endmacro %}


{#- Each step can be taken again. The draft goes last, so it shows that a rebuild did not finish. -#}
{% macro _cdb_put_draft_in_place(repair) %}
    {% set draft = _cdb_draft_of(repair.relation) %}
    {% if not _cdb_table(repair.relation) %}
        {% call statement('swap') %}
            create table {{ repair.relation }} copy {{ draft }}
            {{ _cdb_carried_options(_cdb_table(draft)) }}
        {% endcall %}
        {% do _cdb_remove_inherited_expiry(repair, repair.relation) %}
        {% if _cdb_table(repair.relation).row_count != _cdb_table(draft).row_count %}
            {% set message %}
                snapshot_repair: the copy of {{ draft }} lacks rows. Its dataset's default expiry may have taken them.
                Fix: Remove that default, drop {{ repair.relation }}, and run this again.
            {% endset %}
            {% do exceptions.raise_compiler_error(_cdb_message(message)) %}
        {% endif %}
    {% endif %}
    {% do _cdb_protect(repair.relation, _cdb_protection(_cdb_table(draft).fields)) %}
    {% do apply_grants(repair.relation, repair.node.config.get('grants'), should_revoke=false) %}
    {% do adapter.drop_relation(draft) %}
{% endmacro %}


{% macro _cdb_carried_options(table) %}
    {% set labels = [] %}
    {% for name, value in table.labels.items() %}
        {% do labels.append('(' ~ _cdb_string_literal(name) ~ ', ' ~ _cdb_string_literal(value) ~ ')') %}
    {% endfor %}
    {% set options = ['labels = [' ~ labels | join(', ') ~ ']'] if labels else [] %}
    {% for name, value in [
        ('description', table.description),
        ('expiration_timestamp', table.expires_at),
        ('friendly_name', table.resource.get('friendlyName')),
        ('kms_key_name', table.resource.get('encryptionConfiguration', {}).get('kmsKeyName')),
    ] if value %}
        {% set kind = '' if value is string else 'timestamp ' %}
        {% do options.append(name ~ ' = ' ~ kind ~ _cdb_string_literal(value)) %}
    {% endfor %}
    {{ return('options (' ~ options | join(', ') ~ ')' if options else '') }}
{% endmacro %}


{#- A new table may have taken its dataset's default expiry. -#}
{% macro _cdb_remove_inherited_expiry(repair, relation) %}
    {% set removal = _cdb_expiry_removal(relation, _cdb_table(relation), repair.node.config) %}
    {% if removal %}
        {% do run_query(removal) %}
    {% endif %}
{% endmacro %}
