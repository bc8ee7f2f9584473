"""Finds generated files that git ignores. `copier update` takes one that git does not track for deleted."""

from project_tools import git
from project_tools.errors import ToolError
from project_tools.project.files import Project
from project_tools.terminal import listed

_PROFILE = "profiles.yml"
_WORKFLOWS = ("bigquery", "cache", "check", "production", "repair", "status", "template-update")
# As git's globs. An update leaves the README, models, snapshots and samples alone.
_GENERATED = (
    *(".editorconfig", ".gitattributes", ".gitignore", ".pre-commit-config.yaml", ".sqlfluff", ".sqlfluffignore"),
    *("dbt_project.yml", _PROFILE, "pyproject.toml", ".gitlab-ci.yml"),
    *("analyses/kit_is_loaded.sql", ".github/actionlint.yaml"),
    *(f".github/workflows/{name}.yml" for name in _WORKFLOWS),
    *("docs/ci.md", "docs/guide.md", "docs/troubleshooting.md"),
    *(f"kit/**/*.{ending}" for ending in ("html", "md", "py", "sql", "toml", "yml")),
)


def ignored_generated_files(project: Project) -> list[str]:
    """Raises ToolError if git cannot tell."""
    is_in_git = any((folder / ".git").exists() for folder in (project.root, *project.root.parents))
    can_be_updated = is_in_git and (project.root / ".copier-answers.yml").exists()
    return git.ignored(project.root, _GENERATED) if can_be_updated else []


def warnings_about_ignored_files(project: Project) -> list[str]:
    try:
        names = ignored_generated_files(project)
    except ToolError as error:
        return [f"Could not check that git keeps the template's files. {error.message}"]
    groups = [name for name in names if name == _PROFILE], [name for name in names if name != _PROFILE]
    return [_warning(group) for group in groups if group]


def _warning(names: list[str]) -> str:
    fix = f"Remove the rule that `git check-ignore --no-index -v {names[0]}` shows, then `git add` and commit."
    if names == [_PROFILE]:
        return (
            f"git ignores {listed(names)}. Once git does not track it, CI cannot read it, and an update that changes "
            f"it replaces your edits. {fix} Keep any secret out of it, with env_var()."
        )
    return (
        f"git ignores {listed(names)}, which the template generated. "
        f"Once git does not track such a file, `copier update` deletes it, with your edits. {fix}"
    )
