"""The template as it was released."""

from support.repository import ROOT, clone_working_tree, git

_LINES = (ROOT / "tests/updates/releases.txt").read_text(encoding="utf-8").splitlines()
RELEASES = [line for line in _LINES if not line.startswith("#")]


def released_template(folder, commit):
    """A repository in which that commit is tagged, and is the newest."""
    git(folder.parent, "clone", "--no-tags", ROOT, folder)
    git(folder, "checkout", "-B", "main", commit)
    git(folder, "tag", "v1.0.0")
    return folder


def release_the_working_tree(folder):
    git(folder, "rm", "-r", "--quiet", ".")
    git(clone_working_tree(folder), "tag", "v2.0.0")
