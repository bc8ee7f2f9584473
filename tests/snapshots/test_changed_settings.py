"""A setting that says how stored rows are read is changed on a table that holds some."""

from types import SimpleNamespace

import pytest

from support.snapshots import UNPARTITIONED, Snapshots, day, pick

pytestmark = pytest.mark.xdist_group("changed_settings")

FAR_END = "dbt_valid_to_current=\"timestamp '9999-12-31 23:59:59.999999'\""
NEAR_END = "dbt_valid_to_current=\"timestamp '2999-01-01'\""
MARKED = "hard_deletes='new_record'"
OPEN_WITH_NULL = ["update {table} set dbt_valid_to = null where dbt_valid_to >= '2999-01-01'"]
WITHOUT_MARKERS = [
    "delete from {table} where dbt_is_deleted = 'True'",
    "alter table {table} drop column dbt_is_deleted",
]

# name: (config before, config after, what the message must say, the statements that mend the table as it says)
REFUSED = {
    "end_removed": (FAR_END, "", "end at 9999-12-31 23:59:59.999999", OPEN_WITH_NULL),
    "end_earlier": (f"{FAR_END}, {UNPARTITIONED}", NEAR_END, "Put dbt_valid_to_current back", OPEN_WITH_NULL),
    "end_later": (NEAR_END, FAR_END, "set dbt_valid_to to null", OPEN_WITH_NULL),
    "unmarked": (MARKED, "", "Put hard_deletes='new_record' back", WITHOUT_MARKERS),
    "ignoring": (MARKED, "hard_deletes='ignore'", "drop the column", WITHOUT_MARKERS),
}
CONFIGS = {name: case[:2] for name, case in REFUSED.items()} | {"end_added": ("", FAR_END)}
STEADY, UPDATED, DELETED = (1, "a", day(1)), (2, "b", day(1)), (3, "c", day(1))


@pytest.fixture(scope="module")
def story(start_project):
    snapshots = Snapshots(start_project())
    for name, (before, _) in CONFIGS.items():
        snapshots.add(name, [STEADY, UPDATED, DELETED], before, views="")
    snapshots.add("own_column", [STEADY], select="select *, false as dbt_is_deleted from {source}")
    snapshots.run()
    for name in CONFIGS:
        snapshots.set_rows(name, [STEADY, UPDATED])
    snapshots.run()
    stored = {name: snapshots.table(name) for name in REFUSED}

    for name, (_, after) in CONFIGS.items():
        snapshots.add(name, [STEADY, (2, "changed", day(2))], after)
    refused = snapshots.run(check=False)
    left = {name: snapshots.table(name) for name in REFUSED}
    tables = snapshots.project.tables("shop_local_snapshots")

    for name, (*_, statements) in REFUSED.items():
        for sql in statements:
            snapshots.project.query(sql.format(table=f"shop_local_snapshots.{name}"))
    accepted = "{accept_lost_history: [unmarked, ignoring]}"
    snapshots.project.dbt("build", "--exclude", "path:kit/tests/macros", "--vars", accepted)
    return SimpleNamespace(snapshots=snapshots, stored=stored, refused=refused, left=left, tables=tables)


@pytest.mark.parametrize("name", REFUSED)
def test_a_change_that_would_misread_stored_rows_is_refused(story, name):
    for words in [f"snapshot_guard stopped {name}", "Fix: ", REFUSED[name][2]]:
        assert words in story.refused.errors[name]
    assert story.left[name] == story.stored[name]


def test_nothing_else_is_refused_or_left_behind(story):
    assert set(story.refused.errors) == set(REFUSED)
    assert story.tables == sorted([*CONFIGS, "own_column", "snapshot_runs"])


@pytest.mark.parametrize("name", CONFIGS)
def test_the_history_carries_on_under_the_new_setting(story, name):
    history = story.snapshots.history(name)

    assert pick(history, "id", "name", "is_current") == [
        (1, "a", True),
        (2, "b", False),
        (2, "changed", True),
        (3, "c", False),
    ]
    assert [row["valid_from"].date() for row in history] == [day(number).date() for number in (1, 1, 2, 1)]
    assert [row["id"] for row in history if row["deleted_at"]] == [3]
