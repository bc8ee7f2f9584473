{% snapshot example__customers_snapshot %}

    {{ config(
        enabled=target.name == 'local',
        tags='example',
        meta={'recorded_at': true}
    ) }}

    select * from {{ source('example', 'customers') }}

{% endsnapshot %}
