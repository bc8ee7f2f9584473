"""Git repositories, commands, and renderings of the template."""

import shutil
import subprocess
from pathlib import Path

import copier

ROOT = Path(__file__).resolve().parents[2]
ANSWERS = {"project_name": "shop", "created_on": "2025-09-10"}


def run(*command, cwd, check=True, **options):
    """Run a command to its end. Unless `check` is false, a failure fails the test with the command's output."""
    done = subprocess.run(
        [str(word) for word in command], cwd=cwd, capture_output=True, encoding="utf-8", errors="replace", **options
    )
    assert not check or done.returncode == 0, f"{command} exited {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def git(folder, *arguments):
    return run("git", *arguments, cwd=folder).stdout.strip()


def commit_all(folder, message="Work"):
    if not (folder / ".git").exists():
        git(folder, "init", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "--message", message)
    return git(folder, "rev-parse", "HEAD")


def clone_working_tree(destination):
    """A repository whose one commit is this checkout as it is now, uncommitted work included."""
    for name in git(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (ROOT / name).is_file():
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, destination / name)
    commit_all(destination, "The template")
    return destination


def render(template, destination, **answers):
    """`copier copy --defaults`, without trust."""
    copier.run_copy(str(template), destination, data={**ANSWERS, **answers}, defaults=True, quiet=True)
    return destination


def contents(folder):
    """The bytes of every file under a folder."""
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text, f"{path} does not hold {old!r}"
    write(path, text.replace(old, new))
