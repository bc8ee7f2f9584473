"""`dbt-local diff`."""
