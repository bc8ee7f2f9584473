"""The history views, over sources of every shape."""

from datetime import date, datetime
from types import SimpleNamespace

import pytest

from support.snapshots import COLUMNS, Snapshots, day, pick

pytestmark = pytest.mark.xdist_group("views")

LAST = datetime(9999, 12, 31, 23, 59, 59, 999999)
TIMES = {**COLUMNS, "at": "timestamp", "wall": "datetime", "day": "date"}
# UTC, Tokyo, New York
MOMENTS = [
    ("2024-03-09 14:59:59.999999", datetime(2024, 3, 9, 23, 59, 59, 999999), datetime(2024, 3, 9, 9, 59, 59, 999999)),
    ("2024-03-09 15:00:00", datetime(2024, 3, 10), datetime(2024, 3, 9, 10)),
    ("2024-03-10 06:59:59", datetime(2024, 3, 10, 15, 59, 59), datetime(2024, 3, 10, 1, 59, 59)),
    ("2024-03-10 07:00:00", datetime(2024, 3, 10, 16), datetime(2024, 3, 10, 3)),
    ("9999-12-31 23:59:59", LAST, LAST),
    ("9999-12-31 00:00:00", datetime(9999, 12, 31, 9), datetime(9999, 12, 30, 19)),
    ("0001-01-01 00:00:00", datetime.min, datetime.min),
    (None, None, None),
]
JAPANESE = {"顧客番号": "int64", "order": "string", "更新日時": "timestamp"}
RESERVED = {"group": "int64", "select": "string", "from": "timestamp"}
UNTIMED = {"id": "int64", "name": "string"}


@pytest.fixture(scope="module")
def story(start_project):
    snapshots = Snapshots(start_project())
    moments = [(n, "x", day(1), utc, "2024-03-09 23:30:00", "2024-03-09") for n, (utc, _, _) in enumerate(MOMENTS)]
    first, second = [(1, "a", day(1)), (2, "b", day(1))], [(1, "c", day(2))]
    snapshots.add("tokyo", moments, columns=TIMES, views="")
    snapshots.add("new_york", moments, columns=TIMES, views="time_zone='America/New_York'")
    snapshots.add("fall_back", [(1, "a", "2024-11-03 05:30:00")], views="time_zone='America/New_York'")
    snapshots.add("japanese", first, "unique_key='顧客番号', updated_at='更新日時'", JAPANESE, views="")
    snapshots.add("reserved", first, "unique_key=['group'], updated_at='`from`'", RESERVED, views="")
    checked = "strategy='check', unique_key='group', check_cols=['select']"
    snapshots.add("reserved_checked", first, checked, RESERVED, views="")
    snapshots.add("untimed", [(1, "a"), (2, "b")], "strategy='check', check_cols='all'", UNTIMED, views="")
    snapshots.add("unmoved_time", first, "strategy='check', check_cols='all'", views="")
    snapshots.add("ignoring", first, "hard_deletes='ignore'", views="")
    snapshots.add("growing", first, views="")
    snapshots.add(
        "soft", [(1, "a", day(1), None)], columns={**COLUMNS, "Deleted_At": "timestamp"}, views="prefix='scd_'"
    )
    snapshots.project.dbt("compile", "--select", "tokyo_history", "tokyo_latest")
    snapshots.run()

    for name in ("japanese", "reserved", "reserved_checked", "ignoring"):
        snapshots.set_rows(name, second)
    snapshots.set_rows("soft", [(1, "a", day(2), day(2))])
    snapshots.set_rows("fall_back", [(1, "b", "2024-11-03 06:15:00")])
    snapshots.set_rows("untimed", [(1, "c")])
    snapshots.set_rows("unmoved_time", [(1, "c", day(1))])
    snapshots.set_rows(
        "growing", [(1, "c", day(2), day(5)), (2, "b", day(1), day(5))], {**COLUMNS, "born": "timestamp"}
    )
    snapshots.project.dbt("build", "--exclude", "path:kit/tests/macros")
    return SimpleNamespace(snapshots=snapshots, project=snapshots.project)


@pytest.mark.parametrize(("name", "column"), [("tokyo", 1), ("new_york", 2)])
def test_timestamps_are_local_across_midnight_daylight_saving_and_the_ends_of_time(story, name, column):
    expected = [(moment[column], datetime(2024, 3, 9, 23, 30), date(2024, 3, 9)) for moment in MOMENTS]
    assert pick(story.snapshots.history(name), "at", "wall", "day") == expected
    assert pick(story.snapshots.latest(name), "at", "wall", "day") == expected


