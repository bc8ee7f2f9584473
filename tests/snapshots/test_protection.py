"""No row lies in any copy before its column is protected there."""

import yaml
from google.cloud import bigquery

from support.snapshots import BACKUPS, TAG, Snapshots, day, pick, put_tag_on

COLUMNS = {"id": "string", "home": "struct<zip string, land string>", "updated_at": "timestamp"}

MASK, CLASS = "acme.region-us.mask_phone", {"acme/class": "secret"}
KINDS = {
    "policyTags": {"names": [TAG]},
    "dataPolicies": [{"name": MASK}],
    "dataGovernanceTagsInfo": {"dataGovernanceTags": CLASS},
}


def protection_of(project, table):
    """The kind of protection that each column or field has, by its dotted name."""

    def kinds(fields, prefix):
        for field in fields:
            yield from kinds(field.fields, f"{prefix}{field.name}.")
            yield from ((prefix + field.name, k) for k, value in KINDS.items() if field.to_api_repr().get(k) == value)

    return dict(kinds(project.table(table).schema, ""))


def protect(project, name, /, **kinds):
    """As someone would in Google's console."""
    table = project.table(name)
    fields = [
        f.to_api_repr() | ({kinds[f.name]: KINDS[kinds[f.name]]} if f.name in kinds else {}) for f in table.schema
    ]
    table.schema = list(map(bigquery.SchemaField.from_api_repr, fields))
    project.client.update_table(table, ["schema"])


def person(zip, number):
    return [("secret@example", {"zip": zip, "land": "JP"}, day(number))]


def untagged_secrets(project):
    """Each column or field, in any of the snapshots' tables, that has a secret and no protection."""

    def leaves(value, path):
        if not isinstance(value, dict):
            return [(path.strip("."), value)]
        return [leaf for name, inner in value.items() for leaf in leaves(inner, f"{path}.{name}")]

    tables = [f"shop_local_snapshots.{name}" for name in project.tables("shop_local_snapshots")]
    return [
        (table, path)
        for table in tables
        for row in project.query(f"select * from {table}")
        for path, value in leaves(row, "")
        if "secret" in str(value) and path not in protection_of(project, table)
    ]


def test_a_run_that_may_not_tag_stores_no_row_and_one_that_may_never_shows_an_untagged_one(project):
    snapshots, seen = Snapshots(project), []

    def describe(*paths):
        settings = {
            "ID": {"policy_tags": [TAG]},
            "home.zip": {"config": {"meta": {"data_governance_tags": CLASS}}},
            "phone": {"config": {"meta": {"data_policies": [MASK]}}},
        }
        columns = [{"name": path} | settings[path] for path in paths]
        project.write("snapshots/people.yml", yaml.dump({"snapshots": [{"name": "people", "columns": columns}]}))

    def run(may_tag):
        def watch(request):
            # Before each step that writes or drops.
            seen.extend(untagged_secrets(project) if request.method != "GET" else [])
            return 403 if not may_tag and "policyTags" in str(request.body) else None

        with project.relay(watch):
            return snapshots.run(check=False)

    project.query("create schema shop_local_snapshots")
    snapshots.add("people", person("secret 1", 1), columns=COLUMNS)
    describe("ID", "home.zip")
    assert "Denied by the relay" in run(may_tag=False).errors["people"] and snapshots.table("people") == []
    project.query("drop table shop_local_snapshots.people")
    assert run(may_tag=True).success

    snapshots.set_rows("people", [(*person("secret 2", 2)[0], "secret 3")], COLUMNS | {"phone": "string"})
    describe("ID", "home.zip", "phone")
    assert "Denied by the relay" in run(may_tag=False).errors["people"] and len(snapshots.table("people")) == 1
    assert run(may_tag=True).success

    assert pick(project.rows("shop_local_snapshots.people", "updated_at"), "phone") == [(None,), ("secret 3",)]
    assert seen + untagged_secrets(project) == []
    assert protection_of(project, "shop_local_snapshots.people") == dict(
        zip(("id", "phone", "home.zip"), KINDS, strict=True)
    )
    # BigQuery cannot mask a clustering column.
    assert project.table("shop_local_snapshots.people").clustering_fields is None


def test_a_tag_that_was_set_elsewhere_and_cannot_be_copied_fails_the_run_but_costs_no_history(project):
    snapshots = Snapshots(project)
    snapshots.add("people", [(1, "a", day(1))])
    snapshots.run()
    put_tag_on(project, "shop_local_snapshots.people", "name")
    snapshots.set_rows("people", [(1, "b", day(2))])

    with project.relay(lambda request: 403 if "policyTags" in str(request.body) else None):
        run = snapshots.run(check=False)

    assert "lay open there during the run" in run.errors["people"] and len(snapshots.table("people")) == 2


