{#-
    snapshot_repair's rename and retype, checked and reported. It returns:

    changes         what happens to each column: see _cdb_column_change
    types, rows     the table as it will be afterwards
    fields          for each of those columns, the stored one whose description it has
    protection      theirs, as _cdb_protection gives it
    row_count       the most rows that one change touches
    touches_layout  whether it drops or renames a column that partitions or clusters the table
-#}
{% macro _cdb_column_changes(repair, rename, retype) %}
    {% do _cdb_check_column_arguments(repair, rename, retype) %}
    {% set columns = {} %}
    {% for field in repair.table.fields %}
        {% set column = {'name': field.name, 'type': repair.types[field.name], 'field': field} %}
        {% do columns.update({field.name | lower: dict(column, value='dbt_table.`' ~ field.name ~ '`')}) %}
    {% endfor %}

    {#- A renamed column may be retyped under either of its names. #}
    {% set wanted_types, changes = {}, [] %}
    {% for name, given in retype.items() %}
        {% do wanted_types.update({name | lower: _cdb_type_name(repair, given)}) %}
    {% endfor %}
    {% for old_name, new_name in rename.items() %}
        {% set types = [wanted_types.pop(new_name | lower, none), wanted_types.pop(old_name | lower, none)] %}
        {% do changes.append(_cdb_column_change(repair, columns, new_name, old_name, types[0] or types[1])) %}
    {% endfor %}
    {% for name, data_type in wanted_types.items() %}
        {% do changes.append(_cdb_column_change(repair, columns, name, none, data_type)) %}
    {% endfor %}
    {% set changes = changes | select | list %}

    {% set gone = [] %}
    {% for change in changes %}
        {% for column in change.donors + [change.heir] %}
            {% do columns.pop(column.name | lower, none) %}
            {% if column in change.donors or column.name != change.name %}
                {% do gone.append(column.name) %}
            {% endif %}
        {% endfor %}
        {% do columns.update({change.name | lower: change}) %}
    {% endfor %}
    {% set types, fields, protection, items = {}, {}, {}, [] %}
    {% for column in columns.values() %}
        {% do fields.update({column.name: column.field}) %}
        {% for path, kinds in _cdb_protection([column.field]).items() %}
            {% do protection.update({column.name | lower ~ path[column.field.name | length:]: kinds}) %}
        {% endfor %}
        {% do types.update({column.name: column.type}) %}
        {% do items.append(column.value ~ ' as `' ~ column.name ~ '`') %}
    {% endfor %}

    {% set row_counts = [0] %}
    {% for check in changes | sum(attribute='checks', start=[]) %}
        {% do row_counts.append(_cdb_run_column_check(repair, check, items, types)) %}
    {% endfor %}
    {{ return({
        'changes': changes,
        'types': types,
        'rows': '(select ' ~ items | join(', ') ~ ' from ' ~ repair.relation ~ ' as dbt_table)',
        'fields': fields,
        'protection': protection,
        'row_count': row_counts | max,
        'touches_layout': gone | select('in', repair.table.cluster_columns + [repair.table.partition_column]) | list,
    }) }}
{% endmacro %}


{% macro _cdb_check_column_arguments(repair, rename, retype) %}
    {% for argument, given, example in [('rename', rename, '{qty: quantity}'), ('retype', retype, '{code: STRING}')] %}
        {% if given is not mapping or (given.keys() | list + given.values() | list) | reject('string') | list %}
            {% call _cdb_refuse_repair(repair) %}
                {{ argument }} is {{ given | pprint }}.
                Write it as {{ example }}, with quotes around a name such as no or 2024.
            {% endcall %}
        {% endif %}
    {% endfor %}
    {% set names = (rename.keys() | list + rename.values() | list) | map('lower') | list %}
    {% if names | unique | list != names %}
        {% call _cdb_refuse_repair(repair) %}rename names a column twice. Rename one column at a time.{% endcall %}
    {% endif %}
{% endmacro %}


{#-
    How the column `name` comes to hold all its history in the wanted type. None if it does already.

    name, type, value  the column afterwards, and the SQL for its values
    heir               the stored column that gets the values, and is then called `name`
    donors             the stored columns that give their values to it, and are then dropped
    field              the stored column whose description and protection it will have
    checks             see _cdb_run_column_check

    BigQuery cannot cast a column in place, so the heir may be a new column, dbt_retyped_NAME.
-#}
{% macro _cdb_column_change(repair, columns, name, old_name, wanted_type) %}
    {% set new, draft = columns.get(name | lower), columns.get('dbt_retyped_' ~ name | lower) %}
    {% set old, old_draft = none, none %}
    {% if old_name %}
        {% set old_draft = columns.get('dbt_retyped_' ~ old_name | lower) %}
        {% set old = columns.get(old_name | lower) or old_draft %}
    {% endif %}
    {% do _cdb_check_column_change(repair, name, old_name, wanted_type, old, new, draft) %}

    {% set data_type = wanted_type or (new or draft or old).type %}
    {% set final_name = new.name or name %}
    {% set holders = [old, new] | select | list %}
    {% if not old and not draft and new.type == data_type %}
        {% call _cdb_say(repair) %}
            {% if old_name %}
                The table has {{ name }} and no {{ old_name }}, so there is nothing to rename.
            {% else %}
                {{ new.name }} is {{ data_type }} already.
            {% endif %}
        {% endcall %}
        {{ return(none) }}
    {% elif draft and not holders %}
        {% set heir, final_name = draft, draft.name | replace('dbt_retyped_', '', 1) %}
        {% call _cdb_say(repair) %}Will finish the retype of {{ final_name }}.{% endcall %}
    {% elif not draft and holders[-1].type == data_type %}
        {% set heir = holders[-1] %}
    {% else %}
        {% set heir = draft or {'name': 'dbt_retyped_' ~ final_name, 'type': data_type} %}
    {% endif %}

    {% set donors = holders | rejectattr('name', 'equalto', heir.name) | list %}
    {% set pattern = donors[-1] if donors and heir.name.startswith('dbt_retyped_') else heir %}
    {% for donor in donors %}
        {% do _cdb_require_movable(repair, donor, dict(pattern, type=heir.type)) %}
    {% endfor %}
    {% if not donors %}
        {% do _cdb_require_movable(repair, heir, heir) %}
    {% endif %}

    {% set values = [] %}
    {% for column in holders or [draft] %}
        {% do values.append(_cdb_cast_column(column, data_type)) %}
    {% endfor %}
    {% set value = values[0] %}
    {% if values | length == 2 %}
        {% set value = 'if(' ~ _cdb_has_value(old.value, old.type) ~ ', ' ~ values | join(', ') ~ ')' %}
    {% endif %}
    {% if old_draft and old_draft != old %}
        {% do donors.append(old_draft) %}
    {% endif %}
    {{ return({
        'name': final_name,
        'type': data_type,
        'value': value,
        'heir': heir,
        'donors': donors,
        'field': pattern.field,
        'checks': _cdb_column_checks(old, new, final_name, data_type),
    }) }}
{% endmacro %}


{% macro _cdb_check_column_change(repair, name, old_name, wanted_type, old, new, draft) %}
    {% set fault %}
        {% if old_name and not ((old or new or draft) and modules.re.fullmatch('[^`\\\\.\\n]+', name)) %}
            cannot rename {{ old_name }} to {{ name }}. The table's columns are: {{ repair.types | join(', ') }}
        {% elif not (old or new or draft) %}
            retype has {{ name }}, which is not one of the table's columns: {{ repair.types | join(', ') }}
        {% elif draft and draft.type != wanted_type %}
            a retype of {{ name }} to {{ draft.type }} did not finish. Run that one again first.
        {% elif old and new and old.type != new.type and not wanted_type %}
            {{ old.name }} is {{ old.type }}, and {{ new.name }} is {{ new.type }}.
            Add retype: {{ '{' ~ old.name }}: {{ new.type }}}
        {% endif %}
    {% endset %}
    {% if fault | trim %}
        {% call _cdb_refuse_repair(repair) %}{{ fault }}{% endcall %}
    {% endif %}
{% endmacro %}


{% macro _cdb_require_movable(repair, column, heir) %}
    {% set protection = _cdb_protection([column.field]).values() | list %}
    {% set is_lost = protection and protection != _cdb_protection([heir.field]).values() | list %}
    {% set is_cast = column.type != heir.type %}
    {% set fault %}
        {% if is_lost %}
            has a policy tag, a data policy or a governance tag, which its values would lose.
            Give {{ heir.name }} the same protection first.
        {% elif is_cast and column.field.mode == 'REQUIRED' %}
            is {{ column.type }} NOT NULL, which cannot be retyped. Select it under a new name.
        {% elif is_cast and column.type.startswith(('ARRAY', 'GEOGRAPHY', 'JSON', 'RANGE', 'STRUCT')) %}
            is {{ column.type }}, which cannot be retyped. Select it under a new name.
        {% endif %}
    {% endset %}
    {% if fault | trim %}
        {% call _cdb_refuse_repair(repair) %}{{ column.name }} {{ fault }}{% endcall %}
    {% endif %}
{% endmacro %}


{% macro _cdb_write_columns(repair, columns, rename, is_rebuilt) %}
    {% do _cdb_back_up_once(repair) %}
    {% if not _cdb_try(_cdb_note_renames, repair, rename.items()) %}
        {% call _cdb_say(repair) %}
            It could not note the new names on the backups. So that a column's later protection still reaches them,
            {{ _cdb_meta_to_add('renamed', rename) }}
        {% endcall %}
    {% endif %}
    {% if is_rebuilt %}
        {% do _cdb_rebuild(repair, columns) %}
    {% else %}
        {% do _cdb_alter_columns(repair, columns.changes) %}
    {% endif %}
{% endmacro %}


{#-
    One statement for each step, however many columns change, since BigQuery allows a table five changes in ten seconds.
    A column is dropped only after its values stand in another, so the same call finishes an unfinished one.
-#}
{% macro _cdb_alter_columns(repair, changes) %}
    {% set added, described, assignments, dropped, renamed = [], {}, [], [], [] %}
    {% set protection = {} %}
    {% for change in changes %}
        {% set heir = '`' ~ change.heir.name ~ '`' %}
        {% if not change.heir.field %}
            {% do added.append('add column ' ~ heir ~ ' ' ~ change.type) %}
        {% endif %}
        {% for kinds in _cdb_protection([change.field]).values() if change.field.name != change.heir.name %}
            {% do protection.update({change.heir.name | lower: kinds}) %}
        {% endfor %}
        {% for donor in change.donors %}
            {% do dropped.append('drop column `' ~ donor.name ~ '`') %}
            {% if donor.field.description and not (change.heir.field and change.heir.field.description) %}
                {% set tags = _cdb_policy_tags(_cdb_as_list(change.heir.field)).values() | first | default([]) %}
                {% set column = {'description': donor.field.description, 'policy_tags': tags} %}
                {% do described.update({change.heir.name: column}) %}
            {% endif %}
        {% endfor %}
        {% if change.donors %}
            {% do assignments.append(heir ~ ' = ' ~ change.value) %}
        {% endif %}
        {% if change.heir.name != change.name %}
            {% do renamed.append('rename column ' ~ heir ~ ' to `' ~ change.name ~ '`') %}
        {% endif %}
    {% endfor %}

    {% do _cdb_alter_table(repair, added) %}
    {% do alter_column_comment(repair.relation, described) %}
    {% do _cdb_protect(repair.relation, protection) %}
    {% if assignments %}
        {% call statement('move') %}
            update {{ repair.relation }} as dbt_table
            set {{ assignments | join(', ') }}
            {% if repair.has_recorded_at %}, dbt_recorded_at = current_timestamp(){% endif %}
            where true
        {% endcall %}
    {% endif %}
    {% do _cdb_alter_table(repair, dropped) %}
    {% do _cdb_alter_table(repair, renamed) %}
{% endmacro %}


{% macro _cdb_alter_table(repair, actions) %}
    {% if actions %}
        {% do run_query('alter table ' ~ repair.relation ~ ' ' ~ actions | join(', ')) %}
    {% endif %}
{% endmacro %}
