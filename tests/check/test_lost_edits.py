"""What `copier update` loses without a word."""

import re
import shlex

from support.commands import dbt_check
from support.releases import release_the_working_tree, released_template
from support.repository import commit_all, edit, git, render, run, write

EDITED = "macros/audit/audit_now.sql"
OURS = "{% macro ours() %}1{% endmacro %}\n\n"


def lost(output):
    """Each file that the rule names, with the command that it prints."""
    lines = re.findall(r"(?m)^(.+?):\d+: lost-edit(?: \(advice\))?: (.*)", output)
    return {path: "".join(re.findall(r"run `(.+?)`", message)) for path, message in lines}


def follow(root, command):
    words = shlex.split(command)
    return dbt_check(root, *words[3:]) if words[0] == "uv" else run(*words, cwd=root)


def test_an_edit_to_a_macro_of_the_last_layout_is_found_and_the_printed_command_brings_it_back(tmp_path):
    upstream = released_template(tmp_path / "upstream", "371f0d8")
    root = render(upstream, tmp_path / "分析 shop")
    # The edit is in the first commit, where git's history cannot tell it from the template's text.
    write(root / EDITED, OURS + (root / EDITED).read_text(encoding="utf-8"))
    write(root / "macros/history/added.sql", "{% macro added() %}2{% endmacro %}\n")
    (root / "tests/macros/dbt_audit_stamps_rows.sql").unlink()
    commit_all(root)
    release_the_working_tree(upstream)
    run("copier", "update", "--defaults", cwd=root)
    unedited = (root / "kit" / EDITED).read_text(encoding="utf-8")

    found = dbt_check(root, "--base", "HEAD")

    assert (found.exit_code, list(lost(found.stdout))) == (1, [EDITED]), found.output
    assert list(lost(found.stderr)) == ["kit/tests/macros/dbt_audit_stamps_rows.sql"]
    commit_all(root)
    restored = follow(root, lost(found.stdout)[EDITED])
    assert restored.exit_code == 0, restored.output
    assert git(root, "diff", "--name-only") == f"kit/{EDITED}"
    assert (root / "kit" / EDITED).read_text(encoding="utf-8") == OURS + unedited


def test_any_update_is_checked_for_moved_dropped_and_deleted_files(tmp_path):
    upstream, top = tmp_path / "upstream", tmp_path / "repository"
    root = top / "dbt"
    names = ["moved", "clashing", "adopted", "dropped", "deleted", "untouched"]
    write(upstream / "copier.yml", "who: {type: str, default: nobody}\n")
    write(upstream / ".copier-answers.yml.jinja", "{{ _copier_answers | to_nice_yaml }}")
    paths = "macro-paths: [kit/macros, 'kit/{{ target.name }}_macros']\ntest-paths: [kit/tests]\n"
    write(upstream / "dbt_project.yml", "name: shop\n" + paths)
    write(upstream / "docs/guide.md", "A guide\n")
    for name in names:
        write(upstream / f"kit/{name}.md.jinja", "{{ who }}\n" + "".join(f"{name} {line}\n" for line in range(9)))
    commit_all(upstream)
    run("copier", "copy", "--defaults", "--data", "who=山田", upstream, root, cwd=tmp_path)
    commit_all(top)
    for name in names[:4]:
        edit(root / f"kit/{name}.md", f"{name} 1", "ours")
    edit(root / "kit/untouched.md", "\n", "\r\n")
    git(root, "rm", "kit/deleted.md", "docs/guide.md")
    commit_all(top)
    for name in ("moved", "clashing", "adopted", "untouched"):
        git(upstream, "mv", f"kit/{name}.md.jinja", f"kit/new_{name}.md.jinja")
    git(upstream, "rm", "kit/dropped.md.jinja")
    edit(upstream / "kit/new_moved.md.jinja", "moved 7", "a fix")
    edit(upstream / "kit/new_clashing.md.jinja", "clashing 1", "theirs")
    edit(upstream / "kit/new_adopted.md.jinja", "adopted 1", "ours")
    commit_all(upstream)
    run("copier", "update", "--defaults", cwd=root)

    found = dbt_check(root, "--base", "main")

    commands = lost(found.stdout)
    assert sorted(commands) == ["kit/clashing.md", "kit/deleted.md", "kit/dropped.md", "kit/moved.md"]
    assert list(lost(found.stderr)) == ["docs/guide.md"]
    follow(root, commands["kit/dropped.md"])
    assert lost(follow(root, commands["kit/moved.md"]).stdout) == {"kit/new_clashing.md": ""}
    assert {"山田", "ours", "a fix"} < set((root / "kit/new_moved.md").read_text(encoding="utf-8").splitlines())
    assert "ours" in (root / "kit/dropped.md").read_text(encoding="utf-8")
    assert (root / "kit/deleted.md").read_text(encoding="utf-8").startswith("山田\ndeleted 0\n")
    assert not (root / "docs/guide.md").exists()

    upstream.rename(tmp_path / "gone")
    unreachable = dbt_check(root, "--base", "main")
    assert unreachable.exit_code == 0 and "not-checked (advice): Could not check" in unreachable.stderr
    assert dbt_check(root, "--base", "main", "--restore").exit_code == 2
    (tmp_path / "gone").rename(upstream)
    edit(root / ".copier-answers.yml", "_commit", "# dbt-check: allow lost-edit\n_commit")
    assert dbt_check(root, "--base", "main").exit_code == 0
