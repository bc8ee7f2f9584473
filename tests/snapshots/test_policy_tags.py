"""No row lies anywhere before its column's policy tag is on."""

import yaml

from support.snapshots import TAG, Snapshots, day, pick, put_tag_on, tags_of

COLUMNS = {"id": "string", "home": "struct<zip string, land string>", "updated_at": "timestamp"}


def person(zip, number):
    return [("secret@example", {"zip": zip, "land": "JP"}, day(number))]


def untagged_secrets(project):
    """Each column or field, in any of the snapshots' tables, that has a secret and no tag."""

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
        if "secret" in str(value) and path not in tags_of(project, table)
    ]


def test_a_run_that_may_not_tag_stores_no_row_and_one_that_may_never_shows_an_untagged_one(project):
    snapshots, seen = Snapshots(project), []

    def describe(*paths):
        columns = [{"name": path, "policy_tags": [TAG]} for path in paths]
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

    assert "untagged during the run" in run.errors["people"] and len(snapshots.table("people")) == 2
