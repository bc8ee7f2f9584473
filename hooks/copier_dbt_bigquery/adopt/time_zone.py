"""Chooses the time zone of an adopted project, and says which it is."""

from collections.abc import Mapping
from typing import Any

from copier_dbt_bigquery.adopt.changes import Changes
from project_tools.project.entries import section

_REGIONS = {
    "Africa/Johannesburg": "africa-south1",
    "America/Chicago": "us-central1 us-south1",
    "America/Denver": "us-west3",
    "America/Los_Angeles": "us-west1 us-west2 us-west4",
    "America/Mexico_City": "northamerica-south1",
    "America/New_York": "us-east1 us-east4 us-east5",
    "America/Santiago": "southamerica-west1",
    "America/Sao_Paulo": "southamerica-east1",
    "America/Toronto": "northamerica-northeast1 northamerica-northeast2",
    "Asia/Hong_Kong": "asia-east2",
    "Asia/Jakarta": "asia-southeast2",
    "Asia/Jerusalem": "me-west1",
    "Asia/Kolkata": "asia-south1 asia-south2",
    "Asia/Qatar": "me-central1",
    "Asia/Riyadh": "me-central2",
    "Asia/Seoul": "asia-northeast3",
    "Asia/Singapore": "asia-southeast1",
    "Asia/Taipei": "asia-east1",
    "Asia/Tokyo": "asia-northeast1 asia-northeast2",
    "Australia/Melbourne": "australia-southeast2",
    "Australia/Sydney": "australia-southeast1",
    "Europe/Amsterdam": "europe-west4",
    "Europe/Berlin": "europe-west3 europe-west10",
    "Europe/Brussels": "europe-west1",
    "Europe/Helsinki": "europe-north1",
    "Europe/London": "europe-west2",
    "Europe/Madrid": "europe-southwest1",
    "Europe/Paris": "europe-west9",
    "Europe/Rome": "europe-west8 europe-west12",
    "Europe/Stockholm": "europe-north2",
    "Europe/Warsaw": "europe-central2",
    "Europe/Zurich": "europe-west6",
}


def zone_of(location: str) -> str:
    """The time zone of a BigQuery region. US and EU span several, so they get UTC, as does an unknown region."""
    return next((zone for zone, regions in _REGIONS.items() if location.lower() in regions.split()), "UTC")


def set_time_zone(changes: Changes, answers: Mapping[str, Any]) -> None:
    project, zone = changes.project, answers["time_zone"]
    path = project.vars_path
    if "local_time_zone" in project.vars:
        note = f"History views show times in {project.zone.key}, from your var local_time_zone."
    else:
        content = changes.yaml(path)
        changes.edit_yaml(path, content | {"vars": section(content, "vars") | {"local_time_zone": zone}})
        source = f", the default for the location {answers['location']}" if zone == zone_of(answers["location"]) else ""
        note = f"History views show times in {zone}{source}. To change that, set local_time_zone in {path.name}."
    if answers["ci"] == "github":
        note += f"\n  The workflows' schedules are in {zone}. To change that, set timezone in .github/workflows."
    changes.notes.append(note)
