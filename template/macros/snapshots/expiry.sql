{#- A dataset's default expiry deletes history, and the next run starts afresh. A refusal would only lose more. -#}
{% macro _warn_of_expiry(table) %}
    {% set expiries = {
        'hours_to_expiration': ('expiration_timestamp', table.expires),
        'partition_expiration_days': (
            'partition_expiration_days', table.time_partitioning and table.time_partitioning.expiration_ms
        ),
    } %}
    {% for setting, (option, expiry) in expiries.items() if expiry and not config.get(setting) and target.name not in ('dev', 'ci') %}
        {% do exceptions.warn(
            'snapshot_guard: ' ~ model.name ~ ' is set to expire, so BigQuery will delete its history.\n'
            ~ 'Fix: alter table ' ~ this ~ ' set options (' ~ option ~ ' = null), and remove the default expiry of its dataset.'
        ) %}
    {% endfor %}
{% endmacro %}
