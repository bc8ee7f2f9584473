"""What surrounds a snapshot's rows: an expiry, and policy tags."""

import yaml

from support.snapshots import TAG, Snapshots, day, pick, put_tag_on

DAYS = "partition_by={'field': 'updated_at', 'data_type': 'timestamp', 'granularity': 'year'}"
TABLE, PARTITIONS = "expiration_timestamp = timestamp '2100-01-01'", "partition_expiration_days = 36500"
# name: (config, the options that the table was given)
CASES = {
    "lasting": (DAYS, "description = 'kept'"),
    "expiring": ("", TABLE),
    "thinning": (DAYS, PARTITIONS),
    "intended": (f"{DAYS}, hours_to_expiration=24, partition_expiration_days=36500", f"{TABLE}, {PARTITIONS}"),
}


def test_an_expiry_that_the_snapshot_did_not_ask_for_fails_the_run_and_costs_no_history(project):
    project.needs_local("a dataset whose tables do not expire")
    snapshots = Snapshots(project)
    for name, (config, _) in CASES.items():
        snapshots.add(name, [(1, "a", day(1))], config)
    snapshots.run()
    for name, (_, options) in CASES.items():
        project.query(f"alter table shop_local_snapshots.{name} set options ({options})")
        snapshots.set_rows(name, [(1, "b", day(2))])

    errors = snapshots.run(check=False).errors

    assert sorted(errors) == ["expiring", "thinning"]
    assert "`expiring` set options (expiration_timestamp = null)" in errors["expiring"]
    assert (
        "thinning is set to expire" in errors["thinning"] and "(partition_expiration_days = null)" in errors["thinning"]
    )
    for name in CASES:
        assert pick(snapshots.table(name), "name", "dbt_valid_to") == [("a", day(2)), ("b", None)]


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
