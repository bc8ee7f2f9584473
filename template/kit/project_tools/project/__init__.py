"""Reads a dbt project from its files, without starting dbt. Nothing here prints."""
