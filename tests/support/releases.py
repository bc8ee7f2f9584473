"""The template as it was released, and updates from it."""

from support.repository import ROOT, clone_working_tree, commit_all, git, render, run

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


def new_project(template, root, **answers):
    commit_all(render(template, root, **answers))
    return root


def update(root, *options, conflicts=()):
    done = run("copier", "update", "--defaults", *options, cwd=root)
    assert "Warning" not in done.stderr
    assert git(root, "diff", "--name-only", "--relative", "--diff-filter=U").split() == list(conflicts)
    return done