def test_protection_reaches_the_snapshot_from_its_source_and_its_backups_and_a_restored_table_from_it(project):
    snapshots, weekly = Snapshots(project), ["--vars", "{snapshot_backup_every_days: 7}"]
    columns = {"id": "int64", "name": "string", "phone": "string", "mail": "string", "hash": "string"}
    snapshots.add("people", [(1, "a", "secret", "c", "d", day(1))], columns=columns | {"updated_at": "timestamp"})
    project.write("models/staged.sql", "select * from {{ source('raw', 'people') }}")
    snapshots.define("people", select="select * from {{{{ ref('staged') }}}}")
    described = [{"name": "name", "description": "Who"}, {"name": "hash", "policy_tags": []}]
    project.write("snapshots/people.yml", yaml.dump({"snapshots": [{"name": "people", "columns": described}]}))
    protect(project, "raw.people", name="policyTags", hash="policyTags")
    project.dbt("build", "--select", "+people", *weekly)
    assert protection_of(project, "shop_local_snapshots.people") == {"name": "policyTags"}

    protect(project, "raw.people", phone="dataPolicies")
    protect(project, "shop_local_snapshots.people", mail="dataGovernanceTagsInfo")
    with project.relay(
        lambda request: 403 if request.method == "PATCH" and "dataPolicies" in str(request.body) else None
    ):
        assert "could not give phone the protection" in snapshots.run(check=False).errors["people"]
    with project.relay(lambda request: 403 if request.method == "PATCH" and BACKUPS in request.path else None):
        assert "could not give its backups" in snapshots.run(check=False).errors["people"]
    snapshots.run()

    [backup] = [name for name in project.tables(BACKUPS) if "__people__" in name]
    project.query("drop table shop_local_snapshots.people")
    project.operation("snapshot_restore", snapshot="people", apply=True)
    for table in (f"{BACKUPS}.{backup}", "shop_local_snapshots.people"):
        assert protection_of(project, table) == dict(zip(("name", "phone", "mail"), KINDS, strict=True))


def test_protection_under_a_new_name_reaches_the_old_name_in_backups_and_in_a_restored_table(project):
    snapshots, table = Snapshots(project), "shop_local_snapshots.people"

    def source(*names, config=""):
        columns = {"id": "int64", **dict.fromkeys(names, "string"), "updated_at": "timestamp"}
        snapshots.add("people", [(1, "secret", "secret", "open", day(1))], config, columns)

    def backups():
        return [protection_of(project, f"{BACKUPS}.{name}") for name in project.tables(BACKUPS)]

    source("tel", "メール", "city")
    snapshots.run()
    project.operation("snapshot_repair", snapshot="people", rename={"TEL": "fon", "city": "town"}, apply=True)
    [oldest] = project.tables(BACKUPS)
    source("phone", "メール", "town", config="meta={'renamed': {'fon': 'phone'}}")
    protect(project, "raw.people", phone="policyTags")
    snapshots.run()
    assert backups() == [{"tel": "policyTags"}, {"fon": "policyTags"}]

    # No run has seen this one when the restore takes the column's name back.
    project.operation("snapshot_repair", snapshot="people", rename={"メール": "mail"}, apply=True)
    protect(project, table, mail="dataPolicies")
    project.operation("snapshot_restore", snapshot="people", backup=oldest, apply=True)
    assert protection_of(project, table) == {"tel": "policyTags", "メール": "dataPolicies"}

    source("tel", "メール", "city")
    protect(project, table, city="dataGovernanceTagsInfo")
    snapshots.run()
    assert [list(found.values()) for found in backups()] == [list(KINDS)] * 5


def test_a_masked_reader_stores_and_repairs_nothing_and_a_clone_that_is_denied_names_the_permissions(project):
    def refuse_copies(request):
        return 403 if "copy" in request.body.get("configuration", {}) else None

    snapshots = Snapshots(project)
    for name in ("old", "new"):
        snapshots.add(name, [(1, "a", day(1))])
    snapshots.run("--select", "old")
    snapshots.set_rows("old", [(1, "masked", day(2))])
    project.query("update shop_local_snapshots.old set dbt_valid_to = '2024-01-02' where true")
    for name in ("old", "new"):
        protect(project, f"raw.{name}", name="dataPolicies")

    with project.relay(refuse_copies):
        run = snapshots.run(check=False)
        undo = project.operation("snapshot_undo_deletes", snapshot="old", since=day(1), apply=True, check=False)
    with project.relay(lambda request: 403 if " clone " in request.sql else None):
        backup = project.operation("snapshot_backup", snapshot="old", check=False)

    assert set(run.errors) == {"old", "new"} and run.text.count("categoryFineGrainedReader") == 2
    assert (pick(snapshots.table("old"), "name"), snapshots.table("new")) == ([("a",)], [])
    assert "bigquery.rowAccessPolicies.list" in backup.text and "Denied by the relay" in backup.text
    assert "only masked values" in undo.text and pick(snapshots.table("old"), "dbt_valid_to") == [(day(2),)]

    project.operation("snapshot_backup", snapshot="old")
    project.query("drop table shop_local_snapshots.old")
    with project.relay(refuse_copies):
        restore = project.operation("snapshot_restore", snapshot="old", apply=True, check=False)
    assert "only masked values" in restore.text and snapshots.table("old") is None
