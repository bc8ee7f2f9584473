{#- All that a run knows of its snapshot before it reads a row. Every later step takes this, and none changes it. -#}
{% macro _cdb_snapshot_plan(table) %}
    {% set meta = model.config.get('meta') or {} %}
    {% set strategy = config.get('strategy') %}
    {% set is_custom = strategy not in ('timestamp', 'check') %}
    {% do _cdb_check_meta(meta, is_custom) %}
    {% set stock_time_type = none if is_custom else _cdb_stock_time_type(table) %}
    {% set is_custom = is_custom or stock_time_type is not none %}

    {% if table %}
        {% do _cdb_check_table(table, _cdb_snapshot_settings(model.config), is_custom) %}
    {% endif %}
    {% set columns = _cdb_snapshot_columns(table, strategy, is_dated=not stock_time_type) %}
    {% set untimed_changes = meta.get('untimed_changes') or 'record' %}
    {% set compared = [] %}
    {% if not is_custom %}
        {% do _cdb_check_drift(table, columns) %}
        {% set compared = _cdb_compared_fields(columns, strategy, untimed_changes) %}
    {% endif %}

    {#-
        relation, table    the snapshot, and what BigQuery says of it: see _cdb_table. None before the first run.
        settings           its key and dbt's own columns, as SQL: see _cdb_snapshot_settings
        is_partitioned_by_end  whether its table keeps the open versions apart from the closed ones
        header             its sql_header
        is_custom          whether dbt's own code stores the rows: for the project's own strategy, or stock_time_type
        stock_time_type    see stock_times.sql
        fields, by_path    the select's columns, and every column and field by path: see _cdb_matched_fields
        compared           the fields that tell whether a row changed
        key_types          the type of each part of the key
        updated_at         the SQL that dates a change. None if the run does.
        recorded           which of _cdb_recorded_columns this run writes
        protection         what its columns must have before a row is stored, by path
        may_be_empty       whether the var allow_empty_snapshots names it
        may_delete_many    whether the var allow_mass_deletes names it
        resumed_at         while history is lost, the SQL of the time when the table began again
        The others are its settings of those names.
    #}
    {% set plan = {
        'relation': this.incorporate(type='table'),
        'table': table,
        'settings': columns.settings,
        'is_partitioned_by_end': (table.partition_column or '') | lower == columns.settings.meta_name.dbt_valid_to,
        'header': config.get('sql_header') or '',
        'strategy': strategy,
        'is_custom': is_custom,
        'stock_time_type': stock_time_type,
        'fields': columns.fields | selectattr('is_selected') | list,
        'by_path': columns.by_path,
        'compared': compared,
        'key_types': columns.key_types,
        'updated_at': columns.updated_at,
        'recorded': columns.recorded,
        'protection': _cdb_required_protection(table, columns.by_path),
        'untimed_changes': untimed_changes,
        'max_deleted_share': _cdb_max_deleted_share(meta),
        'may_be_empty': _cdb_var_names_snapshot('allow_empty_snapshots'),
        'may_delete_many': _cdb_var_names_snapshot('allow_mass_deletes'),
        'resumed_at': _cdb_notes(model.unique_id).get('resumed_at'),
    } %}
    {% do _cdb_check_surroundings(plan) %}
    {{ return(plan) }}
{% endmacro %}


{% macro _cdb_var_names_snapshot(name) %}
    {% set names = var(name, []) or [] %}
    {% if names is not sequence %}
        {% call _cdb_refuse_snapshot('bad setting') %}
            the var {{ name }} is {{ names }}.
            Fix: Give it a list of snapshots: --vars "{{ '{' ~ name }}: [{{ model.name }}]}"
        {% endcall %}
    {% endif %}
    {{ return(model.name in _cdb_as_list(names)) }}
{% endmacro %}
