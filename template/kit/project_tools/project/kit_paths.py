"""The folders of the kit that dbt_project.yml must name."""

from project_tools.project.files import Project

_KIT_FOLDERS = {"macro": ["kit/macros", "kit/{{ target.name }}_macros"], "test": ["kit/tests"]}


def paths_with_kit(project: Project) -> dict[str, list[str]]:
    """Each of `macro-paths` and `test-paths` that lacks a folder of the kit's, as it should be."""
    settings = {}
    for kind, needed in _KIT_FOLDERS.items():
        key = f"{kind}-paths"
        # dbt's default, which is lost once the key is set.
        listed = project.config.get(key, [f"{kind}s"])
        loaded = project.folders(kind)
        missing = [name for name in needed if project.root / name.replace("{{ target.name }}", "local") not in loaded]
        if missing:
            settings[key] = [*listed, *missing]
    return settings
