"""Decisions of --adopt that need no dbt."""

import pytest
import yaml

from copier_dbt_bigquery.adopt.adoption import _including
from copier_dbt_bigquery.adopt.changes import Changes
from copier_dbt_bigquery.adopt.own_audit import make_way_for_dbt_audit
from copier_dbt_bigquery.adopt.python_project import _pins_in_requirements
from copier_dbt_bigquery.adopt.settings import add_run_hooks
from copier_dbt_bigquery.adopt.time_zone import _REGIONS, zone_of
from project_tools.errors import FileError
from project_tools.project.files import Project
from support.existing_projects import AUDITED, OWN_AUDIT
from support.repository import ROOT, write

LEGACY = "legacy_dbt_audit"
OURS = "{{ log_snapshot_runs(results) }}"


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n")])
@pytest.mark.parametrize(
    ("written", "theirs"),
    [
        ("", []),
        ("on-run-end:\n", []),
        ("on-run-end: []\n", []),
        ("on-run-end: select 1  # ours\n", ["select 1"]),
        ("on-run-end:  # ours\n  '{{ a() }}'\n", ["{{ a() }}"]),
        ("on-run-end: |\n  select\n    1\n", ["select\n  1\n"]),
        ("on-run-end: [a, 'b']\n", ["a", "b"]),
        ("on-run-end:\n  # ours\n  - a\n  - b\n", ["a", "b"]),
        ("on-run-end:\n- a\n", ["a"]),
        (f"on-run-end: '{OURS}'\n", None),
    ],
)
def test_the_run_log_comes_before_the_teams_hooks(tmp_path, start, end, written, theirs):
    write(path := tmp_path / "dbt_project.yml", start + f"name: 店\n{written}profile: x\n".replace("\n", end))
    add_run_hooks(changes := Changes(Project(tmp_path)), [OURS])
    text = changes.text(path)
    assert yaml.safe_load(text) == {
        "name": "店",
        "profile": "x",
        "on-run-end": OURS if theirs is None else [OURS, *theirs],
    }
    assert text.count("# ours") == written.count("# ours") and text.count(end) == text.count("\n")


def test_gitlabs_root_file_offers_the_inputs_and_hands_them_on():
    header = {"spec": {"inputs": {"select": {"default": ""}}}}
    assert list(yaml.safe_load_all(_including(yaml.dump_all([header, {"job": {}}]), "data/dbt"))) == [
        header,
        {"include": [{"local": "data/dbt/.gitlab-ci.yml", "inputs": {"select": "$[[ inputs.select ]]"}}]},
    ]


def test_hooks_that_are_shared_through_an_anchor_are_refused(tmp_path):
    write(tmp_path / "dbt_project.yml", "on-run-start: &a [x]\non-run-end: *a\n")
    with pytest.raises(FileError, match="& and"):
        add_run_hooks(Changes(Project(tmp_path)), [OURS])


@pytest.mark.parametrize(
    ("macro", "note"),
    [
        (OWN_AUDIT, "replaces yours"),
        (OWN_AUDIT.replace("from {{", "-- as before, where needed\nfrom {{"), "replaces yours"),
        (OWN_AUDIT.replace("{{ cte_ref }}", "{{ cte_ref }} where not is_test"), "legacy_dbt_audit"),
        (OWN_AUDIT.replace("select *,", "select *, {{ more() }}") + "{% macro more() %}{% endmacro %}", "legacy_"),
        (OWN_AUDIT.replace(", current_timestamp() as dbt_created_at", " -- as dbt_created_at"), "legacy_dbt_audit"),
        (f"{{# {OWN_AUDIT} #}}", None),
    ],
)
def test_a_teams_dbt_audit_is_replaced_only_if_it_does_no_more_than_ours(tmp_path, macro, note):
    for name, text in {"dbt_project.yml": "name: a", "macros/a.sql": macro, "models/a.sql": AUDITED}.items():
        write(tmp_path / name, text)
    make_way_for_dbt_audit(changes := Changes(Project(tmp_path)))
    assert [note in said for said in changes.notes] == [True] * bool(note)


@pytest.mark.parametrize(
    "described",
    [
        "macros:  # ours\n  - name: dbt_audit\n    description: |\n      Ours\n\n  - name: one\n",
        "macros:\n- name: one  # ours\n- name: dbt_audit\n",
        "macros:\n  - name: dbt_audit\n    description: Ours\n# ours\n",
        "macros: [{name: dbt_audit}, {name: one}]  # ours\n",
    ],
)
@pytest.mark.parametrize(("macro", "kept"), [(OWN_AUDIT, []), ("{% macro dbt_audit() %}{% endmacro %}", [LEGACY])])
def test_the_description_of_a_teams_dbt_audit_follows_the_macro(tmp_path, described, macro, kept):
    files = {"dbt_project.yml": "name: a", "macros/a.sql": macro, "macros/a.yml": described + "version: 2\n"}
    for name, text in files.items():
        write(tmp_path / name, text)
    make_way_for_dbt_audit(changes := Changes(Project(tmp_path)))
    text = changes.text(tmp_path / "macros/a.yml")
    assert [entry["name"] for entry in yaml.safe_load(text)["macros"] if entry["name"] != "one"] == kept
    assert text.count("one") == described.count("one") and "# ours" in text


def test_a_region_has_its_own_time_zone_and_any_other_location_has_utc():
    locations = ["us-west2", "ASIA-NORTHEAST1", "europe-west1", "europe-west10", "US", "EU", "aws-us-east-1"]
    zones = ["America/Los_Angeles", "Asia/Tokyo", "Europe/Brussels", "Europe/Berlin", "UTC", "UTC", "UTC"]
    assert list(map(zone_of, locations)) == zones
    assert _REGIONS.keys() <= set((ROOT / "partials/time_zones.txt").read_text(encoding="utf-8").split())


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_the_pins_of_a_requirements_file_are_read_as_pip_writes_them(tmp_path, start, end):
    needed = "dbt-core>=1.12.8,<1.13"
    text = """pyarrow==19.0.0  # ours
dbt-core==1.8.2
--index-url https://example.com/simple
# faker==1
requests
-e .
ours @ git+https://example.com/ours.git#egg=ours
pandas[excel] >= 2, < 3 ; python_version < "3.13"
duckdb==1.1.3 \\
    --hash=sha256:00
"""
    write(path := tmp_path / "requirements.txt", start + text.replace("\n", end))

    pins = _pins_in_requirements(changes := Changes(Project(tmp_path)), [needed])

    assert pins == ["pyarrow==19.0.0", 'pandas<3,>=2; python_version < "3.13"', "duckdb==1.1.3"]
    assert changes.files[path] == start + text.replace("dbt-core==1.8.2", needed).replace("\n", end)
