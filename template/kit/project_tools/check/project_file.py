"""The rule about a dbt_project.yml that keeps dbt from loading the kit."""

from collections.abc import Iterator

import yaml

from project_tools.check.findings import Finding, line_of
from project_tools.project.files import Project
from project_tools.project.kit_paths import paths_with_kit
from project_tools.yaml_text import dump


def check_project_file(project: Project) -> Iterator[Finding]:
    path = project.root / "dbt_project.yml"
    text = project.text(path)
    document, seen = yaml.compose(text, yaml.CSafeLoader), set()
    for key, _ in document.value if isinstance(document, yaml.MappingNode) else []:
        if key.value in seen:
            message = f"{key.value} is set twice, and dbt reads only the last. Join the two."
            yield Finding(path, key.start_mark.line + 1, "bad-project", message)
        seen.add(key.value)
    if (project.root / "kit").is_dir():
        for key, folders in paths_with_kit(project).items():
            message = f"dbt does not load all of kit/. Write this line: {key}: {dump(folders, flow=True).strip()}"
            yield Finding(path, line_of(text, key), "bad-project", message)
