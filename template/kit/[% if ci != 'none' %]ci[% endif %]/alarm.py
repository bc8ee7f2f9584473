"""Keeps one issue open while production needs attention, and exits with 1 for as long.

Usage: alarm.py LOG_FOLDER, after `dbt run-operation snapshot_status`. Right after a production run, PRODUCTION_RESULT
says how that ended. Without STATUS_TOKEN, no issue is written.
"""

import json
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.error import URLError
from urllib.parse import quote
from urllib.request import Request, urlopen

from reporting import Event, events_in, text_of

TITLE = "dbt: production needs attention"
_PRODUCTION_FAILED = "- The last production run failed."
_MOST_LINES = 200


class Issues:
    """The part of GitHub's and GitLab's APIs that the alarm needs."""

    def __init__(self, token: str) -> None:
        self.token, self.is_github = token, "GITHUB_API_URL" in os.environ
        if self.is_github:
            self.url = "{GITHUB_API_URL}/repos/{GITHUB_REPOSITORY}/issues".format_map(os.environ)
            self.run = "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}".format_map(os.environ)
        else:
            self.url = "{CI_API_V4_URL}/projects/{CI_PROJECT_ID}/issues".format_map(os.environ)
            self.run = os.environ["CI_PIPELINE_URL"]
        self.text_field, self.number_field = ("body", "number") if self.is_github else ("description", "iid")

    def find(self) -> tuple[int | None, str]:
        """The number and text of the open issue. Someone else's with the same title does not count."""
        if self.is_github:
            query = f"state=open&creator={quote('github-actions[bot]')}"
        else:
            query = f"state=opened&scope=created_by_me&in=title&search={quote(TITLE)}"
        page = 1
        while issues := self._call("GET", f"?{query}&per_page=100&page={page}"):
            for issue in issues:
                if issue["title"] == TITLE:
                    return issue[self.number_field], issue[self.text_field] or ""
            page += 1
        return None, ""

    def open(self, text: str) -> None:
        self._call("POST", "", {"title": TITLE, self.text_field: text})

    def edit(self, number: int, text: str) -> None:
        self._call("PATCH" if self.is_github else "PUT", f"/{number}", {self.text_field: text})

    def comment(self, number: int, text: str) -> None:
        self._call("POST", f"/{number}/comments" if self.is_github else f"/{number}/notes", {"body": text})

    def close(self, number: int) -> None:
        if self.is_github:
            self._call("PATCH", f"/{number}", {"state": "closed"})
        else:
            self._call("PUT", f"/{number}", {"state_event": "close"})

    def _call(self, method: str, path: str, content: dict[str, str] | None = None) -> Any:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        request = Request(self.url + path, json.dumps(content).encode() if content else None, headers, method=method)
        with urlopen(request, timeout=60) as response:
            return json.load(response)


def read_status(events: Iterable[Event]) -> tuple[list[str], list[str]]:
    """What is wrong, and snapshot_status's own lines. Other messages may hold values."""
    lines, levels, has_passed = list[str](), set[str](), False
    for event in events:
        level = event["info"]["level"]
        if level != "debug" and (own := re.findall(r"snapshot_status: (.*)", text_of(event))):
            lines += own
            levels.add(level)
        if event["info"]["name"] == "CommandCompleted":
            has_passed = bool(event["data"].get("success"))
    if "error" in levels:
        return ["- A snapshot is overdue, has failed, or has lost history."], lines
    if not has_passed:
        return ["- The snapshots could not be checked. The log says why."], lines
    if "warn" in levels:
        return ["- A snapshot's last run gave a warning."], lines
    return [], lines


def update_issue(issues: Issues, problems: list[str], lines: list[str]) -> list[str]:
    """Returns all that is wrong. The issue remembers a failed production run until a later one passes."""
    number, old_text = issues.find()
    old_problems = [line for line in old_text.splitlines() if line.startswith("- ")]
    result = os.environ.get("PRODUCTION_RESULT")
    if result != "success" and (result or _PRODUCTION_FAILED in old_problems):
        problems = [_PRODUCTION_FAILED, *problems]

    # An issue's length is limited, and the problems come last.
    if len(lines) > _MOST_LINES:
        lines = [f"The log has {len(lines) - _MOST_LINES:,} earlier lines.", *lines[-_MOST_LINES:]]
    headline = "\n".join([*problems, "", f"Checked by {issues.run}"])
    text = "\n".join([headline, "", "~~~~text", *lines, "~~~~", "", "`docs/troubleshooting.md` says what to do."])
    if number is None:
        if problems:
            issues.open(text)
    elif not problems:
        issues.comment(number, f"All is well again. Checked by {issues.run}")
        issues.close(number)
    else:
        issues.edit(number, text)
        # Only a comment notifies people.
        if problems != old_problems:
            issues.comment(number, headline)
    return problems


def main(log_folder: Path) -> None:
    problems, lines = read_status(events_in(log_folder))
    if token := os.environ.get("STATUS_TOKEN"):
        try:
            problems = update_issue(Issues(token), problems, lines)
        except URLError as error:
            problems.append(f"- The issue could not be updated: {error}. Check the token, and that issues are on.")
    print("\n".join(problems) or "All is well.")
    sys.exit(1 if problems else 0)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
