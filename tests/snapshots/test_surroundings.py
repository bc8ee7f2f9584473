"""What surrounds a snapshot's rows: an expiry, a source that shows none, and policy tags."""

import yaml

from project_tools.local.warehouse import definitions
from support.repository import edit
from support.snapshots import TAG, UNPARTITIONED, Snapshots, day, pick, put_tag_on

DAYS = "partition_by={'field': 'updated_at', 'data_type': 'timestamp', 'granularity': 'year'}"
TABLE, PARTITIONS = "expiration_timestamp = timestamp '2100-01-01'", "partition_expiration_days = 36500"
# name: (config, the options that the table was given)
CASES = {
    "lasting": ("meta={'ignore_columns': ['misspelt']}", "description = 'kept'"),
    "expiring": (UNPARTITIONED, TABLE),
    "thinning": (DAYS, PARTITIONS),
    "intended": (f"{DAYS}, hours_to_expiration=24, partition_expiration_days=36500", f"{TABLE}, {PARTITIONS}"),
}


def give_new_tables_an_expiry(monkeypatch):
    """As a dataset's defaults do. The local warehouse has none."""
    save = definitions.save

    def save_with_defaults(request, id, resource, parts):
        if "creationTime" not in resource and "timePartitioning" in resource:
            resource = {"partitionExpirationDays": 60} | resource
        elif "creationTime" not in resource:
            resource = {"expirationTime": "4102444800000"} | resource
        return save(request, id, resource, parts)

    monkeypatch.setattr(definitions, "save", save_with_defaults)


def expiries(project, name):
    table = project.table(f"shop_local_snapshots.{name}")
    return bool(table.expires), bool(table.time_partitioning and table.time_partitioning.expiration_ms)


def test_a_new_table_has_no_expiry_and_one_that_gets_it_fails_after_storing_its_rows(project, monkeypatch):
    project.needs_local("a dataset's default expiry")
    give_new_tables_an_expiry(monkeypatch)
    snapshots = Snapshots(project)
    for name, (config, _) in CASES.items():
        snapshots.add(name, [(1, "a", day(1))], config)
    snapshots.run()
    assert [name for name in CASES if any(expiries(project, name))] == ["intended"]
    assert expiries(project, "intended") == (True, True)

    for name, (_, options) in CASES.items():
        project.query(f"alter table shop_local_snapshots.{name} set options ({options})")
        snapshots.set_rows(name, [(1, "b", day(2))])

    # A warning that is made an error also comes after the rows are stored.
    errors = snapshots.run("--warn-error-options", "{error: [JinjaLogWarning]}", check=False).errors

    assert sorted(errors) == ["expiring", "lasting", "thinning"]
    assert "has misspelt in ignore_columns" in errors["lasting"]
    assert "`expiring` set options (expiration_timestamp = null)" in errors["expiring"]
    assert (
        "thinning is set to expire" in errors["thinning"] and "(partition_expiration_days = null)" in errors["thinning"]
    )
    for name in CASES:
        assert pick(snapshots.table(name), "name", "dbt_valid_to") == [("a", day(2)), ("b", None)]


def test_no_rows_at_all_fail_where_history_must_last_and_dev_keeps_an_expiry(project, monkeypatch):
    project.needs_local("a dataset's default expiry")
    give_new_tables_an_expiry(monkeypatch)
    # The local warehouse, under the rules of prod and then of dev.
    edit(project.root / "kit/macros/snapshots/findings.sql", "target.name == 'local' or ", "")
    snapshots = Snapshots(project)
    for name in ("hidden", "meant"):
        snapshots.add(name, [])
    errors = snapshots.run("--vars", "{allow_empty_snapshots: [meant]}", check=False).errors
    assert list(errors) == ["hidden"] and "row-level security" in errors["hidden"]

    edit(project.root / "kit/macros/runs/loss.sql", "('dev', 'ci')", "('local',)")
    snapshots.add("trial", [])
    assert "has no rows" in snapshots.run("--select", "trial").warnings_of("trial")
    assert expiries(project, "trial") == (False, True)


def test_persist_docs_keeps_a_policy_tag_that_was_set_elsewhere_unless_the_yaml_clears_it(project):
    project.needs_local("a made-up policy tag")
    snapshots, names = Snapshots(project), ["guarded", "stock"]
    for name in names:
        snapshots.add(name, [(1, "a", day(1))], f"meta={{'stock_snapshot': {name == 'stock'}}}")
        columns = [{"name": "name", "description": "Secret"}, {"name": "id", "policy_tags": []}]
        project.write(f"snapshots/{name}.yml", yaml.dump({"snapshots": [{"name": name, "columns": columns}]}))
    snapshots.run()
    for name in names:
        put_tag_on(project, f"shop_local_snapshots.{name}", "id", "name")

    snapshots.run()

    for name in names:
        id, secret, *_ = project.table(f"shop_local_snapshots.{name}").schema
        assert (secret.description, secret.policy_tags.names) == ("Secret", (TAG,))
        assert not (id.policy_tags and id.policy_tags.names)
