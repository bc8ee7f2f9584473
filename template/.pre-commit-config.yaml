# Every hook runs from the project's own environment, so its version is the one that CI uses.
repos:
  - repo: local
    hooks:
      - id: dbt-check
        name: dbt-check
        entry: uv run dbt-check --fix
        language: system
        types_or: [sql, yaml]
        require_serial: true
      - id: sqlfluff
        name: sqlfluff
        entry: uv run dbt-local exec sqlfluff lint
        language: system
        types: [sql]
        exclude: ^(kit/|macros/|tests/generic/|analyses/kit_is_loaded)
        require_serial: true
      - id: ruff-check
        name: ruff check
        entry: uv run ruff check
        language: system
        types: [python]
        exclude: ^kit/
      - id: ruff-format
        name: ruff format
        entry: uv run ruff format
        language: system
        types: [python]
        exclude: ^kit/
