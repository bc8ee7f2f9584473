"""`renamed` and `retyped` in a snapshot's meta, and types that widen with no setting."""

from datetime import datetime
from decimal import Decimal
from types import SimpleNamespace

import pytest

from support.snapshots import BACKUPS, LOG, TAG, Snapshots, day, pick, put_tag_on, tags_of

pytestmark = pytest.mark.xdist_group("changed_columns")

RENAMED = "meta={'renamed': {'qty': 'quantity'}}"
CHECK = "strategy='check', check_cols='all', updated_at='', hard_deletes='new_record', "


def table(*rows, **columns):
    """The rows and columns of a source. Each row ends with the day of its updated_at."""
    key_column = {"code": columns.pop("code")} if "code" in columns else {"id": "int64"}
    return [(*row[:-1], day(row[-1])) for row in rows], key_column | columns | {"updated_at": "timestamp"}


OLD = table((1, 5, 1), (2, 6, 1), (3, None, 1), qty="int64")
NEW = table((1, 5, 1), (2, 7, 2), (3, None, 1), quantity="int64")
NEWER = table((1, 8, 3), (2, 7, 2), (3, None, 1), quantity="int64")
BOTH = table((1, 5, 9, 1), qty="int64", quantity="int64")
# The config from the third night on, and the source on each of the first three. None means that it does not run.
CASES = {
    "prompt": (RENAMED, OLD, None, NEW),
    "late": ("meta={'renamed': {'qty': 'quantity'}, 'recorded_at': true}", OLD, NEW, NEWER),
    "checked": (CHECK + RENAMED, OLD, NEW, NEW),
    "twice": (
        "meta={'renamed': {'qty': 'quantity', 'quantity': 'Units'}, 'retyped': {'units': 'NUMERIC'}}",
        OLD,
        NEW,
        table((1, 5, 1), (2, 7, 2), (3, None, 1), Units="bignumeric"),
    ),
    "keyed": (
        "unique_key='code', meta={'renamed': {'id': 'code'}, 'retyped': {'code': 'string'}}",
        table((1, 5, 1), qty="int64"),
        None,
        table((1, 6, 2), code="string", qty="int64"),
    ),
    "widened": (
        "",
        table((1, 5, "2024-03-01", 1), (2, 6, None, 1), qty="int64", due="date"),
        None,
        table((1, 5, "2024-03-01 00:00:00", 1), (2, "6.5", None, 2), qty="numeric", due="datetime"),
    ),
    "lossy": (
        "meta={'retyped': {'qty': 'INT64'}}",
        table((1, "many", 1), qty="string"),
        None,
        table((1, 5, 2), qty="int64"),
    ),
    "clashing": (RENAMED, BOTH, None, table((1, 10, 2), quantity="int64")),
    "reused": (RENAMED, BOTH, None, BOTH),
    "fresh": ("meta={'renamed': {'qty': 'quantity'}, 'retyped': {'quantity': 'INT64'}}", None, None, NEW),
    "listed": ("meta={'renamed': ['qty', 'quantity']}", None, None, NEW),
}
WIDENED, KEYED = "shop_local_snapshots.widened", "shop_local_snapshots.keyed"
FAILING = {"lossy", "clashing", "listed"}


@pytest.fixture(scope="module")
def story(start_project):
    snapshots, runs = Snapshots(start_project()), []
    snapshots.project.needs_local("a made-up policy tag")
    for night in range(3):
        if night == 2:
            put_tag_on(snapshots.project, WIDENED, "qty")
        sources = {name: case[night + 1] for name, case in CASES.items() if case[night + 1]}
        for name, (rows, columns) in sources.items():
            config = CASES[name][0] if night == 2 else CHECK if name == "checked" else ""
            snapshots.add(name, rows, config, columns)
        runs.append(snapshots.run("--select", *sources, check=night < 2))
    tables = {name: snapshots.table(name) for name in CASES}
    return SimpleNamespace(snapshots=snapshots, project=snapshots.project, run=runs[-1], tables=tables)


def versions(rows, *names):
    return pick(sorted(rows, key=lambda row: (row[names[0]], row["dbt_valid_from"])), *names)


def history(rows, column="quantity"):
    return versions(rows, "id", column, "dbt_valid_from", "dbt_valid_to")


