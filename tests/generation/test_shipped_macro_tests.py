"""The tests in a generated project's kit/tests/macros pass, and each catches a broken macro."""

from support.repository import edit

BREAKAGES = {
    "dbt_audit_stamps_rows": (
        "audit/dbt_audit.sql",
        "_cdb_string_literal(updated_by)",
        "_cdb_string_literal(created_by)",
    ),
    "guard_finds_bad_source_rows": ("snapshots/staging.sql", "copies > 1", "copies > 2"),
    "history_tells_updates_from_deletes": ("history/history_view.sql", "nullif(", "coalesce("),
    "restored_row_starts_after_its_delete": (
        "snapshots/decisions.sql",
        "wanted_start <= boundary",
        "wanted_start > boundary",
    ),
    "soundness_test_finds_damage": ("shared/table_faults.sql", "next_from < valid_to", "next_from <= valid_to"),
}


def test_each_passes_with_no_model_and_fails_when_its_macro_is_broken(project):
    def statuses():
        return {name: node.status for name, node in project.dbt("test", check=False).nodes.items()}

    assert statuses() == dict.fromkeys(BREAKAGES, "pass")
    for name, old, new in BREAKAGES.values():
        edit(project.root / "kit/macros" / name, old, new)
    assert statuses() == dict.fromkeys(BREAKAGES, "fail")
