"""Questions to git."""

import subprocess
from pathlib import Path


def ask_git(folder: Path, *arguments: str, stdin: str = "") -> str:
    """Git's output, or nothing if it fails."""
    done = subprocess.run(["git", *arguments], cwd=folder, input=stdin.encode(), capture_output=True)
    return done.stdout.decode(errors="replace").strip() if done.returncode == 0 else ""
