"""Whatever dbt believes about a snapshot's table, and whatever another run does meanwhile, no version is lost."""

from support.snapshots import OWN_STRATEGY, Snapshots, day, pick


def test_a_dataset_that_may_not_be_listed_keeps_its_history(project):
    snapshots = Snapshots(project)
    project.write("macros/ours.sql", OWN_STRATEGY)
    configs = {"guarded": "", "custom": "strategy='ours'", "stock": "meta={'stock_snapshot': true}"}
    for name, config in configs.items():
        snapshots.add(name, [(1, "a", day(1))], config)
    snapshots.run()
    for name in configs:
        snapshots.set_rows(name, [(1, "b", day(2))])

    with project.relay(lambda request: 403 if request.path.endswith("_snapshots/tables") else None):
        snapshots.run()

    for name in ("guarded", "custom"):
        assert pick(snapshots.table(name), "name", "dbt_valid_to") == [("a", day(2)), ("b", None)]
    assert pick(snapshots.table("stock"), "name") == [("b",)]

    snapshots.set_rows("custom", [])
    assert "the source is empty" in snapshots.run("--select", "custom", check=False).errors["custom"]


def test_of_two_runs_at_once_the_later_fails_and_leaves_the_others_rows(project):
    snapshots = Snapshots(project)
    snapshots.add("people", [(1, "a", day(1))])

    def other_run_comes_first(request):
        if "`people`" in request.sql.split(" as ")[0] and "dbt_scd_id" in request.sql:
            project.query(request.sql.replace("`raw`.`people`", "`raw`.`people` where name != 'late'"))
            snapshots.set_rows("people", [(1, "late", day(2))])

    with project.relay(other_run_comes_first):
        first = snapshots.run(check=False)
        assert pick(snapshots.table("people"), "name") == [("a",)]
        later = snapshots.run(check=False)

    assert "Already Exists" in first.errors["people"]
    assert "wrote 0 rows, and not the 2 that it had staged" in later.errors["people"]
    assert pick(snapshots.table("people"), "name", "dbt_valid_to") == [("a", day(2)), ("late", None)]
