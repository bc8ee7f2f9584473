"""The local warehouse stores no expiry, so these tests add it to the API's description of a table."""

from unittest import mock

from google.cloud import bigquery

from support.snapshots import Snapshots, day, pick

TABLE = {"expirationTime": "4102444800000"}
PARTITIONS = {"timePartitioning": {"type": "DAY", "field": "updated_at", "expirationMs": "86400000"}}
# name: (config, what the API says)
CASES = {
    "lasting": ("", {}),
    "partitioned": ("", {"timePartitioning": {"type": "DAY", "field": "updated_at"}}),
    "expiring": ("", TABLE),
    "thinning": ("", PARTITIONS),
    "intended": ("hours_to_expiration=24, partition_expiration_days=1", TABLE | PARTITIONS),
}


def test_an_expiry_that_the_snapshot_did_not_ask_for_is_a_warning_and_costs_no_history(project):
    snapshots = Snapshots(project)
    for name in CASES:
        snapshots.add(name, [(1, "a", day(1))])
    snapshots.run()
    for name, (config, _) in CASES.items():
        snapshots.add(name, [(1, "b", day(2))], config)
    from_api = bigquery.Table.from_api_repr

    def with_expiry(resource):
        _, more = CASES.get(resource["tableReference"]["tableId"], ("", {}))
        return from_api(resource | more)

    with mock.patch.object(bigquery.Table, "from_api_repr", with_expiry):
        expiring, thinning = sorted(text for text in snapshots.run().warnings if "snapshot_guard" in text)

    assert (
        "expiring is set to expire" in expiring and "`expiring` set options (expiration_timestamp = null)" in expiring
    )
    assert "thinning is set to expire" in thinning and "(partition_expiration_days = null)" in thinning
    for name in CASES:
        assert pick(snapshots.table(name), "name", "dbt_valid_to") == [("a", day(2)), ("b", None)]
