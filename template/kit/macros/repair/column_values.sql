{#- Casting a column's values, and checking that a cast or a move loses none. -#}

{#- As dbt spells it. -#}
{% macro _cdb_type_name(repair, given) %}
    {% set synonyms = {
        'INTEGER': 'INT64', 'INT': 'INT64', 'FLOAT': 'FLOAT64', 'BOOL': 'BOOLEAN', 'DECIMAL': 'NUMERIC',
    } %}
    {% set known = [
        'BIGNUMERIC', 'BOOLEAN', 'BYTES', 'DATE', 'DATETIME', 'FLOAT64',
        'INT64', 'NUMERIC', 'STRING', 'TIME', 'TIMESTAMP',
    ] %}
    {% set name = synonyms.get(given | trim | upper, given | trim | upper) %}
    {% if name not in known %}
        {% call _cdb_refuse_repair(repair) %}
            retype has the type {{ given }}. Use one of: {{ known | join(', ') }}
        {% endcall %}
    {% endif %}
    {{ return(name) }}
{% endmacro %}


{% macro _cdb_cast_column(column, data_type) %}
    {% if column.type == data_type %}
        {{ return(column.value) }}
    {% elif column.type == 'FLOAT64' and 'NUMERIC' in data_type %}
        {#- A FLOAT64 is its shortest decimal, and not every digit of its binary value. #}
        {{ return('safe_cast(cast(' ~ column.value ~ ' as string) as ' ~ data_type ~ ')') }}
    {% endif %}
    {{ return('safe_cast(' ~ column.value ~ ' as ' ~ data_type ~ ')') }}
{% endmacro %}


{% macro _cdb_has_value(value, data_type) %}
    {% if data_type.startswith('ARRAY') %}
        {{ return('array_length(' ~ value ~ ') > 0') }}
    {% endif %}
    {{ return(value ~ ' is not null') }}
{% endmacro %}


{#- Each has its `action` and `loss` in words, and SQL for the rows that are `touched` and would be `lost`. -#}
{% macro _cdb_column_checks(old, new, name, data_type) %}
    {% set checks = [] %}
    {% for column in (old, new) if column and column.type != data_type %}
        {% set action %}
            cast {{ column.name }} from {{ column.type }} to {{ data_type }}
            {%- if data_type == 'TIMESTAMP' %}, reading it as UTC{% endif %}
        {% endset %}
        {% set cast_back = 'safe_cast(' ~ _cdb_cast_column(column, data_type) ~ ' as ' ~ column.type ~ ')' %}
        {% do checks.append({
            'action': action | trim,
            'touched': column.value ~ ' is not null',
            'lost': cast_back ~ ' is distinct from ' ~ column.value,
            'loss': 'the cast would fail or lose a value',
        }) %}
    {% endfor %}

    {% if old and new %}
        {% set old_value, new_value = _cdb_cast_column(old, data_type), _cdb_cast_column(new, data_type) %}
        {% set differs = _cdb_values_differ(old_value, new_value, data_type) %}
        {% do checks.append({
            'action': 'move ' ~ old.name ~ ' into ' ~ new.name,
            'touched': _cdb_has_value(old.value, old.type),
            'lost': _cdb_has_value(new.value, new.type) ~ ' and ' ~ differs,
            'loss': 'some versions have different values in both',
        }) %}
    {% elif old %}
        {% set action = 'rename ' ~ old.name ~ ' to ' ~ name %}
        {% do checks.append({'action': action, 'touched': old.value ~ ' is not null', 'lost': 'false'}) %}
    {% endif %}
    {{ return(checks) }}
{% endmacro %}


{#- `items` and `types` are the columns afterwards, since the key may be among them. Returns the rows it touches. -#}
{% macro _cdb_run_column_check(repair, check, items, types) %}
    {% set label = _cdb_snapshot_key_of(repair.settings.key_columns, types).label %}
    {% set sql %}
        select dbt_is_lost, count(*) as changed, {{ _cdb_first_keys_sql('dbt_label') }}
        from (
            select coalesce(dbt_is_lost, false) as dbt_is_lost, {{ label }} as dbt_label
            from (
                select {{ items | join(', ') }}, {{ check.lost }} as dbt_is_lost
                from {{ repair.relation }} as dbt_table
                where {{ check.touched }}
            ) as dbt_changed
        ) as dbt_checked
        group by dbt_is_lost
        order by dbt_is_lost desc
    {% endset %}
    {% set found = run_query(sql).rows | first | default({'changed': 0}) %}
    {% if found.dbt_is_lost %}
        {% call _cdb_refuse_repair(repair) %}
            cannot {{ check.action }}, because {{ check.loss }}. {{ _cdb_listed_keys(found) }}
        {% endcall %}
    {% endif %}
    {% call _cdb_say(repair) %}To {{ check.action }}:{% endcall %}
    {% do _cdb_report_rows(repair, found) %}
    {{ return(found.changed | int) }}
{% endmacro %}
