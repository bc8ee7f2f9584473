"""`dbt-local watch`."""
