{#- dbt calls these in place of its own. A snapshot that snapshot_guard has not passed gets dbt's behaviour. -#}

{% macro snapshot_timestamp_strategy(node, snapshotted_rel, current_rel, model_config, target_exists) %}
    {% set strategy = dbt.snapshot_timestamp_strategy(node, snapshotted_rel, current_rel, model_config, target_exists) %}
    {% if 'guarded' in model %}
        {% set meta = model.guarded.meta %}
        {% set source_time = current_rel ~ '.' ~ model.guarded.updated_at %}
        {#- A restored version starts after its updated_at, so dbt's test of the start alone would miss its updates. -#}
        {% set row_changed -%}
            ({{ snapshotted_rel }}.{{ meta.dbt_valid_from }} < {{ source_time }}
            or {{ snapshotted_rel }}.{{ meta.dbt_updated_at }} < {{ source_time }})
        {%- endset %}
        {% do strategy.update(_guarded_strategy_columns(), row_changed=row_changed) %}
    {% endif %}
    {{ return(strategy) }}
{% endmacro %}


{% macro snapshot_check_strategy(node, snapshotted_rel, current_rel, model_config, target_exists) %}
    {% set strategy = dbt.snapshot_check_strategy(node, snapshotted_rel, current_rel, model_config, target_exists) %}
    {% if 'guarded' in model %}
        {% do strategy.update(_guarded_strategy_columns()) %}
    {% endif %}
    {{ return(strategy) }}
{% endmacro %}


{% macro snapshot_check_all_get_existing_columns(node, target_exists, check_cols) %}
    {% set is_list = 'guarded' in model and check_cols is sequence and check_cols is not string %}
    {{ return(dbt.snapshot_check_all_get_existing_columns(
        node, target_exists, _quote_plain_names(check_cols) if is_list else check_cols
    )) }}
{% endmacro %}


{#- The same columns and the same hash as dbt's, with the names quoted. -#}
{% macro _guarded_strategy_columns() %}
    {% set key_columns = model.guarded.key_columns %}
    {% set updated_at = model.guarded.updated_at or snapshot_get_time() %}
    {{ return({
        'unique_key': key_columns[0] if config.get('unique_key') is string else key_columns,
        'updated_at': updated_at,
        'scd_id': snapshot_hash_arguments(key_columns + [updated_at]),
    }) }}
{% endmacro %}
