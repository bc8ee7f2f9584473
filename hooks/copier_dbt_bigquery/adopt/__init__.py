"""Adds the template to an existing dbt project. Everything is decided and proved before anything is written."""
