{#- What snapshot_forget_person says. A `holder` is one snapshot, with its `people` and its `erasures`. -#}

{% macro _cdb_report_erasures(holder, ids) %}
    {% set repair = holder.repair %}
    {% if not holder.erasures %}
        {% call _cdb_say(repair) %}{{ repair.node.name }} has no table and no backup.{% endcall %}
    {% endif %}
    {% for erasure in holder.erasures | reverse %}
        {% call _cdb_say(repair) %}
            {% if erasure.is_live %}
                {{ repair.node.name }}:
            {% else %}
                The backup {{ erasure.relation.identifier }}:
            {% endif %}
            {% if erasure.paths %}
                {{ erasure.row_count }} rows to change. It nulls {{ erasure.paths | join(', ') }}.
            {% else %}
                {{ erasure.row_count }} rows to remove.
            {% endif %}
        {% endcall %}
    {% endfor %}
    {% set select = repair.table and _cdb_snapshot_select(repair, 'see whether it will bring this person back') %}
    {% if select %}
        {% do _cdb_say_whether_person_returns(holder, select, ids) %}
        {% do _cdb_mention_retired_columns(holder, select) %}
    {% endif %}
{% endmacro %}


{#- After a rename in the source, the old versions hold personal data under a name that `columns` may have lost. -#}
{% macro _cdb_mention_retired_columns(holder, select) %}
    {% set nulled = holder.erasures | selectattr('is_live') | sum(attribute='paths', start=[]) %}
    {% set known = select.column_names + nulled + ['dbt_recorded_at'] %}
    {% set retired = holder.repair.value_columns | map('lower') | reject('in', known) | list %}
    {% if nulled and retired %}
        {% call _cdb_say(holder.repair) %}
            {{ holder.repair.node.name }} still stores {{ retired | join(', ') }}, which its select no longer has.
            If that is personal data, add it to the person's columns.
        {% endcall %}
    {% endif %}
{% endmacro %}


{% macro _cdb_say_unmatched_ids(request, kind, ids, erasures) %}
    {% set matched = erasures | sum(attribute='matched_hashes', start=[]) %}
    {% for hash, value in ids.items() %}
        {% if hash not in matched %}
            {% call _cdb_say(request) %}
                {% if _cdb_hides_values() %}
                    Id number {{ loop.index }}
                {% else %}
                    The id {{ value | pprint }}
                {% endif %}
                matches no {{ kind }} in any snapshot or backup. It is misspelt, or was erased before.
            {% endcall %}
        {% endif %}
    {% endfor %}
{% endmacro %}


{% macro _cdb_say_whether_person_returns(holder, select, ids) %}
    {% set repair = holder.repair %}
    {% set by_path, tests = _cdb_fields_by_path(repair.table.fields), [] %}
    {% for person in holder.people %}
        {% set selected = [] %}
        {% for path in _cdb_person_paths(person.get('columns')) %}
            {% if path.split('.')[0] in select.column_names %}
                {% do selected.append(path) %}
            {% endif %}
        {% endfor %}
        {% set has_data = _cdb_has_personal_data(person, by_path, _cdb_nulled_columns(by_path, selected)) %}
        {% do tests.append(_cdb_person_match(repair, repair, person, ids).condition ~ ' and ' ~ has_data) %}
    {% endfor %}
    {% set sql %}
        {{ select.header }}
        select count(*) from {{ select.rows }} as dbt_table where {{ tests | join(' or ') }}
    {% endset %}
    {% set found = _cdb_attempt_query(sql) %}
    {% call _cdb_say(repair) %}
        {% if found is none %}
            Could not see whether the source of {{ repair.node.name }} will bring this person back.
            Its columns may differ from the stored ones.
        {% elif found[0][0] > 0 %}
            The source of {{ repair.node.name }} still has this person's data in {{ found[0][0] }} rows,
            so a later run will bring it back. Erase it there first.
        {% else %}
            The source of {{ repair.node.name }} will not bring this person back.
        {% endif %}
    {% endcall %}
{% endmacro %}
