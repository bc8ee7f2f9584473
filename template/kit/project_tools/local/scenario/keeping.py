"""Makes a scenario's warehouse the project's local data, and sets the earlier data aside."""

import shutil
import tempfile
import time
from pathlib import Path

from project_tools.errors import ToolError
from project_tools.local.locks import sole_use
from project_tools.local.session import data_folder, say
from project_tools.project.files import Project


def keep(project: Project, played: Path) -> None:
    """`played` is the folder of a warehouse that is closed."""
    data = data_folder(project)
    with sole_use(project.root):
        try:
            earlier = _replace(data, played)
        except OSError as error:
            raise ToolError(f"The scenario cannot be kept, and your local data is unchanged: {error}") from error
    say(
        "\nThe local data is now the scenario's last state. To look at it, run: dbt-local sql\n"
        "Its `given` rows stay in the sources until you edit their samples, or run `dbt-local reset`."
    )
    if earlier:
        say(
            f"It replaces all your earlier local tables, snapshots too. They are now in {earlier}\n"
            f"To go back, run `dbt-local reset`, and move that folder into {data.parent}"
        )


def _replace(data: Path, played: Path) -> Path | None:
    """Gives the place of the earlier data, if there was any."""
    earlier = None
    # A copy from another disk can fail halfway. So it is made beside the data, and only renames follow.
    with tempfile.TemporaryDirectory(dir=data.parent) as beside:
        copy = Path(shutil.copytree(played, Path(beside, data.name)))
        if data.exists():
            aside = tempfile.mkdtemp(prefix=time.strftime("replaced-%Y%m%d-%H%M%S-"), dir=data.parent)
            earlier = data.rename(Path(aside, data.name))
        try:
            copy.rename(data)
        except BaseException:
            if earlier:
                earlier.rename(data)
            raise
    return earlier
