{#- The pre-hook. It hands the snapshot to materialization.sql, after the checks that need only its config. -#}
{% macro snapshot_guard() %}
    {% if not execute or (model.config.get('meta') or {}).get('stock_snapshot') %}
        {{ return('') }}
    {% endif %}
    {% do _cdb_start_outcome() %}

    {% if config.get('invalidate_hard_deletes') is not none and config.get('hard_deletes') %}
        {% call _cdb_refuse_snapshot('bad setting') %}
            it sets invalidate_hard_deletes, which dbt rejects beside hard_deletes.
            Fix: Delete that setting. hard_deletes='invalidate' does the same as true, and 'ignore' as false.
        {% endcall %}
    {% endif %}
    {% if target.name in ('dev', 'ci') and config.get('target_schema') and not this.schema.startswith(target.schema) %}
        {% call _cdb_refuse_snapshot('bad setting') %}
            target_schema makes this {{ target.name }} run write to {{ this }}, which production shares.
            Fix: Replace target_schema with schema, or set it for production alone.
        {% endcall %}
    {% endif %}
    {{ return('') }}
{% endmacro %}
