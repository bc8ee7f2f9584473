"""dbt-add samples: made-up rows from what a table declares. No real row is ever read."""
