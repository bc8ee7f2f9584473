"""Inputs that dbt's own snapshots drop, store wrongly, or fail on. Each is run, changed, and run twice more."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from types import SimpleNamespace

import pytest
import yaml

from support.snapshots import COLUMNS, OWN_STRATEGY, UNPARTITIONED, Snapshots, day, pick, run_printed

pytestmark = pytest.mark.xdist_group("outcomes")

TYPO, SOON = datetime(2204, 1, 5, tzinfo=UTC), datetime.now(UTC) + timedelta(hours=9)
ALL, WARN = "strategy='check', check_cols='all', updated_at=''", "meta={'untimed_changes': 'warn'}"
NESTED = {"id": "int64", "tags": "array<string>", "addr": "struct<city string, zip string>", "j": "json", "k": "json"}
NESTED |= {"area": "geography"}
HOME = {"city": "津", "zip": "514"}
PAIR = {"a": "string", "b": "string", "updated_at": "timestamp"}
OURS = ["dbt_next_from", "dbt_deleted_time", "dbt_moved_to", "dbt_version_number", "dbt_versions", "value_1", "event"]
OLD_HASH = "select *, to_hex(md5(concat(to_json_string(`j`), to_json_string(`k`)))) as dbt_nested_hash from {source}"
UNTIMED = [(1, "a", day(5)), (2, "a", day(5)), (3, "a", TYPO), (4, "a", day(5))]
RETYPED = [(1, "b", day(5)), (2, "b", day(3)), (3, "b", day(6)), (4, "a", day(5))]
MANY = [(n, "a", day(1)) for n in range(100)]
HALF = [(0, "b", day(2)), *MANY[1:40], (100, "new", day(2))]
BY_YEAR = {"field": "updated_at", "data_type": "timestamp", "granularity": "year"}


def nested(number, tags=("x",), addr=HOME, j="1", k="23", area="POINT(1 2)"):
    return (number, tags and list(tags), addr, j, k, area)


def case(config, before, after, columns=COLUMNS, later_columns=None, **more):
    return SimpleNamespace(
        config=config, before=before, after=after, columns=columns, later_columns=later_columns, more=more
    )


CASES = {
    "warned": case(WARN, UNTIMED, RETYPED),
    "recorded": case("", UNTIMED, RETYPED),
    "ignored": case("meta={'untimed_changes': 'ignore'}", UNTIMED, RETYPED),
    "frozen": case(WARN, UNTIMED, RETYPED),
    "local_as_utc": case(WARN, [(1, "a", day(1))], [(1, "b", SOON)]),
    "filled": case("", MANY[:12], [(*row, row[0] or None) for row in MANY[:12]], COLUMNS, COLUMNS | {"qty": "int64"}),
    "old_file": case(f"strategy='check', check_cols=['name'], {WARN}", [(1, "10th", day(10))], [(1, "5th", day(5))]),
    "unlimited": case("meta={'max_deleted_share': 'none'}", MANY, HALF),
    "limited": case("", MANY, HALF),
    "custom": case("strategy='ours'", MANY, HALF),
    "few_deleted": case("meta={'max_deleted_share': 0}", MANY[:11], MANY[:1]),
    "renamed": case(
        "",
        [(1, 5, day(1))],
        [(1, 6, 7, day(2))],
        {"id": "int64", "phone": "int64", "updated_at": "timestamp"},
        {"id": "int64", "phone_number": "int64", "line_id": "int64", "updated_at": "timestamp"},
    ),
    "synced": case(
        "strategy='check', check_cols='all', updated_at='', meta={'ignore_columns': ['Updated_At', 'name']}",
        [(1, "a", day(1))],
        [(1, day(2))],
        later_columns={"id": "int64", "updated_at": "timestamp"},
    ),
    "rounded": case(
        "",
        [(1, 1.5, day(1)), (2, 0.1, day(1))],
        [(1, "12345678901234567.89", day(2)), (2, "0.2", day(2))],
        COLUMNS | {"name": "float64"},
        COLUMNS | {"name": "numeric"},
    ),
    "rounded_field": case(
        "",
        [(1, [{"n": 1}], day(1)), (2, [{"n": 1}], day(1))],
        [(1, [{"n": 2}, {"n": 2**53 + 1}], day(2)), (2, [{"n": 2}], day(2))],
        COLUMNS | {"name": "array<struct<n float64>>"},
        COLUMNS | {"name": "array<struct<n int64>>"},
    ),
    "nested": case(
        ALL,
        [nested(n) for n in range(1, 6)] + [nested(6, None, None, None, None, None)],
        [
            nested(1),
            nested(2, ["y"]),
            nested(3, addr=HOME | {"zip": "1"}),
            nested(4, j="12", k="3"),
            nested(5, area="POINT(0 0)"),
            nested(6, None, None, None, None, None),
        ],
        NESTED,
    ),
    "hashed": case(
        "strategy='check', check_cols=['dbt_nested_hash'], updated_at=''",
        [nested(1), nested(2)],
        [nested(1), nested(2, j="12", k="3")],
        NESTED,
        select=OLD_HASH,
    ),
    "by_field": case(
        "strategy='check', check_cols=['addr.city'], updated_at=''",
        [nested(1), nested(2)],
        [nested(1, addr=HOME | {"zip": "1"}), nested(2, addr=HOME | {"city": "堺"})],
        NESTED,
    ),
    "by_select_list": case(
        "strategy='check', check_cols=['* except (name)'], updated_at=''", [(1, "a", day(1))], [(1, "b", day(1))]
    ),
    "noisy_items": case(
        f"{ALL}, meta={{'ignore_columns': ['items.ts']}}",
        [(1, [{"a": 1, "ts": 1}]), (2, [{"a": 1, "ts": 1}])],
        [(1, [{"a": 1, "ts": 2}]), (2, [{"a": 2, "ts": 1}])],
        {"id": "int64", "items": "array<struct<a int64, ts int64>>"},
    ),
    "spaced": case(
        "unique_key='order id', updated_at='changed at'",
        [(1, "a", day(1))],
        [(1, "b", day(2))],
        {"order id": "int64", "name": "string", "changed at": "timestamp"},
    ),
    "recased": case(
        ALL, [(1, "a", day(1))], [(1, "a", day(1))], later_columns={n.upper(): t for n, t in COLUMNS.items()}
    ),
    "piped": case(
        "unique_key=['a', 'b']",
        [("x|y", "z", day(1)), ("x", "y|z", day(1)), ("p|q", "r", day(1))],
        [("x|y", "z", day(2)), ("x", "y|z", day(1)), ("p|q", "r", day(1)), ("p", "q|r", day(1))],
        PAIR,
    ),
    "binary": case(
        "", [(b"\xff", "a", day(1)), (b"ok", "a", day(1))], [(b"\xff", "b", day(2))], COLUMNS | {"id": "bytes"}
    ),
    "like_ours": case(
        "",
        [(1, day(1), *"abcdefg")],
        [(1, day(2), *"ABCDEFG")],
        {"id": "int64", "updated_at": "timestamp"} | dict.fromkeys(OURS, "string"),
        views="",
    ),
    "reshaped": case(
        ALL,
        [(1, HOME, [{"a": 1, "b": 2}]), (2, HOME, []), (3, None, [])],
        [(1, HOME | {"ken": "三重"}, [{"b": 2, "a": 1, "c": 3}]), (2, HOME | {"ken": None}, []), (3, None, [])],
        {"id": "int64", "addr": "struct<city string, zip string>", "items": "array<struct<a int64, b int64>>"},
        {
            "id": "int64",
            "addr": "struct<ken string, zip string, city string>",
            "items": "array<struct<c int64, b int64, a int64>>",
        },
    ),
    "shrunk": case(
        "",
        [(1, HOME, day(1))],
        [(1, {"city": "堺"}, day(2))],
        COLUMNS | {"name": "struct<city string, zip string>"},
        COLUMNS | {"name": "struct<city string>"},
    ),
    "capitals": case(
        "hard_deletes='new_record', snapshot_meta_column_names={'dbt_is_deleted': 'Is_Gone'}", MANY[:2], MANY[:1]
    ),
    "contracted": case("contract={'enforced': true}", [(1, "a", day(1))], [(1, "b", day(2))]),
    "twice_open": case("", MANY[1:3], [(1, "b", day(2)), (2, "b", day(2))]),
    "own_layout": case(f"partition_by={BY_YEAR}, cluster_by='name'", MANY[:1], MANY[:2]),
    "own_clusters": case("cluster_by=['name', 'id']", MANY[:1], MANY[:2]),
    "no_layout": case(UNPARTITIONED, MANY[:1], MANY[:2]),
}
WARNED = {"warned", "local_as_utc", "filled", "old_file", "renamed", "shrunk"}
STILL_WARNED = {"warned", "renamed", "shrunk"}
STILL_FAILING = {"frozen", "custom", "rounded", "rounded_field", "twice_open"}


@pytest.fixture(scope="module")
def story(start_project):
    project = start_project()
    snapshots = Snapshots(project)
    project.write("macros/ours.sql", OWN_STRATEGY)
    for name, given in CASES.items():
        snapshots.add(name, given.before, given.config, given.columns, **given.more)
    meta = {"dbt_scd_id": "string"} | dict.fromkeys(["dbt_updated_at", "dbt_valid_from", "dbt_valid_to"], "timestamp")
    columns = [{"name": name, "data_type": data_type} for name, data_type in (COLUMNS | meta).items()]
    project.write("snapshots/contracted.yml", yaml.dump({"snapshots": [{"name": "contracted", "columns": columns}]}))
    first = snapshots.run()
    twice_open = "shop_local_snapshots.twice_open"
    project.query(f"insert into {twice_open} select * from {twice_open} where id = 1")
    snapshots.define("frozen")
    for name, given in CASES.items():
        snapshots.set_rows(name, given.after, given.later_columns)
    second = snapshots.run(check=False)
    tables = {name: snapshots.table(name) for name in CASES}
    third = snapshots.run("--vars", "{allow_mass_deletes: [limited]}", check=False)
    return SimpleNamespace(snapshots=snapshots, first=first, second=second, third=third, tables=tables)


def current(story, name, *columns):
    return pick([row for row in story.tables[name] if row["dbt_valid_to"] is None], *columns)


def test_only_a_run_that_disagrees_with_its_source_says_anything(story):
    assert {name for name in CASES if story.first.warnings_of(name)} == {"warned", "frozen"}
    assert {name for name in CASES if story.second.warnings_of(name)} == WARNED
    assert {name for name in CASES if story.third.warnings_of(name)} == STILL_WARNED
    assert set(story.second.errors) == {"limited", *STILL_FAILING}
    assert set(story.third.errors) == STILL_FAILING


def test_unchanged_data_starts_no_version_and_no_staging_table_is_left(story):
    assert {name for name in CASES if story.snapshots.table(name) != story.tables[name]} == {"limited"}
    assert story.snapshots.project.tables("shop_local_snapshots") == sorted([*CASES, "snapshot_runs"])
    for name in ("recased", "synced", "by_select_list"):
        assert len(story.tables[name]) == 1


def test_under_warn_an_untimed_change_is_named_with_its_keys_columns_and_fixes(story):
    assert story.tables["warned"] == story.tables["ignored"]
    assert pick(story.tables["warned"], "name", "dbt_valid_to") == [("a", None)] * 4
    assert "start in the future, by their `updated_at`" in story.first.warnings_of("warned")
    assert "UTC" not in story.first.warnings_of("warned")
    for words in ["Keys: 1, 2. Columns: name, updated_at.", "remove 'untimed_changes'", "'ignore_columns'"]:
        assert words in story.second.warnings_of("warned")
    for words in ["starts in the future. Keys: 3.", 'snapshot_repair --args "{snapshot: warned}"']:
        assert words in story.second.warnings_of("warned")
    assert "a local time may have been read as UTC" in story.second.warnings_of("local_as_utc")


def test_by_default_it_is_a_version_at_the_time_of_the_run_and_none_starts_in_the_future(story):
    assert current(story, "recorded", *COLUMNS) == RETYPED
    starts = {(row["id"], row["name"]): row["dbt_valid_from"] for row in story.tables["recorded"]}
    assert story.first.during(starts[3, "a"]) and all(story.second.during(starts[key, "b"]) for key in (1, 2, 3))


def test_untimed_changes_to_most_rows_are_stored_with_a_warning(story):
    assert set(current(story, "filled", "id", "qty")) == {(n, n or None) for n in range(12)}
    for words in ["11 of its 12 open rows", "Columns: qty.", "'ignore_columns'"]:
        assert words in story.second.warnings_of("filled")


def test_a_change_that_cannot_follow_a_version_in_the_future_is_held(story):
    assert current(story, "frozen", "id", "name") == [(1, "b"), (2, "b"), (3, "a"), (4, "a")]
    for words in ["starts in the future", "Keys: 3.", 'snapshot_repair --args "{snapshot: frozen}"']:
        assert words in story.second.errors["frozen"]


def test_under_warn_an_older_file_is_stored_with_a_warning(story):
    assert current(story, "old_file", "name") == [("5th",)]
    assert "earlier than the stored one. The older values are now current. Keys: 1." in story.second.warnings_of(
        "old_file"
    )


def test_a_half_load_is_held_back_until_it_is_allowed(story):
    assert len(current(story, "unlimited", "id")) == 41
    assert sorted(current(story, "custom", *COLUMNS)) == MANY
    for name in ("limited", "custom"):
        assert "did not find 60 of its 100 open rows" in story.second.errors[name]
    assert sorted(current(story, "limited", *COLUMNS)) == [HALF[0], *MANY[1:], HALF[-1]]
    assert "allow_mass_deletes: [limited]" in story.second.errors["limited"]
    assert sum(row["dbt_valid_to"] is None for row in story.snapshots.table("limited")) == 41
    assert current(story, "few_deleted", "id") == [(0,)]


def test_each_run_logs_its_counts(story):
    assert "snapshot_guard: limited: 100 new, 0 changed, 0 deleted, 0 restored." in story.first.said
    assert "snapshot_guard: limited: 1 new, 1 changed, 0 deleted, 0 restored." in story.second.said
    assert "snapshot_guard: limited: 0 new, 0 changed, 60 deleted, 0 restored." in story.third.said


def test_a_lost_column_or_field_is_named_and_its_new_name_is_not_guessed(story):
    for run in (story.second, story.third):
        for words in ["no longer selects phone", "one of phone_number, line_id,", "'renamed': {'phone': 'NEW_NAME'}"]:
            assert words in run.warnings_of("renamed")
    assert pick(story.tables["renamed"], "phone", "phone_number") == [(5, None), (None, 6)]
    assert "no longer selects name.zip" in story.second.warnings_of("shrunk")
    assert current(story, "shrunk", "name") == [({"city": "堺", "zip": None},)]


def test_a_key_whose_value_would_be_rounded_is_held(story):
    assert current(story, "rounded", "name") == [(1.5,), (0.2,)]
    assert current(story, "rounded_field", "name") == [([{"n": 1}],), ([{"n": 2}],)]
    assert "Keys: 1. Columns: name." in story.second.errors["rounded"]
    assert "Keys: 1. Columns: name.n." in story.second.errors["rounded_field"]
    assert "retype" not in story.second.errors["rounded_field"]


@pytest.mark.parametrize(
    ("name", "changed"),
    [("nested", [2, 3, 4, 5]), ("hashed", [2]), ("by_field", [2]), ("reshaped", [1]), ("noisy_items", [2])],
)
def test_nested_values_are_compared(story, name, changed):
    assert [row["id"] for row in story.tables[name] if row["dbt_valid_to"]] == changed
    assert len(current(story, name, "id")) == len(CASES[name].after)


def test_a_struct_that_gains_or_reorders_fields_keeps_each_value_under_its_name(story):
    assert current(story, "reshaped", "addr", "items")[0] == (HOME | {"ken": "三重"}, [{"a": 1, "b": 2, "c": 3}])


def test_keys_that_hash_alike_are_apart_and_other_rows_keep_dbts_hash(story):
    assert sorted(current(story, "piped", *PAIR)) == sorted(CASES["piped"].after)
    hashes = [row["dbt_scd_id"] for row in story.tables["piped"]]
    stock = story.snapshots.project.query(
        "select to_hex(md5(text)) as h from unnest(['p|q|r|2024-01-01 00:00:00+00', 'x|y|z|2024-01-02 00:00:00+00', "
        "'x|y|z|2024-01-01 00:00:00+00', 'ok|2024-01-01 00:00:00+00']) as text"
    )
    assert len(set(hashes)) == len(hashes) == 5
    assert {row["h"] for row in stock} < {*hashes, *(row["dbt_scd_id"] for row in story.tables["binary"])}
    assert current(story, "binary", "id", "name") == [(b"\xff", "b")]


def test_a_column_may_be_named_like_one_of_ours(story):
    story.snapshots.project.dbt("run")
    assert pick(story.snapshots.history("like_ours"), *OURS, "version_number") == [(*"abcdefg", 1), (*"ABCDEFG", 2)]


def test_a_key_and_an_updated_at_may_have_a_space_in_their_names(story):
    assert current(story, "spaced", "order id", "name", "dbt_valid_from") == [(1, "b", day(2))]
    story.snapshots.project.dbt("test", "--select", "spaced")


def test_a_renamed_marker_and_a_contract_work_on_later_runs(story):
    assert sorted(pick(story.tables["capitals"], "id", "Is_Gone")) == [(0, "False"), (1, "False"), (1, "True")]
    assert current(story, "contracted", "name") == [("b",)]


def test_a_key_with_two_open_versions_is_held(story):
    assert "more than one open version of a key. Keys: 1." in story.second.errors["twice_open"]
    assert (
        'dbt-local run-operation snapshot_repair --args "{snapshot: twice_open}"' in story.second.errors["twice_open"]
    )
    assert current(story, "twice_open", "id", "name") == [(1, "a"), (1, "a"), (2, "b")]


def test_the_soundness_test_can_be_kept_to_recent_versions(story):
    project = story.snapshots.project
    for key, end in [(1, "null"), (2, "'2000-01-01'")]:
        project.query(f"insert into shop_local_snapshots.own_clusters (id, dbt_valid_to) values ({key}, {end})")
    recent = "dbt_valid_to is null or dbt_valid_to > timestamp_sub(current_timestamp(), interval 30 day)"
    tested = {"name": "own_clusters", "data_tests": [{"snapshot_is_sound": {"config": {"where": recent}}}]}
    project.write("snapshots/own_clusters.yml", yaml.dump({"snapshots": [tested]}))

    assert "no start. Keys: 1." in project.dbt("test", "--select", "own_clusters", check=False).text


@pytest.mark.parametrize(
    ("name", "partitioning", "clustering"),
    [
        ("recorded", ("dbt_valid_to", "MONTH"), ["id"]),
        ("contracted", ("dbt_valid_to", "MONTH"), ["id"]),
        ("piped", ("dbt_valid_to", "MONTH"), ["a", "b"]),
        ("spaced", ("dbt_valid_to", "MONTH"), ["order id"]),
        ("binary", ("dbt_valid_to", "MONTH"), None),
        ("own_clusters", ("dbt_valid_to", "MONTH"), ["name", "id"]),
        ("own_layout", ("updated_at", "YEAR"), ["name"]),
        ("no_layout", None, None),
        ("custom", None, ["id"]),
    ],
)
def test_a_new_table_has_the_default_layout_or_that_of_its_config(story, name, partitioning, clustering):
    table = story.snapshots.project.table(f"shop_local_snapshots.{name}")
    by_time = table.time_partitioning
    assert (by_time and (by_time.field, by_time.type_), table.clustering_fields) == (partitioning, clustering)


def test_the_printed_fixes_let_the_held_keys_in(story):
    project = story.snapshots.project
    run_printed(project, story.third.errors["frozen"], "snapshot_repair", apply=True)
    [setting] = re.findall(r"meta: (.*})", story.third.errors["rounded"])
    story.snapshots.define("rounded", f"meta={{{setting}}}")
    story.snapshots.run("--select", "rounded", "frozen")

    def names(table):
        return pick(project.rows(f"shop_local_snapshots.{table} where dbt_valid_to is null"), "name")

    assert names("rounded") == [(Decimal("12345678901234567.89"),), (Decimal("0.2"),)]
    assert names("frozen") == [("b",), ("b",), ("b",), ("a",)]
