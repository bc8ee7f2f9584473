"""Prints the input `vars` of a production run as JSON, or refuses it.

Any other var could change the SQL that production runs, without a review.

Usage: accepted_vars.py TEXT
"""

import json
import sys

import yaml

_ALLOWED = ("accept_lost_history", "allow_empty_snapshots", "allow_mass_deletes")


def is_allowed(name: object, snapshots: object) -> bool:
    if name not in _ALLOWED or not isinstance(snapshots, list):
        return False
    return all(isinstance(snapshot, str) and snapshot.isidentifier() for snapshot in snapshots)


def main(text: str) -> None:
    refusal = (
        f"Nothing was run, because the input vars cannot be: {text}\n"
        f"Write it like this, with no quotes around it: {{allow_mass_deletes: [NAME]}}\n"
        f"It takes only these vars: {', '.join(_ALLOWED)}"
    )
    try:
        given = yaml.safe_load(text.strip() or "{}")
    except yaml.YAMLError:
        sys.exit(refusal)
    if not isinstance(given, dict) or not all(is_allowed(name, value) for name, value in given.items()):
        sys.exit(refusal)
    print(json.dumps(given, ensure_ascii=False))


if __name__ == "__main__":
    main(sys.argv[1])
