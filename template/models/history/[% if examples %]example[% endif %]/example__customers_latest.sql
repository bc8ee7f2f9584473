{{ config(enabled=target.name == 'local') }}

{{ snapshot_latest('example__customers_snapshot') }}
