"""The shipped audited model, through the steps of a public write-up, and then with late rows."""

from datetime import date

from support.repository import edit
from support.snapshots import pick

NAME = "user_name_history_incremental"


def test_old_and_new_rows_can_be_told_apart_and_late_rows_arrive(start_project):
    project = start_project(examples=True)
    sample, model = project.root / "samples/example/user_name_history.csv", project.root / f"models/marts/{NAME}.sql"

    def build(*added_lines):
        project.write(sample, sample.read_text(encoding="utf-8") + "".join(f"{line}\n" for line in added_lines))
        project.load_samples()
        project.dbt("run", "--select", NAME)
        return project.rows(f"shop_local.{NAME}")

    first = build()
    assert [row["dbt_created_at"] == row["dbt_updated_at"] for row in first] == [True] * 4

    edit(model, "created_at\n    from recent", "created_at,\n        length(user_name) as name_length\n    from recent")
    edit(model, 'updated_by="@data-team"', 'updated_by="@reviser"')
    edit(model, 'updated_date="2025-09-10"', 'updated_date="2025-09-11"')
    second = build("5,鈴木花子,2025-08-13 00:20:00")
    assert second[:4] == [{**row, "name_length": None} for row in first]
    assert pick(second[4:], "name_length", "updated_by", "model_updated_date") == [(4, "@reviser", date(2025, 9, 11))]
    origin = ("created_by", "model_created_date", "dbt_created_at")
    assert pick(second[4:], *origin) == pick(first[:1], *origin)
    assert second[4]["dbt_updated_at"] > first[0]["dbt_updated_at"]

    third = build("6,遅刻,2025-08-11 23:59:59", "7,大遅刻,2025-07-01 00:00:00")
    assert pick(third, "id", "name_length") == [(1, 4), (2, 4), (3, None), (4, None), (5, 4), (6, 2)]
    assert third[2:5] == second[2:5]
    assert build() == third


def test_a_table_that_began_empty_is_loaded(start_project):
    project = start_project(examples=True)
    project.load_samples()
    project.dbt("run", "--select", NAME, "--empty")
    assert project.rows(f"shop_local.{NAME}") == []
    project.dbt("run", "--select", NAME)
    assert pick(project.rows(f"shop_local.{NAME}"), "id") == [(1,), (2,), (3,), (4,)]
