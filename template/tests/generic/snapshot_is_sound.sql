{% test snapshot_is_sound(model) %}
    {% if execute %}
        {{ _snapshot_faults(model, _snapshot_settings(_snapshot_config(none, 'snapshot_is_sound'))) }}
    {% endif %}
{% endtest %}
