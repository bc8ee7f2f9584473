"""known_at gives the answers that the macros gave then, or an error."""

import random
from datetime import timedelta
from types import SimpleNamespace

import pytest
from google.api_core.exceptions import BadRequest

from support.histories import UNUSUAL
from support.snapshots import Snapshots, day, pick

NIGHTS, ERASED = range(10, 14), 1
COLUMNS = {"id": "int64", "name": "string", "size": "int64", "updated_at": "timestamp"}
META = "meta={'recorded_at': true, 'person': {'kind': 'customer', 'id': 'id', 'columns': ['name']}}"
SNAPSHOTS = {"plain": META, "unusual": f"{META}, {UNUSUAL}"}
CALLS = {
    "history": "{{ snapshot_history('plain', KNOWN) }}",
    "marked_history": "{{ snapshot_history('unusual', KNOWN) }}",
    "latest": "{{ snapshot_latest('unusual', KNOWN) }}",
    "as_of": "{{ snapshot_as_of('plain', '2024-01-10', KNOWN) }}",
    "joined": "select n, v.id, v.size from unnest([1, 2, 3, 4]) as n "
    "{{ snapshot_join('unusual', 'v', {'n': 'id'}, '2024-01-11', KNOWN) }}",
    "calendar": "{{ snapshot_calendar('plain', '2024-01-09', KNOWN) }}",
    "changes": "{{ snapshot_changes('plain', KNOWN) }}",
    "timeline": "{{ snapshot_timeline('plain', 'unusual', {'size': 'id'}, 'other_', KNOWN) }}",
    "dimension": "{{ config(unique_key='id') }} {{ snapshot_dimension("
    "'unusual', joins=[{'snapshot': 'plain', 'on': {'size': 'id'}, 'prefix': 'other_'}], KNOWN) }}",
}
# It reads the time from a table, so that one view serves every night.
ASKED = "known_at='(select max(asked) from raw.question)'"


def change(chance, rows, night):
    """Most changes are dated before the last run. Some keep their updated_at."""
    for key in range(8):
        luck = chance.random()
        if luck < 0.25 and key in rows:
            del rows[key]
        elif luck < 0.7 or (night == NIGHTS[0] and key < 6):
            dated = rows[key][3] if key in rows else day(night - 3)
            rows[key] = (key, f"name {night}", chance.randrange(8), dated + timedelta(hours=chance.choice([0, 7, 20])))


def answer(project, model):
    return sorted(project.query(f"select * from shop_local.{model}"), key=repr)


def ask(project, time):
    project.query(f"create or replace table raw.question as select timestamp '{time}' as asked")


@pytest.fixture(scope="module")
def story(start_project):
    project, chance, rows, saved = start_project(), random.Random(3), {}, {}
    snapshots = Snapshots(project)
    for model, sql in CALLS.items():
        project.write(f"models/{model}.sql", sql.replace(", KNOWN", ""))
        project.write(f"models/known_{model}.sql", sql.replace("KNOWN", ASKED))
    for night in NIGHTS:
        change(chance, rows, night)
        for name, config in SNAPSHOTS.items():
            snapshots.add(name, rows.values(), config, COLUMNS)
        project.set_clock(day(night))
        snapshots.run()
        if not saved:
            ask(project, day(night))
            project.dbt("run")
        saved[night] = {model: answer(project, model) for model in CALLS}
    return SimpleNamespace(project=project, snapshots=snapshots, saved=saved)


def test_each_macro_gives_every_nights_answer_again(story):
    for night, answers in story.saved.items():
        ask(story.project, day(night))
        assert {model: answer(story.project, f"known_{model}") for model in CALLS} == answers, night
    first, last = story.saved[NIGHTS[0]], story.saved[NIGHTS[-1]]
    assert [model for model in CALLS if first[model] == last[model]] == []
    assert {row["change_type"] for row in last["changes"]} == {"insert", "update", "delete", "restore"}


def test_a_day_means_its_end_and_a_wrong_time_is_an_error(story):
    calls = {
        "day": "known_at='2024-01-11'",
        "early": "known_at='2024-01-10 08:59'",
        "null": "known_at='cast(null as timestamp)'",
        "both": "known_at='2024-01-11', changed_since=none if execute else false",
    }
    for name, arguments in calls.items():
        call = f"{{{{ config(materialized='table') }}}} {{{{ snapshot_history('plain', {arguments}) }}}}"
        story.project.write(f"models/forms/at_{name}.sql", call)

    errors = story.project.dbt("run", "--select", "path:models/forms", check=False).errors

    assert answer(story.project, "at_day") == story.saved[11]["history"]
    assert "plain can answer only from 2024-01-10 09:00:00 in Asia/Tokyo" in errors["at_early"]
    assert "known_at is null" in errors["at_null"] and "do not go together" in errors["at_both"]


def test_an_erasure_applies_to_every_time_and_a_new_type_changes_no_answer(story):
    project = story.project
    project.set_clock(day(20))
    for name in SNAPSHOTS:
        story.snapshots.set_rows(name, [])
    project.operation("snapshot_forget_person", kind="customer", id=str(ERASED), apply=True)
    project.operation("snapshot_repair", snapshot="plain", retype={"size": "NUMERIC"}, apply=True)

    assert ERASED in {row["id"] for row in story.saved[NIGHTS[0]]["history"]}
    for night, answers in story.saved.items():
        ask(project, day(night))
        for model in ("history", "marked_history"):
            erased = [row | {"name": None} if row["id"] == ERASED else row for row in answers[model]]
            found = project.rows(f"shop_local.known_{model}", "id, version_number")
            assert found == sorted(erased, key=lambda row: (row["id"], row["version_number"])), (night, model)


def test_a_repair_a_restore_and_an_accepted_loss_each_end_the_earlier_answers(story):
    project, snapshots = story.project, story.snapshots

    def answers_only_from(night):
        ask(project, day(night) - timedelta(seconds=1))
        with pytest.raises(BadRequest, match=f"can answer only from 2024-01-{night} 09:00"):
            answer(project, "known_marked_history")
        ask(project, day(night))
        assert answer(project, "known_marked_history") == answer(project, "marked_history") != []

    project.set_clock(day(21))
    said = project.operation("snapshot_undo_deletes", snapshot="unusual", since=day(12), apply=True).text
    assert "known_at cannot answer for any earlier time" in said
    answers_only_from(21)

    project.set_clock(day(22))
    said = project.operation("snapshot_restore", snapshot="unusual", apply=True).text
    assert "known_at cannot answer for any earlier time" in said
    answers_only_from(22)

    project.set_clock(day(23))
    snapshots.set_rows("unusual", pick(story.saved[NIGHTS[-1]]["latest"], *COLUMNS)[2:4])
    project.query("delete from shop_local_snapshots.unusual where id = 0")
    snapshots.run("--select", "unusual", "--vars", "{accept_lost_history: [unusual]}")
    answers_only_from(23)
