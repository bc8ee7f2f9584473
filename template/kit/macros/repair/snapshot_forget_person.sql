{#-
    Every table is checked and counted before any is written. A snapshot's backups are written before the snapshot, so
    the same call finishes an unfinished one.
-#}
{% macro snapshot_forget_person(kind, id, apply=false) %}
    {% set request = _cdb_new_request('snapshot_forget_person', apply) %}
    {% set ids = _cdb_ids_argument(request, id) %}
    {% set holders = [] %}
    {% for node in _cdb_snapshots_of_kind(request, kind) %}
        {% set repair = _cdb_repair_of(request, node) %}
        {% set people = _cdb_people_in(request, node) | selectattr('kind', 'equalto', kind) | list %}
        {% do holders.append({'repair': repair, 'people': people, 'erasures': _cdb_erasures(repair, people, ids)}) %}
    {% endfor %}

    {% set erasures = holders | sum(attribute='erasures', start=[]) %}
    {% set leftovers = [] %}
    {% for holder in holders %}
        {% do _cdb_report_erasures(holder, ids) %}
        {% do leftovers.extend(_cdb_staging_leftovers(holder.repair)) %}
    {% endfor %}
    {% do _cdb_say_unmatched_ids(request, kind, ids, erasures) %}
    {% do _cdb_say_what_remains(request, holders | map(attribute='repair.node') | list) %}

    {% if request.is_applied %}
        {% for leftover in leftovers %}
            {% do adapter.drop_relation(leftover) %}
        {% endfor %}
        {% for holder in holders %}
            {% do _cdb_erase(holder, kind) %}
        {% endfor %}
    {% endif %}
    {% do _cdb_say_ending(request, leftovers or erasures | selectattr('row_count') | list) %}
{% endmacro %}


{#- Only a salted hash of each id goes into SQL, because BigQuery keeps the text of every job. -#}
{% macro _cdb_ids_argument(request, given) %}
    {% set values, by_hash = _cdb_as_list(given), {} %}
    {% if not 1 <= values | length <= 1000 %}
        {% call _cdb_refuse_repair(request) %}
            id has {{ values | length }} values. Give it one, or a list of up to 1,000.
        {% endcall %}
    {% endif %}
    {% for value in values %}
        {% if value is not string and value is not integer %}
            {% call _cdb_refuse_repair(request) %}
                id number {{ loop.index }} is neither text nor a whole number. Put it in quotes.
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
        {% if not is_named or not columns or columns | reject('string') | list
            or person | reject('in', ('kind', 'id', 'columns')) | list %}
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


{% macro _cdb_erase(holder, kind) %}
    {% set erasures = holder.erasures | selectattr('row_count') | list %}
    {% for erasure in erasures %}
        {% do run_query(erasure.statement) %}
    {% endfor %}
    {% if erasures %}
        {% set live = erasures | selectattr('is_live') | list %}
        {% set counts = {
            'changed': live | selectattr('paths') | sum(attribute='row_count'),
            'removed': live | rejectattr('paths') | sum(attribute='row_count'),
        } %}
        {% set in_backups = erasures | rejectattr('is_live') | sum(attribute='row_count') %}
        {% do _cdb_record_repair(holder.repair, counts, kind ~ '; ' ~ in_backups ~ ' rows in backups') %}
    {% endif %}
{% endmacro %}
