"""A snapshot's meta.person, against the columns that its select gives."""

import pytest

from support.commands import advice, dbt_check, findings
from support.repository import edit, write

SQL, YAML = "snapshots/people.sql", "snapshots/people.yml"
SOURCES = """sources:
- name: crm
  tables:
  - {name: stub, columns: [{name: id}]}
  - name: people
    columns:
    - {name: id, data_type: int64}
    - {name: Email, data_type: string}
    - {name: 名前, data_type: string}
    - {name: home town, data_type: string}
    - {name: homes, data_type: "array<struct<zip string, city string>>"}
"""
PEOPLE = "{{ source('crm', 'people') }}"
ALL = f"select * from {PEOPLE}"


def snapshot(root, select, person):
    write(root / "models/staging/crm.yml", SOURCES)
    write(root / "models/staging/stg.sql", f"with a as ({ALL}) select id, email as mail from a")
    config = f"{{{{ config(meta={{\n'person': {person!r}}}) }}}}"
    write(root / SQL, f"{{% snapshot people %}}\n{config}\n{select}\n{{% endsnapshot %}}")


def customer(*columns, id="id"):
    return {"kind": "customer", "id": id, "columns": list(columns)}


@pytest.mark.parametrize(
    ("select", "person"),
    [
        (ALL, customer("email", "`名前`", "home town", "homes.zip")),
        (ALL, [{"kind": "customer", "id": "ID"}, customer("homes", id="email")]),
        ("select * from {{ ref('stg') }}", customer("mail") | {"keep": ["old_fee"]}),
        ("select id, lower(x) as mail from {{ source('crm', 'stub') }}", customer("mail")),
    ],
)
def test_columns_that_exist_pass(root, select, person):
    snapshot(root, select, person)
    assert (findings(root), advice(root)) == ([], [])


@pytest.mark.parametrize(
    ("select", "person", "words"),
    [
        (ALL, customer("email", "emial"), "names emial"),
        (ALL, customer("email", id="customer_id"), "names customer_id"),
        (ALL, customer("homes.street"), "names homes.street"),
        (f"select * except (email) from {PEOPLE}", customer("email"), "names email"),
        (f"select id /* , email */ from {PEOPLE}", customer("email"), "names email"),
        ("select * from {{ ref('stg') }}", customer("email"), "names email"),
        (ALL, customer("id"), "lists its key id"),
        (ALL, "customer", "Write it as"),
        (ALL, customer(), "Write it as"),
        (ALL, {"kind": "customer"}, "Write it as"),
        (ALL, {"kind": "customer", "id": "id", "column": ["email"]}, "unknown key 'column'"),
    ],
)
def test_a_person_that_cannot_be_erased_is_a_finding(root, select, person, words):
    snapshot(root, select, person)
    assert findings(root) == [(SQL, 3, "bad-person")]
    assert words in dbt_check(root).stdout


@pytest.mark.parametrize(
    "select", ["select * from {{ source('crm', 'stub') }}", f"select id, {{{{ utils.star({PEOPLE[2:-2]}) }}}} from t"]
)
def test_columns_that_cannot_be_seen_are_advice_until_the_yaml_lists_them(root, select):
    snapshot(root, select, customer("email"))
    assert (findings(root), advice(root)) == ([], ["not-checked"])
    write(root / YAML, "snapshots: [{name: people, columns: [{name: id}, {name: email}]}]")
    assert (findings(root), advice(root)) == ([], [])


def test_policy_tags_with_no_person_are_advice(root):
    snapshot(root, ALL, None)
    write(root / YAML, "snapshots:\n- name: people\n  columns:\n  - {name: email, policy_tags: [tag]}\n")
    assert (findings(root), advice(root)) == ([], ["no-person"])
    assert "::warning file=snapshots/people.yml,line=4,title=no-person::" in dbt_check(root, "--format=github").stderr
    edit(root / YAML, "[tag]}", "[tag]}  # dbt-check: allow no-person")
    assert advice(root) == []
    edit(root / YAML, "dbt-check", "")
    edit(root / YAML, "policy_tags: [tag]", "config: {meta: {data_policies: [masked]}}")
    assert advice(root) == ["no-person"]
    snapshot(root, ALL, customer("email"))
    assert advice(root) == []
