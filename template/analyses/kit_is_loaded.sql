{#- The template's. Every dbt command parses this file, and stops here if dbt_project.yml does not load kit/. -#}
{{ config(enabled=false) }}

{% set has_macros = snapshot_guard is defined and (target.name != 'local' or bigquery__audit_build_time is defined) %}
{% if not has_macros or test_snapshot_is_sound is not defined %}
    {% set message -%}
dbt_project.yml does not load all of kit/, which guards the snapshots.
Fix: Put each of these lines in it once. Keep any folders of your own in the two lists.
{% raw %}
macro-paths: [macros, kit/macros, "kit/{{ target.name }}_macros"]
test-paths: [tests, kit/tests]
{% endraw %}
    {%- endset %}
    {% do exceptions.raise_compiler_error(message) %}
{% endif %}
