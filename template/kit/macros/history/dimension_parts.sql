{#-
    The arguments of snapshot_dimension, checked. There is a part for the snapshot itself, and then one for each join.
    history    the part's snapshot
    prefix     what its columns' names start with in the dimension
    chosen     its columns that the dimension has
    carried    those, and the ones that only a later join needs
    untracked  the paths of its updated_at and ignore_columns
    A join also has `pairs`, from its `on`, and extend_first.
-#}
{% macro _cdb_dimension_parts(snapshot, columns, joins, known_at) %}
    {% set joins = _cdb_joins_argument(joins) %}
    {% set first = _cdb_dimension_part(_cdb_history_of('snapshot_dimension', snapshot, none, known_at), columns, '') %}
    {% set chosen = (_cdb_key_column_names(first.history) + first.chosen) | unique | list %}
    {% if columns is none %}
        {% set chosen = first.history.columns | select('in', chosen) | list %}
    {% endif %}
    {% do first.update(chosen=chosen, carried=chosen | list) %}

    {% set parts = [first] %}
    {% for join in joins %}
        {% do parts.append(_cdb_joined_part(join, parts, known_at)) %}
    {% endfor %}

    {% set read = {} %}
    {% for name in first.carried %}
        {% do read.update({name: first.history.columns[name]}) %}
    {% endfor %}
    {% do first.history.update(columns=read) %}
    {{ return(parts) }}
{% endmacro %}


{% macro _cdb_joins_argument(joins) %}
    {% set advice %}
        Give it a list such as [{'snapshot': 'plans', 'on': {'plan_id': 'id'}, 'prefix': 'plan_'}].
        A join can also have 'columns' and 'extend_first'.
    {% endset %}
    {% for join in _cdb_as_list(joins) %}
        {% if join is not mapping %}
            {% do _cdb_refuse_argument('snapshot_dimension', 'joins', joins, advice) %}
        {% endif %}
        {% for name in join if name not in ('snapshot', 'on', 'prefix', 'columns', 'extend_first') %}
            {% do _cdb_refuse_call('snapshot_dimension', 'a join has ' ~ _cdb_shown(name) ~ '. ' ~ advice) %}
        {% endfor %}
    {% endfor %}
    {{ return(_cdb_as_list(joins)) }}
{% endmacro %}


{% macro _cdb_dimension_part(history, columns, prefix) %}
    {% set updated_at = _cdb_quote_plain_names([history.config.get('updated_at') or ''], history.types)[0] %}
    {% set untracked = history.settings.ignored + _cdb_as_list(_cdb_column_path(updated_at)) %}
    {% set chosen = [] %}
    {% for name in history.columns if columns is none and name | lower not in untracked %}
        {% do chosen.append(name) %}
    {% endfor %}
    {% for given in _cdb_as_list(columns) %}
        {% if given is not string or '.' in given %}
            {% set advice = "Give it the names of whole columns, such as ['name', 'city']." %}
            {% do _cdb_refuse_argument('snapshot_dimension', 'columns', columns, advice) %}
        {% endif %}
        {% do _cdb_require_column('snapshot_dimension', 'columns', given, history.columns) %}
        {% do chosen.extend(_cdb_columns_called(history, given)) %}
    {% endfor %}
    {{ return({'history': history, 'prefix': prefix, 'chosen': chosen | unique | list, 'untracked': untracked}) }}
{% endmacro %}


{% macro _cdb_joined_part(join, earlier_parts, known_at) %}
    {% set snapshot = join.get('snapshot') %}
    {% set history = _cdb_history_of('snapshot_dimension', snapshot, none, known_at, "a join's snapshot") %}
    {% set prefix, extend_first = join.get('prefix', ''), join.get('extend_first', false) %}
    {% do _cdb_prefix_argument('snapshot_dimension', 'prefix', prefix) %}
    {% do _cdb_flag_argument('snapshot_dimension', 'extend_first', extend_first) %}
    {% set pairs = _cdb_pairs_of_one_row(history, join.get('on'), earlier_parts[0].history.snapshot) %}
    {% for name in join['on'] %}
        {% do _cdb_carry_column(name, earlier_parts) %}
    {% endfor %}

    {% set taken = [] %}
    {% for earlier in earlier_parts %}
        {% for name in earlier.carried %}
            {% do taken.append((earlier.prefix ~ name) | lower) %}
        {% endfor %}
    {% endfor %}
    {% set part = _cdb_dimension_part(history, join.get('columns'), prefix) %}
    {% set chosen = [] %}
    {% for name in part.chosen %}
        {% if (prefix ~ name) | lower not in taken %}
            {% do chosen.append(name) %}
        {#- With the prefix plan_, the key `id` would only repeat plan_id. #}
        {% elif join.get('columns') is not none or name not in _cdb_key_column_names(history) %}
            {% set message %}
                the join of {{ history.snapshot }} adds a second column {{ prefix }}{{ name }}.
                Give that join another prefix, or leave {{ name }} out of its columns.
            {% endset %}
            {% do _cdb_refuse_call('snapshot_dimension', message) %}
        {% endif %}
    {% endfor %}
    {{ return(dict(part, chosen=chosen, carried=chosen | list, pairs=pairs, extend_first=extend_first)) }}
{% endmacro %}


{#- `on` must lead to exactly the key: less could multiply rows, and more could lose a stretch. -#}
{% macro _cdb_pairs_of_one_row(history, on, first_name) %}
    {% set advice %}
        The join could multiply rows. Map a column to it. If {{ history.snapshot }} has many rows for each one of
        {{ first_name }}, swap the sides: make the dimension of {{ history.snapshot }}, and join {{ first_name }}.
    {% endset %}
    {% set pairs = _cdb_key_pairs(history, on, advice) %}
    {% set key_paths = [] %}
    {% for key in history.settings.key_columns %}
        {% if not _cdb_column_path(key) %}
            {% set message %}
                the unique_key of {{ history.snapshot }} is an expression, so a join to it could multiply rows.
                Join a view of it whose unique_key names columns, or swap the sides.
            {% endset %}
            {% do _cdb_refuse_call('snapshot_dimension', message) %}
        {% endif %}
        {% do key_paths.append(_cdb_column_path(key)) %}
    {% endfor %}
    {% for value, key in pairs if execute and _cdb_column_path(key) not in key_paths %}
        {% set message %}
            on has {{ key }}, which is not in the unique_key of {{ history.snapshot }}. Leave it out.
        {% endset %}
        {% do _cdb_refuse_call('snapshot_dimension', message) %}
    {% endfor %}
    {{ return(pairs) }}
{% endmacro %}


{#- A join can start from any column of an earlier part, chosen or not. -#}
{% macro _cdb_carry_column(wanted, parts) %}
    {% set offered = {} %}
    {% for part in parts %}
        {% if not part.history.columns %}
            {{ return(none) }}
        {% endif %}
        {% for name in part.history.columns %}
            {% set full_name = (part.prefix ~ name) | lower %}
            {% if full_name not in offered or name in part.carried %}
                {% do offered.update({full_name: (part, name)}) %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {% do _cdb_require_column('snapshot_dimension', 'on', wanted, offered) %}
    {% set part, name = offered[_cdb_column_of(wanted)] %}
    {% if name not in part.carried %}
        {% do part.carried.append(name) %}
    {% endif %}
{% endmacro %}


{#- A key that is an expression names no column. -#}
{% macro _cdb_key_column_names(history) %}
    {% set names = [] %}
    {% for key in history.settings.key_columns if _cdb_column_path(key) %}
        {% do names.extend(_cdb_columns_called(history, key)) %}
    {% endfor %}
    {{ return(names) }}
{% endmacro %}


{#- A list with the column's name as the table spells it. It is empty while the table does not exist. -#}
{% macro _cdb_columns_called(history, wanted) %}
    {% for name in history.columns if name | lower == _cdb_column_of(wanted) %}
        {{ return([name]) }}
    {% endfor %}
    {{ return([]) }}
{% endmacro %}
