{#- Every table is checked and counted before any is written. person_rows.sql finds the rows. -#}
{% macro snapshot_forget_person(kind, id, apply=false, without_id=none) %}
    {% set request = _cdb_new_request('snapshot_forget_person', apply) %}
    {% set ids = _cdb_ids_argument(request, id) %}
    {% if without_id not in (none, 'erase', 'keep') %}
        {% call _cdb_refuse_repair(request) %}
            without_id is {{ without_id | pprint }}. Give it erase or keep.
        {% endcall %}
    {% endif %}
    {% set hashes, erasures = "('" ~ ids | join("', '") ~ "')", [] %}

    {% for node in _cdb_snapshots_of_kind(request, kind) %}
        {% set people = [] %}
        {% for person in _cdb_people_in(request, node) if person.kind == kind %}
            {% do people.append(dict(person, index=loop.index0)) %}
        {% endfor %}
        {% set erasure = _cdb_start_erasure(_cdb_repair_of(request, node), [people, ids.values() | list, without_id]) %}
        {% for person in people if erasure.tables %}
            {% do _cdb_check_person(erasure, person) %}
        {% endfor %}
        {% do _cdb_judge_rows(erasure, _cdb_judged_versions(erasure, people, hashes, without_id)) %}
        {% do _cdb_refuse_to_guess(erasure, people) %}
        {#- Removals come last, so that the run log counts the snapshot's rows straight after them. #}
        {% for count in erasure.work | sort(attribute='place,fate') %}
            {% do erasure.statements.append(_cdb_person_statement(erasure, count, people[count.entry | int], hashes)) %}
        {% endfor %}
        {% do _cdb_report_person(erasure, people) %}
        {% do erasures.append(erasure) %}
    {% endfor %}

    {% set owners = erasures | sum(attribute='counts', start=[]) | join(',', attribute='owners') %}
    {% for hash, value in ids.items() %}
        {% if hash not in owners %}
            {% call _cdb_say(request) %}
                {{ 'Id number ' ~ loop.index if _cdb_hides_values() else 'The id ' ~ value | pprint }}
                matches no {{ kind }} in any snapshot or backup. It is misspelt, or was erased before.
            {% endcall %}
        {% endif %}
    {% endfor %}
    {% do _cdb_finish_erasures(request, erasures, kind) %}
{% endmacro %}


{#- Each id by its hash: see _cdb_hashed_id. -#}
{% macro _cdb_ids_argument(request, given) %}
    {% set values, by_hash = _cdb_as_list(given), {} %}
    {% if not 1 <= values | length <= 1000 %}
        {% call _cdb_refuse_repair(request) %}
            id has {{ values | length }} values. Give it one, or a list of up to 1,000.
        {% endcall %}
    {% endif %}
    {% for value in values %}
        {% if value is not string %}
            {% call _cdb_refuse_repair(request) %}
                id number {{ loop.index }} is not text. Put it in quotes, because YAML reads 0042 as the number 34.
            {% endcall %}
        {% endif %}
        {% do by_hash.update({local_md5(invocation_id ~ value): value}) %}
    {% endfor %}
    {{ return(by_hash) }}
{% endmacro %}


{% macro _cdb_snapshots_of_kind(request, kind) %}
    {% set nodes, kinds = [], [] %}
    {% for node in _cdb_snapshot_nodes() %}
        {% set own_kinds = _cdb_people_in(request, node) | map(attribute='kind') | list %}
        {% do kinds.extend(own_kinds) %}
        {% if kind in own_kinds %}
            {% do nodes.append(node) %}
        {% endif %}
    {% endfor %}
    {% if not nodes %}
        {% call _cdb_refuse_repair(request) %}
            kind is {{ _cdb_shown(kind) }}, and no snapshot has a person of that kind in its meta.
            {% if kinds %}
                Use one of: {{ kinds | unique | sort | join(', ') }}
            {% else %}
                Add one to each snapshot with personal data: {{ _cdb_person_example() }}
            {% endif %}
        {% endcall %}
    {% endif %}
    {{ return(nodes) }}
{% endmacro %}


{#- The snapshot's meta.person, as a list. A misspelt `columns` must not be taken to mean whole rows. -#}
{% macro _cdb_people_in(request, node) %}
    {% set people = _cdb_as_list((node.config.get('meta') or {}).get('person')) %}
    {% for person in people %}
        {% set is_named = person is mapping and person.get('kind') is string and person.get('id') is string %}
        {% set columns = _cdb_as_list(is_named and person.get('columns', 'the whole row')) %}
        {% if not columns or not is_named or (columns + _cdb_as_list(person.get('keep'))) | reject('string') | list
            or person | reject('in', ('kind', 'id', 'columns', 'keep')) | list %}
            {% call _cdb_refuse_repair(request) %}
                {{ node.original_file_path }} sets person to {{ person }}. Write it as {{ _cdb_person_example() }}
            {% endcall %}
        {% endif %}
    {% endfor %}
    {{ return(people) }}
{% endmacro %}


{% macro _cdb_person_example() %}
    {{ return("'person': {'kind': 'customer', 'id': 'customer_id', 'columns': ['name', 'email']}") }}
{% endmacro %}


{% macro _cdb_check_person(erasure, person) %}
    {% set by_path, fixed = {}, _cdb_fixed_paths(erasure) %}
    {% for table in erasure.tables %}
        {% do by_path.update(table.by_path) %}
        {% for path, field in table.by_path.items() %}
            {% do by_path.update({}.fromkeys(_cdb_other_names(path, erasure.renamed), field)) %}
        {% endfor %}
    {% endfor %}
    {% set id_path, paths = _cdb_plain_paths(person.id)[0], _cdb_plain_paths(person.get('columns')) %}
    {% set id = by_path.get(id_path) %}
    {% set fault %}
        {% for path in [id_path] + paths if path not in by_path %}
            names {{ path }}, which the snapshot and its backups do not have. Correct it, or run the snapshot first.
        {% endfor %}
        {% if id and (id.is_in_array or id.is_array or id.kind in ('STRUCT', 'JSON', 'GEOGRAPHY')) %}
            has the id {{ id_path }}, which is not one plain value in each row. Select it as a column.
        {% endif %}
        {% for path in paths if path in fixed or _cdb_has_part_in({'path': path}, fixed) %}
            would null {{ path }}, which identifies or dates a version.
            Take it out of columns, or leave columns out to erase whole rows.
        {% endfor %}
    {% endset %}
    {% if fault | trim %}
        {% call _cdb_refuse_repair(erasure) %}
            the person in {{ erasure.node.original_file_path }} {{ fault }}
        {% endcall %}
    {% endif %}
{% endmacro %}


{% macro _cdb_refuse_to_guess(erasure, people) %}
    {% set counts = erasure.counts | rejectattr('role', 'equalto', 'stray') | list %}
    {% for count in counts if count.note %}
        {% call _cdb_refuse_repair(erasure) %}
            {{ count.table.name }} may hold this person's values in {{ count.note }}, which the select no longer has.
            {{ _cdb_listed_keys(count) }}
            Fix: In {{ erasure.node.original_file_path }}, add each to the person's `columns` if it is personal,
            and to the person's `keep` if it is not.
            If the snapshot has a column under an older name, add that to 'renamed' in its meta instead.
        {% endcall %}
    {% endfor %}
    {% for count in counts if count.fate == 'doubt' %}
        {% call _cdb_refuse_repair(erasure) %}
            {{ count.table.name }} has {{ count.row_count }} rows with no {{ people[count.entry | int].id }},
            which may be this person's. {{ _cdb_listed_keys(count) }}
            Fix: Look at them, and add `without_id: erase` or `without_id: keep` to the arguments.
            If the id is there under an older name, add that to 'renamed' in the snapshot's meta instead.
        {% endcall %}
    {% endfor %}
{% endmacro %}


{% macro _cdb_report_person(erasure, people) %}
    {% for count in erasure.work %}
        {% call _cdb_say(erasure) %}
            {{ count.table.name }}: {{ count.row_count }} rows to {{ count.fate }}.
            {% if count.fate == 'change' %}
                It nulls {{ _cdb_person_in(erasure, count.table, people[count.entry | int]).erased | join(', ') }}.
            {% endif %}
        {% endcall %}
    {% else %}
        {% call _cdb_say(erasure) %}{{ erasure.node.name }} and its backups have nothing to erase.{% endcall %}
    {% endfor %}
{% endmacro %}
