{% test snapshot_is_sound(model) %}
    {% if execute %}
        {{ _soundness_test(model) }}
    {% endif %}
{% endtest %}
