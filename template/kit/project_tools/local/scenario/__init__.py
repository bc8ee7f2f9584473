"""`dbt-local scenario`."""
