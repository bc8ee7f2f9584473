{#-
    One run of a snapshot, from top to bottom. dbt calls this in place of its own materialization.

    declared_changes.sql           renames and retypes stored columns, as the code asks
    plan.sql                       learns what it can without reading a row
    first_run.sql, later_run.sql   read the source, and write the table
    lost_history.sql               before and after those: notices a loss, and makes a backup
    outcome.sql                    has the three ways to report a problem

    A new check of the config or the columns is called from plan.sql. A new check of the rows gets a name in
    staging.sql or decisions.sql, and its message in finding_messages.sql.
-#}
{% materialization snapshot, adapter='bigquery' %}
    {% do _cdb_run_pre_hooks() %}
    {% if not _cdb_notes(model.unique_id).get('is_guarded') %}
        {% do _cdb_keep_policy_tags(_cdb_table(this)) %}
        {{ return(_cdb_stock_snapshot()) }}
    {% endif %}

    {#- From the API, and never from dbt's list of tables, which is empty when listing is denied. #}
    {% set table = _cdb_follow_column_changes(_cdb_table(this)) %}
    {% do _cdb_look_for_loss_before_run(table) %}
    {% set table = _cdb_follow_upstream_protection(table) %}
    {% set plan = _cdb_snapshot_plan(table) %}
    {% if not plan.table %}
        {% do _cdb_create_snapshot(plan) %}
        {% do _cdb_finish_snapshot(plan) %}
    {% elif plan.is_custom %}
        {% do _cdb_update_custom_snapshot(plan) %}
    {% else %}
        {% do _cdb_update_snapshot(plan) %}
        {% do _cdb_finish_snapshot(plan) %}
    {% endif %}
    {% do _cdb_secure_history_after_run() %}
    {% if plan.protection or _cdb_protection(plan.table.fields or []) %}
        {% do _cdb_protect_backups() %}
    {% endif %}
    {% do _cdb_report_problems() %}
    {{ return({'relations': [plan.relation]}) }}
{% endmaterialization %}


{#- What dbt does after it has written any table. -#}
{% macro _cdb_finish_snapshot(plan) %}
    {% set revokes = should_revoke(plan.table is not none, full_refresh_mode=false) %}
    {% do apply_grants(plan.relation, config.get('grants'), should_revoke=revokes) %}
    {% do _cdb_keep_policy_tags(_cdb_table(plan.relation) if plan.protection else plan.table) %}
    {% do persist_docs(plan.relation, model) %}
    {% do run_hooks(post_hooks, inside_transaction=true) %}
    {% do run_hooks(post_hooks, inside_transaction=false) %}
{% endmacro %}


{#- Only dbt's own code can run it. The source is still checked first. -#}
{% macro _cdb_update_custom_snapshot(plan) %}
    {% do _cdb_check_source(plan) %}
    {% do _cdb_keep_policy_tags(plan.table) %}
    {% do _cdb_stock_snapshot(plan.relation) %}
    {% do _cdb_notes(model.unique_id).update(stored_rows=_cdb_table(plan.relation).row_count) %}
    {% if plan.stock_time_type %}
        {% do _cdb_report_stock_times(plan.stock_time_type) %}
    {% endif %}
{% endmacro %}
