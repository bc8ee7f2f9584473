"""Follows a generated project's guide, and compares what happens with what it shows."""

import re
import shlex

from support.markdown import code_blocks
from support.repository import commit_all, edit, git, render, run, write

BLOCK = re.compile(r"(?ms)(?:^`([^`\n]+)`:\n\n)?^```(\w+)\n(.*?)^```$")
# What a command that the guide expects to fail goes on to print.
OBJECTION = "snapshot_guard stopped"


def apply_diff(path, diff):
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] in marks) for marks in (" -", " +"))
    edit(path, old, new)


def test_every_step_does_what_the_guide_shows(rendered, tmp_path):
    root = rendered(tmp_path / "shop")
    commit_all(root)
    blocks = BLOCK.findall((root / "docs/guide.md").read_text(encoding="utf-8"))
    results_seen = 0

    for (path, language, text), (_, next_language, shown) in zip(blocks, [*blocks[1:], ("", "", "")], strict=True):
        if language == "diff":
            apply_diff(root / path, text)
        elif language in ("csv", "sql"):
            write(root / path, text)
        elif language == "sh":
            *earlier, last = [shlex.split(line.removeprefix("uv run ")) for line in text.splitlines()]
            for command in earlier:
                run(*command, cwd=root)
            shown = shown if next_language == "text" else ""
            done = run(*last, cwd=root, check=False)
            assert done.returncode == int(OBJECTION in shown), done.stdout + done.stderr
            for line in shown.splitlines():
                assert line.replace(" ", "") in done.stdout.replace(" ", ""), f"{line}\n{done.stdout}"
                results_seen += 1

    assert results_seen >= 15
    assert [name for name in git(root, "ls-files").split() if re.search("example|user_name|practice", name)] == []


def test_the_japanese_guide_has_the_same_steps(template, rendered, tmp_path):
    english, japanese = rendered(tmp_path / "en"), render(template, tmp_path / "ja", language="ja")
    for name in ("README.md", "docs/guide.md", "docs/troubleshooting.md", "docs/ci.md"):
        assert code_blocks(japanese / name) == code_blocks(english / name) != []
