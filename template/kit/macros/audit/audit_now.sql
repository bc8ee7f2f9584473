{% macro audit_now() %}
    {% if model.config.materialized in ('table', 'incremental') %}
        {{ return('current_timestamp()') }}
    {% endif %}
    {#- In a view, current_timestamp() would be the time of each read, not of the build. -#}
    {{ return("timestamp '" ~ adapter.dispatch('audit_build_time')() ~ "'") }}
{% endmacro %}


{% macro default__audit_build_time() %}
    {{ return(modules.datetime.datetime.now(modules.pytz.utc)) }}
{% endmacro %}
