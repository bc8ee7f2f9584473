"""Writes files whole or not at all."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from project_tools.errors import ToolError


def save_files(texts: Mapping[Path, str]) -> None:
    """Every file is drafted beside its place before any takes it. Line ends are written as given."""
    drafts: dict[Path, Path] = {}
    try:
        for path, text in texts.items():
            place = path.resolve()
            place.parent.mkdir(parents=True, exist_ok=True)
            draft = drafts[place] = place.with_name(f".{place.name}~")
            draft.write_text(text, encoding="utf-8", newline="")
            if place.exists():
                shutil.copymode(place, draft)
        for place, draft in drafts.items():
            draft.replace(place)
    except OSError as error:
        raise ToolError(f"Cannot write a file: {error}. Fix that, and run this again.") from error
    finally:
        for draft in filter(Path.is_file, drafts.values()):
            draft.unlink()
