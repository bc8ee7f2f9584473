{% test snapshot_is_sound(model) %}
    {% if execute %}
        {{ _cdb_soundness_test(model) }}
    {% endif %}
{% endtest %}
