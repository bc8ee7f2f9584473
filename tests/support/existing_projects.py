"""Three dbt projects as teams have them before adoption. A name that starts with ~ is in the user's home folder."""

SECRET = "not-a-real-secret"
OWN_AUDIT = """{% macro dbt_audit(cte_ref, created_by, updated_by, created_date, updated_date) %}
select *, '{{ created_by }}' as created_by, '{{ updated_by }}' as updated_by,
    date '{{ created_date }}' as model_created_date, date '{{ updated_date }}' as model_updated_date,
    current_timestamp() as dbt_updated_at, current_timestamp() as dbt_created_at
from {{ cte_ref }}
{% endmacro %}
"""
AUDITED = """with final as (select 1 as id)
{{ dbt_audit(cte_ref="final", created_by="@a", updated_by="@b", created_date="2021-08-26", updated_date="2021-08-26") }}
"""

# Seeds fill its sources. It has a package, its own paths, and a profile with a key that git ignores.
SHOP = {
    ".gitignore": "target/\ndbt_packages/\nlogs/\nprofiles.yml\nlocal/\n",
    "README.md": "Ours\n",
    "requirements.txt": "dbt-bigquery==1.8.2  # pinned\nrequests\n",
    "dbt_project.yml": """name: bakery
profile: bakery_bq
# Our own folders
model-paths: ["transform"]
macro-paths: ["jinja"]  # and no other
test-paths:
  - data-tests
snapshot-paths: [past]
seeds:
  bakery: {+schema: raw}
models:
  bakery:
    marts: {+materialized: table}
""",
    "profiles.yml": f"""bakery_bq:
  target: dev
  outputs:
    dev: {{type: bigquery, method: oauth-secrets, token: {SECRET}, project: bakery-dev, dataset: dbt_ana, location: EU}}
    prod: {{type: bigquery, method: service-account, keyfile: /{SECRET}.json,
      project: bakery-prod, dataset: dwh, location: EU}}
""",
    "packages.yml": "packages:\n  - local: vendor/units\n",
    "vendor/units/dbt_project.yml": "name: units\n",
    "vendor/units/macros/cents.sql": "{% macro dollars(cents) %}{{ cents }} / 100{% endmacro %}\n",
    "jinja/names.sql": """{% macro generate_schema_name(name, node) -%}
{{ name if name and (node.resource_type == 'seed' or target.name == 'prod') else target.schema }}
{%- endmacro %}
""",
    "seeds/raw_orders.csv": "id,cents,ordered_at\n1,250,2024-01-05T09:00:00\n2,100,2024-01-06T10:00:00\n",
    "transform/staging/sources.yml": (
        "sources:\n  - name: shop\n    schema: raw\n    tables:\n      - name: raw_orders\n"
    ),
    "transform/marts/orders.sql": (
        "SELECT id, {{ units.dollars('cents') }} total FROM {{ source('shop', 'raw_orders') }}"
    ),
    "data-tests/positive.sql": "select * from {{ ref('orders') }} where total < 0\n",
}

# It was saved on Windows, and has a pyproject.toml, GitLab's dbt_audit, and snapshots in dbt's older style.
WAREHOUSE = {
    name: text.replace("\n", "\r\n")
    for name, text in {
        ".gitignore": "target\nlogs",
        "pyproject.toml": '# Ours\n[project]\nname = "dwh"\nversion = "1"\nrequires-python = ">=3.9"\n'
        'dependencies = [\n    "dbt-core>=1.9",  # ours\n]\n\n[tool.black]\nline-length = 100\n',
        "dbt_project.yml": "name: dwh  # ours\nprofile: dwh\nvars:\n  since: 2020\n"
        "snapshots:\n  dwh:\n    +target_schema: history\n    +invalidate_hard_deletes: true\n",
        "profiles.yml": "dwh:\n  target: prod\n  outputs:\n    # The real one\n    prod:\n      type: bigquery\n"
        "      method: oauth\n      project: acme-prod\n      dataset: dwh\n",
        "macros/utils/audit.sql": OWN_AUDIT + "{% macro one() %}1{% endmacro %}\n",
        "macros/utils/macros.yml": "macros:\n  - name: dbt_audit\n    description: Ours\n  - name: one\n",
        "models/audited.sql": AUDITED,
        "models/people.sql": "select {{ one() }} as id, timestamp '2024-01-01' as updated_at\n",
        "models/sources.yml": "sources:\n  - name: crm\n    tables:\n      - name: leads\n        columns:\n"
        "          - {name: id, data_type: int64}\n",
        "snapshots/old.sql": "{% snapshot old %}\n{{ config(strategy='check', check_cols='all', unique_key='id') }}\n"
        "select * from {{ ref('people') }}\n{% endsnapshot %}\n",
    }.items()
}

# It is one folder of a repository. Its profile is in the home folder, and its dbt_audit is another macro altogether.
MONOREPO = {
    "app/main.go": "package main\n",
    "data/dbt/dbt_project.yml": "name: metrics\nprofile: default\n",
    "data/dbt/macros/dbt_audit.sql": "{% macro dbt_audit() %}'etl' as loaded_by{% endmacro %}\n",
    "data/dbt/models/visits.sql": "{{ config(schema=var('area', 'web')) }}\nselect 1 as id, {{ dbt_audit() }}\n",
    "~/.dbt/profiles.yml": f"""other: {{outputs: {{dev: {{type: postgres, password: {SECRET}}}}}}}
default:
  target: mine
  outputs:
    mine: {{type: bigquery, method: oauth, project: acme-data, dataset: mine}}
    live:
      type: bigquery
      method: service-account-json
      keyfile_json: {{private_key: {SECRET}}}
      project: acme-data
      dataset: metrics
      priority: batch
""",
}