WHOLE = [
    (1, 5, day(1), day(3)),
    (1, 8, day(3), None),
    (2, 6, day(1), day(2)),
    (2, 7, day(2), None),
    (3, None, day(1), None),
]


def test_versions_that_only_the_rename_started_are_joined_again(story):
    assert set(story.run.errors) == FAILING, story.run.errors
    assert history(story.tables["late"]) == WHOLE
    assert versions(story.tables["checked"], "id", "quantity") == [(1, 5), (2, 6), (2, 7), (3, None)]
    assert sum(row["dbt_valid_to"] is None for row in story.tables["checked"]) == 3
    assert history(story.tables["twice"], "Units") == [(1, 5, day(1), None), *WHOLE[2:]]
    assert not {"qty", "quantity"} & set(story.tables["twice"][0]) and "qty" not in story.tables["late"][0]


def test_the_key_is_renamed_and_retyped(story):
    assert versions(story.tables["keyed"], "code", "qty", "dbt_valid_to") == [("1", 5, day(2)), ("1", 6, None)]


def test_a_wider_type_needs_no_setting_and_keeps_its_tag(story):
    midnight = datetime.fromisoformat("2024-03-01")
    expected = [(1, 5, midnight), (2, 6, None), (2, Decimal("6.5"), None)]
    assert versions(story.tables["widened"], "id", "qty", "due") == expected
    assert tags_of(story.project, WIDENED) == {"qty": TAG}


def test_a_change_that_would_lose_a_value_is_not_made_and_the_night_is_stored_if_it_can_be(story):
    assert "the cast would fail or lose a value. Keys: 1." in story.run.errors["lossy"]
    assert pick(story.tables["lossy"], "qty") == [("many",)]
    assert "different values in both. Keys: 1." in story.run.errors["clashing"]
    assert versions(story.tables["clashing"], "id", "qty", "quantity") == [(1, 5, 9), (1, None, 10)]
    assert "still selects qty" in story.run.warnings_of("reused")
    assert pick(story.tables["reused"], "qty", "quantity") == [(5, 9)]
    assert "Write it as {'qty': 'quantity'}" in story.run.errors["listed"]


def test_each_change_has_one_backup_is_no_loss_and_is_made_once(story):
    changed = ["checked", "keyed", "late", "prompt", "twice", "widened"]

    again = story.snapshots.run("--select", *changed, "fresh")

    assert not again.warnings and "snapshot_repair" not in again.text
    assert all(story.snapshots.table(name) == story.tables[name] for name in [*changed, "fresh"])
    assert [name.split("__")[1] for name in story.project.tables(BACKUPS)] == changed
    logged = story.project.query(f"select distinct snapshot, action from {LOG} where action != 'snapshot' order by 1")
    assert pick(logged, "snapshot", "action") == [(name, "snapshot_repair") for name in changed]


def test_a_backup_from_before_the_rename_mends_a_loss_and_a_stopped_rebuild_is_finished(story):
    story.project.query(f"create table {KEYED}__relayout clone {KEYED}")
    story.project.query(f"drop table {KEYED}")
    story.project.query("drop table shop_local_snapshots.prompt")
    assert "lost history" in story.snapshots.run("--select", "prompt", check=False).errors["prompt"]
    story.project.operation("snapshot_restore", snapshot="prompt", apply=True)

    story.snapshots.run("--select", "prompt", "keyed")

    assert story.snapshots.table("keyed") == story.tables["keyed"]
    whole = [(1, 5, day(1), None), *WHOLE[2:]]
    assert history(story.snapshots.table("prompt")) == history(story.tables["prompt"]) == whole


def test_an_erasure_finds_a_column_under_each_of_its_names(story):
    # The rename cannot be made, so no two tables show that these columns are one.
    story.project.operation("snapshot_backup", snapshot="clashing")
    person = "'person': {'kind': 'customer', 'id': 'id', 'columns': ['quantity']}"
    story.snapshots.define("clashing", f"meta={{'renamed': {{'qty': 'quantity'}}, {person}}}")
    story.snapshots.set_rows("clashing", [(1, None, day(3))])

    story.project.operation("snapshot_forget_person", kind="customer", id="1", apply=True)

    [backup] = (name for name in story.project.tables(BACKUPS) if "__clashing__" in name)
    for rows in (story.snapshots.table("clashing"), story.project.rows(f"{BACKUPS}.{backup}")):
        assert pick(rows, "qty", "quantity") == [(None, None)] * 2