def test_the_views_have_exactly_the_documented_columns(story):
    source = [("id", "INTEGER"), ("name", "STRING"), ("updated_at", "DATETIME")]
    source += [("at", "DATETIME"), ("wall", "DATETIME"), ("day", "DATE")]
    assert story.project.columns("shop_local.tokyo_latest") == [*source, ("deleted_at", "DATETIME")]
    assert story.project.columns("shop_local.tokyo_history") == [
        *source,
        ("version_number", "INTEGER"),
        ("valid_from", "DATETIME"),
        ("valid_to", "DATETIME"),
        ("is_current", "BOOLEAN"),
        ("deleted_at", "DATETIME"),
    ]


def test_versions_keep_their_order_when_the_clocks_go_back(story):
    assert pick(story.snapshots.history("fall_back"), "name", "version_number", "valid_from", "deleted_at") == [
        ("a", 1, datetime(2024, 11, 3, 1, 30), None),
        ("b", 2, datetime(2024, 11, 3, 1, 15), None),
    ]


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("japanese", JAPANESE),
        ("reserved", RESERVED),
        ("reserved_checked", RESERVED),
        ("untimed", UNTIMED),
        ("unmoved_time", COLUMNS),
    ],
)
def test_an_update_and_a_delete_are_told_apart(story, name, columns):
    key, value, *_ = columns
    history, latest = story.snapshots.history(name), story.snapshots.latest(name)

    assert [(row[key], row[value], row["is_current"], row["deleted_at"] is not None) for row in history] == [
        (1, "a", False, False),
        (1, "c", True, False),
        (2, "b", False, True),
    ]
    assert pick(latest, key, value, "deleted_at") == [(1, "c", None), (2, "b", history[2]["valid_to"])]
    assert list(latest[0]) == [*columns, "deleted_at"]


def test_ignored_deletes_leave_the_row_current(story):
    assert pick(story.snapshots.latest("ignoring"), "id", "name", "deleted_at") == [(1, "c", None), (2, "b", None)]


def test_a_new_source_column_reaches_both_views(story):
    born = datetime(2024, 1, 5, 9)
    expected = [("a", None), ("c", born), ("b", None), ("b", born)]
    assert pick(story.snapshots.history("growing"), "name", "born") == expected
    assert list(story.snapshots.latest("growing")[0]) == [*COLUMNS, "born", "deleted_at"]


def test_a_prefix_names_the_added_columns_apart(story):
    added = ["scd_version_number", "scd_valid_from", "scd_valid_to", "scd_is_current", "scd_deleted_at"]
    assert list(story.snapshots.history("soft", "1")[0]) == [*COLUMNS, "Deleted_At", *added]
    assert pick(story.snapshots.latest("soft")[:1], "Deleted_At", "scd_deleted_at") == [(datetime(2024, 1, 2, 9), None)]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("snapshot_latest('soft')", ["its own column deleted_at", "prefix"]),
        ("snapshot_history('tokyo', time_zone='JST')", ['"JST" is not a time zone', "Asia/Tokyo"]),
        ("snapshot_history(ref('tokyo'))", ["without ref()"]),
        ("snapshot_history('tokyo_latest')", ["tokyo_latest is not a snapshot"]),
    ],
)
def test_a_wrong_call_is_refused_with_the_fix(story, body, words):
    story.project.write("models/wrong.sql", f"{{{{ {body} }}}}")
    run = story.project.dbt("run", "--select", "wrong", check=False)
    (story.project.root / "models/wrong.sql").unlink()

    for word in words:
        assert word in str(run.exception or run.errors["wrong"])
    assert "wrong" not in story.project.tables("shop_local")


def test_a_view_can_be_unit_tested(story):
    story.project.write(
        "models/unit.yml",
        """
unit_tests:
  - name: shows_a_delete
    model: ignoring_latest
    overrides:
      macros:
        describe_snapshot: {config: {unique_key: id}, columns: {id: INT64, updated_at: TIMESTAMP}}
    given:
      - input: ref('ignoring')
        rows: [{id: 7, dbt_valid_from: "2024-01-01 00:00:00", dbt_valid_to: "2024-01-01 15:00:00"}]
    expect:
      rows: [{id: 7, deleted_at: "2024-01-02 00:00:00"}]
""",
    )
    assert story.project.dbt("test", "--select", "shows_a_delete").nodes["shows_a_delete"].status == "pass"
