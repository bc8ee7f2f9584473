{% snapshot example__customers_snapshot %}

    {{ config(enabled=target.name == 'local', tags='example') }}

    select * from {{ source('example', 'customers') }}

{% endsnapshot %}
