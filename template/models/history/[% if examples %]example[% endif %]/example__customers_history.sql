{{ config(enabled=target.name == 'local') }}

{{ snapshot_history('example__customers_snapshot') }}
