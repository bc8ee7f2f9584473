"""dbt in a process of its own, which starts while the warehouse does, and can stay for many builds."""
