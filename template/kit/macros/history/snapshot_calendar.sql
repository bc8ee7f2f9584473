{% macro snapshot_calendar(snapshot, start, end=none, every='day', prefix='', time_zone=none, known_at=none) -%}
    {%- set history = _cdb_history_of('snapshot_calendar', snapshot, time_zone, known_at) %}
    {%- set part = {'day': 'day', 'week': 'isoweek', 'month': 'month'}.get(every | string) %}
    {%- if not part %}
        {%- do _cdb_refuse_argument('snapshot_calendar', 'every', every, "Use 'day', 'week' or 'month'.") %}
    {%- endif %}
    {%- set start_date, end_date = _cdb_parse_date(start), _cdb_parse_date(end) %}
    {%- if start_date and end_date and end_date < start_date %}
        {%- set message %}end, {{ end }}, is before start, {{ start }}. Swap them.{% endset %}
        {%- do _cdb_refuse_call('snapshot_calendar', message) %}
    {%- endif %}
    {%- set first_day = _cdb_date_argument('start', start) %}
    {%- set last_day = "current_date('" ~ history.zone ~ "')" %}
    {%- if end is not none %}
        {%- set last_day = _cdb_date_argument('end', end) %}
    {%- elif history.known_at %}
        {%- set last_day = 'date(least(current_timestamp(), ' ~ history.known_at ~ "), '" ~ history.zone ~ "')" %}
    {%- endif %}

    {%- set period = _cdb_unused_name('dbt_period', history.types) %}
    {%- set added = {'as_of_date': period} %}
    {%- if every != 'day' %}
        {%- set added = {'as_of_date': 'last_day(' ~ period ~ ', ' ~ part ~ ')'} %}
    {%- endif %}
    {%- set starts_at = _cdb_local_datetime(history.names.valid_from, history.zone) %}
    {%- set ends_at = _cdb_local_datetime(history.names.valid_to, history.zone) -%}
{{ _cdb_select_list(_cdb_with_added(history, _cdb_shown_columns(history, 'dbt_versions'), added, prefix)) }}
from (
    {{ _cdb_snapshot_versions(history) | indent }}
) as dbt_versions
-- A version holds at the end of each {{ every }} from the one in which it starts, until the one in which it ends.
cross join unnest(generate_date_array(
    date_trunc(greatest({{ first_day }}, date({{ starts_at }})), {{ part }}),
    least({{ last_day }}, coalesce(
        date_sub(date_trunc(date({{ ends_at | indent }}), {{ part }}), interval 1 day),
        date '9999-12-31'
    )),
    interval 1 {{ every }}
)) as {{ period }}
{%- endmacro %}


{% macro _cdb_date_argument(name, value) %}
    {% set date = _cdb_parse_date(value) %}
    {% if date %}
        {{ return("date '" ~ date ~ "'") }}
    {% endif %}
    {% if value is not string or modules.re.fullmatch('[-/.:0-9 T年月日]*', value) %}
        {% set message %}
            {{ name }} is {{ _cdb_shown(value) }}, which is not a date.
            Write it as '2025-04-01', or give SQL for a DATE.
        {% endset %}
        {% do _cdb_refuse_call('snapshot_calendar', message) %}
    {% endif %}
    {{ return(_cdb_sql_argument('snapshot_calendar', name, value, "'2025-04-01'")) }}
{% endmacro %}
