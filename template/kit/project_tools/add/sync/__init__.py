"""dbt-add sync: brings a project in line with a source that has changed."""
