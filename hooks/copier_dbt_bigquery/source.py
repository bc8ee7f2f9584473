"""Before generation: where the template is, in a form that `copier update` can find again."""

import json
import re
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import click
import yaml
from packaging.version import VERSION_PATTERN, Version

from copier_dbt_bigquery import BUNDLED, OWN_TEMPLATE
from project_tools import git

_NOT_IN_GIT = (
    "This copy of the template is not a git repository, so `copier update` cannot use it. To get updates, link the "
    "project to the template's repository before you edit its settings:\n\n"
    "    uvx copier copy --defaults --overwrite --data-file .copier-answers.yml TEMPLATE_GIT_URL ."
)


@dataclass(frozen=True)
class Source:
    location: str
    ref: str | None = None
    shared_url: str | None = None
    """Where colleagues and CI find the same commit, when `location` is on this machine alone."""
    note: str | None = None


def find_source(given: str | None) -> Source:
    if given is not None:
        folder = Path(given).expanduser()
        if folder.is_dir():
            return _from_folder(folder.resolve())
        if not re.match(r"[\w+.@-]{2,}:", given):
            raise click.ClickException(f'--template "{given}" is no folder. Give a folder or a git URL.')
        return Source(_copier_url(given))

    origin = json.loads(distribution("copier-dbt-bigquery").read_text("direct_url.json") or "{}")
    if OWN_TEMPLATE == BUNDLED and "vcs_info" in origin:
        commit, note = _updatable_commit(origin["url"], origin["vcs_info"]["commit_id"])
        return Source(_copier_url(origin["url"]), commit, note=note)
    if OWN_TEMPLATE == BUNDLED and "dir_info" in origin and (clone := _folder_at(origin["url"])).is_dir():
        return _from_folder(clone)
    return _from_folder(OWN_TEMPLATE)


def record_shared_url(source: Source, project: Path) -> None:
    if source.shared_url:
        answers_file = project / ".copier-answers.yml"
        line = yaml.safe_dump({"_src_path": source.shared_url}, width=float("inf"))
        answers = re.sub(r"(?m)^_src_path:.*\n( .*\n)*", lambda _: line, answers_file.read_text(encoding="utf-8"))
        answers_file.write_text(answers, encoding="utf-8", newline="\n")


def _folder_at(url: str) -> Path:
    address = urlsplit(url)
    server = f"//{address.netloc}" if address.netloc else ""
    return Path(url2pathname(server + address.path))


def _from_folder(folder: Path) -> Source:
    if not (folder / "copier.yml").is_file():
        raise click.ClickException(f"{folder} has no copier.yml. Give --template the root of the template.")
    commit = git.ask(folder, "rev-parse", "--verify", "HEAD") if (folder / ".git").exists() else ""
    if not commit:
        return Source(str(folder), note=_NOT_IN_GIT)

    commit, note = _updatable_commit(str(folder), commit)
    notes = [note] if note else []
    if git.ask(folder, "status", "--porcelain"):
        # Copier would record them as a commit that exists nowhere. Naming the real commit leaves them out.
        notes.append(f"The uncommitted changes in {folder} were left out, so that `copier update` works.")
    origin = git.ask(folder, "remote", "get-url", "origin")
    is_pushed = git.ask(folder, "branch", "--remotes", "--list", "origin/*", "--contains", commit)
    if is_pushed and re.match(r"(https?|ssh|git)://|[\w.-]+@", origin):
        return Source(str(folder), commit, _copier_url(origin), "\n".join(notes))
    notes.append(
        f"Updates will come from {folder}. For colleagues and CI, "
        "set _src_path in .copier-answers.yml to the template's git URL."
    )
    return Source(str(folder), commit, note="\n".join(notes))


def _updatable_commit(repository: str, commit: str) -> tuple[str, str | None]:
    """`copier update` goes to the newest release, and refuses a project that was made from a later commit."""
    listed = re.findall(r"(?m)^(\w+)\trefs/tags/([^^\s]+)", git.ask(Path(), "ls-remote", "--tags", "--", repository))
    versions = {
        Version(tag): id for id, tag in listed if re.fullmatch(VERSION_PATTERN, tag, re.VERBOSE | re.IGNORECASE)
    }
    releases = {version: id for version, id in versions.items() if not version.is_prerelease}
    if not releases or commit in releases.values():
        return commit, None
    newest = max(releases)
    return releases[newest], f"The project was made from the newest release, {newest}, so that `copier update` works."


def _copier_url(url: str) -> str:
    # The URL is committed with the answers, so it must not carry a token.
    url = re.sub(r"(?<=http://)[^/]*@|(?<=https://)[^/]*@", "", url)
    return f"git+{url}" if re.match(r"(file|https?|ssh)://", url) else url
